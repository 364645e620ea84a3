//! What reviewers have joined or split, and the writes that change a few claims between consolidations.

use std::collections::{BTreeSet, HashMap};

use folkways_core::{Action, Claim, Id, Result};
use serde::{Deserialize, Serialize};

use crate::{Json, Store, StoredClaim, tables};

/// The position of the last verdict that the claims reflect.
const APPLIED_NOTE: &str = "regrouped through";

/// The two sides of a `same` or a `detach` verdict, as members.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Regrouping {
    /// Those of the claim that keeps its id and its sentence.
    pub staying: Vec<Id>,
    pub moving: Vec<Id>,
    /// The claims as they were, which an undo brings back.
    pub before: Vec<Claim>,
}

pub struct RecordedRegrouping {
    pub regrouping: Regrouping,
    pub joins: bool,
    pub is_undone: bool,
    /// The claims reflect it now.
    pub is_applied: bool,
}

impl tables::Verdicts<'_> {
    pub fn add_regrouping(&self, verdict: Id, regrouping: &Regrouping) -> Result<()> {
        self.run("INSERT OR IGNORE INTO regroupings VALUES (?, ?)", (verdict, Json(regrouping)))
    }

    pub(crate) fn copy_regrouping(&self, verdict: Id, source: &Store, theirs: Id) -> Result<()> {
        let found = source.maybe("SELECT regrouping FROM regroupings WHERE verdict = ?", [theirs])?;
        found.map_or(Ok(()), |Json(regrouping)| self.add_regrouping(verdict, &regrouping))
    }

    /// In the order given.
    pub fn regroupings(&self) -> Result<Vec<RecordedRegrouping>> {
        let applied: u64 = self.note(APPLIED_NOTE)?.unwrap_or(0);
        let sql = "SELECT regrouping, action, position, (SELECT min(position) FROM verdicts WHERE undoes = verdict)
                   FROM regroupings CROSS JOIN verdicts ON id = verdict ORDER BY position";
        self.all(sql, [], |row| {
            let (Json(regrouping), action, given, undone): (_, Action, u64, Option<u64>) = row.try_into()?;
            let is_applied = given <= applied && undone.is_none_or(|undone| undone > applied);
            Ok(RecordedRegrouping {
                regrouping,
                joins: action == Action::Same,
                is_undone: undone.is_some(),
                is_applied,
            })
        })
    }

    /// Whether a regrouping, or the undo of one, has yet to reach the claims.
    pub fn has_pending_regroupings(&self) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM regroupings CROSS JOIN verdicts ON id = verdict
                       WHERE position > ?1 OR EXISTS (SELECT 1 FROM verdicts WHERE undoes = verdict AND position > ?1))";
        self.one(sql, [self.note::<u64>(APPLIED_NOTE)?.unwrap_or(0)])
    }

    pub fn mark_regroupings_applied(&self) -> Result<()> {
        self.set_note(APPLIED_NOTE, &self.claims().revision()?.verdicts)
    }
}

impl tables::Claims<'_> {
    /// The claim that holds each of `members`. It scans every member.
    pub fn holders(&self, members: impl Iterator<Item = Id>) -> Result<HashMap<Id, Id>> {
        let sql = "SELECT members.id, claims.id FROM members CROSS JOIN claims ON position = claim
                   WHERE members.id IN (SELECT value FROM json_each(?))";
        self.all(sql, [Json(Vec::from_iter(members.map(|id| id.0.cast_signed())))], |row| row.try_into())
    }

    /// Puts `new` where `old` stood. An id that goes out of use leads to the first of `new`.
    pub fn exchange_claims(&self, old: &[StoredClaim], new: Vec<StoredClaim>) -> Result<()> {
        let [old_ids, new_ids] = [old, &new].map(|claims| Vec::from_iter(claims.iter().map(|it| it.claim.id)));
        let mut position = i64::MAX;
        for id in &old_ids {
            let own = self.one("SELECT position FROM claims WHERE id = ?", [id])?;
            self.remove_claims(own, own)?;
            position = position.min(own);
        }
        // A conflict is listed on both sides.
        for other in BTreeSet::from_iter(old.iter().chain(&new).flat_map(|it| &it.claim.conflicts)) {
            let listed = self.maybe::<Json<BTreeSet<Id>>>("SELECT conflicts FROM claims WHERE id = ?", [other])?;
            let Some(Json(mut conflicts)) = listed else { continue };
            conflicts.retain(|id| !old_ids.contains(id));
            conflicts.extend(new.iter().filter(|it| it.claim.conflicts.contains(other)).map(|it| it.claim.id));
            self.run("UPDATE claims SET conflicts = ? WHERE id = ?", (Json(conflicts), other))?;
        }
        for claim in new {
            while self.one("SELECT EXISTS (SELECT 1 FROM claims WHERE position = ?)", [position])? {
                position += 1;
            }
            self.add_claim(position, claim)?;
        }
        let retired = old_ids.iter().filter(|id| !new_ids.contains(id)).map(|&id| (id, new_ids.first().copied()));
        self.finish_claims(&Vec::from_iter(retired), &self.supporting_models()?.into_iter().collect())
    }
}
