//! Reviewers' verdicts, which are append-only, and the review state that follows from them.

use std::collections::{BTreeMap, HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, Flag, Id, Review, ReviewState, spelling_key};

/// What a reviewer does with a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
    /// Another claim says the same, and joins it.
    Same,
    /// One of its members says something else, and becomes a claim of its own.
    Detach,
}

/// One thing that a reviewer did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Verdict {
    /// The same in every dataset that it is copied to.
    pub id: Id,
    /// The claim's id at the time. The verdict applies to whichever claims now hold that claim's members.
    pub claim: Id,
    /// Who did it.
    pub reviewer: String,
    /// What they did.
    pub action: Action,
    /// The new wording, the note, or the sentence that joined or left the claim.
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

/// A claim as it was shown to a reviewer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shown {
    pub culture: String,
    /// The sentence.
    pub seen: String,
    /// The model's sentence, which differs if somebody had reworded it.
    pub original: String,
    pub members: Vec<Id>,
}

impl Shown {
    pub fn of(claim: &Claim) -> Self {
        Self {
            culture: claim.assertion.culture.clone(),
            seen: claim.assertion.text.clone(),
            original: claim.model_sentence().to_owned(),
            members: claim.cluster.iter().map(|member| member.id).collect(),
        }
    }
}

impl Verdict {
    /// The sentence that it approves, if it keeps the claim.
    fn endorsed(&self) -> Option<&str> {
        match self.action {
            Action::Accept => Some(&self.seen),
            Action::Reword => self.text.as_deref(),
            _ => None,
        }
    }

    fn endorses(&self, sentence: &str) -> bool {
        self.endorsed().is_some_and(|endorsed| is_same_sentence(endorsed, sentence))
    }

    /// Whether its reviewer read or wrote the model's current sentence.
    pub fn is_on(&self, model_sentence: &str) -> bool {
        is_same_sentence(&self.original, model_sentence) || self.endorses(model_sentence)
    }
}

/// Compares two sentences, ignoring letter case, spacing and a closing full stop.
pub fn is_same_sentence(one: &str, other: &str) -> bool {
    one == other || spelling_key(one) == spelling_key(other)
}

impl Claim {
    /// Its sentence before any reviewer's rewording.
    pub fn model_sentence(&self) -> &str {
        self.review.as_ref().and_then(|review| review.replaced.as_ref()).unwrap_or(&self.assertion.text)
    }
}

impl Action {
    /// Whether it keeps the claim. `None` if it decides nothing.
    pub fn keeps(self) -> Option<bool> {
        match self {
            Self::Accept | Self::Reword => Some(true),
            Self::Reject | Self::Flag => Some(false),
            Self::Note | Self::Undo | Self::Same | Self::Detach => None,
        }
    }

    pub fn severity(self) -> u8 {
        u8::from(self.keeps() == Some(false)) + u8::from(self == Self::Flag)
    }
}

/// The verdicts that are neither undone nor an undo, in the order given.
pub fn active_verdicts(verdicts: &[Verdict]) -> impl DoubleEndedIterator<Item = &Verdict> {
    let undone: HashSet<Id> = verdicts.iter().filter_map(|verdict| verdict.undoes).collect();
    verdicts.iter().filter(move |verdict| verdict.action != Action::Undo && !undone.contains(&verdict.id))
}

/// Each reviewer's effective decision on a claim whose model sentence is `sentence`.
///
/// A rejection or a flag applies to any sentence, but an acceptance or a rewording only to the one that was read. A
/// decision replaces those that it overruled. Of two independent decisions, as on claims that were merged later, the
/// more severe wins.
pub fn decisions<'a>(verdicts: &'a [Verdict], sentence: &str) -> BTreeMap<&'a str, &'a Verdict> {
    let overruled: HashMap<Id, Id> = verdicts.iter().filter_map(|it| Some((it.id, it.overrules?))).collect();
    let overrules = |later: &Verdict, earlier: &Verdict| {
        let chain = std::iter::successors(later.overrules, |id| overruled.get(id).copied());
        chain.take(verdicts.len()).any(|id| id == earlier.id)
    };
    let mut decisions = BTreeMap::<&str, &Verdict>::new();
    for later in active_verdicts(verdicts).filter(|verdict| verdict.action.keeps().is_some()) {
        let earlier = decisions.get(later.reviewer.as_str());
        if later.endorsed().is_none() || later.is_on(sentence) {
            if earlier.is_none_or(|it| later.action.severity() >= it.action.severity() || overrules(later, it)) {
                decisions.insert(&later.reviewer, later);
            }
        } else if earlier.is_some_and(|it| it.endorsed().is_none() && later.endorses(&it.seen) && overrules(later, it))
        {
            // The reviewer withdrew their objection, though the sentence has changed since.
            decisions.remove(later.reviewer.as_str());
        }
    }
    decisions
}

