//! A verifier's scores for each claim.

mod flags;
mod screening;

use std::collections::{BTreeMap, HashMap};

use folkways_core::{Claim, Id, Result, Scores};
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

pub use self::flags::FlagReason;
use super::Json;
use crate::tables;

const THRESHOLDS_NOTE: &str = "confidence thresholds";
/// Chosen on this model's labelled claims. Another model's ratings have another scale, so it has none.
const DEFAULT_THRESHOLD: (&str, f64) = ("local:HuggingFaceTB/SmolLM3-3B", 0.92);

#[derive(Debug, Clone)]
pub struct Verification {
    /// A digest of the concept, culture and sentence that were judged.
    pub wording: Id,
    pub scores: Scores,
}

/// A verification, and the steps that have been run.
#[derive(Debug, Clone)]
pub struct VerificationRecord {
    pub verification: Verification,
    pub marks: BTreeMap<Step, Mark>,
}

/// A part of verification that is run, or run again, as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Correctness,
    Agreement,
    Specificity,
    Accuracy,
    ModelFlag,
    LocalFlag,
}

/// The model and settings that a step was run with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub model: String,
    /// A digest of the prompts and settings. A score that came from another dataset has none.
    pub recipe: Option<Id>,
}

impl Verification {
    /// The scores, if they are for the claim's current sentence, which may be a reviewer's.
    pub(crate) fn scores_of(&self, claim: &Claim) -> Option<Scores> {
        let holds = self.scores != Scores::default() && self.wording == Id::of_member(&claim.assertion);
        holds.then(|| self.scores.clone())
    }
}

impl tables::Verifications<'_> {
    /// By claim: all of them, or only that of `claim`.
    pub fn verifications(&self, claim: Option<Id>) -> Result<HashMap<Id, Verification>> {
        let sql = if claim.is_some() { "claim = ?" } else { "? IS NULL" };
        self.all(&format!("SELECT claim, wording, scores FROM verifications WHERE {sql}"), [claim], |row| {
            let (claim, wording, Json(scores)) = row.try_into()?;
            Ok((claim, Verification { wording, scores }))
        })
    }

    /// By model: the least confidence at which a claim that it alone said is published.
    pub fn confidence_thresholds(&self) -> Result<BTreeMap<String, f64>> {
        let mut thresholds = self.chosen_thresholds()?;
        thresholds.entry(DEFAULT_THRESHOLD.0.into()).or_insert(DEFAULT_THRESHOLD.1);
        Ok(thresholds)
    }

    /// Those that the user gave.
    pub(crate) fn chosen_thresholds(&self) -> Result<BTreeMap<String, f64>> {
        Ok(self.note(THRESHOLDS_NOTE)?.unwrap_or_default())
    }

    pub fn set_confidence_threshold(&self, model: &str, least: f64) -> Result<()> {
        let mut thresholds = self.chosen_thresholds()?;
        if thresholds.insert(model.into(), least) == Some(least) {
            return Ok(());
        }
        self.set_note(THRESHOLDS_NOTE, &thresholds)?;
        self.count_change(super::changes::VERIFICATIONS)
    }

    pub fn verification_record(&self, claim: Id) -> Result<Option<VerificationRecord>> {
        let sql = "SELECT wording, scores, marks FROM verifications WHERE claim = ?";
        let read = |row: &rusqlite::Row<'_>| {
            let (wording, Json(scores), Json(marks)) = row.try_into()?;
            Ok(VerificationRecord { verification: Verification { wording, scores }, marks })
        };
        Ok(self.db.prepare_cached(sql)?.query_row([claim], read).optional()?)
    }

    pub fn put_verification(&self, claim: Id, record: &VerificationRecord) -> Result<()> {
        let VerificationRecord { verification: Verification { wording, scores }, marks } = record;
        // Flags are held by member, in `flag_grounds`.
        let sql = "INSERT OR REPLACE INTO verifications VALUES (?, ?, ?, '[]', ?, '[]')";
        self.run(sql, (claim, wording, Json(scores), Json(marks)))?;
        self.count_change(super::changes::VERIFICATIONS)
    }
}
