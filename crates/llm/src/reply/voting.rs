//! Which label a model gives and how surely: from its first reply's token probabilities, else from votes.

use folkways_core::Basis;
use folkways_inference::Shape;

use super::completion::answer_text;
use super::confidence::{Confidence, LabelAnswer, read_synonym};
use super::label::find;
use crate::reply::outcome::ReplyState;
use crate::request::PromptPrefix;

/// The field that holds a label, and sets of synonyms for the labels. The first set is the one that is asked for.
pub struct Labels {
    pub field: &'static str,
    pub words: &'static [&'static [&'static str]],
}

impl Labels {
    /// The field, for a reply's schema.
    pub fn schema_field(&self) -> (&'static str, Shape) {
        (self.field, Shape::OneOf(self.words[0].iter().map(ToString::to_string).collect()))
    }

    /// Whether a reply's text gives one of them.
    pub fn are_in(&self, text: &str) -> bool {
        matches!(find(text, self.field, &self.words.concat())[..], [Some(_), ..])
    }

    /// Reads a stored reply.
    pub fn read(&self, body: &str) -> Option<Sample> {
        Some(Sample { parsed: read_synonym(body, self.field, self.words)?, text: answer_text(body) })
    }
}

/// One reply that gives a label.
#[derive(Debug, Clone)]
pub struct Sample {
    pub parsed: LabelAnswer,
    pub text: String,
}

/// When a question needs votes, if its first reply comes without probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Voting {
    Never,
    /// Only if that reply gives this label.
    After(usize),
    Always,
}

/// The label that won a poll.
pub struct Verdict {
    pub label: usize,
    /// As [`Confidence::of`] gives it.
    pub confidence: f64,
    pub basis: Basis,
    /// The first reply that gave this label.
    pub text: String,
}

/// The replies to one question. Sample 0 is the model's likeliest answer, and the others are votes.
pub struct Poll {
    /// One for each that has been asked for.
    pub samples: Vec<ReplyState<Sample>>,
    labels: usize,
    voting: Voting,
    votes: u32,
}

impl Poll {
    /// `votes` counts the first reply too. The others are asked in `vote_form`.
    pub fn new(labels: &Labels, voting: Voting, votes: u32, vote_form: &PromptPrefix) -> Self {
        // At temperature 0 every vote would be the same.
        let votes = if vote_form.temperature() > 0.0 { votes } else { 1 };
        Self { samples: Vec::new(), labels: labels.words[0].len(), voting, votes }
    }

    /// How many samples it takes in all. `expects_votes` is the guess until the first has come.
    pub fn samples_needed(&self, expects_votes: bool) -> u32 {
        let needs_votes = match self.samples.first() {
            None | Some(ReplyState::Pending) => expects_votes && self.voting == Voting::Always,
            Some(ReplyState::Usable(Sample { parsed: LabelAnswer { label, confidence: None }, .. })) => {
                self.voting == Voting::Always || self.voting == Voting::After(*label)
            }
            Some(_) => false,
        };
        if needs_votes { self.votes } else { 1 }
    }

    pub fn is_settled(&self) -> bool {
        !self.samples.iter().any(ReplyState::is_pending)
    }

    pub fn first(&self) -> Option<&Sample> {
        self.samples.first()?.usable()
    }

    /// Votes count once all are in, and only if most can be read.
    pub fn confidence(&self) -> Option<Confidence> {
        self.first()?.parsed.confidence.clone().or_else(|| {
            let votes = Vec::from_iter(self.usable().map(|sample| sample.parsed.label));
            let has_quorum = self.samples.iter().all(ReplyState::is_final) && votes.len() * 2 > self.samples.len();
            Confidence::from_votes(votes, self.labels).filter(|_| has_quorum)
        })
    }

    /// A missing vote leaves the question open. Of labels that tie, the earliest stands.
    pub fn verdict(&self) -> ReplyState<Verdict> {
        if !self.is_settled() {
            return ReplyState::Pending;
        }
        if !self.samples.iter().all(ReplyState::is_final) {
            return ReplyState::SetAside;
        }
        let verdict = self.confidence().and_then(|confidence| {
            let of = |sample: &Sample| confidence.of(sample.parsed.label);
            let best = self.usable().min_by(|a, b| of(b).total_cmp(&of(a)))?;
            let (label, text) = (best.parsed.label, best.text.clone());
            Some(Verdict { label, confidence: of(best), basis: confidence.basis, text })
        });
        verdict.map_or(ReplyState::Unusable, ReplyState::Usable)
    }

    fn usable(&self) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter_map(ReplyState::usable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vote(label: usize) -> ReplyState<Sample> {
        ReplyState::Usable(Sample { parsed: LabelAnswer { label, confidence: None }, text: String::new() })
    }

    fn poll(samples: &[ReplyState<Sample>]) -> Poll {
        Poll { samples: samples.to_vec(), labels: 2, voting: Voting::After(0), votes: 5 }
    }

    #[test]
    fn votes_count_only_if_all_are_in_and_most_can_be_read() {
        let of = |samples: &[_]| poll(samples).confidence().map(|it| it.of(0));
        assert_eq!(of(&[vote(0), vote(0), ReplyState::Unusable, vote(0), vote(1)]), Some(0.75));
        assert_eq!(of(&[vote(0), vote(0), ReplyState::Unusable, ReplyState::Unusable]), None);
        assert_eq!(of(&[vote(0), vote(0), ReplyState::SetAside]), None);
    }

    #[test]
    fn a_tie_goes_to_the_earliest_label() {
        let verdict = poll(&[vote(1), vote(0), vote(0), vote(1)]).verdict();
        assert_eq!(verdict.usable().map(|it| (it.label, it.confidence)), Some((1, 0.5)));
    }

    #[test]
    fn only_the_named_label_calls_for_votes() {
        assert_eq!([0, 1].map(|label| poll(&[vote(label)]).samples_needed(true)), [5, 1]);
    }
}
