//! Ids that pass from one dataset to another, and what is held under them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::knowledge::{Digest, Flag, Id, Verdict};
use crate::store::assessments::{CLAIMS, VERIFICATIONS};
use crate::store::verifications::Dossier;
use crate::store::{Json, Store};

const UNFINISHED: &str = "unfinished";

/// The command that must be run again before a dataset's claims have the ids, verdicts and flags that they inherit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Unfinished {
    Refresh,
    Merge,
}

/// A verdict for another claim than the one that it was given on. The same copy always has the same id.
pub fn copy_for(verdict: &Verdict, claim: Id) -> Verdict {
    let copied = |id: Id| Id(Digest::of([id.0.to_le_bytes(), claim.0.to_le_bytes()]).short());
    Verdict {
        id: copied(verdict.id),
        overrules: verdict.overrules.map(copied),
        undoes: verdict.undoes.map(copied),
        claim,
        sampled: false,
        ..verdict.clone()
    }
}

impl Store {
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        Ok(self.note::<Option<Unfinished>>(UNFINISHED)?.flatten())
    }

    pub fn set_unfinished(&self, command: Option<Unfinished>) -> Result<()> {
        self.set_note(UNFINISHED, &command)
    }

    /// Fails while claims may lack the flags and verdicts that would keep them out of exports.
    pub fn require_finished(&self) -> Result<()> {
        self.unfinished()?.map_or(Ok(()), |command| {
            Err(Error::input(format!("a {command} into this dataset has not finished. Wait for it, or run it again")))
        })
    }

    /// Fails if another command than `command` has yet to finish here.
    pub fn require_finished_or(&self, command: Unfinished) -> Result<()> {
        if self.unfinished()? == Some(command) { Ok(()) } else { self.require_finished() }
    }

    /// A claim takes every flag of its forebears and, unless it was verified here, the scores of one with its wording.
    pub fn carry_verifications(&self, offered: BTreeMap<Id, Vec<Dossier>>) -> Result<()> {
        for (heir, mut offers) in offered {
            let wording = self.claim(heir)?.map(|stored| Id::of_member(&stored.claim.assertion));
            let fitting = offers.iter().position(|offer| Some(offer.verification.wording) == wording);
            let mut chosen = match self.dossier(heir)? {
                _ if offers.is_empty() => continue,
                Some(own) => own,
                None => offers.remove(fitting.unwrap_or(0)),
            };
            for Dossier { verification, grounds, .. } in offers {
                chosen.verification.flags.extend(verification.flags);
                let new = Vec::from_iter(grounds.into_iter().filter(|ground| !chosen.grounds.contains(ground)));
                chosen.grounds.extend(new);
            }
            chosen.verification.flags.sort_unstable();
            chosen.verification.flags.dedup();
            self.put_dossier(heir, &chosen)?;
        }
        Ok(())
    }

    pub fn claim_ids(&self) -> Result<HashSet<Id>> {
        self.all("SELECT id FROM claims", [], |row| row.get(0))
    }

    pub fn retired_ids(&self) -> Result<Vec<Id>> {
        self.all("SELECT id FROM retired ORDER BY id", [], |row| row.get(0))
    }

    pub fn inherited_ids(&self) -> Result<HashSet<Id>> {
        self.all("SELECT id FROM inherited", [], |row| row.get(0))
    }

    /// For each inherited id, a number that is lower the earlier it was handed on.
    pub fn inheritance_order(&self) -> Result<HashMap<Id, i64>> {
        self.all("SELECT id, rowid FROM inherited", [], |row| row.try_into())
    }

    pub fn set_inherited(&self, id: Id, is_inherited: bool) -> Result<()> {
        let (add, remove) = ("INSERT OR IGNORE INTO inherited (id) VALUES (?)", "DELETE FROM inherited WHERE id = ?");
        self.run(if is_inherited { add } else { remove }, [id])
    }

    /// The id of the claim that holds each raw assertion.
    pub fn holders(&self) -> Result<HashMap<Id, Id>> {
        self.all("SELECT members.id, claims.id FROM members JOIN claims ON position = claim", [], |row| row.try_into())
    }

    /// Makes an id that no claim has lead to `successor`, or nowhere.
    pub fn retire(&self, id: Id, successor: Option<Id>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO retired SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM claims WHERE id = ?1)";
        self.run(sql, (id, successor))
    }

    /// Gives claims other ids all at once, so that one may take the id that another gives up.
    pub fn rename_claims(&self, names: &HashMap<Id, Id>) -> Result<()> {
        let renamed = |id: Id| names.get(&id).copied().unwrap_or(id);
        let (mut moved, mut relinked) = (Vec::new(), Vec::new());
        self.each("SELECT position, id, conflicts FROM claims", [], |row| {
            let (position, id, Json(conflicts)): (i64, Id, Json<Vec<Id>>) = row.try_into()?;
            moved.extend(names.get(&id).map(|&name| (name, position)));
            if conflicts.iter().any(|other| names.contains_key(other)) {
                let mut conflicts = Vec::from_iter(conflicts.into_iter().map(renamed));
                conflicts.sort_unstable();
                relinked.push((Json(conflicts), position));
            }
            Ok(())
        })?;
        // Ids are unique at each step, and text equals none of them.
        for &(_, position) in &moved {
            self.run("UPDATE claims SET id = 'moving ' || position WHERE position = ?", [position])?;
        }
        for (name, position) in moved {
            self.run("UPDATE claims SET id = ? WHERE position = ?", (name, position))?;
            self.run("DELETE FROM retired WHERE id = ?", [name])?;
        }
        relinked.into_iter().try_for_each(|row| self.run("UPDATE claims SET conflicts = ? WHERE position = ?", row))?;

        let mut dossiers = Vec::new();
        for (&id, &name) in names {
            dossiers.extend(self.dossier(id)?.map(|dossier| (name, dossier)));
        }
        for id in names.keys().chain(names.values()) {
            self.run("DELETE FROM verifications WHERE claim = ?", [id])?;
        }
        dossiers.iter().try_for_each(|(name, dossier)| self.put_dossier(*name, dossier))?;
        self.count_change(CLAIMS)
    }

    /// Gives each heir the id, review and flags that an imported file gave its claim in `source`.
    pub fn carry_imported_assessments(&self, source: &Self, heirs: &HashMap<Id, Id>) -> Result<()> {
        let add = "INSERT INTO imported_claims (claim, source_id, wording, review) VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET wording = excluded.wording, review = excluded.review WHERE review IS NULL";
        source.each("SELECT claim, source_id, wording, review FROM imported_claims ORDER BY claim", [], |row| {
            let (claim, source_id, wording, review): (Id, Option<String>, Id, Option<String>) = row.try_into()?;
            heirs.get(&claim).map_or(Ok(()), |heir| self.run(add, (heir, source_id, wording, review)))
        })?;
        let flagged = "SELECT DISTINCT claims.id, flag FROM members JOIN imported_flags ON member = members.id
                       JOIN claims ON position = claim";
        let add = "WITH own AS (SELECT members.id FROM claims JOIN members ON claim = position WHERE claims.id = ?1)
                   INSERT INTO imported_flags SELECT id, ?2 FROM own
                   WHERE NOT EXISTS (SELECT 1 FROM imported_flags WHERE flag = ?2 AND member IN own)";
        source.each(flagged, [], |row| {
            let (claim, flag): (Id, Json<Flag>) = row.try_into()?;
            heirs.get(&claim).map_or(Ok(()), |heir| self.run(add, (heir, flag)))
        })?;
        self.count_change(VERIFICATIONS)
    }
}
