//! Asks an old dataset's questions of a new model.

use std::collections::BTreeSet;
use std::path::Path;

use folkways_core::setting::{DATASET, PAIRS};
use folkways_core::{Control, Error, Result};
use folkways_llm::Caps;
use folkways_settings::Settings;
use folkways_store::Store;
use folkways_store::lineage::{SourceStore, Unfinished};
use serde::Serialize;
use tracing::info_span;

use crate::consolidate::Consolidation;
use crate::crawl::{Crawl, Questions};
use crate::dataset::{Dataset, Estimate, Report, confirm, consolidation_changes, reserve_for};
use crate::diff::Comparison;
use crate::diff::outcome::Diff;
use crate::recipe::{Job, Recipe, Resolved, embedded_joins};
use crate::refresh::{Aliases, ClaimMatches, Inheritance, Pricing, RecheckReport, Rechecker, forecast, open_source};

const REDISCOVER: &str =
    "A refresh sends no transcript anywhere; `folkways norms discover` reads them with a new model";

/// What a refresh does beyond asking the old questions.
#[derive(Debug, Clone, Default)]
pub struct RefreshOptions {
    /// Ask only this share of the subjects, from 0 to 1, and project the full cost. A full refresh reuses the answers.
    pub sample: Option<f64>,
    /// Put each old claim that was not said again to the new model directly; its answers add to no freq.
    pub recheck: bool,
}

/// What one refresh did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RefreshReport {
    /// The crawl, the consolidation, and why the refresh ended early if it did.
    #[serde(flatten)]
    pub report: Report,
    /// What was asked for the old dataset's sake.
    pub questions: Questions,
    /// The ids and verdicts that the new dataset has from the old.
    pub inheritance: Inheritance,
    /// The old claims that were put to the model, if that was asked for and the crawl was whole.
    pub recheck: Option<RecheckReport>,
    /// What changed, if both datasets have claims. It lists every change, so it is not serialised with the rest.
    #[serde(skip)]
    pub diff: Option<Diff>,
    /// After a sample: what the full refresh has left to buy, at the usage that the sample had.
    pub projection: Option<Estimate>,
}

/// What a refresh should take, beyond what is stored.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RefreshEstimate {
    /// Its `crawl` includes any rechecks.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// What would be asked for the old dataset's sake.
    pub questions: Questions,
}

/// A refresh whose settings and files are checked.
struct Checked {
    resolved: Resolved,
    aliases: Aliases,
    caps: Caps,
    crawl: Crawl,
    consolidation: Consolidation,
}

/// Fills `new` with a new model's answers to the questions that `old` asked, and consolidates them.
///
/// A claim that is said again keeps its id, its verdicts and its flags. `old` is only read. If it holds only
/// imported rows, their concept-culture pairs are asked about. Seeds and further rounds in `settings` explore further.
pub fn refresh(
    new: &Dataset,
    old: &Dataset,
    options: &RefreshOptions,
    settings: &Settings,
    control: &Control,
) -> Result<RefreshReport, Error> {
    let _span = info_span!("refresh").entered();
    let source = open_source(old.folder(), new.folder())?;
    let Checked { resolved, aliases, caps, mut crawl, consolidation } = check_refresh(new, &source, options, settings)?;
    let settings = &resolved.settings;
    let model = crawl.model.clone();
    let rechecker = options.recheck.then(|| Rechecker::check(&model, settings)).transpose()?;
    let questions = crawl.questions();
    let before = Store::read_or_empty(new.folder())?;
    let mut changes = BTreeSet::from_iter(consolidation_changes(&consolidation, &before)?);
    changes.extend(resolved.crawl_change(&crawl, &before)?.into_iter().chain(embedded_joins(&model, &source)?));
    let left = || estimate(&crawl, &consolidation, rechecker.as_ref(), [&source, &before], caps, Pricing::Listed);
    confirm(changes, || Ok(left()?.total), settings, control)?;
    announce(&questions, &source, control)?;
    let taxonomy = source.claims().taxonomy()?;
    drop((source, before));

    new.admit_claims_file(&Store::read_or_empty(new.folder())?, settings)?;
    let store = new.resume(caps, [Some(&model), consolidation.model()])?;
    aliases.keep_in(new.folder(), control)?;
    resolved.keep(Some(&crawl), &aliases.names, &store, new.folder(), control)?;
    store.claims().inherit_taxonomy(taxonomy)?;
    let reserve = reserve_for(&consolidation, caps, &store)?;
    let (earlier, last_reply) = (store.lineage().unfinished()?, store.replies().last_reply()?);
    store.lineage().set_unfinished(Some(Unfinished::Refresh))?;
    let crawled = crawl.run(&store, caps, &reserve, control);
    if crawled.is_err() && (store.replies().last_reply()? == last_reply || !store.views().has_raw()?) {
        // It has added nothing that could lack its verdicts.
        store.lineage().set_unfinished(earlier)?;
    }
    let crawled = crawled?;
    Recipe::of(&store)?.write(&store, new.folder(), control)?;
    let may_consolidate = store.views().has_raw()? || crawled.traffic.refused + crawled.traffic.set_aside == 0;
    let consolidated = may_consolidate.then(|| consolidation.run(&store, control)).transpose()?;

    // It is opened afresh, since a crawl can take hours, and people may have reviewed it meanwhile.
    let source = SourceStore::open(old.folder())?;
    let comparison = Comparison {
        folders: [old.folder(), new.folder()],
        consolidation: &consolidation,
        follows_refresh: true,
        keeps_work: false,
    };
    let claim_matches = ClaimMatches::find(&source, &store, &comparison, control)?;
    let (inheritance, left_out) = store.durable_transaction(|| {
        let inheritance = claim_matches.pass_on_ids(&store)?;
        source.check_unchanged()?;
        Ok((inheritance, may_consolidate.then(|| new.publish_counting(&store)).transpose()?))
    })?;
    let report = Report { left_out, ..Report::unless_all_failed(Some(crawled), consolidated)? };
    let mut report = new.rate_own_claims(report, &store, settings, control)?;
    report.stopped = report.stopped.or(claim_matches.work.stopped.clone());

    // Until the crawl is whole, "not said again" means little, and the money is better spent on it.
    let narrowed = options.sample.is_some() || crawl.is_narrowed();
    let recheck = rechecker.as_ref().filter(|_| report.stopped.is_none());
    let recheck =
        recheck.map(|rechecker| rechecker.run(&claim_matches.unsaid(narrowed), &store, caps, control)).transpose()?;
    if let Some(recheck) = &recheck {
        recheck.unless_all_failed()?;
        report.stopped.clone_from(&recheck.stopped);
    }
    drop(claim_matches);

    let comparable = source.raw().has_claims()? && store.raw().has_claims()?;
    let diff = comparable.then(|| comparison.between([&source, &store], control)).transpose()?;
    crawl.widen();
    let pricing = if report.stopped.is_none() { Pricing::Billed } else { Pricing::Listed };
    let project = |_| estimate(&crawl, &consolidation, rechecker.as_ref(), [&source, &store], caps, pricing);
    let projection = options.sample.map(project).transpose()?;
    Ok(RefreshReport { report, questions, inheritance, recheck, diff, projection })
}

