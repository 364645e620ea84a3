//! People's verdicts, which are only ever added, and what those on one claim come to.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, Flag, Id, Review, ReviewState};

/// What a reviewer does with a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It holds as it is worded.
    Accept,
    /// It does not hold.
    Reject,
    /// It holds in the wording that `text` gives.
    Reword,
    /// It is a stereotype or demeans.
    Flag,
    /// `text` is a remark, and decides nothing.
    Note,
    /// Takes an earlier verdict back.
    Undo,
}

/// One thing that a reviewer did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Verdict {
    /// The same in every dataset that it is carried to.
    pub id: Id,
    /// The claim's id at the time or, if that claim has been split, the id of the part that holds `original`.
    pub claim: Id,
    /// Who did it.
    pub reviewer: String,
    /// What they did.
    pub action: Action,
    /// The new wording, or the note.
    pub text: Option<String>,
    /// The sentence that they saw.
    pub seen: String,
    /// The model's sentence at the time. It differs from `seen` if somebody had reworded it.
    pub original: String,
    /// Their own decision that stood on the claim at the time, if this is another.
    pub overrules: Option<Id>,
    /// The verdict that an undo takes back.
    pub undoes: Option<Id>,
    /// It was given in the random sample, so it counts towards precision.
    pub sampled: bool,
    /// When, in Unix seconds.
    pub given_at: u64,
}

impl Verdict {
    /// The verdict among `verdicts` whose sentence decides where this one belongs: itself, or the one that it undoes.
    pub(crate) fn anchor<'a>(&'a self, verdicts: &'a [Self]) -> &'a Self {
        verdicts.iter().find(|undone| self.undoes == Some(undone.id)).unwrap_or(self)
    }
}

impl Action {
    /// Whether it keeps the claim. `None` for what decides nothing.
    pub(crate) fn keeps(self) -> Option<bool> {
        match self {
            Self::Accept | Self::Reword => Some(true),
            Self::Reject | Self::Flag => Some(false),
            Self::Note | Self::Undo => None,
        }
    }

    pub(crate) fn severity(self) -> u8 {
        u8::from(self.keeps() == Some(false)) + u8::from(self == Self::Flag)
    }
}

/// The verdicts that are neither undone nor an undo, in the order given.
pub fn standing(verdicts: &[Verdict]) -> impl DoubleEndedIterator<Item = &Verdict> {
    let undone: HashSet<Id> = verdicts.iter().filter_map(|verdict| verdict.undoes).collect();
    verdicts.iter().filter(move |verdict| verdict.action != Action::Undo && !undone.contains(&verdict.id))
}

/// Each reviewer's last standing decision. Of those on claims that were joined only afterwards, the most severe.
pub fn decisions(verdicts: &[Verdict]) -> BTreeMap<&str, &Verdict> {
    let mut decisions = BTreeMap::<&str, &Verdict>::new();
    for later in standing(verdicts).filter(|verdict| verdict.action.keeps().is_some()) {
        let earlier = decisions.entry(&later.reviewer).or_insert(later);
        let is_change_of_mind =
            (later.claim, &later.original) == (earlier.claim, &earlier.original) || later.overrules == Some(earlier.id);
        if is_change_of_mind || later.action.severity() >= earlier.action.severity() {
            *earlier = later;
        }
    }
    decisions
}

/// Gives a claim the review, wording and flag that its verdicts, oldest first, come to.
pub fn apply_verdicts(claim: &mut Claim, verdicts: &[Verdict]) {
    let decisions = decisions(verdicts);
    let keeps = |verdict: &Verdict| verdict.action.keeps() == Some(true);
    let state = match decisions.values().filter(|verdict| keeps(verdict)).count() {
        _ if decisions.is_empty() => return,
        0 => ReviewState::Rejected,
        kept if kept == decisions.len() => ReviewState::Accepted,
        _ => ReviewState::Disputed,
    };
    // A rewording stands when its author goes on to accept the claim, and falls when they reject it.
    let reworded = standing(verdicts)
        .rfind(|verdict| verdict.action == Action::Reword && keeps(decisions[verdict.reviewer.as_str()]))
        .and_then(|verdict| verdict.text.clone());
    let outdated = decisions.values().all(|verdict| verdict.original != claim.assertion.text);
    let replaced = reworded.map(|text| std::mem::replace(&mut claim.assertion.text, text));
    let flagged = decisions.values().any(|verdict| verdict.action == Action::Flag);
    if flagged {
        claim.flags = vec![Flag::Stereotype];
    } else if state == ReviewState::Accepted && !outdated {
        // People who have read the sentence overrule a model's flag.
        claim.flags.clear();
    }
    claim.review = Some(Review { state, reviewers: decisions.len(), replaced, flagged, outdated });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::Assertion;

    fn verdict(id: u64, claim: u64, action: Action) -> Verdict {
        let (seen, original) = ("Old.".to_owned(), "Old.".to_owned());
        let (reviewer, text) = ("first".to_owned(), Some("Better.".to_owned()));
        Verdict {
            id: Id(id),
            claim: Id(claim),
            reviewer,
            action,
            text,
            seen,
            original,
            overrules: None,
            undoes: None,
            sampled: false,
            given_at: id,
        }
    }

    fn reviewed(text: &str, verdicts: &[Verdict]) -> Claim {
        let assertion = Assertion { concept: "tea".into(), culture: "Peru".into(), text: text.into() };
        let mut claim = Claim::new(Id(2), assertion, Vec::new(), Vec::new(), Vec::new());
        apply_verdicts(&mut claim, verdicts);
        claim
    }

    #[test]
    fn joining_an_accepted_claim_lifts_no_flag_until_its_reviewer_looks_again() {
        let mut verdicts = vec![verdict(1, 1, Action::Flag), verdict(2, 2, Action::Accept)];
        assert_eq!(reviewed("Old.", &verdicts).flags, [Flag::Stereotype]);
        verdicts.push(Verdict { overrules: Some(Id(1)), ..verdict(3, 2, Action::Accept) });
        assert_eq!(reviewed("Old.", &verdicts).review_state(), ReviewState::Accepted);
    }

    #[test]
    fn a_rewording_stands_and_is_outdated_when_the_models_sentence_changes() {
        for (text, outdated) in [("Old.", false), ("New.", true)] {
            let claim = reviewed(text, &[verdict(1, 2, Action::Reword)]);
            assert_eq!((claim.assertion.text.as_str(), claim.review.unwrap().outdated), ("Better.", outdated));
        }
    }
}
