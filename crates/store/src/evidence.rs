//! The raw assertions as consolidation reads them: all at once, with each name read only once.

use folkways_core::{FastMap, Result};

use super::NameId;
use crate::tables;

impl tables::RawAssertions<'_> {
    pub fn names(&self) -> Result<FastMap<NameId, String>> {
        self.all("SELECT id, text FROM names", [], |row| row.try_into())
    }

    /// Visits every kept occurrence: its concept, culture, sentence and frequency.
    pub fn each_raw_row(&self, mut visit: impl FnMut(NameId, NameId, String, u64) -> Result<()>) -> Result<()> {
        self.each("SELECT concept, culture, assertion, freq FROM raw", [], |row| {
            visit(row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)
        })
    }
}
