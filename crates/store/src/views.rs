//! Read-only views of the store: its status, and rows with their provenance.

use std::collections::BTreeMap;

use folkways_core::{Assertion, Attributes, Id, Reason, Result, Usd, timestamp};
use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::norms::WITHHELD;
use super::{Json, Purpose};
use crate::tables;

/// What a dataset holds and what it has cost.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// Replies stored.
    pub requests: u64,
    /// Requests with no answer: refused, or set aside until the next run.
    pub failed_requests: u64,
    /// Attempts that were sent again.
    pub retries: u64,
    /// Spend, with requests in flight and open batches counted at their reservation.
    pub cost_usd: Usd,
    /// The part of `cost_usd` that datasets which were merged in had spent. It does not count against the cap.
    pub carried_cost_usd: Usd,
    /// The cap that the dataset remembers.
    pub max_cost_usd: Option<Usd>,
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received, hidden reasoning included.
    pub output_tokens: u64,
    /// The part of them that was reasoning, in this dataset's own requests.
    pub reasoning_tokens: u64,
    /// Replies that reached their output token limit. Those that reasoning cut short were asked again.
    pub cut_replies: u64,
    /// Replies that came without usage figures, so that theirs are estimates.
    pub estimated_usage_requests: u64,
    /// Attempts whose cost is unknown, charged at their reservation or at what their retry cost.
    pub unknown_cost_attempts: u64,
    /// Requests in batches that are not yet collected.
    pub batched_requests: u64,
    /// Kept occurrences. After consolidation it is the sum of the claims' `freq`.
    pub raw: u64,
    /// Assertions that the filter rejected.
    pub rejected: u64,
    /// The same, by reason.
    pub rejected_by_reason: BTreeMap<Reason, u64>,
    /// Claims.
    pub claims: u64,
    /// Claims that another one contradicts.
    pub claims_in_conflict: u64,
    /// Occurrences that the claims hold. It differs from `raw` when a consolidation is due.
    pub consolidated: u64,
    /// Concepts among the claims or, before any consolidation, spellings among the raw assertions.
    pub concepts: u64,
    /// Cultures, counted in the same way.
    pub cultures: u64,
    /// The LLMs that have been asked.
    pub models: Vec<String>,
    /// The first few failed requests.
    pub failures: Vec<FailedRequest>,
}

/// A question that got no answer.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FailedRequest {
    /// The prompt's last message.
    pub question: String,
    /// The model declined, so it is not asked again.
    pub refused: bool,
    /// What the service said.
    pub message: String,
}

/// One occurrence of a raw assertion.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RawAssertion {
    /// The id that it has as a member of a claim.
    pub id: Id,
    /// As it was worded.
    #[serde(flatten)]
    pub assertion: Assertion,
    /// 1, unless an imported row said otherwise.
    pub freq: u64,
    /// The sentence in the culture's own language, if it was asked in that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
    /// The language of `original`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// What else was asked of it, or imported with it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: Attributes,
    /// Where it came from.
    pub source: Source,
}

/// Where a raw assertion came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Source {
    /// A model's reply.
    Reply {
        /// The reply's `id` in the replies table.
        reply: u64,
        /// The model.
        model: String,
        /// The prompt's last message.
        question: String,
        /// Which sample of that question, from 0.
        sample: u32,
        /// The round of the crawl, from 1.
        round: u32,
    },
    /// An imported file.
    Import {
        /// The file's name.
        file: String,
    },
    /// A norm that a model found in a conversation. The lines stay in the store.
    Conversation {
        /// The model.
        model: String,
    },
}

impl Source {
    pub fn model(&self) -> Option<&str> {
        if let Self::Reply { model, .. } | Self::Conversation { model } = self { Some(model) } else { None }
    }
}

#[derive(Serialize)]
pub struct RejectedAssertion {
    #[serde(flatten)]
    pub assertion: Assertion,
    pub reason: Reason,
    pub source: Source,
}

