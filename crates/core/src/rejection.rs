//! The reasons for which the crawl's filter rejects an assertion.

use serde::{Deserialize, Serialize};

/// Why the crawl's filter rejected an assertion.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The reply holds no JSON of the asked form.
    Unreadable,
    /// A field is missing, blank or not text.
    Malformed,
    /// No particular group is named: "some countries", "non-Western".
    VagueCulture,
    /// The concept is a sentence, a placeholder or no word at all.
    BadConcept,
    /// One word, a question, or a sentence that breaks off.
    Fragment,
    /// More words than `max_words`.
    TooLong,
    /// More than one sentence.
    SeveralSentences,
    /// It copies an example in the prompt, or the embedded model moved its custom to another culture.
    Echo,
    /// The same reply said it already, so it is no new evidence.
    Repeat,
    /// The concept or the culture is on the `exclude` list.
    Excluded,
    /// The culture is outside `only_cultures`.
    OutOfScope,
    /// The service sent a completion that it had sent before, so it is no new evidence.
    Replayed,
}
