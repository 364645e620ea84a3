//! Adds a file's raw assertions or claims, and never the same ones twice.

use std::path::Path;

use folkways_core::Error;
use folkways_store::Store;
use serde::Serialize;

use super::{Dataset, Omitted};
use crate::import::save::{self, ImportCounts};
use crate::import::spool::Spool;
pub use crate::import::warning::ImportWarning;

/// What one import did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// Raw assertions in the file, the members of clusters included.
    pub rows: usize,
    /// Those that the dataset did not have.
    pub added: usize,
    /// Clusters that became claims.
    pub claims: usize,
    /// Records that carry a flag. Default exports leave out any claim that holds their members.
    pub flagged: usize,
    /// Assertions that an earlier version of the file had, and it now lacks. They stay in the dataset.
    pub no_longer_in_file: usize,
    /// The claims that `assertions.jsonl` leaves out, if this import wrote it.
    pub left_out: Omitted,
    /// What was odd about a consolidated file.
    pub warnings: Vec<ImportWarning>,
    /// The other columns, which the added rows keep as attributes and which exports publish.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<String>,
}

impl Dataset {
    /// Adds the raw assertions of a JSONL, CSV or TSV file, unfiltered. A bad row fails the whole file.
    ///
    /// The same rows again add nothing, in any order or format. A file of the same name that has grown or
    /// was edited adds its new rows. An export of this dataset adds nothing.
    ///
    /// If records have a `cluster`, as in MANGO's published format, they become claims as they stand, after any that
    /// the dataset has, and [`claims_file`](Self::claims_file) is written. No model runs.
    pub fn import(&self, file: impl AsRef<Path>) -> Result<ImportReport, Error> {
        self.import_mapped(file, &[])
    }

    /// The same for a file whose columns have other names.
    pub fn import_mapped(
        &self,
        file: impl AsRef<Path>,
        map: &[folkways_formats::Mapping],
    ) -> Result<ImportReport, Error> {
        let file = file.as_ref();
        let _span = tracing::info_span!("import", file = %file.display()).entered();
        let spool = Spool::fill(file, map)?;
        // The user's own file may hold more than we would write in its place.
        let is_claims_file = file.canonicalize().is_ok_and(|file| self.claims_file().canonicalize().ok() == Some(file));
        let before = Store::read_or_empty(&self.folder)?;
        before.lineage().require_finished()?;
        if spool.is_consolidated && !is_claims_file {
            self.check_claims_file(&before)?;
        }
        drop(before);
        let store = Store::write(&self.folder)?;
        let adopt = if spool.is_consolidated { save::clusters } else { save::raw_rows };
        let ImportCounts { rows, claims, flagged, no_longer_in_file, warnings } = store.durable_transaction(|| {
            if spool.is_export {
                store.lineage().mark_export(spool.contents.digest())?;
            }
            adopt(&spool, &store)
        })?;

        let is_due = !is_claims_file && (spool.is_consolidated || flagged > 0 && self.claims_file().exists());
        let left_out = if is_due { store.snapshot(|| self.publish_counting(&store))? } else { Omitted::default() };
        let attributes = spool.attributes.into_iter().filter(|_| rows > 0).collect();
        Ok(ImportReport {
            attributes,
            rows: spool.rows,
            added: rows,
            claims,
            flagged,
            no_longer_in_file,
            left_out,
            warnings,
        })
    }
}
