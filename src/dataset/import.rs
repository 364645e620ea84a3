//! Adds raw assertions from a file, and never the same file's twice.

use std::path::Path;

use serde::Serialize;

use super::Dataset;
use crate::error::Error;
use crate::formats::read_assertions;
use crate::knowledge::{Assertion, Digest, one_line};
use crate::store::Store;

/// What one import did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// Rows in the file.
    pub rows: usize,
    /// Rows that an earlier import had not added.
    pub added: usize,
}

impl Dataset {
    /// Adds the raw assertions of a JSONL, CSV or TSV file, unfiltered. A bad row fails the whole file.
    ///
    /// The same rows again add nothing, in any order or format. A file of the same name that has grown adds its new rows.
    pub fn import(&self, file: impl AsRef<Path>) -> Result<ImportReport, Error> {
        let file = file.as_ref();
        let rows = read_assertions(file)?
            .map(|row| row.map(|row| (row.assertion, row.freq)))
            .collect::<Result<Vec<_>, _>>()?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let store = Store::write(&self.folder)?;

        let whole = contents(&rows);
        let is_start = |(digest, file, count): &(Digest, String, usize)| {
            *digest == whole || *file == name && rows.get(..*count).is_some_and(|start| contents(start) == *digest)
        };
        let known = store.imports()?.into_iter().filter(is_start).map(|import| import.2).max().unwrap_or(0);
        if known < rows.len() {
            store.durably(|| store.add_import(whole, &name, rows.len(), &rows[known..]))?;
        }
        Ok(ImportReport { rows: rows.len(), added: rows.len() - known })
    }
}

/// A sum, so that the order of the rows does not matter.
fn contents(rows: &[(Assertion, u64)]) -> Digest {
    let digest = |(Assertion { concept, culture, text }, freq): &(Assertion, u64)| {
        u128::from_le_bytes(Digest::of([one_line(concept), one_line(culture), one_line(text), freq.to_string()]).0)
    };
    Digest(rows.iter().map(digest).fold(0, u128::wrapping_add).to_le_bytes())
}
