//! What the explorer reads: claims without their members, a claim's sources, and counts by round and purpose.

use super::Store;
use crate::error::Result;

impl Store {
    /// Lets a claim find its raw assertions. It waits for the first claims, so the first crawl pays nothing for it.
    pub(super) fn index_sources(&self) -> Result<()> {
        Ok(self.db.execute_batch("CREATE INDEX IF NOT EXISTS raw_by_names ON raw (concept, culture)")?)
    }
}
