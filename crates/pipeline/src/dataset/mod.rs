//! A dataset's folder, and the jobs that write to it. Each job checks all of its input before it changes anything.

mod confirm;
mod destination;
mod estimate;
mod export;
mod import;
mod preview;
mod read;
mod review;
mod search;
mod self_check;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use confirm::confirm;
pub use destination::write_file;
pub use estimate::Estimate;
pub use export::{ExportFormat, ExportOptions, ExportReport, Omitted, Table};
use folkways_core::{Control, Error, NameResolver, Result};
use folkways_llm::{Caps, Model, Stop, Traffic, Workload};
use folkways_settings::Settings;
use folkways_store::{ReservedSpend, Store};
pub use import::ImportReport;
pub use preview::Preview;
pub use read::Evidence;
pub use review::{NewVerdict, ReviewQueue, ReviewSummary, SheetOptions};
pub use search::{Fallback, Found, Hit, Query, Searcher, Town};
use serde::Serialize;
use tracing::info_span;

use crate::consolidate::{ConsolidateReport, Consolidation};
use crate::crawl::{Crawl, CrawlReport, reparse_outdated};
use crate::recipe::{Job, Recipe, Resolved, embedded_joins};
use crate::verify::VerifyReport;

const CLAIMS_FILE: &str = "assertions.jsonl";
/// New statements are shown beside their neighbours, and some are shown twice.
const BACKLOG_MARGIN: f64 = 1.3;

/// One folder that holds replies, raw assertions and claims.
///
/// Its methods block, so call them from a thread of their own in an async program.
#[derive(Debug, Clone)]
pub struct Dataset {
    folder: PathBuf,
}

/// What a job that can ask a model did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The crawl, if the job had one.
    pub crawl: Option<CrawlReport>,
    /// The consolidation, if the job had one.
    pub consolidation: Option<ConsolidateReport>,
    /// The embedded model's check of its own claims, if the job had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<VerifyReport>,
    /// The claims that `assertions.jsonl` holds back, if the job wrote it.
    pub left_out: Option<Omitted>,
    /// Why the job ended early, if it did. It resumes once that is lifted.
    pub stopped: Option<Stop>,
}

impl Dataset {
    /// Names a dataset. The folder is made by the first job that writes to it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where [`run`](Self::run) and [`consolidate`](Self::consolidate) write the claims, one a line.
    pub fn claims_file(&self) -> PathBuf {
        self.folder.join(CLAIMS_FILE)
    }

    /// Crawls, consolidates and writes the claims. A cap stops the crawl early enough to pay for the rest.
    /// The embedded model also rates its claims, and the doubtful ones are held back.
    ///
    /// Here and in the other two jobs, what `settings` leave out is as the dataset last had it.
    pub fn run(&self, settings: &Settings, control: &Control) -> Result<Report, Error> {
        let _span = info_span!("run").entered();
        let (resolved, names, caps) = self.resolve(settings, Job::Run)?;
        let settings = &resolved.settings;
        let (crawl, consolidation) = (Crawl::check(settings, &names)?, Consolidation::check(settings, &names, caps)?);
        let will_rate = self_check::will_rate(&crawl.model, settings, &Store::read_or_empty(&self.folder)?)?;
        let store = self.start(&resolved, &names, caps, Some(&crawl), Some(&consolidation), control)?;
        let set_threshold = |least| store.scores().set_confidence_threshold(&crawl.model.name, least);
        settings.min_confidence.map_or(Ok(()), set_threshold)?;

        let for_consolidation = reserve_for(&consolidation, caps, &store)?;
        let reserve = |statements: u64| {
            let (spend, ratings) = (for_consolidation(statements), if will_rate { statements } else { 0 });
            ReservedSpend { requests: spend.requests + ratings.cast_signed(), ..spend }
        };
        let crawled = crawl.run(&store, caps, &reserve, control)?;
        if !store.views().has_raw()? && crawled.traffic.refused + crawled.traffic.set_aside > 0 {
            return Report::unless_all_failed(Some(crawled), None);
        }
        let (consolidated, left_out) = self.write_claims(&consolidation, &store, control)?;
        let report =
            Report { left_out: Some(left_out), ..Report::unless_all_failed(Some(crawled), Some(consolidated))? };
        self.rate_own_claims(report, &store, settings, control)
    }

    /// Asks the model and stores raw assertions. Nothing that is stored is bought again.
    pub fn crawl(&self, settings: &Settings, control: &Control) -> Result<Report, Error> {
        let (resolved, names, caps) = self.resolve(settings, Job::Crawl)?;
        let crawl = Crawl::check(&resolved.settings, &names)?;
        let store = self.start(&resolved, &names, caps, Some(&crawl), None, control)?;
        Report::unless_all_failed(Some(crawl.run(&store, caps, &|_| ReservedSpend::default(), control)?), None)
    }

    /// Turns the raw assertions into claims and writes them. Only new statements are judged.
    pub fn consolidate(&self, settings: &Settings, control: &Control) -> Result<Report, Error> {
        let (resolved, names, caps) = self.resolve(settings, Job::Consolidate)?;
        let consolidation = Consolidation::check(&resolved.settings, &names, caps)?;
        Store::require(&self.folder)?;
        let store = self.start(&resolved, &names, caps, None, Some(&consolidation), control)?;
        reparse_outdated(&store)?;
        let (consolidated, left_out) = self.write_claims(&consolidation, &store, control)?;
        let report = Report { left_out: Some(left_out), ..Report::unless_all_failed(None, Some(consolidated))? };
        self.rate_own_claims(report, &store, &resolved.settings, control)
    }