#[derive(Serialize)]
pub struct ReplyRecord {
    pub id: u64,
    pub purpose: Purpose,
    pub model: String,
    /// The whole prompt.
    pub messages: Box<RawValue>,
    pub sampling: Box<RawValue>,
    pub sample: u32,
    pub origin: String,
    /// Unix seconds.
    #[serde(serialize_with = "as_timestamp")]
    pub received: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usage_estimated: bool,
    pub cost_usd: Usd,
    pub body: String,
}

fn as_timestamp<S: Serializer>(seconds: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&timestamp(*seconds))
}

const UNQUOTED: &str = "[left out: it quotes a document]";
const FAILURES_SHOWN: usize = 20;
const REPLY_COLUMNS: &str = "replies.id AS reply_id, model, question, sample, round";
const REPLY_JOINS: &str =
    "LEFT JOIN answers USING (reply) LEFT JOIN replies ON replies.id = reply LEFT JOIN setups ON setups.id = setup";

fn reply_source(row: &Row<'_>, first: usize) -> rusqlite::Result<Source> {
    Ok(Source::Reply {
        reply: row.get(first)?,
        model: row.get(first + 1)?,
        question: row.get(first + 2)?,
        sample: row.get(first + 3)?,
        round: row.get(first + 4)?,
    })
}

fn assertion(row: &Row<'_>) -> rusqlite::Result<Assertion> {
    Ok(Assertion { concept: row.get(0)?, culture: row.get(1)?, text: row.get(2)? })
}

