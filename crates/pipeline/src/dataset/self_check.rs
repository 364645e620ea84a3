//! The last stage of a job on the embedded model's claims: it rates them, so that only the doubtful ones are held back.

use folkways_core::setting::MIN_CONFIDENCE;
use folkways_core::{Control, Error, Result, within};
use folkways_llm::{Caps, Model, Workload};
use folkways_settings::{ClaimFilter, ModelOptions, Settings};
use folkways_store::Store;

use super::{Dataset, Report};
use crate::verify::{Check, Verifier, VerifyOptions};

/// The usual input and output tokens of one rating.
const TOKENS: (u64, u64) = (130, 7);

/// Whether a run will rate what `model` says. A service's checks cost money, so they are never implied.
pub fn will_rate(model: &Model, settings: &Settings, store: &Store) -> Result<bool> {
    let Some(least) = settings.min_confidence else {
        return Ok(store.scores().confidence_thresholds()?.contains_key(&model.name));
    };
    within(MIN_CONFIDENCE, least, 0.0, 1.0)?;
    model.in_process().then_some(true).ok_or_else(|| {
        Error::input(format!(
            "a run checks only the embedded model's claims. Leave out {MIN_CONFIDENCE}, then run \
             `folkways verify --checks confidence`, and give it to `folkways export`"
        ))
    })
}

impl Dataset {
    /// Has each model with a threshold rate its unrated claims, and writes the claims again.
    pub(crate) fn rate_own_claims(
        &self,
        mut report: Report,
        store: &Store,
        settings: &Settings,
        control: &Control,
    ) -> Result<Report> {
        let (caps, is_sample) = (Caps::check(&settings.budget)?, report.crawl.as_ref().is_some_and(|it| it.is_sample));
        for model in rating_models(store)? {
            let rate = |mut verifier: Verifier<'_>| {
                verifier.shows_claims = is_sample;
                (verifier.plan(store)?.due > 0).then(|| verifier.run(store, caps, control)).transpose()
            };
            let Some(check) = self.with_rater(&model, settings, rate).transpose() else { continue };
            // What has passed is published even if the check was cut short.
            report.left_out = Some(store.transaction(|| self.publish_counting(store))?);
            let check = check?;
            report.stopped = report.stopped.or_else(|| check.stopped.clone());
            report.check = Some(check);
        }
        Ok(report)
    }

    /// Rating the stored claims that have no score, and `more` that are yet to be crawled.
    pub(super) fn rating_workload(&self, store: &Store, settings: &Settings, more: u64) -> Result<Workload> {
        let new = Workload { requests: more, input_tokens: more * TOKENS.0, output_tokens: more * TOKENS.1 };
        let stored = |model: &String| self.with_rater(model, settings, |verifier| Ok(verifier.plan(store)?.workload));
        rating_models(store)?.iter().try_fold(new, |sum, model| Ok(sum + stored(model)?))
    }

    fn with_rater<T>(
        &self,
        model: &str,
        settings: &Settings,
        act: impl FnOnce(Verifier<'_>) -> Result<T>,
    ) -> Result<T> {
        let (queue, concurrency) = (settings.crawler.queue.clone(), settings.crawler.concurrency);
        let verifier = ModelOptions { model: Some(model.into()), queue, concurrency, ..ModelOptions::default() };
        let filter = ClaimFilter { supported_by: vec![model.into()], ..ClaimFilter::default() };
        let options = VerifyOptions { checks: vec![Check::Confidence], filter, ..VerifyOptions::default() };
        let gazetteer = self.name_resolver(settings)?.gazetteer;
        let mut verifier =
            Verifier::check(&options, &Settings { verifier, ..settings.clone() }, gazetteer, &self.folder)?;
        verifier.is_self_check = true;
        act(verifier)
    }
}

/// A model that only an imported file names is left out, so that an import never downloads one.
fn rating_models(store: &Store) -> Result<Vec<String>> {
    let (asked, supporting) = (store.accounts().models_asked()?, store.claims().supporting_models()?);
    let models = store.scores().confidence_thresholds()?.into_keys();
    Ok(models
        .filter(|model| folkways_llm::is_local(model) && asked.contains(model) && supporting.contains(model))
        .collect())
}
