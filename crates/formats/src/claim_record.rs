//! What a record of a consolidated file says beside its members: MANGO's fields, and those that Folkways adds.

use std::borrow::Cow;

use folkways_core::{Assertion, Attributes, Citation, Details, Flag, Original, Review, ReviewState, Scores};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

use super::error::quoted;
use super::json::Object;
use super::values::{MAX_NAME_CHARS, frequency, required};

/// The columns that a table of claims may have, beside those of a raw assertion.
pub(super) const FIELDS: [&str; 26] = [
    "id",
    "cluster",
    "concepts",
    "samples",
    "category",
    "attribute_counts",
    "conflicts",
    "models",
    "flags",
    "verifier",
    "confidence",
    "accuracy",
    "correctness",
    "basis",
    "explanation",
    "agreement",
    "specificity",
    "specificity_vs_unnamed",
    "attestation",
    "sources",
    "review_state",
    "reviewers",
    "replaced",
    "review_outdated",
    "source_id",
    "source_freq",
];

/// The other fields of exported claims and of exported raw assertions, which are no attributes.
pub(super) const OF_CLAIMS: [&str; 8] = [
    "scores",
    "review",
    "provenance",
    "from_conversations",
    "culture_kind",
    "culture_region",
    "culture_parents",
    "culture_iso",
];
pub(super) const OF_RAW: [&str; 10] =
    ["source", "source_kind", "file", "model", "reply", "question", "sample", "round", "original", "language"];

/// A JSON object or a table's row. A field that is absent, null or an empty cell is `None`.
pub(super) trait Fields {
    fn all(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)>;

    fn is_export(&self) -> bool;

    fn text(&self, name: &str) -> Result<Option<Cow<'_, str>>, String>;

    /// The field as it is written, unparsed.
    fn json(&self, name: &str) -> Result<Option<Cow<'_, str>>, String>;

    /// The JSON of `cluster`, if that is a list of members.
    fn cluster(&self) -> Result<Option<Cow<'_, str>>, String>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub summary: Assertion,
    pub cluster_is_empty: bool,
    /// The record's own `freq`, which may not be its members' sum.
    pub freq: Option<u64>,
    /// Left out when empty, so that an older file keeps its digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concepts: Vec<String>,
    pub details: Details,
    pub conflicts: Vec<String>,
    pub models: Vec<String>,
    pub scores: Option<Scores>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Citation>,
    pub review: Option<Review>,
    pub original: Original,
}

impl Published {
    pub(super) fn read(
        fields: &impl Fields,
        summary: Assertion,
        cluster_is_empty: bool,
        attributes: Attributes,
    ) -> Result<Self, String> {
        let mut models = names(fields, "models")?;
        models.sort_unstable();
        models.dedup();
        let (scores, review) = (nested(fields, "scores")?, nested(fields, "review")?);
        Ok(Self {
            summary,
            cluster_is_empty,
            freq: count(fields, "freq")?,
            // Another tool may mean something else by it, and the members have the names too.
            concepts: names(fields, "concepts").unwrap_or_default(),
            details: Details {
                samples: count(fields, "samples").unwrap_or_default(),
                category: owned(fields, "category").unwrap_or_default(),
                attributes,
                attribute_counts: parsed(fields, "attribute_counts"),
            },
            conflicts: names(fields, "conflicts")?,
            models,
            scores: match scores {
                Some(scores) => read_scores(&object(&scores, "scores")?)?,
                None => read_scores(fields)?,
            },
            sources: read_sources(fields)?,
            review: match review {
                Some(review) => read_review(&object(&review, "review")?, "state", "outdated")?,
                None => read_review(fields, "review_state", "review_outdated")?,
            },
            original: Original { source_id: owned(fields, "source_id")?, source_freq: count(fields, "source_freq")? },
        })
    }
}

pub(super) fn flags(fields: &impl Fields) -> Result<Vec<Flag>, String> {
    let flag = |name: &String| named(name, "flags", "\"stereotype\"");
    let mut flags = names(fields, "flags")?.iter().map(flag).collect::<Result<Vec<Flag>, _>>()?;
    // The others say what another dataset had yet to do, or where it drew its line.
    flags.retain(|&flag| flag == Flag::Stereotype);
    flags.dedup();
    Ok(flags)
}

pub(super) fn attributes(fields: &impl Fields) -> Attributes {
    parsed(fields, "attributes")
}