impl tables::Views<'_> {
    pub fn max_cost(&self) -> Result<Option<Usd>> {
        Ok(self.note("max_cost")?.map(Usd))
    }

    pub fn set_max_cost(&self, cap: Usd) -> Result<()> {
        self.set_note("max_cost", &cap.0)
    }

    pub fn status(&self) -> Result<Status> {
        let sum =
            |column: &str, table: &str| self.one::<u64>(&format!("SELECT coalesce(sum({column}), 0) FROM {table}"), []);
        let claims = sum("1", "claims")?;
        let named = if claims > 0 { "claims" } else { "raw" };
        let distinct = |column: &str| self.one(&format!("SELECT count(DISTINCT {column}) FROM {named}"), []);
        let rejected_by_reason: BTreeMap<Reason, u64> =
            self.all("SELECT reason, count(*) FROM rejections GROUP BY reason", [], |row| row.try_into())?;
        let failures =
            "SELECT iif(purpose = ?1, ?2, iif(purpose = ?3, ?4, question)), max(refused), iif(purpose = ?1, ?2, iif(purpose = ?3, ?4, message))
                        FROM failures JOIN setups ON setups.id = setup GROUP BY question ORDER BY question LIMIT ?5";
        let reasoning = self.accounts().reasoning()?;
        Ok(Status {
            requests: sum("replies", "accounts")?,
            failed_requests: sum("1", "failures")?,
            retries: sum("retries", "accounts")?,
            cost_usd: self.accounts().committed_spend()?.cost + self.accounts().merged_cost()?,
            carried_cost_usd: self.accounts().merged_cost()?,
            max_cost_usd: self.max_cost()?,
            input_tokens: sum("input_tokens", "accounts")?,
            output_tokens: sum("output_tokens", "accounts")?,
            reasoning_tokens: reasoning.tokens,
            cut_replies: reasoning.cut_replies,
            estimated_usage_requests: sum("estimated", "accounts")?,
            unknown_cost_attempts: sum("unknown", "accounts")?,
            batched_requests: sum("requests", "batches")?,
            raw: sum("freq", "raw")?,
            rejected: rejected_by_reason.values().sum(),
            rejected_by_reason,
            claims,
            claims_in_conflict: sum("conflicts != '[]'", "claims")?,
            consolidated: sum("freq", "claims")?,
            concepts: distinct("concept")?,
            cultures: distinct("culture")?,
            models: self.accounts().models_asked()?,
            failures: self.all(
                failures,
                (Purpose::Norms, WITHHELD, Purpose::Attest, UNQUOTED, FAILURES_SHOWN),
                |row| Ok(FailedRequest { question: row.get(0)?, refused: row.get(1)?, message: row.get(2)? }),
            )?,
        })
    }

    pub fn has_raw(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM raw)", [])
    }

    pub fn each_raw(&self, visit: impl FnMut(RawAssertion) -> Result<()>) -> Result<()> {
        self.raw_where("true", [], visit)
    }

    pub(super) fn raw_where(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
        mut visit: impl FnMut(RawAssertion) -> Result<()>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT concepts.text, cultures.text, assertion, freq, original, language, file, {REPLY_COLUMNS},
                 (SELECT passages.model FROM passages WHERE passages.id = passage), coalesce(attributes, '{{}}')
             FROM raw LEFT JOIN raw_attributes ON raw_attributes.raw = raw.id
             JOIN names AS concepts ON concepts.id = raw.concept JOIN names AS cultures ON cultures.id = raw.culture
             LEFT JOIN imports ON imports.id = import {REPLY_JOINS}
             WHERE {condition} ORDER BY raw.id"
        );
        self.each(&sql, params, |row| {
            let assertion = assertion(row)?;
            let source = match (row.get(6)?, row.get(12)?) {
                (Some(file), _) => Source::Import { file },
                (_, Some(model)) => Source::Conversation { model },
                _ => reply_source(row, 7)?,
            };
            let (freq, original, language, Json(attributes)) = (row.get(3)?, row.get(4)?, row.get(5)?, row.get(13)?);
            visit(RawAssertion {
                id: Id::of_member(&assertion),
                assertion,
                freq,
                original,
                language,
                attributes,
                source,
            })
        })
    }

    pub fn each_rejection(&self, mut visit: impl FnMut(RejectedAssertion) -> Result<()>) -> Result<()> {
        let sql = format!(
            "SELECT rejections.concept, rejections.culture, assertion, reason, {REPLY_COLUMNS}
             FROM rejections {REPLY_JOINS} ORDER BY rejections.rowid"
        );
        self.each(&sql, [], |row| {
            visit(RejectedAssertion { assertion: assertion(row)?, reason: row.get(3)?, source: reply_source(row, 4)? })
        })
    }

    /// Without `source_lines`, the question and the body of a request about a transcript or a document are withheld.
    pub fn each_reply(&self, source_lines: bool, mut visit: impl FnMut(ReplyRecord) -> Result<()>) -> Result<()> {
        let sql = "SELECT replies.id, purpose, model,
                       json_insert(messages, '$[#]', json_object('role', 'user', 'content', iif(purpose = ?1, ?2, iif(purpose = ?3, ?4, question)))),
                       sampling, sample, description, received, input_tokens, output_tokens, usage_estimated, cost,
                       iif(purpose = ?1, ?2, iif(purpose = ?3, ?4, body))
                   FROM replies JOIN setups ON setups.id = setup JOIN origins ON origins.id = origin ORDER BY replies.id";
        let [norms, attest] = [Purpose::Norms, Purpose::Attest].map(|quoting| (!source_lines).then_some(quoting));
        self.each(sql, (norms, WITHHELD, attest, UNQUOTED), |row| {
            visit(ReplyRecord {
                id: row.get(0)?,
                purpose: row.get(1)?,
                model: row.get(2)?,
                messages: row.get::<_, Json<_>>(3)?.0,
                sampling: row.get::<_, Json<_>>(4)?.0,
                sample: row.get(5)?,
                origin: row.get(6)?,
                received: row.get(7)?,
                input_tokens: row.get(8)?,
                output_tokens: row.get(9)?,
                usage_estimated: row.get(10)?,
                cost_usd: row.get(11)?,
                body: row.get(12)?,
            })
        })
    }
}
