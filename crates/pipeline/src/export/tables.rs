//! The columns of each table, as CSV and Parquet have them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use folkways_core::{Assertion, Attributes, Claim, Result, Review, Scores, to_json};
use folkways_formats::export::columns::Read::{Boolean, Citations, Integer, Members, Real, Text, Texts, Time};
use folkways_formats::export::columns::{Column, Read, ValueType, column};
use folkways_store::{RawAssertion, RejectedAssertion, ReplyRecord, Source, Store};

use super::selection::Selected;

/// Who has checked a claim in its present wording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Provenance {
    Automatic,
    ModelChecked,
    PersonChecked,
}

impl Provenance {
    pub fn of(claim: &Claim) -> Self {
        // A model favours its own claims, so its word on them is no check.
        match (&claim.review, &claim.scores) {
            (Some(Review { outdated: false, .. }), _) => Self::PersonChecked,
            (_, Some(Scores { confidence: Some(_), .. })) if !claim.is_self_scored() => Self::ModelChecked,
            _ => Self::Automatic,
        }
    }
}

/// A row that has a flat form beside its JSON.
pub trait Tabular: serde::Serialize + Sized {
    const ATTRIBUTES: Option<fn(&Self) -> &Attributes> = None;

    fn columns() -> Vec<Column<Self>>;

    /// Those, and one for each attribute in `store`.
    fn columns_in(store: &Store) -> Result<Vec<Column<Self>>> {
        let (mut columns, mut types) = (Self::columns(), BTreeMap::<String, ValueType>::new());
        let Some(read) = Self::ATTRIBUTES else { return Ok(columns) };
        store.raw().each_attribute_value(|name, value| {
            let own = ValueType::of(&value);
            types.entry(name).and_modify(|kind| *kind = kind.widened(own)).or_insert(own);
        })?;
        for (key, kind) in types {
            // An imported attribute can have any name, and a column's must be plain and its own.
            let mut name = key.replace(|c: char| !c.is_alphanumeric(), "_");
            while !name.starts_with(char::is_alphabetic) || columns.iter().any(|it| it.name.eq_ignore_ascii_case(&name))
            {
                name.insert_str(0, "attribute_");
            }
            columns.push(Column { name: name.into(), about: "An attribute.", read: Read::Attribute(key, kind, read) });
        }
        Ok(columns)
    }
}

pub fn text(text: &str) -> Option<Cow<'_, str>> {
    Some(text.into())
}

pub fn shown(value: impl ToString) -> Option<Cow<'static, str>> {
    Some(value.to_string().into())
}

