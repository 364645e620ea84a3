//! One claim's verification state: its results so far, and the steps that are still due.

use std::collections::BTreeMap;

use folkways_core::{Basis, Claim, Digest, Id, Result, Scores, public_model_name};
use folkways_store::Store;
use folkways_store::verifications::{FlagReason, Mark, Step, Verification, VerificationRecord};

/// The steps of a run, each with its model and settings.
pub type Steps = BTreeMap<Step, Mark>;

pub struct ClaimState {
    /// As users see it, so in a reviewer's wording if it has one.
    pub claim: Claim,
    record: VerificationRecord,
    /// Why models flagged it: as stored, and with this run's findings.
    stored_reasons: Vec<FlagReason>,
    flag_reasons: Vec<FlagReason>,
}

/// What a step found.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    Correctness {
        score: f64,
        basis: Basis,
        explanation: Option<String>,
    },
    Accuracy {
        score: f64,
        basis: Basis,
    },
    Agreement(f64),
    Specificity {
        against_others: f64,
        against_unnamed: f64,
        basis: Basis,
    },
    /// The reason to flag it, if there is one.
    Stereotype(Option<String>),
}

impl ClaimState {
    pub fn each(store: &Store, mut visit: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let mut flag_reasons = store.scores().flag_reasons(None)?;
        store.claims().each_assessed_claim(|claim| {
            let (stored, flag_reasons) =
                (store.scores().verification_record(claim.id)?, flag_reasons.remove(&claim.id).unwrap_or_default());
            visit(Self::new(claim, stored, flag_reasons))
        })
    }

    pub fn open(store: &Store, id: Id) -> Result<Option<Self>> {
        let Some(stored) = store.claims().assessed_claim(id)? else { return Ok(None) };
        let flag_reasons = store.scores().flag_reasons(Some(id))?.remove(&id).unwrap_or_default();
        Ok(Some(Self::new(stored.claim, store.scores().verification_record(id)?, flag_reasons)))
    }

    fn new(claim: Claim, stored: Option<VerificationRecord>, flag_reasons: Vec<FlagReason>) -> Self {
        let wording = Id::of_member(&claim.assertion);
        let blank = VerificationRecord {
            verification: Verification { wording, scores: Scores::default() },
            marks: Steps::new(),
        };
        let mut record = stored.filter(|stored| stored.verification.wording == wording).unwrap_or(blank);
        if record.marks.is_empty() {
            record.marks = implied_marks(&record.verification.scores);
        }
        Self { claim, record, stored_reasons: flag_reasons.clone(), flag_reasons }
    }

    /// The steps that have not been run with these settings on the current sentence.
    pub fn due<'a>(&'a self, steps: &'a Steps) -> impl Iterator<Item = Step> + 'a {
        let is_done = move |step: Step, wanted: &Mark| {
            let is_same =
                |mark: &Mark| mark.model == wanted.model && (mark.recipe.is_none() || mark.recipe == wanted.recipe);
            let is_stale = |flag: &FlagReason| flag.step == step && !is_held(flag, &self.claim);
            self.record.marks.get(&step).is_some_and(is_same) && !self.flag_reasons.iter().any(is_stale)
        };
        steps.iter().filter(move |(step, wanted)| !is_done(**step, wanted)).map(|(step, _)| *step)
    }

    /// Why models flagged it.
    pub fn reasons(&self) -> impl Iterator<Item = String> {
        self.flag_reasons.iter().map(|flag| match flag.sentence == sentence_id(&self.claim.assertion.text) {
            true => flag.reason.clone(),
            false => format!("in another wording, {}", flag.reason),
        })
    }

