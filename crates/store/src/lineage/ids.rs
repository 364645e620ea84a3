//! Ids that pass from one dataset to another.

use std::collections::{HashMap, HashSet};

use folkways_core::{Id, Result};

use crate::changes::CLAIMS;
use crate::{Json, tables};

impl tables::Lineage<'_> {
    pub fn claim_ids(&self) -> Result<HashSet<Id>> {
        self.all("SELECT id FROM claims", [], |row| row.get(0))
    }

    pub fn retired_ids(&self) -> Result<Vec<Id>> {
        self.all("SELECT id FROM retired ORDER BY id", [], |row| row.get(0))
    }

    pub fn inherited_ids(&self) -> Result<HashSet<Id>> {
        self.all("SELECT id FROM inherited", [], |row| row.get(0))
    }

    /// For each inherited id, a number that is lower the earlier it was inherited.
    pub fn inheritance_order(&self) -> Result<HashMap<Id, i64>> {
        self.all("SELECT id, rowid FROM inherited", [], |row| row.try_into())
    }

    pub fn set_inherited(&self, id: Id, is_inherited: bool) -> Result<()> {
        let (add, remove) = ("INSERT OR IGNORE INTO inherited (id) VALUES (?)", "DELETE FROM inherited WHERE id = ?");
        self.run(if is_inherited { add } else { remove }, [id])
    }

    /// The id of the claim that holds each raw assertion.
    pub fn claim_ids_by_member(&self) -> Result<HashMap<Id, Id>> {
        self.all("SELECT members.id, claims.id FROM members JOIN claims ON position = claim", [], |row| row.try_into())
    }

    /// Redirects an unused id to `successor`, or to nothing.
    pub fn retire(&self, id: Id, successor: Option<Id>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO retired SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM claims WHERE id = ?1)";
        self.run(sql, (id, successor))
    }

    /// Changes claims' ids all at once, so that one may take the id that another gives up.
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
        // Ids must stay unique at each step, so go through temporary text values.
        for &(_, position) in &moved {
            self.run("UPDATE claims SET id = 'moving ' || position WHERE position = ?", [position])?;
        }
        for (name, position) in moved {
            self.run("UPDATE claims SET id = ? WHERE position = ?", (name, position))?;
            self.run("DELETE FROM retired WHERE id = ?", [name])?;
        }
        relinked.into_iter().try_for_each(|row| self.run("UPDATE claims SET conflicts = ? WHERE position = ?", row))?;

        let mut records = Vec::new();
        for (&id, &name) in names {
            records.extend(self.scores().verification_record(id)?.map(|record| (name, record)));
        }
        for id in names.keys().chain(names.values()) {
            self.run("DELETE FROM verifications WHERE claim = ?", [id])?;
        }
        records.iter().try_for_each(|(name, record)| self.scores().put_verification(*name, record))?;
        self.count_change(CLAIMS)
    }
}
