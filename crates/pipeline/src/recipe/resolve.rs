//! Lays a job's settings over the dataset's recipe, and keeps the result as the new recipe.

use std::fs;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;

use folkways_core::setting::MAX_SUBJECTS;
use folkways_core::{Control, Error, NameResolver, Result, counted};
use folkways_llm::{Model, is_local};
use folkways_settings::{DefaultFile, Judge, KeptPrompts, Lists, Method, ModelOptions, Settings, Summarizer};
use folkways_store::Store;
use tempfile::TempDir;

use super::role::{Context, Role};
use super::{
    CONSOLIDATION_NOTE, CRAWL_NOTE, ConsolidationPlan, ConsolidationRecipe, CrawlPlan, CrawlRecipe, ModelRecipe,
    REFRESH_NOTE, Recipe, aliases, infer,
};
use crate::crawl::Crawl;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Run,
    Crawl,
    /// A merge too.
    Consolidate,
    Refresh,
}

/// A job's settings with nothing left to the dataset.
pub struct Resolved {
    pub settings: Settings,
    pub(super) job: Job,
    pub(super) kept: Recipe,
    /// The crawl goes on with a recipe that was worked out from replies, and that does not give just those.
    pub(super) is_guess: bool,
    crawler: Option<Role>,
    judge: Option<Role>,
    /// The user gave seeds, and the bound on subjects is the dataset's.
    inherits_bound: bool,
    /// Holds the dataset's edited prompts for consolidation, which reads them from a folder.
    _prompts: Option<TempDir>,
}

impl Resolved {
    pub fn new(given: &Settings, job: Job, store: &Store) -> Result<Self> {
        let kept = match job {
            Job::Refresh => Recipe {
                crawl: store.note(REFRESH_NOTE)?.map_or_else(|| infer::crawl(store), |kept| Ok(Some(kept)))?,
                consolidation: Recipe::consolidation_of(store)?,
                aliases: Vec::new(),
            },
            _ => Recipe::of(store)?,
        };
        let (mut settings, dataset) = (given.clone(), store.lineage().dataset_id()?);
        settings.kept_default_model = kept_default_model(store)?;
        let unnamed = Model::unnamed(&settings);
        let context = Context { dataset: &dataset, file_names_key: given.file_names_key, unnamed: &unnamed };
        let kept_crawler = kept.crawl.as_ref().map(|crawl| &crawl.model);
        let kept_judge = kept.consolidation.as_ref().and_then(|kept| kept.model.as_ref());
        // A role that takes the other's model does not take its temperature, or its limit on output tokens.
        let borrowed =
            |model: &ModelRecipe| ModelRecipe { temperature: None, max_output_tokens: None, ..model.clone() };

        let (mut crawler, mut judge, mut is_guess, mut prompts) = (None, None, false, None);
        if job != Job::Consolidate {
            let options = given.of_role(&given.crawler);
            let is_named = options.model.is_some();
            if let Some(kept) = kept.crawl.as_ref().filter(|_| job != Job::Refresh) {
                is_guess = lay_over_crawl(&mut settings, kept, is_named);
            } else if let Some(kept) = &kept.crawl {
                // A refresh that has begun words its own questions as it did.
                settings.kept_prompts = kept.prompts.clone();
                settings.crawl.assertions_per_request =
                    given.crawl.assertions_per_request.or(kept.plan.assertions_per_request);
            }
            settings.keep_lists()?;
            let models =
                Vec::from_iter(kept_crawler.cloned().into_iter().chain(kept_judge.filter(|_| is_named).map(borrowed)));
            crawler = Some(Role::resolve(options, &models, context)?);
        }
        if job != Job::Crawl {
            let options = judge_options(given, kept_crawler.filter(|_| crawler.is_some()).zip(kept_judge));
            if let Some(consolidation) = &kept.consolidation {
                // Naming a model is a wish to use it, unless that is only to go on with the crawl.
                let name = options.model.as_deref().map(str::trim);
                let is_for_crawl = crawler.is_some() && name == kept_crawler.map(|model| model.name.as_str());
                lay_over_consolidation(&mut settings, consolidation, name.is_some() && !is_for_crawl);
                prompts = unpack(&consolidation.prompts, &mut settings)?;
            }
            let named_crawler = kept_crawler.filter(|model| model.name != unnamed);
            let models = Vec::from_iter(kept_judge.cloned().into_iter().chain(named_crawler.map(borrowed)));
            judge = Some(Role::resolve(options, &models, context)?);
        }

        // Only the local models still look at the shared queue, since no role is at this blank address.
        let (queue, base_url) = (given.model.queue.clone(), Some(String::new()));
        settings.model = ModelOptions { queue, base_url, ..ModelOptions::default() };
        for (role, slot) in [(&crawler, &mut settings.crawler), (&judge, &mut settings.judge)] {
            let Some(role) = role else { continue };
            // A shared `batch` is for the roles that have a service.
            let batch = if is_local(&role.recipe.name) { slot.batch } else { role.options.batch };
            *slot = ModelOptions { batch, ..role.options.clone() };
        }
        let (options, own) = (&settings.consolidate, given.of_role(&given.judge));
        let is_given = own.model.is_some() || own.has_key();
        if !is_given && options.summarizer == Some(Summarizer::Medoid) && options.judge != Some(Judge::Model) {
            // The dataset's model is not asked, so its key need not be at hand.
            settings.judge.unconfirmed_service = judge.as_ref().and_then(|judge| judge.recipe.service.clone());
        }
        let inherits_bound = names_seeds(given) && given.crawl.max_subjects.is_none();
        Ok(Self { settings, job, kept, is_guess, crawler, judge, inherits_bound, _prompts: prompts })
    }

