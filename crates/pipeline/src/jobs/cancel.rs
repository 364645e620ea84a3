//! Cancelling a dataset's open batches.

use folkways_core::setting::{BASE_URL, MODEL, PROVIDER};
use folkways_core::{Control, Error, Result, Usd};
use folkways_llm::{Caps, LlmClient, Model};
use folkways_settings::Settings;
use folkways_store::Store;
use serde::Serialize;

use crate::dataset::Dataset;
use crate::recipe::{Job, Resolved};

/// What cancelling came to.
#[derive(Debug, Clone, Default, Serialize)]
pub struct CancelReport {
    /// The requests that were in open batches.
    pub requests: u64,
    /// Those that the service had answered, which are stored.
    pub answered: u64,
    pub cost_usd: Usd,
}

/// Stops every open batch, and keeps the replies that it had finished. The service is found as a job would find it.
pub fn cancel_batches(dataset: &Dataset, settings: &Settings, control: &Control) -> Result<CancelReport> {
    let (before, caps) = (Store::read(dataset.folder())?, Caps::check(&settings.budget)?);
    let mut report = CancelReport { requests: before.views().status()?.batched_requests, ..CancelReport::default() };
    let (resolved, waiting) = (Resolved::new(settings, Job::Run, &before)?, before.batches().models_waiting()?);
    drop(before);
    let settings = &resolved.settings;
    for name in waiting {
        let roles = [&settings.crawler, &settings.judge, &settings.verifier, &settings.speaker];
        let role = roles.into_iter().find(|role| role.model.as_deref().map(str::trim) == Some(&name));
        let role = role.ok_or_else(|| {
            Error::input(format!(
                "{name} has an open batch. Name it with {MODEL}, and its service with {PROVIDER} or {BASE_URL}"
            ))
        })?;
        let (model, store) = (Model::check(role, settings)?, Store::write(dataset.folder())?);
        let mut client = LlmClient::open(&store, &model, caps, control)?;
        client.cancel_batches()?;
        let (traffic, _) = client.close();
        report.answered += traffic.answered;
        report.cost_usd += traffic.cost_usd;
    }
    Ok(report)
}
