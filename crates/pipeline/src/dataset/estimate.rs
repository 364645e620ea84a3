//! What a job would cost, worked out without sending or writing anything.

use std::collections::HashSet;

use folkways_core::{Control, Error, Result, Usd};
use folkways_llm::{Caps, Forecast, Model, Workload, uncounted_spend};
use folkways_settings::Settings;
use folkways_store::{ReservedSpend, Store};
use serde::Serialize;

use super::Dataset;
use super::self_check::will_rate;
use crate::consolidate::Consolidation;
use crate::crawl::Crawl;
use crate::recipe::Job;

/// What a job should take, beyond what is stored.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// All stages together.
    #[serde(flatten)]
    pub total: Forecast,
    /// The crawl, if the job has one.
    pub crawl: Option<Forecast>,
    /// The chat model's part in consolidation, if it has one.
    pub consolidation: Option<Forecast>,
    /// The embedded model's check of its own claims, if the job has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Forecast>,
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
    pub fn new<'a>(
        total: Forecast,
        models: impl IntoIterator<Item = &'a Model>,
        caps: Caps,
        store: &Store,
    ) -> Result<Self> {
        let (mut max_cost_usd, mut max_requests) = (None, None);
        let ReservedSpend { cost: mut spent_usd, requests: spent_requests } = store.accounts().committed_spend()?;
        let mut seen = HashSet::new();
        for model in models.into_iter().filter(|model| seen.insert((&model.name, model.address()))) {
            let (cost, requests) = caps.in_force(model, store)?;
            spent_usd += uncounted_spend(model, store)?;
            (max_cost_usd, max_requests) = (max_cost_usd.or(cost), max_requests.or(requests));
        }
        let spent_requests = spent_requests.max(0).cast_unsigned();
        Ok(Self {
            total,
            crawl: None,
            consolidation: None,
            check: None,
            spent_usd,
            spent_requests,
            max_cost_usd,
            max_requests,
        })
    }

    /// The estimate of a job that is only this work.
    pub fn of(work: &[(&Model, Workload)], caps: Caps, store: &Store) -> Result<Self> {
        let forecasts = work.iter().map(|(model, workload)| workload.forecast(model, caps, store));
        let total = forecasts.collect::<Result<Vec<_>>>()?.iter().sum();
        Self::new(total, work.iter().map(|(model, _)| *model), caps, store)
    }

    /// The estimate of a crawl, a consolidation or both.
    pub(super) fn of_stages(
        crawl: Option<&Crawl>,
        consolidation: Option<&Consolidation>,
        caps: Caps,
        store: &Store,
    ) -> Result<Self> {
        let (mut crawling, mut judged) = (None, 0);
        if let Some(crawl) = crawl {
            let (workload, assertions) = crawl.workload(store)?;
            crawling = Some(workload.forecast(&crawl.model, caps, store)?);
            judged = assertions;
        }
        let (judge, mut consolidating) = (consolidation.and_then(Consolidation::model), None);
        if let Some((consolidation, model)) = consolidation.zip(judge) {
            let workload = consolidation.backlog(store, &[], &Control::default())? + consolidation.workload(judged);
            consolidating = Some(workload.forecast(model, caps, store)?);
        }
        let models = crawl.map(|crawl| &crawl.model).into_iter().chain(judge);
        let total = crawling.iter().chain(&consolidating).sum();
        Ok(Self { crawl: crawling, consolidation: consolidating, ..Self::new(total, models, caps, store)? })
    }
}

impl Dataset {
    /// Estimates [`run`](Self::run): a crawl, and the consolidation that it will need.
    pub fn estimate_run(&self, settings: &Settings) -> Result<Estimate, Error> {
        self.estimate(settings, Job::Run)
    }

    /// Estimates [`consolidate`](Self::consolidate).
    pub fn estimate_consolidation(&self, settings: &Settings) -> Result<Estimate, Error> {
        Store::require(&self.folder)?;
        self.estimate(settings, Job::Consolidate)
    }

    fn estimate(&self, settings: &Settings, job: Job) -> Result<Estimate> {
        let (resolved, names, caps) = self.resolve(settings, job)?;
        let settings = &resolved.settings;
        let crawl = (job == Job::Run).then(|| Crawl::check(settings, &names)).transpose()?;
        let consolidation = Consolidation::check(settings, &names, caps)?;
        self.estimate_of(crawl.as_ref(), &consolidation, settings, caps)
    }

    pub(super) fn estimate_of(
        &self,
        crawl: Option<&Crawl>,
        consolidation: &Consolidation,
        settings: &Settings,
        caps: Caps,
    ) -> Result<Estimate> {
        let store = Store::read_or_empty(&self.folder)?;
        let mut estimate = Estimate::of_stages(crawl, Some(consolidation), caps, &store)?;
        if let Some(crawl) = crawl
            && will_rate(&crawl.model, settings, &store)?
        {
            let workload = self.rating_workload(&store, settings, crawl.workload(&store)?.1)?;
            let check = workload.forecast(&crawl.model, caps, &store)?;
            (estimate.total, estimate.check) = ([&estimate.total, &check].into_iter().sum(), Some(check));
        }
        Ok(estimate)
    }
}
