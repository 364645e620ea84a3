//! The answers to one question, and what the answers about one claim come to.

use folkways_core::{Basis, one_line};
use folkways_llm::{Confidence, Heard, Reading, answer_text, items, read_label};
use folkways_store::verifications::Step;
use serde::Deserialize;

use super::case::Finding;
use super::prompts::{ANSWER, EXPLANATION, LABELS, YES};
use super::questions::{Question, Topic, Voting};

/// A flag takes a claim out of default exports, so a chat model must be this sure.
const FLAG_CONFIDENCE: f64 = 0.8;
/// A service may ignore the request for one sentence.
const MOST_EXPLANATION_CHARS: usize = 600;

#[derive(Debug, Clone)]
pub struct Answer {
    pub reading: Reading,
    explanation: Option<String>,
}

#[derive(Deserialize)]
struct Explained {
    explanation: String,
}

impl Answer {
    pub fn in_reply(body: &str) -> Heard<Self> {
        let Some(reading) = read_label(body, ANSWER, &LABELS) else { return Heard::Unusable };
        let text = answer_text(body);
        let explained = items::<Explained>(&text, "", &[EXPLANATION]).into_iter().flatten().find_map(Result::ok);
        let explanation =
            explained.map(|it| one_line(&it.explanation).chars().take(MOST_EXPLANATION_CHARS).collect::<String>());
        Heard::Usable(Self { reading, explanation: explanation.filter(|text| text.contains(char::is_alphanumeric)) })
    }
}

pub struct Poll<'a> {
    pub question: Question<'a>,
    /// By sample, for each that has been asked for.
    pub heard: Vec<Heard<Answer>>,
}

impl<'a> Poll<'a> {
    pub fn new(question: Question<'a>) -> Self {
        Self { question, heard: Vec::new() }
    }

    /// How many samples it takes in all. `expects_votes` is the guess until its first answer has come.
    pub fn samples(&self, votes: u32, expects_votes: bool) -> u32 {
        let needs_votes = match (self.heard.first(), self.question.voting) {
            (_, Voting::Never) => false,
            (None | Some(Heard::Pending), voting) => expects_votes && voting == Voting::Always,
            (Some(Heard::Usable(Answer { reading, .. })), voting) => {
                reading.confidence.is_none() && (voting == Voting::Always || reading.label == YES)
            }
            (Some(_), _) => false,
        };
        // At temperature 0 every vote would be the same.
        if needs_votes && self.question.prompt.votes_can_differ() { votes } else { 1 }
    }

    pub fn is_settled(&self) -> bool {
        !self.heard.iter().any(Heard::is_pending)
    }

    fn first(&self) -> Option<&Answer> {
        self.heard.first()?.usable()
    }

    /// The chance of "yes". Votes count once all are in.
    fn yes(&self) -> Option<(f64, Basis)> {
        let by_votes = || {
            let samples = self.heard.iter().map(|heard| Some(&heard.usable()?.reading));
            Confidence::of_samples(samples, LABELS.len()).filter(|_| self.heard.iter().all(Heard::is_final))
        };
        let confidence = self.first()?.reading.confidence.clone().or_else(by_votes)?;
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
            Some(Finding::Correctness { score, basis, explanation: poll.first()?.explanation.clone() })
        }
        Step::Agreement => {
            let holds = polls.iter().filter_map(|poll| {
                let says_yes = poll.first().map(|answer| answer.reading.label == YES);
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
            let reading = &poll.first()?.reading;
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
