//! What a verifying model and people have said about a claim.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::{Citation, Stance};

/// A passage that is sure of its stance changes a claim's odds by this factor.
const SOURCE_ODDS: f64 = 10.0;
/// A verifier that answers by votes is often certain, and a document must still count.
const MOST_AGAINST_SOURCE: f64 = 0.95;

/// A model's judgements of a claim. They are not the truth. Each is absent if it was not asked or not answered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    /// The model that judged.
    pub verifier: String,
    /// The one score to rank and filter by, from 0 to 1: `accuracy`, or else `correctness`, moved by repeats
    /// and by sources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Its rating of the claim, from 0 (invented) to 1 (true in every detail).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// How sure it is that the claim holds, from 0 to 1.
    pub correctness: Option<f64>,
    /// Where its confidence was read from.
    pub basis: Option<Basis>,
    /// Its reason.
    pub explanation: Option<String>,
    /// The share of rewordings of the question on which it gives its commonest answer, from 0.5 to 1.
    pub agreement: Option<f64>,
    /// How much more it holds of this culture than of others, from -1 to 1.
    pub specificity: Option<f64>,
    /// How much more it holds of this culture than with no culture named, from -1 to 1.
    pub specificity_vs_unnamed: Option<f64>,
    /// How well the documents support it, from 0 to 1. Absent if they do not cover its culture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attestation: Option<f64>,
}

impl Scores {
    /// Works out `confidence` for a claim that `freq` independent samples said. Documents' silence changes nothing.
    pub fn weigh(&mut self, freq: u64, sources: &[Citation]) {
        let Some(mut belief) = self.belief().or((!sources.is_empty()).then_some(0.5)) else { return };
        let [support, contradiction] = [Stance::Supports, Stance::Contradicts].map(|stance| {
            let scores = sources.iter().filter(|source| source.stance == stance).map(|source| source.score);
            SOURCE_ODDS.powf(scores.fold(0.0, f64::max))
        });
        if support > contradiction {
            belief = belief.max(1.0 - MOST_AGAINST_SOURCE);
        } else if support < contradiction {
            belief = belief.min(MOST_AGAINST_SOURCE);
        }
        // A model repeats its own inventions too, so each doubling of the samples adds only as much as the last.
        let weight = (1.0 + (freq.max(1) as f64).log2()) * support / contradiction;
        self.confidence = Some((belief * weight / (belief * weight + 1.0 - belief) * 1e6).round() / 1e6);
    }

    /// What a chat model made of the claim itself.
    pub fn belief(&self) -> Option<f64> {
        self.accuracy.or(self.correctness)
    }
}

/// Where a model's confidence was read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    /// The probabilities of the answer's tokens.
    TokenProbabilities,
    /// The share of repeated samples.
    Votes,
}

/// A reason to leave a claim out of default exports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    /// A stereotype or a demeaning generalisation.
    Stereotype,
    /// A job has yet to screen it for stereotypes.
    Unscreened,
    /// The embedded model alone said it, and its confidence is too low or not yet known.
    Doubtful,
}

/// Where people's verdicts leave a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// What their decisions come to.
    pub state: ReviewState,
    /// How many people's decisions hold for this sentence. Their names stay in the store.
    pub reviewers: usize,
    /// The sentence that a reviewer's wording replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<String>,
    /// One of them flagged it as a stereotype.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flagged: bool,
    /// Every decision was on another sentence. A rejection or a flag still holds then, and an acceptance does not.
    pub outdated: bool,
}

impl Review {
    /// That of a claim which people accepted or reworded only in another sentence.
    pub const LAPSED: Self =
        Self { state: ReviewState::Unreviewed, reviewers: 0, replaced: None, flagged: false, outdated: true };
}

/// What reviewers' decisions come to.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewState {
    /// Nobody has decided on this sentence
    Unreviewed,
    /// All who decided accepted it, as it is or reworded
    Accepted,
    /// Some accepted it and some did not
    Disputed,
    /// All who decided rejected or flagged it
    Rejected,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confidence(accuracy: Option<f64>, stances: &[Stance]) -> Option<f64> {
        let cite = |&stance| Citation { document: "notes".into(), passage: String::new(), stance, score: 1.0 };
        let mut scores = Scores { accuracy, attestation: Some(0.1), ..Scores::default() };
        scores.weigh(1, &Vec::from_iter(stances.iter().map(cite)));
        scores.confidence
    }

    #[test]
    fn sources_move_confidence_and_silence_does_not() {
        use Stance::{Contradicts, Supports};
        assert_eq!((confidence(Some(0.6), &[]), confidence(None, &[])), (Some(0.6), None));
        assert_eq!(confidence(Some(0.6), &[Supports, Supports]), Some(0.9375));
        assert_eq!(confidence(Some(0.6), &[Supports, Contradicts]), Some(0.6));
        assert_eq!(confidence(None, &[Contradicts]), Some(0.090909));
        assert!(confidence(Some(1.0), &[Contradicts]) < Some(0.7) && confidence(Some(0.0), &[Supports]) > Some(0.3));
    }
}
