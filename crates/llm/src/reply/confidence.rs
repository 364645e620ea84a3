//! The label in one reply, and its probability from the token probabilities there.

#[cfg(test)]
mod tests;

use folkways_core::Basis;
use serde::Deserialize;

use crate::reply::completion::{Lenient, Payload, parse_reply};
use crate::reply::label::{MAX_VALUE_BYTES, find, unopened};
use crate::reply::normalise::completion_json;

/// Services write a logarithm at or below this for a token that they have ruled out, and have not weighed.
const MASKED: f64 = -100.0;
/// Rounding can leave a certain token's logarithm a little above zero.
const MAX_LOGPROB: f64 = 1e-3;

/// What one reply says.
#[derive(Debug, Clone, PartialEq)]
pub struct LabelAnswer {
    /// The label that it gives, by its place among the labels.
    pub label: usize,
    /// `None` when the reply has no token probabilities that can be used. Take votes then.
    pub confidence: Option<Confidence>,
}

/// How a model divides its belief among some labels.
#[derive(Debug, Clone, PartialEq)]
pub struct Confidence {
    /// They add up to one.
    shares: Vec<f64>,
    pub basis: Basis,
}

impl Confidence {
    /// From the labels that repeated samples gave, out of `labels` in all. `None` if there is no vote.
    pub(super) fn from_votes(votes: impl IntoIterator<Item = usize>, labels: usize) -> Option<Self> {
        let mut counts = vec![0.0; labels];
        votes.into_iter().for_each(|label| counts[label] += 1.0);
        Self::from_weights(counts, Basis::Votes)
    }

    fn from_weights(weights: Vec<f64>, basis: Basis) -> Option<Self> {
        let whole: f64 = weights.iter().sum();
        (whole > 0.0).then(|| Self { shares: weights.into_iter().map(|weight| weight / whole).collect(), basis })
    }

    /// The mean of each label's value, weighted by its share.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.shares.iter().enumerate().map(|(label, share)| share * value(label)).sum()
    }

    /// P(label) / (P(label) + P(its likeliest other label)). Of two labels, that is the label's share.
    pub fn of(&self, label: usize) -> f64 {
        let alternatives = self.shares.iter().enumerate().filter(|&(other, _)| other != label);
        self.shares[label] / (self.shares[label] + alternatives.map(|(_, &share)| share).fold(0.0, f64::max))
    }
}

/// Reads which of `labels`, in lower case, the reply in `body` gives as its `field`. `None` if it gives none of them.
pub fn read_label(body: &str, field: &str, labels: &[&str]) -> Option<LabelAnswer> {
    read_synonym(body, field, &[labels])
}

/// The same where each of `sets` has one word for each label. A label's words add up.
pub fn read_synonym(body: &str, field: &str, sets: &[&[&str]]) -> Option<LabelAnswer> {
    let (labels, count) = (&sets.concat(), sets.first()?.len());
    let Payload::Text(text) = parse_reply(body).payload else { return None };
    let given = find(&text, field, labels).into_iter().next()??;
    let confidence = tokens(body).and_then(|tokens| {
        let spelled: String = tokens.iter().map(|token| token.chosen.text.as_str()).collect();
        // The tokens may hold reasoning that the text does not, with drafts of the answer in it.
        let value_start = match spelled.rfind(&text) {
            Some(start) => start + given.value_start,
            None => find(&spelled, field, labels).pop()?.filter(|found| found.label == given.label)?.value_start,
        };
        let (weights, unlisted) = weigh(&tokens, value_start, given.label, labels)?;
        let sums = (0..count).map(|label| weights.iter().skip(label).step_by(count).sum::<f64>());
        let weights = sums.map(|weight| if weight > 0.0 { weight } else { unlisted }).collect();
        Confidence::from_weights(weights, Basis::TokenProbabilities)
    });
    Some(LabelAnswer { label: given.label % count, confidence })
}

struct Token {
    chosen: Candidate,
    /// The likeliest tokens in its place, without itself.
    alternatives: Vec<Candidate>,
}

struct Candidate {
    text: String,
    /// `None` where the service gave no number that is a probability.
    probability: Option<f64>,
}