    pub fn has_recipe(&self) -> bool {
        !self.kept.is_empty()
    }

    /// The recipe of `crawl`, with its defaults written out, since a later release may have others.
    pub(super) fn crawl_recipe(&self, crawl: &Crawl) -> Result<Option<CrawlRecipe>> {
        let Some(crawler) = &self.crawler else { return Ok(None) };
        let (options, rules, in_process) = (&self.settings.crawl, crawl.rules(), crawl.model.in_process());
        let model = crawler.recipe.clone();
        // The embedded model's small defaults must not pass to a service.
        let size = |given: Option<NonZeroU32>, in_force| if in_process { given } else { NonZeroU32::new(in_force) };
        let plan = CrawlPlan {
            rounds: if crawl.is_sample { options.rounds } else { NonZeroU32::new(crawl.rounds) },
            samples: size(options.samples, crawl.samples),
            strategy: Some(crawl.strategy),
            seed: Some(rules.manner.seed),
            max_subjects: options.max_subjects,
            max_followed: options.max_followed,
            theme: rules.theme.clone(),
            attribute: (!rules.attributes.is_empty())
                .then(|| rules.attributes.iter().map(ToString::to_string).collect()),
            pairs: options.pairs.filter(|&pairs| pairs),
            fill_gaps: options.fill_gaps.filter(|&fills| fills),
            own_language: Some(rules.manner.own_language),
            assertions_per_request: size(options.assertions_per_request, rules.manner.count),
            max_words: NonZeroUsize::new(rules.max_words),
        };
        let lists = self.settings.kept_lists.clone();
        let uses_built_in = !lists.names_seeds() && self.job != Job::Refresh;
        let lists = Lists { built_in: uses_built_in.then(|| lists.built_in()).transpose()?, ..lists };
        Ok(Some(CrawlRecipe { model, plan, lists, prompts: self.texts(&DefaultFile::CRAWL_PROMPTS)?, inferred: None }))
    }

    fn consolidation_recipe(&self) -> Result<Option<ConsolidationRecipe>> {
        let Some(judge) = &self.judge else { return Ok(None) };
        let (options, is_named) = (&self.settings.consolidate, judge.options.model.is_some());
        let plan = ConsolidationPlan {
            method: options.method,
            judge: options.judge_in_force(is_named),
            summarizer: Some(options.summarizer_in_force(is_named)),
            embedder: Some(self.settings.embedder().into()),
        };
        let files = DefaultFile::CONSOLIDATION_PROMPTS;
        let mut prompts = self.texts(&files)?;
        prompts.retain(|name, text| !files.iter().any(|file| file.name == name && file.is_built_in(text)));
        Ok(Some(ConsolidationRecipe { model: is_named.then(|| judge.recipe.clone()), plan, prompts }))
    }

