//! What a verifying model made of each claim.

use std::collections::{BTreeMap, HashMap};

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{Json, Store};
use crate::error::Result;
use crate::knowledge::{Claim, Flag, Id, Scores};

#[derive(Debug, Clone)]
pub struct Verification {
    /// Names the concept, culture and sentence that were judged.
    pub wording: Id,
    pub scores: Scores,
    pub flags: Vec<Flag>,
}

/// A verification with what the next one needs to know of it.
#[derive(Debug, Clone)]
pub struct Dossier {
    pub verification: Verification,
    pub marks: BTreeMap<Step, Mark>,
    pub grounds: Vec<Ground>,
}

/// A part of verifying that is done, and done again, as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Correctness,
    Agreement,
    Specificity,
    ModelFlag,
    LocalFlag,
}

/// Who did a step, and how.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub model: String,
    /// Names the prompts and settings. A score that came from another dataset has none.
    pub recipe: Option<Id>,
}

/// Why a claim is flagged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ground {
    pub step: Step,
    /// Names the sentence that was flagged, which the claim may no longer have.
    pub sentence: Id,
    pub reason: String,
}

impl Verification {
    pub fn apply(&self, claim: &mut Claim) {
        claim.flags.clone_from(&self.flags);
        self.score(claim);
    }

    /// Gives the claim its scores if they are for the sentence that it has now, which may be a reviewer's.
    pub fn score(&self, claim: &mut Claim) {
        let holds = self.scores != Scores::default() && self.wording == Id::of_member(&claim.assertion);
        claim.scores = holds.then(|| self.scores.clone());
    }
}

impl Store {
    /// By claim: all of them, or only that of `claim`.
    pub fn verifications(&self, claim: Option<Id>) -> Result<HashMap<Id, Verification>> {
        let sql = if claim.is_some() { "claim = ?" } else { "? IS NULL" };
        self.all(&format!("SELECT claim, wording, scores, flags FROM verifications WHERE {sql}"), [claim], |row| {
            let (claim, wording, Json(scores), Json(flags)) = row.try_into()?;
            Ok((claim, Verification { wording, scores, flags }))
        })
    }

    /// For each claim that was checked for stereotypes, the wording that it had then.
    pub fn screened_wordings(&self) -> Result<HashMap<Id, Id>> {
        let sql = "SELECT claim, wording FROM verifications
                   WHERE coalesce(json_type(marks, '$.local_flag'), json_type(marks, '$.model_flag')) IS NOT NULL";
        self.all(sql, [], |row| row.try_into())
    }

    pub fn put_verification(&self, claim: Id, verification: &Verification) -> Result<()> {
        self.put_dossier(
            claim,
            &Dossier { verification: verification.clone(), marks: BTreeMap::new(), grounds: Vec::new() },
        )
    }

    pub fn dossier(&self, claim: Id) -> Result<Option<Dossier>> {
        let sql = "SELECT wording, scores, flags, marks, grounds FROM verifications WHERE claim = ?";
        let read = |row: &rusqlite::Row<'_>| {
            let (wording, Json(scores), Json(flags), Json(marks), Json(grounds)) = row.try_into()?;
            Ok(Dossier { verification: Verification { wording, scores, flags }, marks, grounds })
        };
        Ok(self.db.prepare_cached(sql)?.query_row([claim], read).optional()?)
    }

    pub fn put_dossier(&self, claim: Id, dossier: &Dossier) -> Result<()> {
        let Dossier { verification: Verification { wording, scores, flags }, marks, grounds } = dossier;
        self.run(
            "INSERT OR REPLACE INTO verifications VALUES (?, ?, ?, ?, ?, ?)",
            (claim, wording, Json(scores), Json(flags), Json(marks), Json(grounds)),
        )?;
        self.count_change(super::assessments::VERIFICATIONS)
    }
}
