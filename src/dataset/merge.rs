//! Joins datasets.

use serde::Serialize;

use super::{Dataset, Estimate, Inheritance, Report};
use crate::consolidate::Consolidation;
use crate::control::Control;
use crate::crawl::reread_outdated;
use crate::error::{Error, Result};
use crate::llm::Caps;
pub use crate::refresh::MergedSource;
use crate::refresh::{Aliases, carry, hand_on, open_source};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::lineage::{Elder, Unfinished};

/// What one merge did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MergeReport {
    /// The consolidation, and why it ended early if it did.
    #[serde(flatten)]
    pub report: Report,
    /// What each source gave, in the order in which they were named.
    pub sources: Vec<MergedSource>,
    /// The ids and verdicts that the dataset has from them.
    pub inheritance: Inheritance,
}

impl Dataset {
    /// Adds the evidence, verdicts and verifications of `sources` to this dataset, and consolidates it.
    ///
    /// A reply or an import that several hold counts once, so merging again adds nothing. Where claims join, this
    /// dataset's id stays, else the first source's, and the others lead to it. The sources are only read. What they
    /// spent is reported with this dataset's cost, and does not count against its cap.
    pub(crate) fn merge(&self, sources: &[Self], settings: &Settings, control: &Control) -> Result<MergeReport, Error> {
        let (elders, aliases, consolidation) = self.check_merge(sources, settings)?;
        let store = self.resume(settings, [consolidation.model()])?;
        aliases.keep_in(&self.folder, control)?;
        let sources = carry(&store, &elders, control)?;
        reread_outdated(&store)?;
        let consolidated = consolidation.run_after_merge(&store, &stores(&elders), control)?;
        let inheritance = store.durably(|| {
            let inheritance = hand_on(&store, &elders)?;
            self.publish(&store).map(|()| inheritance)
        })?;
        Ok(MergeReport { report: Report::unless_all_failed(None, Some(consolidated))?, sources, inheritance })
    }

    /// Estimates [`merge`](Self::merge), which buys only the comparison of claims that have not met.
    pub(crate) fn estimate_merge(&self, sources: &[Self], settings: &Settings) -> Result<Estimate, Error> {
        let (elders, _, consolidation) = self.check_merge(sources, settings)?;
        let (store, caps) = (Store::read_or_empty(&self.folder)?, Caps::check(&settings.budget)?);
        let mut judging = None;
        if let Some(model) = consolidation.model() {
            let workload = consolidation.backlog(&store, &stores(&elders), &Control::default())?;
            judging = Some(workload.forecast(model, caps, &store)?);
        }
        let estimate = Estimate::new(judging.iter().sum(), consolidation.model(), settings, &store)?;
        Ok(Estimate { consolidation: judging, ..estimate })
    }

    fn check_merge(&self, sources: &[Self], settings: &Settings) -> Result<(Vec<Elder>, Aliases, Consolidation)> {
        if sources.is_empty() {
            return Err(Error::input("there is nothing to merge. Name the datasets' folders"));
        }
        let folders = Vec::from_iter(sources.iter().map(Self::folder));
        let elders: Vec<_> = folders.iter().map(|folder| open_source(folder, &self.folder)).collect::<Result<_>>()?;
        let own = Store::read_or_empty(&self.folder)?;
        own.require_finished_or(Unfinished::Merge)?;
        own.require_half_merged_among(&elders)?;
        let aliases = Aliases::check(settings, &self.folder, &folders)?;
        let consolidation = Consolidation::check(settings, &aliases.names)?;
        Ok((elders, aliases, consolidation))
    }
}

fn stores(elders: &[Elder]) -> Vec<&Store> {
    elders.iter().map(|elder| &**elder).collect()
}