pub fn list(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

trait Worded: Sized {
    fn assertion(&self) -> &Assertion;

    fn wording() -> [Column<Self>; 3] {
        [
            column("concept", "What the sentence is about.", Text(|row: &Self| text(&row.assertion().concept))),
            column("culture", "Whom it is about.", Text(|row: &Self| text(&row.assertion().culture))),
            column("assertion", "The sentence.", Text(|row: &Self| text(&row.assertion().text))),
        ]
    }
}

trait Sourced: Sized {
    fn source(&self) -> &Source;

    /// The reply's id, the question, the sample and the round.
    fn asked(&self) -> Option<(u64, &str, u32, u32)> {
        match self.source() {
            Source::Reply { reply, question, sample, round, .. } => Some((*reply, question, *sample, *round)),
            Source::Import { .. } | Source::Conversation { .. } => None,
        }
    }

    fn file(&self) -> Option<&str> {
        if let Source::Import { file } = self.source() { Some(file) } else { None }
    }

    fn provenance() -> [Column<Self>; 7] {
        [
            column(
                "source_kind",
                "reply, import or conversation.",
                Text(|row: &Self| {
                    text(match row.source() {
                        Source::Reply { .. } => "reply",
                        Source::Import { .. } => "import",
                        Source::Conversation { .. } => "conversation",
                    })
                }),
            ),
            column("file", "The name of the imported file.", Text(|row: &Self| text(row.file()?))),
            column("model", "The model that said it.", Text(|row: &Self| text(row.source().model()?))),
            column("reply", "The reply's id.", Integer(|row: &Self| Some(row.asked()?.0))),
            column("question", "The prompt's last message.", Text(|row: &Self| text(row.asked()?.1))),
            column(
                "sample",
                "Which sample of that question, from 0.",
                Integer(|row: &Self| Some(row.asked()?.2.into())),
            ),
            column("round", "The round of the crawl, from 1.", Integer(|row: &Self| Some(row.asked()?.3.into()))),
        ]
    }
}

impl Selected {
    fn scores(&self) -> Option<&Scores> {
        self.claim.scores.as_ref()
    }

    fn review(&self) -> Option<&Review> {
        self.claim.review.as_ref()
    }
}

impl Worded for Selected {
    fn assertion(&self) -> &Assertion {
        &self.claim.assertion
    }
}

impl Tabular for Selected {
    const ATTRIBUTES: Option<fn(&Self) -> &Attributes> = Some(|row| &row.claim.details.attributes);

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let id: Column<Self> = column("id", "Stays the same while the evidence grows.", Text(|row| shown(row.claim.id)));
        let rest: [Column<Self>; _] = [
            column("concepts", "Every concept of its members, with its own first.", Texts(|row| row.claim.concepts.clone())),
            column("freq", "How many independent samples said it: the sum over cluster.", Integer(|row| Some(row.claim.freq))),
            column("samples", "The independent replies to the questions that gave it.", Integer(|row| row.claim.details.samples)),
            column("category", "Its place in the publisher's taxonomy.", Text(|row| text(row.claim.details.category.as_deref()?))),
            column("attribute_counts", "How often each value was given, where members disagree, as JSON.",
                Text(|row| Some(&row.claim.details.attribute_counts).filter(|it| !it.is_empty()).map(|it| to_json(it).into()))),
            column("conflicts", "Ids of claims here that say the opposite.", Texts(|row| list(&row.claim.conflicts))),
            column("models", "The models that said it.", Texts(|row| row.claim.models.clone())),
            column("from_conversations", "The part of freq that is norms found in conversations.",
                Integer(|row| Some(row.claim.from_conversations))),
            column("provenance", "automatic, model_checked or person_checked.", Text(|row| shown(Provenance::of(&row.claim)))),
            column("flags", "Reasons to leave it out, such as stereotype.", Texts(|row| list(&row.claim.flags))),
            column("verifier", "The model that gave the scores.", Text(|row| text(&row.scores()?.verifier))),
            column("confidence", "The one score to rank and filter by, from 0 to 1.", Real(|row| row.scores()?.confidence)),
            column("accuracy", "The verifier's rating, from 0 (invented) to 1 (true).", Real(|row| row.scores()?.accuracy)),
            column("correctness", "Its confidence that the claim holds, from 0 to 1.", Real(|row| row.scores()?.correctness)),
            column("basis", "Where that came from: token_probabilities or votes.", Text(|row| shown(row.scores()?.basis?))),
            column("explanation", "The verifier's reason.", Text(|row| text(row.scores()?.explanation.as_deref()?))),
            column("agreement", "Its agreement across rewordings, from 0.5 to 1.", Real(|row| row.scores()?.agreement)),
            column("specificity", "How much more it holds of this culture than of others, from -1 to 1.",
                Real(|row| row.scores()?.specificity)),
            column("specificity_vs_unnamed", "The same, against naming no culture.",
                Real(|row| row.scores()?.specificity_vs_unnamed)),
            column("attestation", "How well documents support it, from 0 to 1. Null if none covers its culture.",
                Real(|row| row.scores()?.attestation)),
            column("sources", "Passages that support or contradict it.", Citations(|row| &row.claim.sources)),
            column("review_state", "unreviewed, accepted, disputed or rejected.", Text(|row| shown(row.claim.review_state()))),
            column("reviewers", "How many people decided.", Integer(|row| Some(row.review()?.reviewers as u64))),
            column("replaced", "The sentence that a reviewer reworded.", Text(|row| text(row.review()?.replaced.as_deref()?))),
            column("review_outdated", "The sentence has changed since they read it.", Boolean(|row| Some(row.review()?.outdated))),
            column("source_id", "Its id in an imported file, if that differs.", Text(|row| text(row.original.source_id.as_deref()?))),
            column("source_freq", "Its freq in an imported file, if that differs.", Integer(|row| row.original.source_freq)),
            column("culture_kind", "What its culture is, such as country or religion.", Text(|row| shown(row.culture.kind))),
            column("culture_region", "The world region of its culture, if it lies in one.", Text(|row| text(row.culture.region?))),
            column("culture_parents", "The cultures that it lies within, nearest first.", Texts(|row| row.culture.parents.clone())),
            column("culture_iso", "The ISO 3166-1 alpha-3 code of the country that it is or lies in.", Text(|row| text(row.culture.iso?))),
            column("cluster", "The raw assertions behind it, as they were worded.", Members(|row| &row.claim.cluster)),
        ];
        [id].into_iter().chain(Self::wording()).chain(rest).collect()
    }
}

