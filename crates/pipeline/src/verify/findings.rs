//! Turns the LLM's answers about one claim into each step's result.

use folkways_core::{Basis, one_line};
use folkways_llm::{Poll, items};
use folkways_store::verifications::Step;
use serde::Deserialize;

use super::claim_state::Finding;
use super::prompts::{EXPLANATION, YES};
use super::questions::{Question, Topic};

/// A flag takes a claim out of default exports, so an LLM must be this sure.
const FLAG_CONFIDENCE: f64 = 0.8;
/// A service may ignore the request for one sentence.
const MAX_EXPLANATION_CHARS: usize = 600;

#[derive(Deserialize)]
struct Explained {
    explanation: String,
}

fn explanation(text: &str) -> Option<String> {
    let explained = items::<Explained>(text, "", &[EXPLANATION]).into_iter().flatten().find_map(Result::ok)?;
    let explanation = String::from_iter(one_line(&explained.explanation).chars().take(MAX_EXPLANATION_CHARS));
    explanation.contains(char::is_alphanumeric).then_some(explanation)
}

/// The probability of "yes".
fn yes(poll: &Poll) -> Option<(f64, Basis)> {
    poll.confidence().map(|confidence| (confidence.of(YES), confidence.basis))
}

/// What `step` finds, if the polls about a claim hold all that it needs.
pub fn finding(step: Step, polls: &[(Question<'_>, Poll)], model: &str) -> Option<Finding> {
    let on = |topic: Topic| polls.iter().filter(move |(question, _)| question.topic == topic).map(|(_, poll)| poll);
    match step {
        Step::Correctness => {
            let poll = on(Topic::Correctness).next()?;
            let (score, basis) = yes(poll)?;
            Some(Finding::Correctness { score, basis, explanation: explanation(&poll.first()?.text) })
        }
        Step::Accuracy => {
            let confidence = on(Topic::Accuracy).next()?.confidence()?;
            Some(Finding::Accuracy { score: confidence.mean(|rating| rating as f64 / 4.0), basis: confidence.basis })
        }
        Step::Agreement => {
            let holds = polls.iter().filter_map(|(question, poll)| {
                let says_yes = poll.first().map(|answer| answer.parsed.label == YES);
                match question.topic {
                    Topic::Correctness => Some(says_yes),
                    Topic::Rewording { is_reversed } => Some(says_yes.map(|yes| yes != is_reversed)),
                    _ => None,
                }
            });
            let holds: Vec<bool> = holds.collect::<Option<_>>()?;
            let share = holds.iter().filter(|&&holds| holds).count() as f64 / holds.len() as f64;
            Some(Finding::Agreement(share.max(1.0 - share)))
        }
        Step::Specificity => {
            let mut basis = Basis::TokenProbabilities;
            let mut mean = |topic| {
                let probabilities: Vec<(f64, Basis)> = on(topic).map(yes).collect::<Option<_>>()?;
                if probabilities.iter().any(|probability| probability.1 == Basis::Votes) {
                    basis = Basis::Votes;
                }
                (!probabilities.is_empty()).then(|| {
                    probabilities.iter().map(|probability| probability.0).sum::<f64>() / probabilities.len() as f64
                })
            };
            let (own, others, unnamed) =
                (mean(Topic::InOwnCulture)?, mean(Topic::InOtherCulture)?, mean(Topic::InNoCulture)?);
            Some(Finding::Specificity { against_others: own - others, against_unnamed: own - unnamed, basis })
        }
        Step::ModelFlag => {
            let poll = on(Topic::Stereotype).next()?;
            let parsed = &poll.first()?.parsed;
            if parsed.label != YES && parsed.confidence.is_none() {
                return Some(Finding::Stereotype(None));
            }
            let (probability, _) = yes(poll)?;
            let is_sure = probability >= FLAG_CONFIDENCE - f64::EPSILON;
            Some(Finding::Stereotype(is_sure.then(|| format!("{model} calls it a stereotype ({probability:.2})"))))
        }
        Step::LocalFlag => None,
    }
}
