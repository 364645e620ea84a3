//! Checks a verdict, and adds it to the store.

use folkways_core::setting::DATASET;
use folkways_core::{
    Action, Claim, Error, Id, Result, Shown, Verdict, active_verdicts, decisions, one_line, spelling_key,
};
use folkways_store::regroupings::Regrouping;
use folkways_store::{Store, now};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ReviewQueue;

const MAX_REVIEWER_CHARS: usize = 100;
const MAX_WORDING_CHARS: usize = 1_000;
const MAX_NOTE_CHARS: usize = 5_000;

/// What a reviewer wants to record.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
    /// For `same`: the claim that joins this one.
    #[serde(default)]
    pub other: Option<Id>,
    /// For `detach`: the member that leaves.
    #[serde(default)]
    pub member: Option<Id>,
    /// The queue that offered the claim. Only decisions from the sample count towards precision.
    #[serde(default)]
    pub queue: Option<ReviewQueue>,
    /// The sentence that the reviewer read. The default is the claim's present one.
    #[serde(default)]
    pub seen: Option<String>,
    /// What a sheet showed them, however the claim has changed since.
    #[serde(skip)]
    pub shown: Option<Shown>,
}

/// A verdict that can be stored.
pub(super) struct Checked {
    pub verdict: Verdict,
    pub shown: Shown,
    /// The verdicts so far on what was shown.
    pub earlier: Vec<Verdict>,
    regrouping: Option<Regrouping>,
}

impl Checked {
    pub fn add(self, store: &Store) -> Result<Verdict> {
        store.review().add_verdict(&self.verdict)?;
        if self.verdict.undoes.is_none() {
            store.review().attach_judgement(self.verdict.id, &self.shown.culture, &self.shown.members)?;
        }
        if let Some(regrouping) = &self.regrouping {
            store.review().add_regrouping(self.verdict.id, regrouping)?;
            store.review().attach_judgement(self.verdict.id, &self.shown.culture, &regrouping.moving)?;
        }
        for repeat in self.repeats() {
            let id = Id::of_claim(self.verdict.id, repeat.0);
            store.review().add_verdict(&Verdict { id, undoes: Some(repeat), ..self.verdict.clone() })?;
        }
        Ok(self.verdict)
    }

    /// The verdicts that an undone one merely repeated. They go with it, or the undo would change nothing.
    fn repeats(&self) -> Vec<Id> {
        let mut before = active_verdicts(&self.earlier).rev().skip_while(|old| Some(old.id) != self.verdict.undoes);
        let Some(undone) = before.next() else { return Vec::new() };
        // Before a join or a split, the same words were about other members.
        let since_regrouping = before.take_while(|old| !matches!(old.action, Action::Same | Action::Detach));
        let is_decision = undone.action.keeps().is_some();
        let own = since_regrouping
            .filter(|old| old.reviewer == undone.reviewer && old.action.keeps().is_some() == is_decision);
        let is_repeat = |old: &&Verdict| {
            (old.claim, old.action, old.sampled) == (undone.claim, undone.action, undone.sampled)
                && (&old.text, &old.seen) == (&undone.text, &undone.seen)
        };
        own.take_while(is_repeat).map(|old| old.id).collect()
    }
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
            other: None,
            member: None,
            queue: None,
            seen: None,
            shown: None,
        }
    }

    /// The verdict to store under `id`.
    pub(super) fn check(&self, id: Id, store: &Store) -> Result<Checked> {
        let (reviewer, text) = (reviewer_name(&self.reviewer, store)?, self.checked_text()?);
        if self.undoes.is_some() && self.action != Action::Undo {
            return Err(Error::input("only an undo can name a verdict to take back"));
        }
        let claim = self.find_claim(store)?;
        let (regrouping, moved) = super::regrouping::check(self, &claim, store)?.unzip();
        let (shown, earlier) = match &self.shown {
            Some(shown) => (shown.clone(), store.review().verdicts_about(&shown.members)?),
            None => {
                let earlier = store.review().verdicts_on(claim.id)?;
                (self.shown_of(&claim, &earlier, store)?, earlier)
            }
        };
        if self.action == Action::Reword && text.as_ref() == Some(&shown.seen) {
            return Err(Error::input("the new wording is the same as the old. Change it, or accept the claim"));
        }
        let undone = (self.action == Action::Undo).then(|| self.undone(&reviewer, &earlier, store)).transpose()?;
        let own = self.action.keeps().and(decisions(&earlier, &shown.original).remove(reviewer.as_str()));
        let verdict = Verdict {
            id,
            claim: claim.id,
            reviewer,
            action: self.action,
            text: moved.or(text),
            seen: shown.seen.clone(),
            original: shown.original.clone(),
            overrules: own.map(|own| own.id),
            undoes: undone,
            sampled: self.queue == Some(ReviewQueue::Sample) && self.action.keeps().is_some(),
            given_at: now(),
        };
        Ok(Checked { verdict, shown, earlier, regrouping })
    }

    /// What the reviewer had before them, as far as the sentence that they name can tell.
    fn shown_of(&self, claim: &Claim, earlier: &[Verdict], store: &Store) -> Result<Shown> {
        let mut shown = Shown::of(claim);
        // A browser's form changes line ends.
        let is_seen = |text: &str| self.seen.as_ref().is_some_and(|seen| seen.lines().eq(text.lines()));
        match &self.seen {
            None if claim.id != self.claim && self.action.keeps() == Some(true) => {
                return Err(Error::input(format!(
                    "{} was merged into {}, which may have another sentence. Read that claim, and give its id",
                    self.claim, claim.id
                )));
            }
            None => {}
            Some(_) if is_seen(&shown.seen) => {}
            Some(_) if is_seen(&shown.original) => shown.seen.clone_from(&shown.original),
            Some(seen) => {
                let rewording =
                    earlier.iter().rfind(|old| old.action == Action::Reword && old.text.as_ref() == Some(seen));
                (shown.seen, shown.original) = (seen.clone(), rewording.map_or(seen, |old| &old.original).clone());
                // The claim may have been split since, with that sentence in another part.
                shown.members.extend(store.review().members_of_claims_saying(&shown.culture, &shown.original)?);
            }
        }
        Ok(shown)
    }

    fn undone(&self, reviewer: &str, earlier: &[Verdict], store: &Store) -> Result<Id> {
        // A split may have taken the verdict's evidence to other claims than the one that it was given on.
        let undone = match self.undoes {
            Some(id) if store.review().is_undone(id)? => None,
            Some(id) => store.review().verdict(id)?.filter(|old| old.claim == self.claim || earlier.contains(old)),
            None => active_verdicts(earlier).rfind(|old| old.reviewer == reviewer).cloned(),
        };
        undone.filter(|old| old.reviewer == reviewer && old.undoes.is_none()).map(|old| old.id).ok_or_else(|| {
            Error::input(format!("{reviewer} has no such verdict on this claim. One can undo only one's own, once"))
        })
    }

    pub(super) fn find_claim(&self, store: &Store) -> Result<Claim> {
        let missing = || Error::input(format!("the dataset has no claim {}. Check the id and {DATASET}", self.claim));
        Ok(store.claims().assessed_claim(self.claim)?.ok_or_else(missing)?.claim)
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
    Ok(store.review().reviewers()?.into_iter().find(|known| spelling_key(known) == key).unwrap_or(name))
}
