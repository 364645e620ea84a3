//! What is kept of a norm each time that a model finds it.

use folkways_core::{Assertion, Basis, Digest, Id, spelling_key};
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// What one person says, or a line that is nobody's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Its place in the conversation, from 1.
    pub turn: usize,
    /// The line of the file on which it, or the record that holds it, starts.
    pub line: u64,
    pub speaker: Option<String>,
    pub text: String,
}

/// A few turns, and what one model found in them.
#[derive(Debug, Clone)]
pub struct Passage {
    pub digest: Digest,
    pub model: String,
    pub conversation: Digest,
    pub place: Place,
    pub turns: Vec<Turn>,
    pub occurrences: Vec<NormOccurrence>,
}

/// A file's name, and a conversation's id in it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub conversation: String,
}

/// One norm in one reply, and how it fared.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NormOccurrence {
    pub norm: String,
    pub concept: String,
    pub culture: Option<String>,
    pub form: NormForm,
    pub frame: Option<Frame>,
    pub status: NormStatus,
    pub verifier: String,
    pub correctness: Option<Score>,
    pub grounding: Option<Grounding>,
}

/// How a norm was asked for.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NormForm {
    /// A sentence about no culture in particular
    Plain,
    /// The same, with its situation, behaviour and judgement
    Framed,
    /// A sentence about a speaker's stated culture
    Cultural,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub situation: String,
    pub behaviour: String,
    pub judgement: String,
}

/// Whether a norm is in the dataset, or why not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NormStatus {
    Accepted,
    /// A check has no usable answer.
    Unchecked,
    Incorrect,
    Ungrounded,
    /// It names a speaker or repeats a line.
    Private,
    /// It is not a sentence in English, or is the prompt's own example.
    Malformed,
}

/// How sure a model is that a norm holds, and why.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Score {
    pub confidence: f64,
    pub basis: Basis,
    pub explanation: Option<String>,
}

/// What a conversation does with a norm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Conduct {
    Kept,
    Broken,
    Irrelevant,
}

/// A model's verdict on a norm in some turns. An irrelevant norm has no speaker and no line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grounding {
    pub verdict: Conduct,
    pub speaker: Option<String>,
    pub turn: Option<usize>,
    pub line: Option<u64>,
    pub explanation: Option<String>,
    pub confidence: f64,
    pub basis: Basis,
}

/// A model's ratings, each from 1 to 5. No person gave them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ratings {
    pub rated_by_model: String,
    pub relevance: u8,
    pub well_formedness: u8,
    pub correctness: u8,
    pub insightfulness: u8,
    pub relatableness: u8,
}

/// Where the judge put one wording.
#[derive(Debug, Clone)]
pub struct Wording {
    pub norm: Id,
    /// It is the norm's sentence.
    pub speaks: bool,
    pub conflicts: Vec<Id>,
    pub recipe: Digest,
    /// `None` while the chat model has yet to be heard on it.
    pub topic: Option<Digest>,
}

impl NormOccurrence {
    /// Equal for the spellings of one sentence about one culture.
    pub fn wording(&self) -> Id {
        Id(Digest::of([self.culture.as_deref().unwrap_or_default(), &spelling_key(&self.norm)]).short())
    }

    /// The raw assertion that it gives, if it is accepted and has a culture.
    pub fn assertion(&self) -> Option<Assertion> {
        let culture = self.culture.clone().filter(|_| self.status == NormStatus::Accepted)?;
        Some(Assertion { concept: self.concept.clone(), culture, text: self.norm.clone() })
    }
}

impl Ratings {
    pub const DIMENSIONS: [&str; 5] =
        ["relevance", "well_formedness", "correctness", "insightfulness", "relatableness"];

    pub fn values(&self) -> [u8; 5] {
        [self.relevance, self.well_formedness, self.correctness, self.insightfulness, self.relatableness]
    }
}