    /// Records the result of `step`, one of `steps`. The other steps' results stay.
    pub fn enter(&mut self, step: Step, finding: Finding, steps: &Steps) {
        let VerificationRecord { verification: Verification { scores, .. }, marks } = &mut self.record;
        // Confidence starts from `accuracy`, so a model's rating of its own claim must give way to another's word.
        let is_own = |mark: &Mark| self.claim.is_said_by(&mark.model);
        if step == Step::Correctness && !is_own(&steps[&step]) && marks.get(&Step::Accuracy).is_some_and(is_own) {
            scores.accuracy = None;
            marks.remove(&Step::Accuracy);
        }
        match finding {
            Finding::Correctness { score, basis, explanation } => {
                (scores.correctness, scores.basis, scores.explanation) =
                    (Some(rounded(score)), Some(basis), explanation);
            }
            Finding::Accuracy { score, basis } => {
                scores.accuracy = Some(rounded(score));
                if scores.correctness.is_none() {
                    scores.basis = Some(basis);
                }
            }
            Finding::Agreement(share) => scores.agreement = Some(rounded(share)),
            Finding::Specificity { against_others, against_unnamed, basis } => {
                scores.specificity = Some(rounded(against_others));
                scores.specificity_vs_unnamed = Some(rounded(against_unnamed));
                if scores.correctness.is_none() {
                    scores.basis = Some(basis);
                }
            }
            Finding::Stereotype(reason) => {
                let sentence = sentence_id(&self.claim.assertion.text);
                // Only the step that raised a flag can lift it, and not while the claim still holds another sentence
                // that it flagged.
                self.flag_reasons
                    .retain(|old| old.step != step || old.sentence != sentence && is_held(old, &self.claim));
                self.flag_reasons.extend(reason.map(|reason| FlagReason { step, sentence, reason }));
            }
        }
        marks.insert(step, steps[&step].clone());
        let mut verifiers: Vec<&str> = Vec::new();
        for (_, mark) in marks.iter().filter(|(step, _)| !is_flag(**step)) {
            verifiers.extend((!verifiers.contains(&mark.model.as_str())).then_some(mark.model.as_str()));
        }
        scores.verifier = match verifiers[..] {
            [only] => only.to_owned(),
            // Redact the paths here, since exports cannot find them in a list of names.
            _ => Vec::from_iter(verifiers.into_iter().map(public_model_name)).join(", "),
        };
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        let (id, before, now) = (self.claim.id, &self.stored_reasons, &self.flag_reasons);
        before
            .iter()
            .filter(|it| !now.contains(it))
            .try_for_each(|lifted| store.scores().remove_flag_reason(id, lifted))?;
        now.iter()
            .filter(|it| !before.contains(it))
            .try_for_each(|raised| store.scores().add_flag_reason(id, raised))?;
        store.scores().put_verification(id, &self.record)
    }
}

fn is_flag(step: Step) -> bool {
    matches!(step, Step::LocalFlag | Step::ModelFlag)
}

/// Whether the flagged sentence is the claim's, a member's, or one that undoing a rewording would bring back.
fn is_held(flag: &FlagReason, claim: &Claim) -> bool {
    let members = claim.cluster.iter().map(|member| member.assertion.text.as_str());
    [claim.assertion.text.as_str(), claim.model_sentence()]
        .into_iter()
        .chain(members)
        .any(|it| sentence_id(it) == flag.sentence)
}

pub fn sentence_id(sentence: &str) -> Id {
    Id(Digest::of([sentence]).short())
}

/// Marks the steps as done for scores that came from another dataset.
fn implied_marks(scores: &Scores) -> Steps {
    let given = [
        (Step::Correctness, scores.correctness),
        (Step::Agreement, scores.agreement),
        (Step::Accuracy, scores.accuracy),
        (Step::Specificity, scores.specificity),
    ];
    let mark = || Mark { model: scores.verifier.clone(), recipe: None };
    given.into_iter().filter(|(_, score)| score.is_some()).map(|(step, _)| (step, mark())).collect()
}

/// Six places still rank a model that is nearly always sure. Adding zero turns -0 into 0.
fn rounded(score: f64) -> f64 {
    (score * 1e6).round() / 1e6 + 0.0
}

#[cfg(test)]
mod tests {
    use folkways_core::Assertion;

    use super::*;

    #[test]
    fn a_list_of_verifiers_holds_no_folders() {
        let assertion = Assertion { concept: "tea".into(), culture: "Peru".into(), text: "Tea is hot.".into() };
        let mut state =
            ClaimState::new(Claim::new(Id(1), assertion, Vec::new(), Vec::new(), Vec::new()), None, Vec::new());
        let mark = |model: &str| Mark { model: model.into(), recipe: None };
        let steps = Steps::from([(Step::Correctness, mark("first")), (Step::Agreement, mark("local:/srv/a.gguf"))]);
        let correct = Finding::Correctness { score: 1.0, basis: Basis::Votes, explanation: None };
        state.enter(Step::Correctness, correct, &steps);
        state.enter(Step::Agreement, Finding::Agreement(1.0), &steps);
        assert_eq!(state.record.verification.scores.verifier, "first, local:a.gguf");
    }
}
