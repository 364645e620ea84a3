//! What a job would cost, worked out without sending or writing anything.

use serde::Serialize;

use super::Dataset;
use crate::consolidate::Consolidation;
use crate::control::Control;
use crate::crawl::Crawl;
use crate::error::{Error, Result};
use crate::knowledge::Usd;
use crate::llm::{Caps, Forecast, Model, Workload};
use crate::settings::Settings;
use crate::store::{Exposure, Store};

/// What a job should take, beyond what is stored.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Both stages together.
    #[serde(flatten)]
    pub total: Forecast,
    /// The crawl, if the job has one.
    pub crawl: Option<Forecast>,
    /// The chat model's part in consolidation, if it has one.
    pub consolidation: Option<Forecast>,
    /// What the dataset has cost so far.
    pub spent_usd: Usd,
    /// The requests that it has made so far, which count against `max_requests`.
    pub spent_requests: u64,
    /// The cap on spend that would apply.
    pub max_cost_usd: Option<Usd>,
    /// The limit on requests that would apply.
    pub max_requests: Option<u64>,
}

impl Estimate {
    /// `total` beside the dataset's spend, and the caps that would hold for `models`.
    pub(crate) fn new<'a>(
        total: Forecast,
        models: impl IntoIterator<Item = &'a Model>,
        settings: &Settings,
        store: &Store,
    ) -> Result<Self> {
        let (caps, mut max_cost_usd, mut max_requests) = (Caps::check(&settings.budget)?, None, None);
        let Exposure { cost: spent_usd, requests: mut spent_requests } = store.exposure(None)?;
        for model in models {
            let (cost, requests) = caps.in_force(model, store)?;
            if requests.is_some() && max_requests.is_none() && settings.budget.max_requests.is_none() {
                // The default limit counts this model's requests only.
                spent_requests = store.exposure(Some(&model.name))?.requests;
            }
            (max_cost_usd, max_requests) = (max_cost_usd.or(cost), max_requests.or(requests));
        }
        let spent_requests = spent_requests.max(0).cast_unsigned();
        Ok(Self { total, crawl: None, consolidation: None, spent_usd, spent_requests, max_cost_usd, max_requests })
    }

    /// The estimate of a job that is only this work.
    pub(crate) fn of(work: &[(&Model, Workload)], settings: &Settings, store: &Store) -> Result<Self> {
        let caps = Caps::check(&settings.budget)?;
        let forecasts = work.iter().map(|(model, workload)| workload.forecast(model, caps, store));
        let total = forecasts.collect::<Result<Vec<_>>>()?.iter().sum();
        Self::new(total, work.iter().map(|(model, _)| *model), settings, store)
    }
}

impl Dataset {
    /// Estimates [`run`](Self::run): a crawl, and the consolidation that it will need.
    pub fn estimate_run(&self, settings: &Settings) -> Result<Estimate, Error> {
        self.estimate(settings, true)
    }

    /// Estimates [`consolidate`](Self::consolidate).
    pub fn estimate_consolidation(&self, settings: &Settings) -> Result<Estimate, Error> {
        Store::require(&self.folder)?;
        self.estimate(settings, false)
    }

    fn estimate(&self, settings: &Settings, crawls: bool) -> Result<Estimate> {
        let names = settings.name_book(&self.folder)?;
        let crawl = crawls.then(|| Crawl::check(settings, &names)).transpose()?;
        let consolidation = Consolidation::check(settings, &names)?;
        let (store, caps) = (Store::read_or_empty(&self.folder)?, Caps::check(&settings.budget)?);

        let (mut crawling, mut judged) = (None, 0);
        if let Some(crawl) = &crawl {
            let (workload, assertions) = crawl.workload(&store)?;
            crawling = Some(workload.forecast(&crawl.model, caps, &store)?);
            judged = assertions;
        }
        let mut consolidating = None;
        if let Some(model) = consolidation.model() {
            let workload = consolidation.backlog(&store, &[], &Control::default())? + consolidation.workload(judged);
            consolidating = Some(workload.forecast(model, caps, &store)?);
        }
        let model = crawl.as_ref().map(|crawl| &crawl.model).or(consolidation.model());
        let total = crawling.iter().chain(&consolidating).sum();
        Ok(Estimate { crawl: crawling, consolidation: consolidating, ..Estimate::new(total, model, settings, &store)? })
    }
}
