//! Auditing whom a dataset covers. It works beside a job that is writing, and changes nothing.

use folkways_core::{Error, Result};
use folkways_pipeline::dataset::Dataset;
use folkways_settings::{ClaimFilter, Settings};
use folkways_store::Store;

use crate::audit::coverage::CoverageAudit;

pub fn audit_coverage(dataset: &Dataset, filter: &ClaimFilter, settings: &Settings) -> Result<CoverageAudit> {
    let _span = tracing::info_span!("audit_coverage").entered();
    let (store, names) = (claims_to_audit(dataset, filter)?, dataset.name_resolver(settings)?);
    Ok(CoverageAudit::of(
        &store.claims().claim_counts(&names, |claim| filter.admits(claim))?,
        store.raw().claims_are_outdated()?,
    ))
}

/// The store, if it has claims that `filter` can be applied to.
pub fn claims_to_audit(dataset: &Dataset, filter: &ClaimFilter) -> Result<Store> {
    let store = Store::read(dataset.folder())?;
    if !store.raw().has_claims()? {
        let folder = dataset.folder().display();
        return Err(Error::input(format!(
            "{folder} has no claims to audit. `folkways consolidate -d {folder}` makes them"
        )));
    }
    filter.check(&store.claims().supporting_models()?)?;
    Ok(store)
}
