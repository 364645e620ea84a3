//! Checks a verdict, and adds it to the store.

use schemars::JsonSchema;
use serde::Deserialize;

use super::ReviewQueue;
use crate::error::{Error, Result};
use crate::knowledge::{Action, Claim, Id, Verdict, decisions, one_line, spelling_key, standing};
use crate::store::{Store, now};

const MAX_REVIEWER_CHARS: usize = 100;
const MAX_WORDING_CHARS: usize = 1_000;
const MAX_NOTE_CHARS: usize = 5_000;

/// What a reviewer wants to record.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewVerdict {
    /// The claim.
    pub claim: Id,
    /// The reviewer's name. Letter case and spacing do not make it another's.
    pub reviewer: String,
    /// What they do.
    pub action: Action,
    /// The new wording, the note, or the reason for a decision.
    #[serde(default)]
    pub text: Option<String>,
    /// The verdict that an undo takes back. The default is the reviewer's last on this claim.
    #[serde(default)]
    pub undoes: Option<Id>,
    /// The queue that offered the claim. Only decisions from the sample count towards precision.
    #[serde(default)]
    pub queue: Option<ReviewQueue>,
    /// The sentence that the reviewer read. The default is the claim's present one.
    #[serde(default)]
    pub seen: Option<String>,
    /// The reviewer saw the claim before it was joined with another, and so overrules nothing about that one.
    #[serde(skip)]
    pub(crate) is_from_before: bool,
}

impl NewVerdict {
    /// A verdict with no text, from no queue.
    pub fn new(claim: Id, reviewer: impl Into<String>, action: Action) -> Self {
        Self {
            claim,
            reviewer: reviewer.into(),
            action,
            text: None,
            undoes: None,
            queue: None,
            seen: None,
            is_from_before: false,
        }
    }

    /// The verdict to store under `id`, and the claim's verdicts so far.
    pub(super) fn check(&self, id: Id, store: &Store) -> Result<(Verdict, Vec<Verdict>)> {
        let reviewer = reviewer_name(&self.reviewer, store)?;
        let claim = self.find_claim(store)?;
        let earlier = store.verdicts_on(claim.id)?;
        let text = self.checked_text()?;
        // A browser's form changes line ends.
        let seen = self.seen.clone().filter(|seen| !seen.lines().eq(claim.assertion.text.lines()));
        let seen = seen.unwrap_or_else(|| claim.assertion.text.clone());
        let replaced = claim.review.and_then(|review| review.replaced).filter(|_| seen == claim.assertion.text);
        let original = replaced.unwrap_or_else(|| seen.clone());
        let given_on = if self.is_from_before { self.claim } else { claim.id };
        let is_seen = |own: &&Verdict| !self.is_from_before || (own.claim, &own.original) == (given_on, &original);
        let overrules =
            self.action.keeps().and(decisions(&earlier).remove(reviewer.as_str()).filter(is_seen)).map(|own| own.id);
        let undoes = match (self.action, self.undoes) {
            (Action::Undo, wanted) => {
                let is_wanted = |old: &&Verdict| old.reviewer == reviewer && wanted.is_none_or(|id| id == old.id);
                let undone = standing(&earlier).rfind(is_wanted).ok_or_else(|| {
                    Error::input(format!(
                        "{reviewer} has no such verdict on this claim. One can undo only one's own, once"
                    ))
                })?;
                Some(undone.id)
            }
            (_, Some(_)) => return Err(Error::input("only an undo can name a verdict to take back")),
            (_, None) => None,
        };
        if self.action == Action::Reword && text.as_ref() == Some(&seen) {
            return Err(Error::input("the new wording is the same as the old. Change it, or accept the claim"));
        }
        let sampled = self.queue == Some(ReviewQueue::Sample) && self.action.keeps().is_some();
        let verdict = Verdict {
            id,
            claim: given_on,
            reviewer,
            action: self.action,
            text,
            seen,
            original,
            overrules,
            undoes,
            sampled,
            given_at: now(),
        };
        Ok((verdict, earlier))
    }

    pub(super) fn find_claim(&self, store: &Store) -> Result<Claim> {
        let missing = || Error::input(format!("the dataset has no claim {}. Check the id and --dataset", self.claim));
        Ok(store.assessed(self.claim)?.ok_or_else(missing)?.claim)
    }

    fn checked_text(&self) -> Result<Option<String>> {
        let given = self.text.as_deref().unwrap_or_default();
        let (text, what, most) = match self.action {
            Action::Reword => (one_line(given), "wording", MAX_WORDING_CHARS),
            _ => (given.trim().to_owned(), "note", MAX_NOTE_CHARS),
        };
        if text.is_empty() && matches!(self.action, Action::Reword | Action::Note) {
            return Err(Error::input(format!("the {what} is blank. Write one")));
        }
        if text.chars().nth(most).is_some() {
            return Err(Error::input(format!("the {what} is over {most} characters long. Shorten it")));
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

/// The name as the store first had it, so that "ana" and "Ana" never count as two people who agree.
pub fn reviewer_name(given: &str, store: &Store) -> Result<String> {
    let name = one_line(given);
    if name.is_empty() || name.chars().nth(MAX_REVIEWER_CHARS).is_some() {
        return Err(Error::input(format!(
            "a verdict needs its reviewer's name, of 1 to {MAX_REVIEWER_CHARS} characters"
        )));
    }
    let key = spelling_key(&name);
    Ok(store.reviewers()?.into_iter().find(|known| spelling_key(known) == key).unwrap_or(name))
}
