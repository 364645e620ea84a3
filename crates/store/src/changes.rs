//! Counters of changes, by which a reader knows that what it holds is stale.

use folkways_core::Result;

use crate::Store;

pub(super) const CLAIMS: &str = "consolidations";
pub(super) const VERIFICATIONS: &str = "verifications";

impl Store {
    pub(super) fn count_change(&self, of: &str) -> Result<()> {
        self.run("INSERT INTO notes VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [of])
    }
}
