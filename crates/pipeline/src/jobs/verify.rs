//! Scoring a dataset's claims, and flagging stereotypes.

use folkways_core::{Control, Result};
use folkways_llm::{Caps, Forecast, Workload};
use folkways_settings::Settings;
use folkways_store::Store;
use serde::Serialize;
use tracing::info_span;

use crate::attest::AttestPlan;
use crate::dataset::{Dataset, Estimate, confirm};
use crate::recipe::{embedded_joins, kept_default_model};
use crate::verify::{FlaggedClaim, Verifier, VerifyOptions, VerifyReport};

/// What a verification should take, beyond what is stored.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct VerifyEstimate {
    /// The requests, and the caps that would apply.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// What it takes instead if the model turns out to give no token probabilities. `None` once that is known.
    pub by_votes: Option<Forecast>,
    /// Claims that the filter and the sample choose.
    pub chosen: u64,
    /// Those of them that lack a check.
    pub due: u64,
    /// Those of them that the verifier itself said.
    pub own_claims: u64,
    /// The local work on the documents, if any were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<AttestPlan>,
}

/// Scores claims with `settings.verifier`, flags stereotypes, and writes the claims again without the flagged ones.
///
/// The scores are a model's judgements, not the truth. A check that is done is not done again until the claim's
/// wording, the model or the prompt changes.
pub fn verify(
    dataset: &Dataset,
    options: &VerifyOptions,
    settings: &Settings,
    control: &Control,
) -> Result<VerifyReport> {
    let _span = info_span!("verify").entered();
    let (verifier, caps, store) = check(dataset, options, settings)?;
    let change = verifier.model().map(|model| embedded_joins(model, &store)).transpose()?.flatten();
    confirm(change, || Ok(estimate(&verifier, caps, &store)?.estimate.total), settings, control)?;
    drop(store);
    dataset.admit_claims_file(&Store::read_or_empty(dataset.folder())?, settings)?;
    let store = dataset.begin(caps, [verifier.model()])?;
    let before = store.claims().revision()?;
    let report = verifier.run(&store, caps, control);
    // What a run has flagged must leave the file even if the run then fails.
    if report.is_ok() || store.claims().revision()? != before {
        store.transaction(|| dataset.publish(&store))?;
    }
    report
}

/// Estimates [`verify`], and sends nothing.
pub fn estimate_verification(
    dataset: &Dataset,
    options: &VerifyOptions,
    settings: &Settings,
) -> Result<VerifyEstimate> {
    let (verifier, caps, store) = check(dataset, options, settings)?;
    estimate(&verifier, caps, &store)
}

/// Visits each flagged claim with the reasons for its flag.
pub fn each_flagged(dataset: &Dataset, visit: impl FnMut(FlaggedClaim)) -> Result<()> {
    crate::verify::each_flagged(&Store::read(dataset.folder())?, visit)
}

fn check<'a>(
    dataset: &Dataset,
    options: &'a VerifyOptions,
    settings: &Settings,
) -> Result<(Verifier<'a>, Caps, Store)> {
    let store = Store::read_or_empty(dataset.folder())?;
    let settings = &Settings { kept_default_model: kept_default_model(&store)?, ..settings.clone() };
    let verifier = Verifier::check(options, settings, dataset.name_resolver(settings)?.gazetteer, dataset.folder())?;
    let caps = Caps::check(&settings.budget)?;
    Store::require(dataset.folder())?;
    options.filter.check(&store.claims().supporting_models()?)?;
    Ok((verifier, caps, store))
}

fn estimate(verifier: &Verifier<'_>, caps: Caps, store: &Store) -> Result<VerifyEstimate> {
    let plan = verifier.plan(store)?;
    let forecast = |workload: Workload| -> Result<Forecast> {
        let Some(model) = verifier.model() else { return Ok([].into_iter().sum()) };
        workload.forecast(model, caps, store)
    };
    Ok(VerifyEstimate {
        estimate: Estimate::new(forecast(plan.workload)?, verifier.model(), caps, store)?,
        by_votes: plan.by_votes.map(forecast).transpose()?,
        chosen: plan.chosen,
        due: plan.due,
        own_claims: plan.own_claims,
        sources: plan.sources,
    })
}
