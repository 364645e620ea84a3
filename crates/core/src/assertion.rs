//! One sentence about a concept in a culture.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A concept, a culture and one sentence, in their original wording.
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

/// Normalises letter case, spacing, Unicode form and the closing full stop, so that texts can be compared.
pub fn spelling_key(text: &str) -> String {
    let text = if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().collect::<String>().to_lowercase() };
    let text = text.trim_end_matches(['.', ' ']);
    // Most texts are already spaced properly, and splitting is the slow part.
    let is_spaced =
        text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !text.starts_with(' ') && !text.contains("  ");
    if is_spaced { text.to_owned() } else { text.split_whitespace().collect::<Vec<_>>().join(" ") }
}

/// `text` with each run of spaces, line breaks and control characters as one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
