//! Discovering norms in conversations, checking conversations against them, and rating them.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use folkways_core::setting::KEEP;
use folkways_core::{Control, Error, Result};
use folkways_llm::{Caps, Model, Traffic};
use folkways_pipeline::dataset::{Dataset, Estimate, confirm, consolidation_changes};
use folkways_pipeline::matching::LocalModels;
use folkways_pipeline::recipe::embedded_joins;
use folkways_settings::Settings;
use folkways_store::Store;
use folkways_store::norms::{Norm, NormStatus};

use crate::norms::transcripts::Conversation;
use crate::norms::{CheckOptions, Checker, Checking, DiscoverOptions, Discovery, LlmRunner, RateOptions, Rater, Spent};

/// For forecasts: a norm that reaches the judge stands for about this many requests.
const REQUESTS_PER_NORM: u64 = 3;

/// How one of these jobs is to run.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub settings: &'a Settings,
    pub control: &'a Control,
    pub is_dry: bool,
}

/// What a job gave, or what a dry run says that it would take.
pub enum Outcome<T> {
    Done(T, Spent),
    Estimated(Box<Estimate>),
}

pub struct Discovered {
    pub passages: usize,
    /// Those of every status that were found in these passages, with only these as their sources.
    pub norms: Vec<Norm>,
    pub checks_itself: bool,
    /// The claims do not hold all the raw assertions.
    pub is_consolidation_due: bool,
}

pub struct Rated {
    pub model: String,
    pub chosen: usize,
    pub norms: Vec<Norm>,
}

/// Finds, checks and stores norms. A dataset that holds nothing else is consolidated too.
pub fn discover_norms(
    dataset: &Dataset,
    files: &[PathBuf],
    options: &DiscoverOptions,
    run: Run<'_>,
) -> Result<Outcome<Discovered>> {
    let _span = tracing::info_span!("discover_norms").entered();
    let caps = Caps::check(&run.settings.budget)?;
    let discovery = Discovery::check(options, run.settings, &dataset.name_resolver(run.settings)?, caps)?;
    let (conversations, models) = (discovery.read(files)?, discovery.models());
    let before = Store::read_or_empty(dataset.folder())?;
    before.lineage().require_finished()?;
    if !run.is_dry {
        let mut changes = BTreeSet::new();
        for model in models.into_iter().flatten() {
            changes.extend(embedded_joins(model, &before)?);
        }
        if !before.conversations().has_crawled_or_imported_raw()? {
            changes.extend(consolidation_changes(&discovery.consolidation, &before)?);
        }
        let forecast = || {
            let mut runner = LlmRunner::new(&before, caps, true, run.control);
            discovery.run(conversations.clone(), &mut runner)?;
            Ok(runner.close()?.forecasts.iter().sum())
        };
        confirm(changes, forecast, run.settings, run.control)?;
    }
    drop(before);
    let store = open_for(dataset, run, caps, models)?;
    let mut runner = LlmRunner::new(&store, caps, run.is_dry, run.control);
    let passages: HashSet<_> = discovery.run(conversations, &mut runner)?;
    let (mut spent, consolidation) = (runner.close()?, &discovery.consolidation);
    if run.is_dry {
        let norms = spent.forecasts.iter().map(|forecast| forecast.requests).sum::<u64>() / REQUESTS_PER_NORM;
        let judging = consolidation.workload(norms);
        spent.forecasts.extend(consolidation.model().map(|model| judging.forecast(model, caps, &store)).transpose()?);
        return estimated(&spent, &models, caps, &store);
    }
    // Consolidating a crawl costs money and has settings of its own, so that is left to the user.
    if !store.conversations().has_crawled_or_imported_raw()?
        && (store.views().has_raw()? || store.raw().has_claims()?)
    {
        let (report, _) = dataset.write_claims(consolidation, &store, run.control)?;
        spent.add(report.traffic, report.stopped);
    }
    let (mut norms, [extractor, verifier, _]) =
        (store.conversations().norms()?, models.map(|model| model.map(|model| &model.name)));
    for norm in &mut norms {
        norm.sources.retain(|source| passages.contains(&source.passage) && Some(&source.model) == extractor);
    }
    norms.retain(|norm| !norm.sources.is_empty());
    unless_all_failed(&spent, norms.iter().any(|norm| norm.status != NormStatus::Malformed))?;
    let is_consolidation_due = store.raw().claims_are_outdated()?;
    let found =
        Discovered { passages: passages.len(), norms, checks_itself: extractor == verifier, is_consolidation_due };
    Ok(Outcome::Done(found, spent))
}

