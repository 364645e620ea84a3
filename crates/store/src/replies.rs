//! Verbatim replies, which are the LLM cache, and failed requests.

use std::collections::HashMap;

use folkways_core::{Digest, Result, Usd};
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::now;
use crate::tables;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReplyId(pub(super) i64);
folkways_core::stored_as_inner!(ReplyId);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SetupId(pub(super) i64);
folkways_core::stored_as_inner!(SetupId);

#[derive(Debug, Clone, Copy)]
pub struct OriginId(pub(super) i64);
folkways_core::stored_as_inner!(OriginId);

/// Why a model was asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Crawl,
    Translate,
    Judge,
    Summarize,
    Recheck,
    Verify,
    Attest,
    Narrate,
    Speak,
    Compare,
    Norms,
    Audit,
}
folkways_core::stored_by_name!(Purpose);

/// The model, prompt prefix and sampling settings that many requests share. `messages` and `sampling` are JSON.
pub struct Setup<'a> {
    pub digest: Digest,
    pub purpose: Purpose,
    pub model: &'a str,
    pub messages: &'a str,
    pub sampling: &'a str,
}

/// A request as the store records it.
#[derive(Debug, Clone, Copy)]
pub struct Asked<'a> {
    pub key: Digest,
    pub setup: SetupId,
    pub question: &'a str,
    pub sample: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    /// The part of `input` that the service had cached.
    pub cached: u64,
    /// The part of `input` that it charged extra to put in its cache.
    pub cache_written: u64,
    pub output: u64,
    /// The service gave no figures, so these come from the length of the text.
    pub estimated: bool,
}

pub struct NewReply<'a> {
    pub asked: Asked<'a>,
    /// False for a reply that was billed but holds no answer.
    pub answers: bool,
    pub origin: OriginId,
    pub usage: Usage,
    pub cost: Usd,
    pub body: &'a str,
}

impl tables::Replies<'_> {
    pub fn setup_id(&self, setup: &Setup<'_>) -> Result<SetupId> {
        let add = "INSERT INTO setups (digest, purpose, model, messages, sampling) VALUES (?, ?, ?, ?, ?)";
        match self.maybe("SELECT id FROM setups WHERE digest = ?", [setup.digest])? {
            Some(id) => Ok(id),
            None => self
                .insert(add, (setup.digest, setup.purpose, setup.model, setup.messages, setup.sampling))
                .map(SetupId),
        }
    }

    pub fn origin_id(&self, description: &str) -> Result<OriginId> {
        let add = "INSERT INTO origins (description) VALUES (?)";
        self.intern("SELECT id FROM origins WHERE description = ?", add, [description]).map(OriginId)
    }

    pub fn add_reply(&self, reply: &NewReply<'_>) -> Result<ReplyId> {
        let NewReply { asked, answers, origin, usage, cost, body } = *reply;
        // A second answer to one request is stored too, since it was paid for, but only the first gets the cache key.
        let key = (answers && self.maybe::<i64>("SELECT id FROM replies WHERE key = ?", [asked.key])?.is_none())
            .then_some(asked.key);
        if answers {
            self.run("DELETE FROM failures WHERE key = ?", [asked.key])?;
        }
        let Usage { input, output, estimated, .. } = usage;
        self.insert(
            "INSERT INTO replies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (key, asked.setup, asked.question, asked.sample, origin, now(), input, output, estimated, cost, body),
        )
        .map(ReplyId)
    }

    /// The stored answer to a request, and its body.
    pub fn reply(&self, key: Digest) -> Result<Option<(ReplyId, String)>> {
        let mut statement = self.db.prepare_cached("SELECT id, body FROM replies WHERE key = ?")?;
        Ok(statement.query_row([key], |row| row.try_into()).optional()?)
    }

    pub fn reply_body(&self, reply: ReplyId) -> Result<String> {
        self.one("SELECT body FROM replies WHERE id = ?", [reply])
    }

    pub fn add_failure(&self, asked: Asked<'_>, refused: bool, message: &str) -> Result<()> {
        let row = (asked.key, asked.setup, asked.question, refused, message);
        self.run("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?)", row)
    }

    /// Turns the model's refusals into ordinary failures, which the next run retries.
    pub fn forget_refusals(&self, model: &str) -> Result<()> {
        self.run("UPDATE failures SET refused = 0 WHERE setup IN (SELECT id FROM setups WHERE model = ?)", [model])
    }

    pub fn has_answer_from(&self, model: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM replies WHERE +key IS NOT NULL AND setup IN (SELECT id FROM setups WHERE model = ?)";
        self.one(&format!("SELECT EXISTS ({sql})"), [model])
    }

    /// The greatest reply id so far.
    pub fn last_reply(&self) -> Result<ReplyId> {
        self.one("SELECT coalesce(max(id), 0) FROM replies", [])
    }

    /// For each request that has failed, whether it was refused.
    pub fn failures(&self) -> Result<HashMap<Digest, bool>> {
        self.all("SELECT key, refused FROM failures", [], |row| row.try_into())
    }
}
