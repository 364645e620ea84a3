//! What documents say about a claim.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A passage of a document that supports or contradicts a claim.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    /// Its title, with its URL or else its file and line.
    pub document: String,
    /// One unbroken quotation. Exports hold it only when asked to.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub passage: String,
    /// What it does to the claim.
    pub stance: Stance,
    /// How surely, from 0 to 1.
    pub score: f64,
}

/// What a passage does to a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stance {
    /// The claim follows from it.
    Supports,
    /// It says the opposite.
    Contradicts,
}

/// Where the documents leave a claim that has been checked against them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attested {
    Supported,
    /// Whether or not another passage supports it.
    Contradicted,
    /// They cover its culture, and say neither.
    Unmentioned,
    /// They hold nothing on its culture.
    Uncovered,
}
