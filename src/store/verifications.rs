//! What a verifying model made of each claim.

use std::collections::HashMap;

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

impl Verification {
    pub fn apply(&self, claim: &mut Claim) {
        claim.flags.clone_from(&self.flags);
        claim.scores = (self.wording == Id::of_member(&claim.assertion)).then(|| self.scores.clone());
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

    pub fn put_verification(&self, claim: Id, verification: &Verification) -> Result<()> {
        let Verification { wording, scores, flags } = verification;
        self.run(
            "INSERT OR REPLACE INTO verifications VALUES (?, ?, ?, ?)",
            (claim, wording, Json(scores), Json(flags)),
        )?;
        self.count_change(super::assessments::VERIFICATIONS)
    }
}
