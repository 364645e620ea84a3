//! A cache of what the local models computed.

use folkways_core::{Digest, Result};

use crate::tables;

impl tables::InferenceCache<'_> {
    pub fn inference(&self, key: Digest) -> Result<Option<Vec<u8>>> {
        self.maybe("SELECT value FROM inferences WHERE key = ?", [key])
    }

    pub fn add_inference(&self, key: Digest, value: &[u8]) -> Result<()> {
        self.run("INSERT OR IGNORE INTO inferences (key, value) VALUES (?, ?)", (key, value))
    }
}