    fn texts(&self, files: &[DefaultFile]) -> Result<KeptPrompts> {
        files.iter().map(|file| Ok((file.name.into(), file.read(self.settings.prompts())?.1.into()))).collect()
    }

    /// Makes this job's settings the dataset's recipe, before anything is bought.
    pub fn keep(
        &self,
        crawl: Option<&Crawl>,
        names: &NameResolver,
        store: &Store,
        folder: &Path,
        control: &Control,
    ) -> Result<Recipe> {
        let mut crawled = crawl.map(|crawl| self.crawl_recipe(crawl)).transpose()?.flatten();
        if let (Some(new), Some(kept)) = (&mut crawled, &self.kept.crawl)
            && new.plan.fill_gaps.is_some()
            && kept.plan.fill_gaps.is_none()
        {
            // Filling gaps is a step aside from the crawl that the seeds start, but exclusions hold for both.
            let model = if new.model.name == kept.model.name { &new.model } else { &kept.model };
            let model = ModelRecipe { service: model.service.clone(), ..kept.model.clone() };
            let lists = Lists { exclude: new.lists.exclude.clone(), ..kept.lists.clone() };
            crawled = kept.inferred.is_none().then(|| CrawlRecipe { model, lists, ..kept.clone() });
        }
        let consolidation = self.consolidation_recipe()?;
        store.durable_transaction(|| {
            let note = if self.job == Job::Refresh { REFRESH_NOTE } else { CRAWL_NOTE };
            crawled.iter().try_for_each(|recipe| store.set_note(note, recipe))?;
            consolidation.iter().try_for_each(|recipe| store.set_note(CONSOLIDATION_NOTE, recipe))?;
            store.claims().set_taxonomy(&self.settings.kept_lists.categories)?;
            aliases::keep(names, store, folder)
        })?;
        self.keep_services(&store.lineage().dataset_id()?, control);
        if let Some(most) = self.settings.crawl.max_subjects.filter(|_| self.inherits_bound) {
            let most = counted(most.get(), "subject");
            control.notice(format!(
                "this dataset asks about at most {most} a round. A higher {MAX_SUBJECTS} asks about more"
            ));
        }
        Ok(Recipe {
            crawl: crawled.or_else(|| self.kept.crawl.clone()),
            consolidation: consolidation.or_else(|| self.kept.consolidation.clone()),
            aliases: names.rules().to_vec(),
        })
    }

    fn keep_services(&self, dataset: &str, control: &Control) {
        let is_same = |a: &Role, b: &Role| (&a.recipe.name, &a.recipe.service) == (&b.recipe.name, &b.recipe.service);
        let judge =
            self.judge.iter().filter(|judge| !self.crawler.as_ref().is_some_and(|crawler| is_same(crawler, judge)));
        for Role { recipe, connection, moved_from, .. } in self.crawler.iter().chain(judge) {
            let (Some(connection), Some(service), name) = (connection, &recipe.service, &recipe.name) else { continue };
            if let Some(earlier) = moved_from {
                control.notice(format!(
                    "{name} is now asked at {service}, and was at {earlier}. The replies from there still count; \
                     to compare two services, use two datasets"
                ));
            }
            if let Err(error) = connection.save(dataset, recipe) {
                control.notice(format!("cannot remember {service} ({error}), so the next command must name it again"));
            }
        }
    }
}

fn names_seeds(settings: &Settings) -> bool {
    settings.crawl.concepts.is_some() || settings.crawl.cultures.is_some()
}