/// Another tool may mean something else by the name, and then it is none of ours.
fn parsed<T: DeserializeOwned + Default>(fields: &impl Fields, name: &str) -> T {
    fields.json(name).ok().flatten().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

fn read_scores(fields: &impl Fields) -> Result<Option<Scores>, String> {
    let Some(verifier) = owned(fields, "verifier")? else { return Ok(None) };
    let score = |name: &str, least: f64| {
        let Some(text) = fields.text(name)? else { return Ok(None) };
        match text.replacen(',', ".", 1).parse::<f64>() {
            Ok(score) if (least..=1.0).contains(&score) => Ok(Some(score)),
            _ => Err(format!("\"{name}\" is {}. Give a number from {least} to 1.", quoted(&text))),
        }
    };
    let basis = fields.text("basis")?.map(|name| named(&name, "basis", "\"token_probabilities\" or \"votes\""));
    Ok(Some(Scores {
        verifier,
        confidence: score("confidence", 0.0)?,
        accuracy: score("accuracy", 0.0)?,
        correctness: score("correctness", 0.0)?,
        basis: basis.transpose()?,
        explanation: owned(fields, "explanation")?,
        agreement: score("agreement", 0.0)?,
        specificity: score("specificity", -1.0)?,
        specificity_vs_unnamed: score("specificity_vs_unnamed", -1.0)?,
        attestation: score("attestation", 0.0)?,
    }))
}

/// Another tool may mean something else by "sources", so only a list that has stances is read.
fn read_sources(fields: &impl Fields) -> Result<Vec<Citation>, String> {
    let Some(list) = fields.json("sources")?.filter(|list| list.contains("\"stance\"")) else { return Ok(Vec::new()) };
    let sources = serde_json::from_str::<Vec<Citation>>(&list).ok();
    sources.filter(|sources| sources.iter().all(|source| (0.0..=1.0).contains(&source.score))).ok_or_else(|| {
        "each of \"sources\" needs a document, a stance (supports or contradicts) and a score from 0 to 1.".into()
    })
}

fn read_review(fields: &impl Fields, state: &str, outdated: &str) -> Result<Option<Review>, String> {
    let Some(name) = fields.text(state)? else { return Ok(None) };
    let state = named(&name, state, "\"unreviewed\", \"accepted\", \"disputed\" or \"rejected\"")?;
    let review = Review {
        state,
        reviewers: count(fields, "reviewers")?.unwrap_or(1) as usize,
        replaced: owned(fields, "replaced")?,
        flagged: fields.json("flagged")?.is_some_and(|value| value.eq_ignore_ascii_case("true")),
        outdated: fields.json(outdated)?.is_some_and(|value| value.eq_ignore_ascii_case("true")),
    };
    Ok((state != ReviewState::Unreviewed || review.outdated).then_some(review))
}

fn nested<'a>(fields: &'a impl Fields, name: &str) -> Result<Option<Cow<'a, str>>, String> {
    Ok(fields.json(name)?.filter(|json| json.starts_with('{')))
}

fn object<'a>(json: &'a str, name: &str) -> Result<Object<'a>, String> {
    serde_json::from_str(json).map_err(|_| format!("\"{name}\" is not a JSON object. Mend or rename it."))
}

fn owned(fields: &impl Fields, name: &str) -> Result<Option<String>, String> {
    Ok(fields.text(name)?.map(Cow::into_owned))
}

fn count(fields: &impl Fields, name: &str) -> Result<Option<u64>, String> {
    let Some(text) = fields.text(name)?.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let whole = text.trim().parse::<i64>().ok().and_then(|number| u64::try_from(number).ok());
    let count = whole.map_or_else(|| frequency(&text), Ok);
    count.map(Some).map_err(|problem| problem.replacen("freq", name, 1))
}

fn named<T: DeserializeOwned>(value: &str, field: &str, known: &str) -> Result<T, String> {
    T::deserialize(value.trim().to_lowercase().into_deserializer()).map_err(|_: serde::de::value::Error| {
        format!("\"{field}\" holds {}. Write {known}, or rename the field if it means something else.", quoted(value))
    })
}

/// A JSON list of texts or numbers, or one such value alone.
fn names(fields: &impl Fields, field: &str) -> Result<Vec<String>, String> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Name {
        Text(String),
        Number(i64),
    }
    let names: Vec<String> = match fields.json(field)? {
        Some(list) if list.starts_with('[') => {
            let names: Vec<Name> = serde_json::from_str(&list).map_err(|_| {
                format!("\"{field}\" is {}. Write a JSON list of texts, or rename the field.", quoted(&list))
            })?;
            let text = |name| match name {
                Name::Text(text) => text,
                Name::Number(number) => number.to_string(),
            };
            names.into_iter().map(text).collect()
        }
        _ => Vec::from_iter(owned(fields, field)?),
    };
    let filled = names.iter().filter(|name| !name.trim().is_empty());
    filled.map(|name| required(field, name, MAX_NAME_CHARS).map(str::to_owned)).collect()
}