/// Sets a claim's review, sentence and flag from its verdicts, which are in the order given.
///
/// They replace any imported review. An imported rewording stays unless a verdict gives another.
pub fn apply_verdicts(claim: &mut Claim, verdicts: &[Verdict]) {
    let model_sentence = claim.model_sentence().to_owned();
    let decisions = decisions(verdicts, &model_sentence);
    // A rewording applies as long as its author's latest decision approves it.
    let reworded = active_verdicts(verdicts)
        .rev()
        .filter(|it| it.action == Action::Reword && it.is_on(&model_sentence))
        .find_map(|it| {
            it.endorsed().filter(|text| decisions.get(it.reviewer.as_str()).is_some_and(|last| last.endorses(text)))
        });
    let sentence = reworded.unwrap_or(&claim.assertion.text).to_owned();
    let counted = Vec::from_iter(decisions.values().filter(|it| it.endorsed().is_none() || it.endorses(&sentence)));
    let state = match counted.iter().filter(|verdict| verdict.endorsed().is_some()).count() {
        _ if counted.is_empty() => {
            if active_verdicts(verdicts).any(|verdict| verdict.action.keeps().is_some()) {
                claim.review.get_or_insert(Review::LAPSED);
            }
            return;
        }
        0 => ReviewState::Rejected,
        kept if kept == counted.len() => ReviewState::Accepted,
        _ => ReviewState::Disputed,
    };
    let outdated = !counted.iter().any(|verdict| verdict.is_on(&model_sentence));
    let flagged = counted.iter().any(|verdict| verdict.action == Action::Flag);
    if flagged {
        claim.flags = vec![Flag::Stereotype];
    } else if state == ReviewState::Accepted {
        // People who have read the sentence overrule a model's flag.
        claim.flags.clear();
    }
    let replaced = (sentence != model_sentence).then_some(model_sentence);
    claim.assertion.text = sentence;
    claim.review = Some(Review { state, reviewers: counted.len(), replaced, flagged, outdated });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Assertion;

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
    fn an_acceptance_or_a_rewording_holds_only_for_the_sentence_that_was_read() {
        for (action, kept) in [(Action::Accept, "Old."), (Action::Reword, "Better.")] {
            let verdicts = [verdict(1, 2, action)];
            let (same, other) = (reviewed("Old.", &verdicts), reviewed("New.", &verdicts));
            assert_eq!((same.assertion.text.as_str(), same.review_state()), (kept, ReviewState::Accepted));
            assert_eq!((other.assertion.text.as_str(), other.review), ("New.", Some(Review::LAPSED)));
        }
    }

    #[test]
    fn nobody_is_credited_with_another_reviewers_sentence() {
        let second =
            |seen: &str| Verdict { reviewer: "second".into(), seen: seen.into(), ..verdict(2, 2, Action::Accept) };
        let reviewers = |verdicts: &[Verdict]| reviewed("Old.", verdicts).review.unwrap().reviewers;
        assert_eq!(reviewers(&[second("Old."), verdict(1, 2, Action::Reword)]), 1);
        assert_eq!(reviewers(&[verdict(1, 2, Action::Reword), second("Better.")]), 2);
        let undo = Verdict { undoes: Some(Id(1)), ..verdict(3, 2, Action::Undo) };
        assert_eq!(reviewers(&[verdict(1, 2, Action::Reword), second("Better."), undo]), 0);
    }

    #[test]
    fn an_objection_outlasts_its_sentence_unless_it_was_taken_back() {
        for (action, state) in [(Action::Accept, ReviewState::Unreviewed), (Action::Reword, ReviewState::Rejected)] {
            let verdicts = [verdict(1, 2, Action::Reject), Verdict { overrules: Some(Id(1)), ..verdict(2, 2, action) }];
            assert_eq!(reviewed("Old.", &verdicts).review_state(), ReviewState::Accepted);
            assert_eq!(reviewed("New.", &verdicts).review_state(), state);
        }
    }
}