/// It says whether the crawl now rests on a guess.
fn lay_over_crawl(settings: &mut Settings, kept: &CrawlRecipe, is_named: bool) -> bool {
    let (mut plan, mut lists, has_seeds) = (kept.plan.clone(), kept.lists.clone(), names_seeds(settings));
    let had_gaps = plan.fill_gaps == Some(true);
    let fills_gaps = settings.crawl.fill_gaps.unwrap_or(had_gaps && !has_seeds && settings.crawl.pairs.is_none());
    let is_guess = kept.inferred.is_some_and(|inferred| inferred.is_guess);
    // Replies do not show how far a stopped crawl was meant to go, so the command that began it keeps its meaning.
    let is_own_command = kept.inferred.is_some_and(|inferred| inferred.is_from_command)
        && (is_named || kept.model.name == Model::DEFAULT_OF_FORMAT_1)
        && (has_seeds || !lists.names_seeds());
    let starts_afresh = is_own_command || fills_gaps != had_gaps;
    if starts_afresh {
        let pairs = plan.pairs.filter(|_| is_own_command && !fills_gaps && !is_guess);
        let strategy = plan.strategy.filter(|_| !is_own_command);
        plan = CrawlPlan {
            rounds: None,
            max_subjects: None,
            max_followed: None,
            fill_gaps: None,
            pairs,
            strategy,
            ..plan
        };
        lists = Lists { concepts: None, cultures: None, built_in: None, ..lists };
    }
    settings.crawl = std::mem::take(&mut settings.crawl).or(plan.options());
    (settings.kept_lists, settings.kept_prompts) = (lists, kept.prompts.clone());
    is_guess && !starts_afresh
}

/// The shared options, but for those that are meant for the crawler where the dataset has another judge.
fn judge_options(given: &Settings, kept: Option<(&ModelRecipe, &ModelRecipe)>) -> ModelOptions {
    let (own, shared) = (&given.judge, given.of_role(&given.judge));
    match kept.filter(|_| shared.model.is_none()) {
        Some((crawler, judge)) if crawler.service != judge.service => own.clone(),
        Some((crawler, judge)) if crawler.name != judge.name => ModelOptions {
            price_in: own.price_in,
            price_out: own.price_out,
            reasoning_effort: own.reasoning_effort.clone(),
            ..shared
        },
        _ => shared,
    }
}

fn lay_over_consolidation(settings: &mut Settings, kept: &ConsolidationRecipe, wants_model: bool) {
    let (given, mut plan) = (std::mem::take(&mut settings.consolidate), kept.plan.clone());
    let used_model =
        kept.model.is_some() && (plan.judge == Some(Judge::Model) || plan.summarizer != Some(Summarizer::Medoid));
    if wants_model && !used_model {
        plan = ConsolidationPlan { embedder: plan.embedder, ..ConsolidationPlan::default() };
    }
    // MANGO's method has no judge, so giving either puts the other aside.
    plan.method.take_if(|_| given.judge.is_some());
    plan.judge.take_if(|_| given.method == Some(Method::Mango));
    settings.consolidate = given.or(plan.options());
}

fn unpack(prompts: &KeptPrompts, settings: &mut Settings) -> Result<Option<TempDir>> {
    if prompts.is_empty() || settings.files.prompts.is_some() {
        return Ok(None);
    }
    let write = || {
        let folder = TempDir::new()?;
        fs::create_dir(folder.path().join("prompts"))?;
        for file in DefaultFile::CONSOLIDATION_PROMPTS {
            prompts.get(file.name).map(|text| fs::write(folder.path().join(file.name), text)).transpose()?;
        }
        Ok(folder)
    };
    let folder = write().map_err(|error: std::io::Error| {
        Error::storage(format!("cannot write a temporary file: {error}")).with_source(error)
    })?;
    settings.files.prompts = Some(folder.path().join("prompts"));
    Ok(Some(folder))
}

/// The model that goes without saying in a dataset that the former default made.
pub fn kept_default_model(store: &Store) -> Result<Option<String>> {
    let former = Model::DEFAULT_OF_FORMAT_1.to_owned();
    let is_kept = store.accounts().models_asked()?.contains(&former)
        && !store.claims().supporting_models()?.contains(&Model::default_name());
    Ok(is_kept.then_some(former))
}
