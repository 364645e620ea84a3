//! The mark of a refresh or a merge that has not finished.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::Store;

const UNFINISHED: &str = "unfinished";

/// The command that must be run again before a dataset's claims have the ids, verdicts and flags that they inherit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Unfinished {
    Refresh,
    Merge,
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
}
