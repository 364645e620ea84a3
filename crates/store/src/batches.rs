//! Batches that a service is working on, kept so that a restart collects them instead of submitting again.

use folkways_core::{Digest, Result, Usd};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Account, Asked, Json, ReservedSpend, SetupId};
use crate::tables;

/// `T` holds what the LLM client needs to charge for the batch.
pub struct OpenBatch<T> {
    id: i64,
    pub terms: T,
    /// The service's id for the uploaded requests.
    pub file: String,
    /// The service's id for the batch, once it is known to have one.
    pub remote: Option<String>,
    pub reserved: ReservedSpend,
}

pub struct BatchItem {
    pub key: Digest,
    pub setup: SetupId,
    pub question: String,
    pub sample: u32,
    pub reserved: Usd,
}

impl BatchItem {
    pub fn asked(&self) -> Asked<'_> {
        Asked { key: self.key, setup: self.setup, question: &self.question, sample: self.sample }
    }
}

impl tables::Batches<'_> {
    pub fn add_batch<T: Serialize>(
        &self,
        model: &str,
        terms: T,
        file: String,
        items: &[(Asked<'_>, Usd)],
    ) -> Result<OpenBatch<T>> {
        let reserved = ReservedSpend { cost: items.iter().map(|item| item.1).sum(), requests: items.len() as i64 };
        let row = (model, Json(&terms), &file, reserved.requests, reserved.cost);
        let id = self.insert("INSERT INTO batches VALUES (NULL, ?, ?, ?, NULL, ?, ?)", row)?;
        for (asked, reserved) in items {
            let row = (id, asked.key, asked.setup, asked.question, asked.sample, reserved);
            self.run("INSERT INTO batch_items VALUES (?, ?, ?, ?, ?, ?)", row)?;
        }
        Ok(OpenBatch { id, terms, file, remote: None, reserved })
    }

    pub fn set_batch_remote_id<T>(&self, batch: &mut OpenBatch<T>, remote: String) -> Result<()> {
        self.run("UPDATE batches SET remote = ? WHERE id = ?", (&remote, batch.id))?;
        batch.remote = Some(remote);
        Ok(())
    }

    pub fn open_batches<T: DeserializeOwned>(&self, model: &str) -> Result<Vec<OpenBatch<T>>> {
        let sql = "SELECT id, terms, file, remote, reserved, requests FROM batches WHERE model = ? ORDER BY id";
        self.all(sql, [model], |row| {
            let reserved = ReservedSpend { cost: row.get(4)?, requests: row.get(5)? };
            let terms = row.get::<_, Json<T>>(1)?.0;
            Ok(OpenBatch { id: row.get(0)?, terms, file: row.get(2)?, remote: row.get(3)?, reserved })
        })
    }

    /// The models that have an open batch.
    pub fn models_waiting(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT model FROM batches ORDER BY model", [], |row| row.get(0))
    }

    /// Closes the model's batches. Their cost is unknown, so they are charged at their reservation.
    pub fn abandon_batches(&self, model: &str) -> Result<()> {
        for batch in self.open_batches::<IgnoredAny>(model)? {
            let unknown = self.close_batch(&batch)?.len() as u64;
            self.accounts()
                .add_to_account(model, &Account { unknown, spent: batch.reserved.cost, ..Account::default() })?;
        }
        Ok(())
    }

    /// Removes a batch and returns its requests, which must be charged in the same transaction.
    pub fn close_batch<T>(&self, batch: &OpenBatch<T>) -> Result<Vec<BatchItem>> {
        let sql = "SELECT key, setup, question, sample, reserved FROM batch_items WHERE batch = ?";
        let items = self.all(sql, [batch.id], |row| {
            let (key, setup, question, sample, reserved) = row.try_into()?;
            Ok(BatchItem { key, setup, question, sample, reserved })
        })?;
        self.run("DELETE FROM batch_items WHERE batch = ?", [batch.id])?;
        self.run("DELETE FROM batches WHERE id = ?", [batch.id])?;
        Ok(items)
    }
}
