//! The last stage of a run with a model in process: it rates its own claims, and the doubtful ones are held back.

use folkways_core::setting::MIN_CONFIDENCE;
use folkways_core::{Control, Error, Gazetteer, Result, within};
use folkways_llm::{Caps, Model, Workload};
use folkways_settings::{ClaimFilter, ModelOptions, Settings};
use folkways_store::Store;

use crate::crawl::Crawl;
use crate::verify::{Check, Verifier, VerifyOptions, VerifyReport};

/// Chosen on labelled claims of the default model. Another model's ratings have another scale, so it has none.
const DEFAULT_THRESHOLD: f64 = 0.92;
/// The usual input and output tokens of one rating.
const TOKENS: (u64, u64) = (130, 7);

pub struct SelfCheck {
    model: String,
    settings: Settings,
    options: VerifyOptions,
    is_sample: bool,
}

impl SelfCheck {
    /// `None` for a service, whose checks cost money, and for the model of format 1, whose ratings say little.
    pub fn of(crawl: &Crawl, settings: &Settings) -> Result<Option<Self>> {
        let (model, least) = (crawl.model.name.clone(), settings.min_confidence);
        least.map(|least| within(MIN_CONFIDENCE, least, 0.0, 1.0)).transpose()?;
        if !crawl.model.in_process() && least.is_some() {
            return Err(Error::input(format!(
                "a run checks only the embedded model's claims. Leave out {MIN_CONFIDENCE}, then run \
                 `folkways verify --checks confidence`, and give it to `folkways export`"
            )));
        }
        if !crawl.model.in_process() || model == Model::DEFAULT_OF_FORMAT_1 && least.is_none() {
            return Ok(None);
        }
        let (queue, concurrency) = (settings.crawler.queue.clone(), settings.crawler.concurrency);
        let verifier = ModelOptions { model: Some(model.clone()), queue, concurrency, ..ModelOptions::default() };
        let filter = ClaimFilter { supported_by: vec![model.clone()], ..ClaimFilter::default() };
        Ok(Some(Self {
            model,
            settings: Settings { verifier, ..settings.clone() },
            options: VerifyOptions { checks: vec![Check::Confidence], filter, ..VerifyOptions::default() },
            is_sample: crawl.is_sample,
        }))
    }

    /// From now on, readers hold back the model's claims until they are rated well enough.
    pub fn set_threshold(&self, store: &Store) -> Result<()> {
        let kept = store.scores().confidence_thresholds()?.get(&self.model).copied();
        let default = (self.model == Model::default_name()).then_some(DEFAULT_THRESHOLD);
        let least = self.settings.min_confidence.or(kept).or(default).filter(|&least| Some(least) != kept);
        least.map_or(Ok(()), |least| store.scores().set_confidence_threshold(&self.model, least))
    }

    pub fn run(&self, store: &Store, gazetteer: &Gazetteer, caps: Caps, control: &Control) -> Result<VerifyReport> {
        let mut verifier = self.verifier(gazetteer)?;
        verifier.shows_claims = self.is_sample;
        verifier.run(store, caps, control)
    }

    /// Rating the stored claims that have no score, and `more` that are yet to be crawled.
    pub fn workload(&self, store: &Store, gazetteer: &Gazetteer, more: u64) -> Result<Workload> {
        let stored = has_claims(store)?.then(|| self.verifier(gazetteer)?.plan(store)).transpose()?;
        let new = Workload { requests: more, input_tokens: more * TOKENS.0, output_tokens: more * TOKENS.1 };
        Ok(new + stored.map(|plan| plan.workload).unwrap_or_default())
    }

    fn verifier(&self, gazetteer: &Gazetteer) -> Result<Verifier<'_>> {
        let mut verifier = Verifier::check(&self.options, &self.settings, gazetteer.clone())?;
        verifier.is_self_check = true;
        Ok(verifier)
    }
}

pub fn has_claims(store: &Store) -> Result<bool> {
    Ok(!store.claims().most_frequent_claims(1)?.is_empty())
}
