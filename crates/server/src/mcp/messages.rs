//! The tools' input and output. An agent reads these comments, and pays for each token of a result.

use folkways_core::{Assertion, Citation, Claim, Flag, Id, ReviewState, Scores};
use folkways_pipeline::dataset::{Fallback, Found};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchInput {
    /// A topic, a question or a whole situation in plain words: "Ana is invited to dinner by her boss in Munich".
    pub query: String,
    /// Cultures to search, such as "Japan" or "Sikhs". Leave it out to search those that the query names, or else all.
    #[serde(default)]
    pub cultures: Vec<String>,
    /// The most claims to return.
    #[serde(default = "default_top")]
    #[schemars(range(min = 1, max = 1000))]
    pub top: usize,
}

fn default_top() -> usize {
    5
}

#[derive(Serialize, JsonSchema)]
pub struct SearchOutput {
    /// The relevant claims, best first. Empty when the dataset has nothing relevant.
    hits: Vec<BriefHit>,
    /// The cultures that were searched. Empty if all were.
    cultures: Vec<String>,
    /// Where hits are about a wider culture than the one named.
    fallbacks: Vec<Fallback>,
    /// The query as it was read, with each person's name as `[name]`.
    masked: String,
    /// What to bear in mind about these hits.
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct BriefHit {
    #[serde(flatten)]
    claim: BriefClaim,
    /// What hits are ordered by, from 0 to 1. It says nothing of whether the claim is true.
    score: f64,
    /// Claims in the dataset that say the opposite.
    conflicting: Vec<BriefClaim>,
}

#[derive(Serialize, JsonSchema)]
pub struct BriefClaim {
    /// Names the claim, for citing it or asking for its evidence.
    id: Id,
    #[serde(flatten)]
    assertion: Assertion,
    /// How many independent samples said it.
    freq: u64,
    /// How far to trust it, from 0 to 1. Absent if no model has checked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    confidence: Option<f64>,
    /// A verifying model's confidence that it holds, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correctness: Option<f64>,
    /// The surest passage of a document that supports it, and the surest that contradicts it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sources: Vec<Citation>,
    /// What people made of it. Absent if nobody has reviewed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    review: Option<ReviewState>,
    /// Reasons to distrust it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvidenceInput {
    /// A claim's id, as search gave it.
    pub id: Id,
}

#[derive(Serialize, JsonSchema)]
pub struct EvidenceOutput {
    #[serde(flatten)]
    pub claim: Claim,
    /// The method, judge and models that made it.
    pub recipe: String,
    /// Claims in the dataset that say the opposite.
    pub conflicting: Vec<BriefClaim>,
}

impl From<Claim> for BriefClaim {
    fn from(Claim { id, assertion, freq, scores, mut sources, review, flags, .. }: Claim) -> Self {
        sources.sort_by_key(|source| source.stance as u8);
        sources.dedup_by_key(|source| source.stance);
        let Scores { confidence, correctness, .. } = scores.unwrap_or_default();
        Self { id, assertion, freq, confidence, correctness, sources, review: review.map(|review| review.state), flags }
    }
}

impl From<Found> for SearchOutput {
    fn from(found: Found) -> Self {
        let notes = found.notes();
        let hits = found.hits.into_iter().map(|hit| BriefHit {
            claim: hit.claim.into(),
            score: (f64::from(hit.score) * 1000.0).round() / 1000.0,
            conflicting: hit.conflicting.into_iter().map(BriefClaim::from).collect(),
        });
        Self { hits: hits.collect(), cultures: found.cultures, fallbacks: found.fallbacks, masked: found.masked, notes }
    }
}
