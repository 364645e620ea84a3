//! What a verifying model and people have said about a claim.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// A model's judgements of a claim. They are not the truth. Each is absent if it was not asked or not answered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    /// The model that judged.
    pub verifier: String,
    /// The one score to rank and filter by, from 0 to 1: `accuracy`, or else `correctness`, raised by repeats.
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
}

impl Scores {
    /// Works out `confidence` for a claim that `freq` independent samples said.
    pub fn weigh(&mut self, freq: u64) {
        let Some(belief) = self.accuracy.or(self.correctness) else { return };
        // A model repeats its own inventions too, so each doubling of the samples adds only as much as the last.
        let weight = 1.0 + (freq.max(1) as f64).log2();
        self.confidence = Some((belief * weight / (belief * weight + 1.0 - belief) * 1e6).round() / 1e6);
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
