//! One sentence about a concept in a culture.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A concept, a culture and one sentence, worded as they came.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Assertion {
    /// What the sentence is about, such as "tipping".
    pub concept: String,
    /// Whom it is about, such as "Japan".
    pub culture: String,
    /// The sentence.
    #[serde(rename = "assertion")]
    pub text: String,
}

/// `text` without what typing varies: letter case, spacing, Unicode form and the closing full stop.
pub fn spelling_key(text: &str) -> String {
    let lower =
        if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().collect::<String>().to_lowercase() };
    lower.trim_end_matches(['.', ' ']).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` with each run of spaces, line breaks and control characters as one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
