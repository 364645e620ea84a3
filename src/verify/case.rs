//! One claim under verification: what is known of it, what is still due, and entering a result.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::knowledge::{Basis, Claim, Digest, Flag, Id, Scores, public_model_name};
use crate::store::Store;
use crate::store::verifications::{Dossier, Ground, Mark, Step, Verification};

/// The steps of a run, each with the mark that it leaves.
pub type Steps = BTreeMap<Step, Mark>;

pub struct Case {
    /// As users see it, so in a reviewer's wording if it has one.
    pub claim: Claim,
    dossier: Dossier,
}

/// What a step found.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    Correctness {
        score: f64,
        basis: Basis,
        explanation: Option<String>,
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

impl Case {
    pub fn each(store: &Store, mut visit: impl FnMut(Self) -> Result<()>) -> Result<()> {
        store.each_assessed(|claim| {
            let stored = store.dossier(claim.id)?;
            visit(Self::new(claim, stored))
        })
    }

    pub fn open(store: &Store, id: Id) -> Result<Option<Self>> {
        store.assessed(id)?.map(|stored| Ok(Self::new(stored.claim, store.dossier(id)?))).transpose()
    }

    fn new(mut claim: Claim, stored: Option<Dossier>) -> Self {
        let blank =
            Verification { wording: Id::of_member(&claim.assertion), scores: Scores::default(), flags: Vec::new() };
        let mut dossier = Dossier { verification: blank, marks: BTreeMap::new(), grounds: Vec::new() };
        if let Some(Dossier { verification: Verification { wording, scores, flags }, marks, mut grounds }) = stored {
            let is_current = wording == dossier.verification.wording;
            if grounds.is_empty() && !flags.is_empty() {
                let reason = "it was flagged in the dataset that it came from".into();
                let sentence = if is_current { sentence_of(&claim) } else { wording };
                grounds.push(Ground { step: Step::ModelFlag, sentence, reason });
            }
            if is_current {
                dossier.marks = if marks.is_empty() { implied_marks(&scores) } else { marks };
                dossier.verification.scores = scores;
            }
            (dossier.verification.flags, dossier.grounds) = (flags, grounds);
        }
        dossier.verification.score(&mut claim);
        Self { claim, dossier }
    }

    /// Those of `steps` that have not been done, in that way, on this wording.
    pub fn due<'a>(&'a self, steps: &'a Steps) -> impl Iterator<Item = Step> + 'a {
        let has_stale_flag = self
            .dossier
            .grounds
            .iter()
            .any(|ground| ground.sentence != sentence_of(&self.claim) && !is_beneath(ground, &self.claim));
        let is_done = move |step: Step, wanted: &Mark| {
            let is_same =
                |mark: &Mark| mark.model == wanted.model && (mark.recipe.is_none() || mark.recipe == wanted.recipe);
            self.dossier.marks.get(&step).is_some_and(is_same) && !(is_flag(step) && has_stale_flag)
        };
        steps.iter().filter(move |(step, wanted)| !is_done(**step, wanted)).map(|(step, _)| *step)
    }

    /// Why models flagged it.
    pub fn reasons(&self) -> impl Iterator<Item = String> {
        self.dossier.grounds.iter().map(|ground| match ground.sentence == sentence_of(&self.claim) {
            true => ground.reason.clone(),
            false => format!("in another wording, {}", ground.reason),
        })
    }

    /// Enters what `step`, one of `steps`, found. The other steps' results stay.
    pub fn enter(&mut self, step: Step, finding: Finding, steps: &Steps) {
        let Dossier { verification: Verification { scores, flags, .. }, marks, grounds } = &mut self.dossier;
        match finding {
            Finding::Correctness { score, basis, explanation } => {
                (scores.correctness, scores.basis, scores.explanation) =
                    (Some(rounded(score)), Some(basis), explanation);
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
                let sentence = sentence_of(&self.claim);
                // A flag on another wording falls, unless its own source is yet to look at this one.
                let stands =
                    |old: &Ground| old.step != step && (old.sentence == sentence || steps.contains_key(&old.step));
                grounds.retain(|old| stands(old) || is_beneath(old, &self.claim));
                grounds.extend(reason.map(|reason| Ground { step, sentence, reason }));
                *flags = Vec::from_iter((!grounds.is_empty()).then_some(Flag::Stereotype));
            }
        }
        marks.insert(step, steps[&step].clone());
        let mut verifiers: Vec<&str> = Vec::new();
        for (_, mark) in marks.iter().filter(|(step, _)| !is_flag(**step)) {
            verifiers.extend((!verifiers.contains(&mark.model.as_str())).then_some(mark.model.as_str()));
        }
        scores.verifier = match verifiers[..] {
            [only] => only.to_owned(),
            // Exports hide the folders in one model's name, and could not find them in a list.
            _ => Vec::from_iter(verifiers.into_iter().map(public_model_name)).join(", "),
        };
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.put_dossier(self.claim.id, &self.dossier)
    }
}

fn is_flag(step: Step) -> bool {
    matches!(step, Step::LocalFlag | Step::ModelFlag)
}

/// The flag is on the model's sentence, which a reviewer has reworded and which an undo would bring back.
fn is_beneath(ground: &Ground, claim: &Claim) -> bool {
    let replaced = claim.review.as_ref().and_then(|review| review.replaced.as_ref());
    replaced.is_some_and(|text| ground.sentence == Id(Digest::of([text]).short()))
}

fn sentence_of(claim: &Claim) -> Id {
    Id(Digest::of([&claim.assertion.text]).short())
}

/// The marks of scores that came from another dataset.
fn implied_marks(scores: &Scores) -> Steps {
    let given = [
        (Step::Correctness, scores.correctness),
        (Step::Agreement, scores.agreement),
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
    use super::*;
    use crate::knowledge::Assertion;

    #[test]
    fn a_list_of_verifiers_holds_no_folders() {
        let assertion = Assertion { concept: "tea".into(), culture: "Peru".into(), text: "Tea is hot.".into() };
        let mut case = Case::new(Claim::new(Id(1), assertion, Vec::new(), Vec::new(), Vec::new()), None);
        let mark = |model: &str| Mark { model: model.into(), recipe: None };
        let steps = Steps::from([(Step::Correctness, mark("first")), (Step::Agreement, mark("local:/srv/a.gguf"))]);
        let correct = Finding::Correctness { score: 1.0, basis: Basis::Votes, explanation: None };
        case.enter(Step::Correctness, correct, &steps);
        case.enter(Step::Agreement, Finding::Agreement(1.0), &steps);
        assert_eq!(case.dossier.verification.scores.verifier, "first, local:a.gguf");
    }
}