/// Hands `work` a check that is ready, with the conversations in `files`. It says whether it found anything.
pub fn check_norms(
    dataset: &Dataset,
    files: &[PathBuf],
    options: &CheckOptions,
    run: Run<'_>,
    work: impl FnOnce(&mut Checking<'_>, Vec<Conversation>) -> Result<bool>,
) -> Result<Outcome<u64>> {
    let _span = tracing::info_span!("check_norms").entered();
    let (settings, caps) = (run.settings, Caps::check(&run.settings.budget)?);
    let checker = Checker::check(options, settings, dataset.name_resolver(settings)?.gazetteer)?;
    let conversations = if options.follow { vec![Conversation::default()] } else { checker.read(files)? };
    let searches = checker.needs_library(&conversations, &Store::read_or_empty(dataset.folder())?, dataset.folder())?;
    let store = open_for(dataset, run, caps, [Some(checker.model())])?;
    if !run.is_dry {
        store.conversations().begin_check(options.keep)?;
    }
    // A passage's vector says much of its words.
    let (scratch, is_cached) = (Store::empty()?, options.keep && !run.is_dry);
    let models =
        LocalModels::new(if is_cached { &store } else { &scratch }, settings.embedder(), run.control).borrowing(&store);
    let runner = LlmRunner::new(&store, caps, run.is_dry, run.control);
    let mut checking = checker.start(runner, searches.then_some((dataset.folder(), models, settings)))?;
    let has_findings = work(&mut checking, conversations)?;
    let (unanswered, spent) = (checking.unanswered, checking.runner.close()?);
    if run.is_dry {
        return estimated(&spent, &[Some(checker.model())], caps, &store);
    }
    unless_all_failed(&spent, has_findings || unanswered == 0)?;
    Ok(Outcome::Done(unanswered, spent))
}

pub fn rate_norms(dataset: &Dataset, options: &RateOptions, run: Run<'_>) -> Result<Outcome<Rated>> {
    let _span = tracing::info_span!("rate_norms").entered();
    let (rater, caps) = (Rater::check(run.settings)?, Caps::check(&run.settings.budget)?);
    let norms = options.choose(Store::read_or_empty(dataset.folder())?.conversations().accepted_norms()?);
    if norms.is_empty() {
        let folder = dataset.folder().display();
        return Err(Error::input(format!("{folder} has no norms. Find some with `folkways norms discover FILE`")));
    }
    let store = open_for(dataset, run, caps, [Some(&rater.model)])?;
    let (mut runner, chosen) = (LlmRunner::new(&store, caps, run.is_dry, run.control), norms.len());
    let norms = rater.run(norms, &mut runner)?;
    let spent = runner.close()?;
    if run.is_dry {
        return estimated(&spent, &[Some(&rater.model)], caps, &store);
    }
    unless_all_failed(&spent, !norms.is_empty())?;
    Ok(Outcome::Done(Rated { model: rater.model.name.clone(), chosen, norms }, spent))
}

fn open_for<const N: usize>(dataset: &Dataset, run: Run<'_>, caps: Caps, models: [Option<&Model>; N]) -> Result<Store> {
    if run.is_dry { Store::read_or_empty(dataset.folder()) } else { dataset.begin(caps, models) }
}

fn estimated<T>(spent: &Spent, models: &[Option<&Model>], caps: Caps, store: &Store) -> Result<Outcome<T>> {
    let estimate = Estimate::new(spent.forecasts.iter().sum(), models.iter().flatten().copied(), caps, store)?;
    Ok(Outcome::Estimated(Box::new(estimate)))
}

fn unless_all_failed(spent: &Spent, has_results: bool) -> Result<()> {
    Traffic::unless_all_failed(&spent.traffic)?;
    if has_results || spent.unreadable == 0 || spent.stopped.is_some() {
        return Ok(());
    }
    Err(Error::service(format!(
        "there is no result: {} of the replies were not in the form that was asked for. \
         `folkways export --table replies --source-lines` shows them, for a check only after {KEEP}. \
         Check the prompts, or name another model",
        spent.unreadable
    )))
}
