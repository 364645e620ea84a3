//! Flags from models and from imported files. They are held by member, so that they follow the evidence.

use std::collections::HashMap;

use folkways_core::{Flag, Id, Result};
use serde::{Deserialize, Serialize};

use super::Step;
use crate::changes::VERIFICATIONS;
use crate::verdicts::judgement_links::held_by_claims;
use crate::{Json, tables};

/// Why a model flagged a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlagReason {
    pub step: Step,
    /// A digest of the flagged sentence, which the claim may no longer have.
    pub sentence: Id,
    pub reason: String,
}

impl tables::Verifications<'_> {
    /// By claim: those of all, or only those of `claim`.
    pub fn flag_reasons(&self, claim: Option<Id>) -> Result<HashMap<Id, Vec<FlagReason>>> {
        let mut flag_reasons = HashMap::<Id, Vec<FlagReason>>::new();
        if self.review().has_rows("flag_grounds")? {
            let from = held_by_claims("flag_grounds", claim);
            self.each(&format!("SELECT DISTINCT claims.id, step, sentence, reason FROM {from}"), [claim], |row| {
                let (claim, Json(step), Json(sentence), reason) = row.try_into()?;
                flag_reasons.entry(claim).or_default().push(FlagReason { step, sentence, reason });
                Ok(())
            })?;
        }
        Ok(flag_reasons)
    }

    pub fn add_flag_reason(&self, claim: Id, FlagReason { step, sentence, reason }: &FlagReason) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO flag_grounds
                   SELECT members.id, ?2, ?3, ?4 FROM claims JOIN members ON claim = position WHERE claims.id = ?1";
        self.run(sql, (claim, Json(step), Json(sentence), reason))?;
        self.count_change(VERIFICATIONS)
    }

    pub fn remove_flag_reason(&self, claim: Id, FlagReason { step, sentence, .. }: &FlagReason) -> Result<()> {
        let sql = "DELETE FROM flag_grounds WHERE step = ?2 AND sentence = ?3
                   AND member IN (SELECT members.id FROM claims JOIN members ON claim = position WHERE claims.id = ?1)";
        self.run(sql, (claim, Json(step), Json(sentence)))?;
        self.count_change(VERIFICATIONS)
    }

    pub fn add_imported_flag(&self, member: Id, flag: Flag) -> Result<()> {
        self.run("INSERT OR IGNORE INTO imported_flags VALUES (?, ?)", (member, flag))?;
        self.count_change(VERIFICATIONS)
    }

    /// By claim: those of all, or only those of `claim`.
    pub(crate) fn imported_flags(&self, claim: Option<Id>) -> Result<Vec<(Id, Flag)>> {
        if !self.review().has_rows("imported_flags")? {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT DISTINCT claims.id, flag FROM {}", held_by_claims("imported_flags", claim));
        self.all(&sql, [claim], |row| row.try_into())
    }

    /// The flag of each claim that has one, or only that of `claim`. People's flags are among the verdicts.
    pub(crate) fn flags(&self, claim: Option<Id>) -> Result<HashMap<Id, Flag>> {
        let mut flags =
            HashMap::from_iter(self.held_for_screening(claim)?.into_iter().map(|id| (id, Flag::Unscreened)));
        flags.extend(self.flag_reasons(claim)?.into_keys().map(|id| (id, Flag::Stereotype)));
        flags.extend(self.imported_flags(claim)?);
        if claim.is_none() {
            // A raw assertion that is in no claim yet is looked up by its own id.
            flags.extend(self.all::<(Id, Flag), Vec<_>>("SELECT * FROM imported_flags", [], |row| row.try_into())?);
        }
        Ok(flags)
    }
}
