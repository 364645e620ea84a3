//! What a dataset takes from older ones: questions, evidence, ids, and rechecks of their claims.

mod completions;
mod exports;
mod ids;
mod imports;
mod past_questions;
mod replies;
mod source_store;
mod successors;
mod unfinished;

use std::collections::HashMap;

pub use completions::Completion;
pub use exports::is_same_evidence;
use folkways_core::{Id, Result};
pub use imports::MemberFrequencies;
pub use past_questions::Spend;
use serde::{Deserialize, Serialize};
pub use source_store::SourceStore;
pub use unfinished::Unfinished;

use super::Json;
use crate::tables;

/// What a model said when it was shown an older dataset's claim. It is that model's judgement, and adds to no `freq`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Recheck {
    /// Its answer.
    pub verdict: RecheckVerdict,
    /// Its reason.
    pub reason: String,
    /// The model.
    pub model: String,
}

/// Whether a model agrees with a claim that it is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum RecheckVerdict {
    /// It agrees.
    Holds,
    /// It disagrees.
    #[strum(serialize = "does not hold")]
    DoesNotHold,
    /// It cannot say.
    Unsure,
}

impl tables::Lineage<'_> {
    /// By the old claim's id.
    pub fn rechecks(&self) -> Result<HashMap<Id, Recheck>> {
        self.all("SELECT claim, verdict, reason, model FROM rechecks", [], |row| {
            let (claim, Json(verdict), reason, model) = row.try_into()?;
            Ok((claim, Recheck { verdict, reason, model }))
        })
    }

    pub fn put_recheck(&self, claim: Id, Recheck { verdict, reason, model }: &Recheck) -> Result<()> {
        self.run("INSERT OR REPLACE INTO rechecks VALUES (?, ?, ?, ?)", (claim, Json(verdict), reason, model))
    }
}