/// Estimates [`refresh`]. After a sample it goes by the usage that the sample had.
pub fn estimate_refresh(
    new: &Dataset,
    old: &Dataset,
    options: &RefreshOptions,
    settings: &Settings,
) -> Result<RefreshEstimate, Error> {
    let source = open_source(old.folder(), new.folder())?;
    let Checked { resolved, caps, crawl, consolidation, .. } = check_refresh(new, &source, options, settings)?;
    let settings = &resolved.settings;
    let rechecker = options.recheck.then(|| Rechecker::check(&crawl.model, settings)).transpose()?;
    let estimate = estimate(
        &crawl,
        &consolidation,
        rechecker.as_ref(),
        [&source, &Store::read_or_empty(new.folder())?],
        caps,
        Pricing::Listed,
    )?;
    Ok(RefreshEstimate { estimate, questions: crawl.questions() })
}

fn check_refresh(new: &Dataset, old: &SourceStore, options: &RefreshOptions, settings: &Settings) -> Result<Checked> {
    if old.conversations().has_passages()? && !old.conversations().has_crawled_or_imported_raw()? {
        return Err(Error::input(format!(
            "{} holds only norms from conversations. {REDISCOVER}",
            old.folder.display()
        )));
    }
    let aliases = Aliases::check(settings, new.folder(), &[&old.folder])?;
    let own = Store::read_or_empty(new.folder())?;
    let resolved = Resolved::new(settings, Job::Refresh, &own)?;
    let settings = &resolved.settings;
    let crawl = Crawl::repeating(old, options.sample, settings, &aliases.names)?;
    old.check_unchanged()?;
    require_own_words(&own, new.folder(), &crawl.model.name)?;
    let caps = Caps::check(&settings.budget)?;
    Ok(Checked { consolidation: Consolidation::check(settings, &aliases.names, caps)?, caps, crawl, aliases, resolved })
}

/// Anyone else's assertions would pass for the new model saying a claim again.
fn require_own_words(store: &Store, folder: &Path, model: &str) -> Result<()> {
    store.lineage().require_finished_or(Unfinished::Refresh)?;
    let foreign = match store.lineage().crawling_models()?.into_iter().find(|other| other != model) {
        Some(other) => format!("the answers of {other}"),
        None if store.lineage().has_imports()? => "imported rows".into(),
        None if store.conversations().has_passages()? => "norms from conversations".into(),
        None => return Ok(()),
    };
    Err(Error::input(format!(
        "{} holds {foreign}, and a refresh must hold only what {model} says. \
         Name a new folder with {DATASET}; `folkways merge` can join them afterwards",
        folder.display()
    )))
}

fn announce(questions: &Questions, old: &SourceStore, control: &Control) -> Result<()> {
    let folder = old.folder.display();
    if questions.imported_pairs > 0 {
        let count = questions.imported_pairs;
        control.notice(format!("the imported rows of {folder} came with no questions, so their {count} concept-culture pairs are asked about"));
    } else if old.lineage().has_imports()? {
        control.notice(format!(
            "the imported rows of {folder} came with no questions. {PAIRS} asks about their concept-culture pairs too"
        ));
    }
    if old.conversations().has_passages()? {
        control.notice(format!("the norms of {folder} stay there. {REDISCOVER}"));
    }
    if let Some(setting) = questions.reworded_by {
        control.notice(format!(
            "the old questions are worded anew because of {setting}, so not every change is the model's"
        ));
    }
    if !old.raw().has_claims()? {
        control.notice(format!(
            "{folder} has no claims, so there is nothing to keep or compare. \
             `folkways consolidate -d {folder}` makes them, and the same refresh then costs nothing more"
        ));
    }
    Ok(())
}

fn estimate(
    crawl: &Crawl,
    consolidation: &Consolidation,
    rechecker: Option<&Rechecker<'_>>,
    stores: [&Store; 2],
    caps: Caps,
    pricing: Pricing,
) -> Result<Estimate> {
    let new = stores[1];
    let (asking, consolidation) = forecast(crawl, consolidation, rechecker, stores, caps, pricing)?;
    let total = std::iter::once(&asking).chain(&consolidation).sum();
    Ok(Estimate { crawl: Some(asking), consolidation, ..Estimate::new(total, [&crawl.model], caps, new)? })
}
