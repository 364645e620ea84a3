//! Auditing whom a dataset covers. It works beside a job that is writing, and changes nothing.

use super::Dataset;
use crate::audit::coverage::CoverageAudit;
use crate::error::{Error, Result};
use crate::settings::{ClaimFilter, Settings};
use crate::store::Store;

impl Dataset {
    pub(crate) fn audit_coverage(&self, filter: &ClaimFilter, settings: &Settings) -> Result<CoverageAudit> {
        let (store, names) = (self.claims_to_audit(filter)?, settings.name_book(&self.folder)?);
        Ok(CoverageAudit::of(&store.census(&names, |claim| filter.admits(claim))?, store.claims_are_outdated()?))
    }

    /// The store, if it has claims that `filter` can be applied to.
    pub(super) fn claims_to_audit(&self, filter: &ClaimFilter) -> Result<Store> {
        let store = Store::read(&self.folder)?;
        if !store.holds_claims()? {
            let folder = self.folder.display();
            return Err(Error::input(format!(
                "{folder} has no claims to audit. `folkways consolidate -d {folder}` makes them"
            )));
        }
        filter.check(&store.supporting_models()?)?;
        Ok(store)
    }

    /// The folder's own name. A report is passed around, so it names no place on the user's machine.
    pub(crate) fn name(&self) -> String {
        let folder = self.folder.canonicalize().unwrap_or_default();
        folder.file_name().map_or("dataset".into(), |name| name.to_string_lossy().into_owned())
    }
}
