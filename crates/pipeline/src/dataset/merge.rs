//! Joins datasets.

use std::collections::BTreeSet;

use folkways_core::{Control, Error, Result};
use folkways_llm::Caps;
use folkways_settings::Settings;
use folkways_store::Store;
use folkways_store::lineage::{SourceStore, Unfinished};
use serde::Serialize;

use super::{Dataset, Estimate, Inheritance, Report, confirm, consolidation_changes};
use crate::consolidate::Consolidation;
use crate::crawl::reread_outdated;
use crate::recipe::{Job, Recipe, Resolved, embedded_joins};
pub use crate::refresh::MergedSource;
use crate::refresh::{Aliases, carry, hand_on, open_source};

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

/// A merge whose settings and sources are checked.
struct Checked {
    elders: Vec<SourceStore>,
    aliases: Aliases,
    resolved: Resolved,
    consolidation: Consolidation,
}

impl Dataset {
    /// Adds the evidence, verdicts and verifications of `sources` to this dataset, and consolidates it.
    ///
    /// A reply or an import that several hold counts once, so merging again adds nothing. Where claims join, this
    /// dataset's id stays, else the first source's, and the others lead to it. The sources are only read. What they
    /// spent is reported with this dataset's cost, and does not count against its cap.
    pub fn merge(&self, sources: &[Self], settings: &Settings, control: &Control) -> Result<MergeReport, Error> {
        let checked = self.check_merge(sources, settings)?;
        let Checked { elders, aliases, resolved, consolidation } = &checked;
        let (settings, before) = (&resolved.settings, Store::read_or_empty(&self.folder)?);
        let mut changes = BTreeSet::from_iter(consolidation_changes(consolidation, &before)?);
        // A source keeps its own judging, so only a model that nobody named needs consent.
        for (source, model) in elders.iter().filter_map(|source| Some((source, consolidation.model()?))) {
            changes.extend(embedded_joins(model, source)?);
        }
        confirm(changes, || Ok(checked.estimate(&before)?.total), settings, control)?;
        drop(before);

        self.admit_claims_file(&Store::read_or_empty(&self.folder)?, settings)?;
        let store = self.resume(settings, [consolidation.model()])?;
        aliases.keep_in(&self.folder, control)?;
        resolved.keep(None, &aliases.names, &store, &self.folder, control)?;
        let sources = carry(&store, elders, control)?;
        reread_outdated(&store)?;
        Recipe::of(&store)?.write(&store, &self.folder, control)?;
        let consolidated = consolidation.run_after_merge(&store, &stores(elders), control)?;
        let (inheritance, left_out) = store.durably(|| {
            let inheritance = hand_on(&store, elders)?;
            Ok((inheritance, Some(self.publish_counting(&store)?)))
        })?;
        Ok(MergeReport {
            report: Report { left_out, ..Report::unless_all_failed(None, Some(consolidated))? },
            sources,
            inheritance,
        })
    }

    /// Estimates [`merge`](Self::merge), which buys only the comparison of claims that have not met.
    pub fn estimate_merge(&self, sources: &[Self], settings: &Settings) -> Result<Estimate, Error> {
        self.check_merge(sources, settings)?.estimate(&Store::read_or_empty(&self.folder)?)
    }

    fn check_merge(&self, sources: &[Self], settings: &Settings) -> Result<Checked> {
        if sources.is_empty() {
            return Err(Error::input("there is nothing to merge. Name the datasets' folders"));
        }
        let folders = Vec::from_iter(sources.iter().map(Self::folder));
        let elders: Vec<_> = folders.iter().map(|folder| open_source(folder, &self.folder)).collect::<Result<_>>()?;
        let own = Store::read_or_empty(&self.folder)?;
        own.require_finished_or(Unfinished::Merge)?;
        own.require_half_merged_among(&elders)?;
        let aliases = Aliases::check(settings, &self.folder, &folders)?;
        // A dataset with no recipe yet goes on from that of the first source which has one.
        let mut resolved = Resolved::new(settings, Job::Consolidate, &own)?;
        for elder in &elders {
            if !resolved.has_recipe() {
                resolved = Resolved::new(settings, Job::Consolidate, elder)?;
            }
        }
        let consolidation = Consolidation::check(&resolved.settings, &aliases.names)?;
        Ok(Checked { elders, aliases, resolved, consolidation })
    }
}

impl Checked {
    fn estimate(&self, store: &Store) -> Result<Estimate> {
        let (consolidation, settings, mut judging) = (&self.consolidation, &self.resolved.settings, None);
        if let Some(model) = consolidation.model() {
            let workload = consolidation.backlog(store, &stores(&self.elders), &Control::default())?;
            judging = Some(workload.forecast(model, Caps::check(&settings.budget)?, store)?);
        }
        let estimate = Estimate::new(judging.iter().sum(), consolidation.model(), settings, store)?;
        Ok(Estimate { consolidation: judging, ..estimate })
    }
}

fn stores(elders: &[SourceStore]) -> Vec<&Store> {
    elders.iter().map(|elder| &**elder).collect()
}
