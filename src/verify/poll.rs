//! The answers to one question, and what the answers about one claim come to.

use serde::Deserialize;

use super::case::Finding;
use super::prompts::{ANSWER, EXPLANATION, LABELS, YES};
use super::questions::{Question, Topic, Voting};
use crate::knowledge::{Basis, one_line};
use crate::llm::{Confidence, Reading, answer_text, items, read_label};
use crate::store::verifications::Step;

/// A flag takes a claim out of default exports, so a chat model must be this sure.
const FLAG_CONFIDENCE: f64 = 0.8;
/// A service may ignore the request for one sentence.
const MOST_EXPLANATION_CHARS: usize = 600;

/// What came of one request.
#[derive(Debug, Clone)]
pub enum Heard {
    Answer {
        reading: Reading,
        explanation: Option<String>,
    },
    /// A refusal, or a reply that gives no label. Asking again would give the same.
    Unusable,
    /// The request failed, and the next run asks again.
    Failed,
}

#[derive(Deserialize)]
struct Explained {
    explanation: String,
}

impl Heard {
    pub fn in_reply(body: &str) -> Self {
        let Some(reading) = read_label(body, ANSWER, &LABELS) else { return Self::Unusable };
        let text = answer_text(body);
        let explained = items::<Explained>(&text, "", &[EXPLANATION]).into_iter().flatten().find_map(Result::ok);
        let explanation =
            explained.map(|it| one_line(&it.explanation).chars().take(MOST_EXPLANATION_CHARS).collect::<String>());
        Self::Answer { reading, explanation: explanation.filter(|text| text.contains(char::is_alphanumeric)) }
    }

    fn label(&self) -> Option<usize> {
        if let Self::Answer { reading, .. } = self { Some(reading.label) } else { None }
    }
}

pub struct Poll<'a> {
    pub question: Question<'a>,
    /// By sample, for each that has been asked for.
    pub heard: Vec<Option<Heard>>,
}

impl<'a> Poll<'a> {
    pub fn new(question: Question<'a>) -> Self {
        Self { question, heard: Vec::new() }
    }

    /// How many samples it takes in all. `expects_votes` is the guess until its first answer has come.
    pub fn samples(&self, votes: u32, expects_votes: bool) -> u32 {
        let needs_votes = match (self.heard.first(), self.question.voting) {
            (_, Voting::Never) => false,
            (None | Some(None), voting) => expects_votes && voting == Voting::Always,
            (Some(Some(Heard::Answer { reading, .. })), voting) => {
                reading.confidence.is_none() && (voting == Voting::Always || reading.label == YES)
            }
            (Some(Some(_)), _) => false,
        };
        if needs_votes { votes } else { 1 }
    }

    pub fn is_settled(&self) -> bool {
        self.heard.iter().all(Option::is_some)
    }

    fn first(&self) -> Option<(&Reading, Option<&String>)> {
        match self.heard.first()? {
            Some(Heard::Answer { reading, explanation }) => Some((reading, explanation.as_ref())),
            _ => None,
        }
    }

    /// The chance of "yes". Votes count once all are in and most can be read.
    fn yes(&self) -> Option<(f64, Basis)> {
        let by_votes = || {
            let are_in = self.heard.iter().all(|heard| !matches!(heard, None | Some(Heard::Failed)));
            let votes: Vec<usize> = self.heard.iter().flatten().filter_map(Heard::label).collect();
            (are_in && votes.len() * 2 > self.heard.len()).then(|| Confidence::from_votes(votes, LABELS.len()))?
        };
        let confidence = self.first()?.0.confidence.clone().or_else(by_votes)?;
        Some((confidence.of(YES), confidence.basis))
    }
}

/// What `step` finds, if the polls about a claim hold all that it needs.
pub fn finding(step: Step, polls: &[Poll<'_>], model: &str) -> Option<Finding> {
    let on = |topic: Topic| polls.iter().filter(move |poll| poll.question.topic == topic);
    match step {
        Step::Correctness => {
            let poll = on(Topic::Correctness).next()?;
            let (score, basis) = poll.yes()?;
            Some(Finding::Correctness { score, basis, explanation: poll.first()?.1.cloned() })
        }
        Step::Agreement => {
            let holds = polls.iter().filter_map(|poll| {
                let says_yes = poll.first().map(|(reading, _)| reading.label == YES);
                match poll.question.topic {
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
                let chances: Vec<(f64, Basis)> = on(topic).map(Poll::yes).collect::<Option<_>>()?;
                if chances.iter().any(|chance| chance.1 == Basis::Votes) {
                    basis = Basis::Votes;
                }
                (!chances.is_empty()).then(|| chances.iter().map(|chance| chance.0).sum::<f64>() / chances.len() as f64)
            };
            let (own, others, unnamed) =
                (mean(Topic::InOwnCulture)?, mean(Topic::InOtherCulture)?, mean(Topic::InNoCulture)?);
            Some(Finding::Specificity { against_others: own - others, against_unnamed: own - unnamed, basis })
        }
        Step::ModelFlag => {
            let poll = on(Topic::Stereotype).next()?;
            let (reading, _) = poll.first()?;
            if reading.label != YES && reading.confidence.is_none() {
                return Some(Finding::Stereotype(None));
            }
            let (chance, _) = poll.yes()?;
            let is_sure = chance >= FLAG_CONFIDENCE - f64::EPSILON;
            Some(Finding::Stereotype(is_sure.then(|| format!("{model} calls it a stereotype ({chance:.2})"))))
        }
        Step::LocalFlag => None,
    }
}
