//! A look at what a run would give, for the price of a few requests.

use folkways_core::{Control, Error};
use folkways_llm::{Stop, Traffic};
use folkways_settings::Settings;
use folkways_store::Store;
use serde::Serialize;

use super::{Dataset, Estimate};
use crate::consolidate::Consolidation;
use crate::crawl::{Crawl, Previewed};
use crate::recipe::Job;

/// A few of a run's real questions with their answers, and what the whole run should take.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The questions that were answered.
    pub questions: Vec<Previewed>,
    /// What the preview bought. The run will not buy it again.
    pub traffic: Traffic,
    /// The run, going by the size of these replies.
    pub projected: Estimate,
    /// Why the preview ended early, if it did.
    pub stopped: Option<Stop>,
}

impl Dataset {
    /// Asks up to six of the questions of [`run`](Self::run). It caches the replies, and adds no assertion.
    ///
    /// The settings become the recipe only of a dataset that has not been crawled yet.
    pub fn preview(&self, settings: &Settings, control: &Control) -> Result<Preview, Error> {
        let (resolved, names, caps) = self.resolve(settings, Job::Run)?;
        let settings = &resolved.settings;
        let (mut crawl, consolidation) =
            (Crawl::check(settings, &names)?, Consolidation::check(settings, &names, caps)?);
        let store = match Store::read_or_empty(&self.folder)?.raw().has_answers()? {
            true => self.begin(caps, [Some(&crawl.model)])?,
            false => self.start(&resolved, &names, caps, Some(&crawl), Some(&consolidation), control)?,
        };
        let (questions, traffic, stopped) = crawl.preview(&store, caps, control)?;
        drop(store);
        let projected = self.estimate_of(Some(&crawl), &consolidation, settings, caps)?;
        Ok(Preview { questions, traffic, projected, stopped })
    }
}
