//! Avoids counting evidence twice when a dataset is merged with an import of its own export.

use std::collections::BTreeMap;

use folkways_core::{Assertion, Digest, Id, Result};

use super::MemberFrequencies;
use crate::{Store, tables};

const ROWS: &str = "SELECT raw.id, concepts.text, cultures.text, assertion, freq,
                        (SELECT digest FROM imports JOIN imported_exports USING (digest) WHERE imports.id = import)
                    FROM raw JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                    WHERE raw.id > ?";

/// Some of a store's raw assertions.
#[derive(Default)]
struct RawRows {
    /// Those that did not come from an export.
    own: MemberFrequencies,
    /// The rows of each imported export, with their members and frequencies.
    exports: BTreeMap<Digest, Vec<(i64, Id, u64)>>,
}

impl RawRows {
    fn all(&self) -> MemberFrequencies {
        let mut all = self.own.clone();
        self.exports.values().flatten().for_each(|&(_, member, freq)| *all.entry(member).or_default() += freq);
        all
    }
}

/// Whether an export and a dataset have one origin. Independent runs share a few sentences, and never most.
pub fn is_same_evidence(export: &MemberFrequencies, dataset: &MemberFrequencies) -> bool {
    2 * export.keys().filter(|member| dataset.contains_key(member)).count() > export.len().min(dataset.len())
}

impl tables::Lineage<'_> {
    pub fn mark_export(&self, import: Digest) -> Result<()> {
        self.run("INSERT OR IGNORE INTO imported_exports VALUES (?)", [import])
    }

    pub fn member_frequencies(&self) -> Result<MemberFrequencies> {
        let mut tally = MemberFrequencies::new();
        self.raw().each_occurrence(|assertion, freq| {
            *tally.entry(Id::of_member(&assertion)).or_default() += freq;
            Ok(())
        })?;
        Ok(tally)
    }

    /// Runs `copy`, which copies the evidence of `source`, and then removes what either side has only as an export of
    /// the other's. Returns the net number of occurrences added.
    pub fn copy_without_double_counting(&self, source: &Store, copy: impl FnOnce() -> Result<u64>) -> Result<u64> {
        if !self.review().has_rows("imported_exports")? && !source.review().has_rows("imported_exports")? {
            return copy();
        }
        let (ours, last) = (self.raw_rows(0)?, self.one("SELECT coalesce(max(id), 0) FROM raw", [])?);
        let added = copy()?;
        let (theirs, new, all_ours) = (source.lineage().raw_rows(0)?, self.raw_rows(last)?, ours.all());
        // An export holds only what its own dataset lacked, so what both sides have apart from it does not count.
        let mut spare = all_ours.clone();
        for (member, freq) in &theirs.own {
            spare.entry(*member).and_modify(|held| *held = held.saturating_sub(*freq));
        }
        let repeated = self.subtract(&new, &all_ours, spare)? + self.subtract(&ours, &theirs.own, new.own)?;
        Ok(added.saturating_sub(repeated))
    }

    /// Subtracts the occurrences in `held` from the exports that come from `origin`, and returns their number.
    fn subtract(&self, raw_rows: &RawRows, origin: &MemberFrequencies, mut held: MemberFrequencies) -> Result<u64> {
        let mut removed = 0;
        for rows in raw_rows.exports.values() {
            if !is_same_evidence(&rows.iter().map(|&(_, member, freq)| (member, freq)).collect(), origin) {
                continue;
            }
            for &(row, member, freq) in rows {
                let Some(held) = held.get_mut(&member) else { continue };
                let shared = freq.min(*held);
                (*held, removed) = (*held - shared, removed + shared);
                self.run("UPDATE raw SET freq = freq - ? WHERE id = ?", (shared, row))?;
                self.run("DELETE FROM raw WHERE id = ? AND freq = 0", [row])?;
            }
        }
        Ok(removed)
    }

    fn raw_rows(&self, after: i64) -> Result<RawRows> {
        let mut raw_rows = RawRows::default();
        self.each(ROWS, [after], |row| {
            let (id, concept, culture, text, freq, export): (_, _, _, _, u64, Option<Digest>) = row.try_into()?;
            let member = Id::of_member(&Assertion { concept, culture, text });
            match export {
                Some(export) => raw_rows.exports.entry(export).or_default().push((id, member, freq)),
                None => *raw_rows.own.entry(member).or_default() += freq,
            }
            Ok(())
        })?;
        Ok(raw_rows)
    }
}
