//! Attempts that are on the workers' queue, kept so that a reply is stored and charged once even if the coordinator
//! dies.

use folkways_core::{Result, Usd};
use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batches::BatchItem;
use super::{Asked, Json};
use crate::tables;

const LAST_QUEUE: &str = "queue";

impl tables::QueuedAttempts<'_> {
    /// The host and database of the queue that the dataset last used.
    pub fn last_queue(&self) -> Result<Option<String>> {
        self.note(LAST_QUEUE)
    }

    pub fn set_last_queue(&self, address: &str) -> Result<()> {
        self.set_note(LAST_QUEUE, &address)
    }

    /// `terms` holds what the LLM client needs to charge for the attempt.
    pub fn add_queued(
        &self,
        database: &str,
        (run, attempt): (i64, u64),
        asked: Asked<'_>,
        terms: &impl Serialize,
        reserved: Usd,
    ) -> Result<()> {
        let row = (run, attempt, database, asked.key, asked.setup, asked.question, asked.sample, Json(terms), reserved);
        self.run("INSERT INTO queued VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    }

    pub fn attempt<T: DeserializeOwned>(&self, run: i64, attempt: u64) -> Result<Option<(BatchItem, T)>> {
        let sql = "SELECT key, setup, question, sample, reserved, terms FROM queued WHERE run = ? AND attempt = ?";
        let found = self.db.prepare_cached(sql)?.query_row((run, attempt), |row| {
            let (key, setup, question, sample, reserved, Json(terms)) = row.try_into()?;
            Ok((BatchItem { key, setup, question, sample, reserved }, terms))
        });
        Ok(found.optional()?)
    }

    pub fn remove_queued(&self, run: i64, attempt: u64) -> Result<()> {
        self.run("DELETE FROM queued WHERE run = ? AND attempt = ?", (run, attempt))
    }

    /// Abandons a run's attempts. They stay charged.
    pub fn forget_queued(&self, run: i64) -> Result<()> {
        self.run("DELETE FROM queued WHERE run = ?", [run])
    }

    pub fn queued_attempts(&self, run: i64) -> Result<Vec<u64>> {
        self.all("SELECT attempt FROM queued WHERE run = ?", [run], |row| row.get(0))
    }

    /// Each run that has attempts for `model`, its database, and how many of them are for requests that still have no answer.
    pub fn queued_runs(&self, model: &str) -> Result<Vec<(i64, String, u64)>> {
        let sql = "SELECT run, database, sum(NOT EXISTS (SELECT 1 FROM replies WHERE key = queued.key))
                   FROM queued JOIN setups ON setups.id = setup WHERE model = ? GROUP BY run";
        self.all(sql, [model], |row| row.try_into())
    }

    /// Refunds the charge for an attempt of unknown cost.
    pub fn refund(&self, model: &str, charged: Usd) -> Result<()> {
        self.run("UPDATE accounts SET spent = spent - ?, unknown = unknown - 1 WHERE model = ?", (charged, model))
    }
}
