//! Marks a refresh or a merge that has not finished.

use std::collections::BTreeSet;

use folkways_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::SourceStore;
use crate::tables;

const UNFINISHED: &str = "unfinished";
const HALF_MERGED: &str = "half merged";

/// The command that must be run again before a dataset's claims have the ids, verdicts and flags that they inherit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Unfinished {
    Refresh,
    Merge,
}

/// Each source's dataset id and folder name. The name is needed since a copy of a dataset can have other verdicts.
type HalfMerged = BTreeSet<(String, String)>;

fn half_merged(source: &SourceStore) -> Result<(String, String)> {
    let folder = source.folder.canonicalize().unwrap_or_else(|_| source.folder.clone());
    Ok((source.lineage().dataset_id()?, folder.file_name().unwrap_or_default().to_string_lossy().into()))
}

impl tables::Lineage<'_> {
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        Ok(self.note::<Option<Unfinished>>(UNFINISHED)?.flatten())
    }

    pub fn set_unfinished(&self, command: Option<Unfinished>) -> Result<()> {
        if command.is_none() {
            self.set_note(HALF_MERGED, &HalfMerged::new())?;
        }
        self.set_note(UNFINISHED, &command)
    }

    /// Notes that the evidence of `source` is here, and its verdicts are not yet.
    pub fn add_half_merged(&self, source: &SourceStore) -> Result<()> {
        let mut sources: HalfMerged = self.note(HALF_MERGED)?.unwrap_or_default();
        sources.insert(half_merged(source)?);
        self.set_note(HALF_MERGED, &sources)
    }

    /// Fails unless `sources` include every source of an unfinished merge.
    pub fn require_half_merged_among(&self, sources: &[SourceStore]) -> Result<()> {
        let mut missing: HalfMerged = self.note(HALF_MERGED)?.unwrap_or_default();
        for source in sources {
            missing.remove(&half_merged(source)?);
        }
        missing.first().map_or(Ok(()), |(_, name)| {
            Err(Error::input(format!(
                "a merge of {name} into this dataset has not finished. Name it among the sources, or merge into a new folder"
            )))
        })
    }

    /// A random id that only the copies of this dataset share.
    pub fn dataset_id(&self) -> Result<String> {
        Ok(self.note("identity")?.unwrap_or_default())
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
