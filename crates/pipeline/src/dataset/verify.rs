//! Scoring a dataset's claims, and flagging stereotypes.

use folkways_core::{Control, Error, Result};
use folkways_llm::{Caps, Forecast, Workload};
use folkways_settings::Settings;
use folkways_store::Store;
use serde::Serialize;

use super::{Dataset, Estimate, confirm};
use crate::recipe::embedded_joins;
pub use crate::verify::{FlaggedClaim, VerifyOptions, VerifyReport};
use crate::verify::{Verifier, each_flagged};

/// What the embedded model takes to read one question. The fixed part of a prompt is read once.
const READING_SECONDS: f64 = 0.4;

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
}

impl Dataset {
    /// Scores claims with `settings.verifier`, flags stereotypes, and writes the claims again without the flagged ones.
    ///
    /// The scores are a model's judgements, not the truth. A check that is done is not done again until the claim's
    /// wording, the model or the prompt changes.
    pub fn verify(
        &self,
        options: &VerifyOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<VerifyReport, Error> {
        let verifier = Verifier::check(options, settings, self.name_book(settings)?.gazetteer)?;
        let store = Store::read(&self.folder)?;
        options.filter.check(&store.supporting_models()?)?;
        let change = verifier.model().map(|model| embedded_joins(model, &store)).transpose()?.flatten();
        confirm(change, || Ok(self.estimate_verification(options, settings)?.estimate.total), settings, control)?;
        drop(store);
        self.admit_claims_file(&Store::read_or_empty(&self.folder)?, settings)?;
        let store = self.begin(settings, [verifier.model()])?;
        let before = store.revision()?;
        let report = verifier.run(&store, control);
        // What a run has flagged must leave the file even if the run then fails.
        if report.is_ok() || store.revision()? != before {
            store.transaction(|| self.publish(&store))?;
        }
        report
    }

    /// Estimates [`verify`](Self::verify), and sends nothing.
    pub fn estimate_verification(&self, options: &VerifyOptions, settings: &Settings) -> Result<VerifyEstimate, Error> {
        let verifier = Verifier::check(options, settings, self.name_book(settings)?.gazetteer)?;
        let (store, caps) = (Store::read(&self.folder)?, Caps::check(&settings.budget)?);
        options.filter.check(&store.supporting_models()?)?;
        let outlook = verifier.outlook(&store)?;
        let forecast = |workload: Workload| -> Result<Forecast> {
            let Some(model) = verifier.model() else { return Ok([].into_iter().sum()) };
            let forecast = workload.forecast(model, caps, &store)?;
            let reading = if model.in_process() { workload.requests as f64 * READING_SECONDS } else { 0.0 };
            Ok(Forecast { seconds: forecast.seconds + reading.ceil(), ..forecast })
        };
        Ok(VerifyEstimate {
            estimate: Estimate::new(forecast(outlook.workload)?, verifier.model(), settings, &store)?,
            by_votes: outlook.by_votes.map(forecast).transpose()?,
            chosen: outlook.chosen,
            due: outlook.due,
            own_claims: outlook.own_claims,
        })
    }

    /// Visits each flagged claim with the reasons for its flag.
    pub fn each_flagged(&self, visit: impl FnMut(FlaggedClaim)) -> Result<(), Error> {
        each_flagged(&Store::read(&self.folder)?, visit)
    }
}
