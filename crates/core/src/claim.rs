//! A consolidated claim with its evidence: one line of `assertions.jsonl`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    Assertion, Attested, Attributes, Citation, Digest, Flag, Review, ReviewState, Scores, Stance, concept_key,
};

/// What several raw assertions say, in one sentence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// Stays the same while the evidence grows.
    pub id: Id,
    /// The concept's and the culture's usual names, and the sentence.
    #[serde(flatten)]
    pub assertion: Assertion,
    /// Every concept of its members, with its own first.
    pub concepts: Vec<String>,
    /// The sum over `cluster`.
    pub freq: u64,
    /// Its samples, category and attributes.
    #[serde(flatten)]
    pub details: Details,
    /// Claims that say the opposite.
    pub conflicts: Vec<Id>,
    /// The raw assertions, most frequent first.
    pub cluster: Vec<Member>,
    /// The models that said it. An imported row names none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
    /// The part of `freq` that is norms found in conversations.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub from_conversations: u64,
    /// The verifier's scores.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scores: Option<Scores>,
    /// Passages of documents that support or contradict it, the surest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Citation>,
    /// Why default exports leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// The result of human review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

/// What a consolidation works out about a claim from the questions and the answers behind it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Details {
    /// The independent replies to the questions that gave it, so that `freq / samples` compares across subjects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples: Option<u64>,
    /// Its place in the user's taxonomy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// The commonest value of each attribute.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: Attributes,
    /// How often each value was given, for the attributes on which its members disagree.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attribute_counts: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Details {
    /// Each attribute with its value or, where members disagree, with them all: "taboo ×2, custom ×1".
    pub fn attributes_in_words(&self) -> impl Iterator<Item = (&str, String)> {
        self.attributes.iter().map(|(name, value)| {
            let mut counts = Vec::from_iter(self.attribute_counts.get(name).into_iter().flatten());
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let all = counts
                .iter()
                .map(|(value, count)| format!("{value} ×{count}"))
                .reduce(|all, one| format!("{all}, {one}"));
            (name.as_str(), all.unwrap_or_else(|| value.clone()))
        })
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A claim's id and frequency in the file that it was imported from, where they differ from its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Original {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_freq: Option<u64>,
}

impl Claim {
    /// A claim that nobody has verified or reviewed, with no concept but its own.
    pub fn new(id: Id, assertion: Assertion, conflicts: Vec<Id>, cluster: Vec<Member>, models: Vec<String>) -> Self {
        let freq = cluster.iter().map(|member| member.freq).sum();
        Self {
            id,
            concepts: vec![assertion.concept.clone()],
            assertion,
            freq,
            details: Details::default(),
            conflicts,
            cluster,
            models,
            from_conversations: 0,
            scores: None,
            sources: Vec::new(),
            flags: Vec::new(),
            review: None,
        }
    }

    /// Adds each of `names` that is not another spelling of a concept that it has.
    pub fn add_concepts(&mut self, names: impl IntoIterator<Item = String>) {
        let mut keys = HashSet::<String>::from_iter(self.concepts.iter().map(|name| concept_key(name)));
        self.concepts.extend(names.into_iter().filter(|name| keys.insert(concept_key(name))));
    }

    /// Whether `model` is among those that said it.
    pub fn is_said_by(&self, model: &str) -> bool {
        self.models.iter().any(|own| crate::model_name::is_same_model(own, model))
    }

    /// Whether a model that said it is among its verifiers.
    pub fn is_self_scored(&self) -> bool {
        self.scores.as_ref().is_some_and(|scores| scores.verifier.split(", ").any(|model| self.is_said_by(model)))
    }

    /// The one score to rank and filter by.
    pub fn confidence(&self) -> Option<f64> {
        self.scores.as_ref()?.confidence
    }

    /// A claim that was never checked against documents counts as uncovered.
    pub fn attested(&self) -> Attested {
        if self.sources.iter().any(|source| source.stance == Stance::Contradicts) {
            Attested::Contradicted
        } else if !self.sources.is_empty() {
            Attested::Supported
        } else if self.scores.as_ref().is_some_and(|scores| scores.attestation.is_some()) {
            Attested::Unmentioned
        } else {
            Attested::Uncovered
        }
    }

    pub fn review_state(&self) -> ReviewState {
        self.review.as_ref().map_or(ReviewState::Unreviewed, |review| review.state)
    }
}

/// One distinct raw assertion in a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    /// Depends on the wording alone.
    pub id: Id,
    /// As the model or the file worded it.
    #[serde(flatten)]
    pub assertion: Assertion,
    /// How many independent samples said it.
    pub freq: u64,
}

/// Identifies a claim, a raw assertion or a verdict: sixteen hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u64);

/// The text is not sixteen hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("an id is 16 hexadecimal digits, as in the \"id\" field of assertions.jsonl")]
#[non_exhaustive]
pub struct ParseIdError;

impl Id {
    pub fn of_member(assertion: &Assertion) -> Self {
        Self::of_wording(&assertion.concept, &assertion.culture, &assertion.text)
    }

    pub fn of_wording(concept: &str, culture: &str, text: &str) -> Self {
        Self(Digest::of([concept, culture, text]).short())
    }

    /// Derives a claim's id from its oldest member. If that id is taken, the caller raises `tries`.
    pub fn of_claim(oldest_member: Self, tries: u64) -> Self {
        Self(Digest::of([oldest_member.0.to_le_bytes(), tries.to_le_bytes()]).short())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Id {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        let mut bytes = [0; 8];
        hex::decode_to_slice(text.trim(), &mut bytes).map_err(|_| ParseIdError)?;
        Ok(Self(u64::from_be_bytes(bytes)))
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Id {
    fn schema_name() -> Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[0-9a-f]{16}$"})
    }
}
