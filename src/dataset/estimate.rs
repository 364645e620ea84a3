//! What a job would cost, worked out without sending or writing anything.

use serde::Serialize;

use super::Dataset;
use crate::consolidate::Consolidation;
use crate::control::Control;
use crate::crawl::Crawl;
use crate::error::{Error, Result};
use crate::knowledge::Usd;
use crate::llm::{Caps, Forecast};
use crate::settings::Settings;
use crate::store::Store;

/// Of the assertions yet to be crawled, the share assumed to land in a topic with others, and such a topic's size.
const SHARE_JUDGED: f64 = 0.6;
const STATEMENTS_A_TOPIC: u64 = 4;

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
    /// The cap on spend that would apply.
    pub max_cost_usd: Option<Usd>,
    /// The limit on requests that would apply.
    pub max_requests: Option<u64>,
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
            judged = (assertions as f64 * SHARE_JUDGED) as u64;
        }
        let mut consolidating = None;
        if let Some(model) = consolidation.model() {
            let (topics, statements) = consolidation.backlog(&store, &Control::default())?;
            let workload = consolidation.workload(topics + judged / STATEMENTS_A_TOPIC, statements + judged);
            consolidating = Some(workload.forecast(model, caps, &store)?);
        }
        let model = crawl.as_ref().map(|crawl| &crawl.model).or(consolidation.model());
        let (max_cost_usd, max_requests) =
            model.map(|model| caps.in_force(model, &store)).transpose()?.unwrap_or_default();
        Ok(Estimate {
            total: crawling.iter().chain(&consolidating).sum(),
            crawl: crawling,
            consolidation: consolidating,
            spent_usd: store.exposure(None)?.cost,
            max_cost_usd,
            max_requests,
        })
    }
}