impl Worded for RawAssertion {
    fn assertion(&self) -> &Assertion {
        &self.assertion
    }
}

impl Sourced for RawAssertion {
    fn source(&self) -> &Source {
        &self.source
    }
}

impl Tabular for RawAssertion {
    const ATTRIBUTES: Option<fn(&Self) -> &Attributes> = Some(|row| &row.attributes);

    fn columns() -> Vec<Column<Self>> {
        let id: Column<Self> = column("id", "Its id as a member of a claim's cluster.", Text(|row| shown(row.id)));
        let rest: [Column<Self>; _] = [
            column("freq", "1, unless an imported row said otherwise.", Integer(|row| Some(row.freq))),
            column(
                "original",
                "The sentence in the culture's own language.",
                Text(|row| text(row.original.as_deref()?)),
            ),
            column("language", "The language of original.", Text(|row| text(row.language.as_deref()?))),
        ];
        [id].into_iter().chain(Self::wording()).chain(rest).chain(Self::provenance()).collect()
    }
}

impl Worded for RejectedAssertion {
    fn assertion(&self) -> &Assertion {
        &self.assertion
    }
}

impl Sourced for RejectedAssertion {
    fn source(&self) -> &Source {
        &self.source
    }
}

impl Tabular for RejectedAssertion {
    fn columns() -> Vec<Column<Self>> {
        let reason: Column<Self> = column("reason", "Why the filter turned it away.", Text(|row| shown(row.reason)));
        Self::wording().into_iter().chain([reason]).chain(Self::provenance()).collect()
    }
}

impl Tabular for ReplyRecord {
    fn columns() -> Vec<Column<Self>> {
        let columns: [Column<Self>; _] = [
            column("id", "The reply's id.", Integer(|row| Some(row.id))),
            column("purpose", "Why the model was asked.", Text(|row| shown(row.purpose))),
            column("model", "The model.", Text(|row| text(&row.model))),
            column("messages", "The whole prompt, as JSON.", Text(|row| text(row.messages.get()))),
            column("sampling", "The sampling settings, as JSON.", Text(|row| text(row.sampling.get()))),
            column("sample", "Which sample of that prompt, from 0.", Integer(|row| Some(row.sample.into()))),
            column("origin", "The service, and how the request was adapted to it.", Text(|row| text(&row.origin))),
            column("received", "When it came.", Time(|row| row.received)),
            column("input_tokens", "Tokens sent.", Integer(|row| Some(row.input_tokens))),
            column("output_tokens", "Tokens received.", Integer(|row| Some(row.output_tokens))),
            column("usage_estimated", "The service gave no figures.", Boolean(|row| Some(row.usage_estimated))),
            column("cost_usd", "What it cost.", Real(|row| Some(row.cost_usd.dollars()))),
            column("body", "The reply as it came.", Text(|row| text(&row.body))),
        ];
        columns.into()
    }
}