    /// The gazetteer with the user's aliases.
    pub fn name_resolver(&self, settings: &Settings) -> Result<NameResolver> {
        crate::recipe::name_resolver(settings, &self.folder)
    }

    /// The folder's own name. A report is passed around, so it names no place on the user's machine.
    pub fn name(&self) -> String {
        let folder = self.folder.canonicalize().unwrap_or_default();
        folder.file_name().map_or("dataset".into(), |name| name.to_string_lossy().into_owned())
    }

    /// Whether a service's model goes without saying.
    pub fn has_remote_model(&self) -> Result<bool> {
        Recipe::names_remote_model(&Store::read_or_empty(&self.folder)?)
    }

    /// Checks what every stage of a job shares.
    fn resolve(&self, settings: &Settings, job: Job) -> Result<(Resolved, NameResolver, Caps)> {
        let resolved = Resolved::new(settings, job, &Store::read_or_empty(&self.folder)?)?;
        Ok((resolved, self.name_resolver(settings)?, Caps::check(&settings.budget)?))
    }

    /// Opens the store for a job that goes on from the recipe, once the user has agreed to what it changes.
    fn start(
        &self,
        resolved: &Resolved,
        names: &NameResolver,
        caps: Caps,
        crawl: Option<&Crawl>,
        consolidation: Option<&Consolidation>,
        control: &Control,
    ) -> Result<Store> {
        let (settings, before) = (&resolved.settings, Store::read_or_empty(&self.folder)?);
        before.lineage().require_finished()?;
        consolidation.map(|_| self.admit_claims_file(&before, settings)).transpose()?;
        if let Some(crawl) = crawl
            && let Err(error) = caps.require_purchasable(&crawl.model, &before)
            && crawl.workload(&before)?.0.requests > 0
        {
            return Err(error);
        }
        let mut changes =
            BTreeSet::from_iter(crawl.map(|crawl| resolved.crawl_change(crawl, &before)).transpose()?.flatten());
        changes.extend(consolidation.map(|it| consolidation_changes(it, &before)).transpose()?.into_iter().flatten());
        confirm(changes, || Ok(Estimate::of_stages(crawl, consolidation, caps, &before)?.total), settings, control)?;
        drop(before);

        let store =
            self.resume(caps, [crawl.map(|crawl| &crawl.model), consolidation.and_then(Consolidation::model)])?;
        resolved.keep(crawl, names, &store, &self.folder, control)?.write(&store, &self.folder, control)?;
        Ok(store)
    }

    /// Opens the store for writing, once the caps are known to be enforceable with these models.
    pub fn begin<const N: usize>(&self, caps: Caps, models: [Option<&Model>; N]) -> Result<Store> {
        Store::read_or_empty(&self.folder)?.lineage().require_finished()?;
        self.resume(caps, models)
    }

    /// The same for a refresh or a merge, which may find its own work unfinished.
    pub(crate) fn resume<const N: usize>(&self, caps: Caps, models: [Option<&Model>; N]) -> Result<Store> {
        let before = Store::read_or_empty(&self.folder)?;
        models.iter().flatten().try_for_each(|model| caps.admit(model, &before))?;
        drop(before);
        let store = Store::write(&self.folder)?;
        store.durable_transaction(|| caps.apply(models.into_iter().flatten(), &store))?;
        Ok(store)
    }

    pub fn write_claims(
        &self,
        consolidation: &Consolidation,
        store: &Store,
        control: &Control,
    ) -> Result<(ConsolidateReport, Omitted)> {
        let report = consolidation.run(store, control)?;
        Ok((report, store.transaction(|| self.publish_counting(store))?))
    }
}

/// Why a consolidation of `store` needs the user's word, if it does.
pub fn consolidation_changes(consolidation: &Consolidation, store: &Store) -> Result<Vec<String>> {
    let embedded = consolidation.model().map(|model| embedded_joins(model, store)).transpose()?.flatten();
    Ok(embedded.into_iter().chain(consolidation.replaced_judging(store)?).collect())
}

/// What the crawl must leave in the budget for a backlog to be consolidated.
pub(crate) fn reserve_for<'a>(
    consolidation: &'a Consolidation,
    caps: Caps,
    store: &Store,
) -> Result<impl Fn(u64) -> ReservedSpend + use<'a>> {
    let price = consolidation.model().map(|model| Workload::pricer(model, caps, store)).transpose()?;
    Ok(move |statements: u64| {
        let workload = consolidation.workload((statements as f64 * BACKLOG_MARGIN).ceil() as u64);
        price.as_ref().map(|price| price(workload)).unwrap_or_default()
    })
}

impl Report {
    pub(crate) fn unless_all_failed(
        crawl: Option<CrawlReport>,
        consolidation: Option<ConsolidateReport>,
    ) -> Result<Self> {
        let stages = crawl.iter().map(|crawl| &crawl.traffic).chain(consolidation.iter().map(|stage| &stage.traffic));
        Traffic::unless_all_failed(stages).map_err(|error| match consolidation {
            Some(_) => error.followed_by("The claims were written without them"),
            None => error,
        })?;
        if let Some(error) = crawl.as_ref().and_then(|crawl| crawl.failure.clone()) {
            return Err(error);
        }
        let stopped = crawl
            .iter()
            .map(|crawl| &crawl.stopped)
            .chain(consolidation.iter().map(|stage| &stage.stopped))
            .flatten()
            .next()
            .cloned();
        Ok(Self { crawl, consolidation, check: None, left_out: None, stopped })
    }
}
