//! How a dataset was made, summed up for its data card.

use folkways_core::{Result, Usd};
use serde_json::value::RawValue;

use super::{Json, Purpose};
use crate::tables;

/// Totals for one combination of prompt, model and sampling settings.
pub struct PromptUse {
    pub purpose: Purpose,
    pub model: String,
    /// The fixed messages.
    pub messages: Box<RawValue>,
    pub sampling: Box<RawValue>,
    /// The last message of one of its requests.
    pub question: String,
    pub replies: u64,
    /// Unix seconds.
    pub first: u64,
    pub last: u64,
    pub tokens: u64,
    pub cost: Usd,
}

pub struct Round {
    pub number: u32,
    pub subjects: u64,
    pub replies: u64,
}

pub struct ImportedFile {
    pub name: String,
    pub rows: u64,
    pub imported: u64,
}

impl tables::Views<'_> {
    /// In the order of their first use.
    pub fn prompt_uses(&self) -> Result<Vec<PromptUse>> {
        let sql = "SELECT purpose, model, messages, sampling, (SELECT question FROM replies WHERE id = earliest),
                       replies, first, last, tokens, cost
                   FROM (SELECT setup, min(id) AS earliest, count(*) AS replies, min(received) AS first,
                             max(received) AS last, sum(input_tokens + output_tokens) AS tokens, sum(cost) AS cost
                         FROM replies GROUP BY setup)
                   JOIN setups ON setups.id = setup ORDER BY setup";
        self.all(sql, [], |row| {
            let (purpose, model, Json(messages), Json(sampling), question, replies, first, last, tokens, cost) =
                row.try_into()?;
            Ok(PromptUse { purpose, model, messages, sampling, question, replies, first, last, tokens, cost })
        })
    }

    pub fn round_sizes(&self) -> Result<Vec<Round>> {
        let sql = "SELECT round, count(*), sum(replies)
                   FROM (SELECT round, count(*) AS replies FROM answers GROUP BY round, concept, culture)
                   GROUP BY round ORDER BY round";
        self.all(sql, [], |row| Ok(Round { number: row.get(0)?, subjects: row.get(1)?, replies: row.get(2)? }))
    }

    pub fn imported_files(&self) -> Result<Vec<ImportedFile>> {
        let sql = "SELECT file, max(rows), max(imported) FROM imports GROUP BY file ORDER BY min(id)";
        self.all(sql, [], |row| Ok(ImportedFile { name: row.get(0)?, rows: row.get(1)?, imported: row.get(2)? }))
    }

    /// Each recipe with the number of claims that it made.
    pub fn recipes_in_use(&self) -> Result<Vec<(String, u64)>> {
        let sql = "SELECT description, count(*) FROM claims JOIN recipes ON recipes.id = recipe GROUP BY recipe";
        self.all(sql, [], |row| row.try_into())
    }

    /// Every spelling of a culture in a claim, a raw assertion or a rejection.
    pub fn culture_names(&self) -> Result<Vec<String>> {
        let sql = "SELECT culture FROM claims UNION SELECT culture FROM rejections
                   UNION SELECT text FROM names WHERE id IN (SELECT culture FROM raw)";
        self.all(sql, [], |row| row.get(0))
    }
}
