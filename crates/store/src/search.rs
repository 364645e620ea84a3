//! What search reads to make its catalog. It writes nothing here.

use std::collections::HashMap;

use folkways_core::{Digest, Id, Result};
use rusqlite::Row;

use crate::tables;

/// A claim without its evidence.
pub struct SearchRow<'a> {
    pub id: Id,
    pub concept: &'a str,
    pub culture: &'a str,
    pub text: &'a str,
    pub freq: u64,
}

/// A fingerprint of the current set of claims. It also changes if the store is deleted and created again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClaimsFingerprint {
    store: Digest,
    consolidations: u64,
    last_claim: Option<(u64, Id)>,
}

fn text<'a>(row: &'a Row<'_>, column: usize) -> rusqlite::Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

impl tables::Claims<'_> {
    pub fn claims_fingerprint(&self) -> Result<ClaimsFingerprint> {
        let last: Vec<_> =
            self.all("SELECT position, id FROM claims ORDER BY position DESC LIMIT 1", [], |row| row.try_into())?;
        let store = Digest::of([self.lineage().dataset_id()?]);
        Ok(ClaimsFingerprint { store, consolidations: self.revision()?.claims, last_claim: last.first().copied() })
    }

    /// Visits each claim with the other words that lead to it: its members' names for the concept, and their
    /// sentences in the culture's own language.
    pub fn each_search_row(&self, mut visit: impl FnMut(SearchRow<'_>, &[String])) -> Result<()> {
        let mut other_words = HashMap::<u64, Vec<String>>::new();
        let mut gather = |sql| {
            self.each(sql, [], |row| {
                other_words.entry(row.get(0)?).or_default().push(row.get(1)?);
                Ok(())
            })
        };
        gather(
            "SELECT claim, members.concept FROM members CROSS JOIN claims ON position = claim
             WHERE members.concept != claims.concept",
        )?;
        if self.one("SELECT EXISTS (SELECT 1 FROM raw WHERE original IS NOT NULL)", [])? {
            gather(
                "SELECT DISTINCT claim, original FROM raw JOIN names ON names.id = raw.culture
                 JOIN members ON members.assertion = raw.assertion AND members.culture = names.text
                 WHERE original IS NOT NULL",
            )?;
        }
        self.each("SELECT position, id, concept, culture, assertion, freq FROM claims ORDER BY position", [], |row| {
            let (id, freq) = (row.get(1)?, row.get(5)?);
            let listing = SearchRow { id, concept: text(row, 2)?, culture: text(row, 3)?, text: text(row, 4)?, freq };
            visit(listing, other_words.get(&row.get(0)?).map_or(&[], Vec::as_slice));
            Ok(())
        })
    }
}