/// Each label's probability, and the most that an unlisted one can have. It follows the written tokens until only one
/// label fits them, and gives each token that might have been written instead to the labels that it would have begun.
fn weigh(tokens: &[Token], value_start: usize, given: usize, labels: &[&str]) -> Option<(Vec<f64>, f64)> {
    let mut weights = vec![0.0; labels.len()];
    // The value so far, and the probability of having come this way.
    let (mut written, mut reach, mut start) = (String::new(), 1.0, 0);
    for token in tokens {
        let lead_length = value_start.saturating_sub(start);
        start += token.chosen.text.len();
        if start <= value_start {
            continue;
        }
        if written.len() > MAX_VALUE_BYTES {
            return None;
        }
        // A token can span the colon, as `":"` does.
        let (lead, rest) = token.chosen.text.split_at_checked(lead_length)?;
        let begun = |rest: &str| unopened(&format!("{written}{rest}")).to_lowercase();
        let own = begun(rest);
        let is_decision = fitting(&own, labels) == [given];
        if !is_decision && token.alternatives.is_empty() {
            written += rest;
            continue;
        }
        let mut same_way = token.chosen.probability?;
        for alternative in &token.alternatives {
            let (Some(rest), Some(probability)) = (alternative.text.strip_prefix(lead), alternative.probability) else {
                continue;
            };
            let other = begun(rest);
            if other == own {
                same_way += probability;
            } else {
                let fits = fitting(&other, labels);
                fits.iter().for_each(|&label| weights[label] += reach * probability / fits.len() as f64);
            }
        }
        if is_decision {
            weights[given] += reach * same_way;
            return Some((weights, reach * token.most_unlisted()?));
        }
        reach *= same_way;
        written += rest;
    }
    None
}

/// The labels that a value which has begun so can be. One that has not begun points to none.
fn fitting(begun: &str, labels: &[&str]) -> Vec<usize> {
    let fits = |label: &str| match begun.strip_prefix(label) {
        Some(after) => !after.starts_with(char::is_alphanumeric),
        None => !begun.is_empty() && label.starts_with(begun),
    };
    (0..labels.len()).filter(|&label| fits(labels[label])).collect()
}

impl Token {
    /// The most that a token which is missing from the list can have, so that confidence is never overstated.
    ///
    /// `None` if the figures are not the model's belief: all others are ruled out, or they add up to far more than 1.
    fn most_unlisted(&self) -> Option<f64> {
        let listed = || self.alternatives.iter().filter_map(|alternative| alternative.probability);
        let left = 1.0 - self.chosen.probability? - listed().sum::<f64>();
        if left < -0.1 || listed().all(|probability| probability <= MASKED.exp()) {
            return None;
        }
        Some(listed().reduce(f64::min)?.min(left).max(0.0))
    }
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    logprobs: Logprobs,
}

#[derive(Deserialize)]
struct Logprobs {
    content: Vec<Reported>,
}

#[derive(Deserialize)]
struct Reported {
    token: String,
    #[serde(default)]
    logprob: Lenient<f64>,
    #[serde(default)]
    top_logprobs: Option<Vec<Reported>>,
}

fn tokens(body: &str) -> Option<Vec<Token>> {
    let completion: Completion = serde_json::from_str(&completion_json(body)).ok()?;
    let token = |mut reported: Reported| {
        let mut alternatives = reported.top_logprobs.take().unwrap_or_default();
        if let Some(itself) = alternatives.iter().position(|alternative| alternative.token == reported.token) {
            alternatives.remove(itself);
        }
        Token { chosen: reported.spelling(), alternatives: alternatives.iter().map(Reported::spelling).collect() }
    };
    Some(completion.choices.into_iter().next()?.logprobs.content.into_iter().map(token).collect())
}

impl Reported {
    fn spelling(&self) -> Candidate {
        // Some servers give tokens as their vocabulary writes them, with marks for a space and a line break.
        let text = self.token.replace(['\u{120}', '\u{2581}'], " ").replace('\u{10a}', "\n");
        Candidate { text, probability: self.logprob.0.filter(|&logprob| logprob <= MAX_LOGPROB).map(f64::exp) }
    }
}
