//! Joins datasets.

use std::collections::BTreeSet;

use folkways_core::{Control, Error, Result};
use folkways_llm::Caps;
use folkways_settings::Settings;
use folkways_store::Store;
use folkways_store::lineage::{SourceStore, Unfinished};
use serde::Serialize;
use tracing::info_span;

use crate::consolidate::Consolidation;
use crate::crawl::reparse_outdated;
use crate::dataset::{Dataset, Estimate, Report, confirm, consolidation_changes};
use crate::recipe::{Job, Recipe, Resolved, embedded_joins};
use crate::refresh::{Aliases, Inheritance, MergedSource, copy_evidence, open_source, pass_on_ids};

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
    source_stores: Vec<SourceStore>,
    aliases: Aliases,
    resolved: Resolved,
    caps: Caps,
    consolidation: Consolidation,
}

/// Adds the evidence, verdicts and verifications of `sources` to `dataset`, and consolidates it.
///
/// A reply or an import that several hold counts once, so merging again adds nothing. Where claims join, the
/// dataset's own id stays, else the first source's, and the others lead to it. The sources are only read. What they
/// spent is reported with the dataset's cost, and does not count against its cap.
pub fn merge(
    dataset: &Dataset,
    sources: &[Dataset],
    settings: &Settings,
    control: &Control,
) -> Result<MergeReport, Error> {
    let _span = info_span!("merge", sources = sources.len()).entered();
    let checked = check_merge(dataset, sources, settings)?;
    let Checked { source_stores, aliases, resolved, caps, consolidation } = &checked;
    let (settings, before) = (&resolved.settings, Store::read_or_empty(dataset.folder())?);
    let mut changes = BTreeSet::from_iter(consolidation_changes(consolidation, &before)?);
    // A source keeps its own judging, so only a model that nobody named needs consent.
    for (source, model) in source_stores.iter().filter_map(|source| Some((source, consolidation.model()?))) {
        changes.extend(embedded_joins(model, source)?);
    }
    confirm(changes, || Ok(checked.estimate(&before)?.total), settings, control)?;
    drop(before);

    dataset.admit_claims_file(&Store::read_or_empty(dataset.folder())?, settings)?;
    let store = dataset.resume(*caps, [consolidation.model()])?;
    aliases.keep_in(dataset.folder(), control)?;
    resolved.keep(None, &aliases.names, &store, dataset.folder(), control)?;
    let sources = copy_evidence(&store, source_stores, control)?;
    reparse_outdated(&store)?;
    Recipe::of(&store)?.write(&store, dataset.folder(), control)?;
    let consolidated = consolidation.run_after_merge(&store, &stores(source_stores), control)?;
    let (inheritance, left_out) = store.durable_transaction(|| {
        let inheritance = pass_on_ids(&store, source_stores)?;
        Ok((inheritance, Some(dataset.publish_counting(&store)?)))
    })?;
    let report = Report { left_out, ..Report::unless_all_failed(None, Some(consolidated))? };
    Ok(MergeReport {
        report: dataset.rate_own_claims(report, &store, &resolved.settings, control)?,
        sources,
        inheritance,
    })
}

/// Estimates [`merge`], which buys only the comparison of claims that have not met.
pub fn estimate_merge(dataset: &Dataset, sources: &[Dataset], settings: &Settings) -> Result<Estimate, Error> {
    check_merge(dataset, sources, settings)?.estimate(&Store::read_or_empty(dataset.folder())?)
}

fn check_merge(dataset: &Dataset, sources: &[Dataset], settings: &Settings) -> Result<Checked> {
    if sources.is_empty() {
        return Err(Error::input("there is nothing to merge. Name the datasets' folders"));
    }
    let folders = Vec::from_iter(sources.iter().map(Dataset::folder));
    let source_stores: Vec<_> =
        folders.iter().map(|folder| open_source(folder, dataset.folder())).collect::<Result<_>>()?;
    let own = Store::read_or_empty(dataset.folder())?;
    own.lineage().require_finished_or(Unfinished::Merge)?;
    own.lineage().require_half_merged_among(&source_stores)?;
    let aliases = Aliases::check(settings, dataset.folder(), &folders)?;
    // A dataset with no recipe yet goes on from that of the first source which has one.
    let mut resolved = Resolved::new(settings, Job::Consolidate, &own)?;
    for source in &source_stores {
        if !resolved.has_recipe() {
            resolved = Resolved::new(settings, Job::Consolidate, source)?;
        }
    }
    let caps = Caps::check(&settings.budget)?;
    let consolidation = Consolidation::check(&resolved.settings, &aliases.names, caps)?;
    Ok(Checked { source_stores, aliases, resolved, caps, consolidation })
}

impl Checked {
    fn estimate(&self, store: &Store) -> Result<Estimate> {
        let (consolidation, mut judging) = (&self.consolidation, None);
        if let Some(model) = consolidation.model() {
            let workload = consolidation.backlog(store, &stores(&self.source_stores), &Control::default())?;
            judging = Some(workload.forecast(model, self.caps, store)?);
        }
        let estimate = Estimate::new(judging.iter().sum(), consolidation.model(), self.caps, store)?;
        Ok(Estimate { consolidation: judging, ..estimate })
    }
}

fn stores(source_stores: &[SourceStore]) -> Vec<&Store> {
    source_stores.iter().map(|source| &**source).collect()
}
