//! Infers a recipe from replies and claims: for a store of format 1, and for the crawl of a refresh or a merge.

use std::collections::{HashMap, HashSet};
use std::num::{NonZeroU32, NonZeroUsize};

use folkways_core::{Digest, Error, ErrorKind, NameResolver, Result};
use folkways_llm::{Model, is_local};
use folkways_settings::credentials::Body;
use folkways_settings::{DefaultFile, Judge, KeptPrompts, Lists, Method, ModelOptions, Settings, Strategy, Summarizer};
use folkways_store::{Purpose, Store};
use serde::Deserialize;

use super::{ConsolidationPlan, ConsolidationRecipe, CrawlPlan, CrawlRecipe, ModelRecipe};
use crate::crawl::{Crawl, PastRequest, Rules, SAMPLES_NOTE, recover_prompts, usual_temperature};

/// Format 1 noted which flags its last crawl had, though not their values.
const FLAGS_NOTE: &str = "flags of the last crawl";
/// Digests of the prefixes of the judge's and the summariser's default prompts in format 1.
const DEFAULTS_OF_FORMAT_1: [u64; 2] = [0x4356_cad6_b864_1b5c, 0x7922_7355_b1bc_a92a];
const QUESTION_OF_FORMAT_1: &str = "Concept: {concept}\nCulture: {culture}\n{statements}";

#[derive(Clone, Copy)]
pub struct Inferred {
    /// A `run` or a `crawl` of format 1 asked these questions, and may not have finished.
    pub is_from_command: bool,
    /// The inferred recipe may ask questions that the user never meant to.
    pub is_guess: bool,
}

#[derive(PartialEq, Deserialize)]
struct Sampling {
    temperature: f64,
    reasoning_effort: Option<String>,
    #[serde(flatten)]
    body: Body,
}

impl Sampling {
    fn options(&self, model: &str) -> ModelOptions {
        ModelOptions {
            model: Some(model.into()),
            temperature: Some(self.temperature),
            reasoning_effort: self.reasoning_effort.clone(),
            body: Some(self.body.clone()),
            ..ModelOptions::default()
        }
    }
}

/// The recipe of the latest crawl by the model with the most answers. A remote model comes before a local one.
pub fn crawl(store: &Store) -> Result<Option<CrawlRecipe>> {
    let (setups, mut past) =
        (store.replies().past_setups::<Sampling>(Purpose::Crawl)?, store.lineage().past_questions()?);
    let filters: HashMap<_, _> =
        store.raw().filters::<Rules>()?.into_iter().map(|(id, _, rules)| (id, rules)).collect();
    past.retain(|past| setups.contains_key(&past.setup) && filters.contains_key(&past.filter));
    let mut answers = HashMap::<&str, usize>::new();
    past.iter().for_each(|past| *answers.entry(&setups[&past.setup].model).or_default() += 1);
    let Some((name, _)) = answers.into_iter().max_by_key(|&(name, count)| (!is_local(name), count, name)) else {
        return Ok(None);
    };
    past.retain(|past| setups[&past.setup].model == name);
    // Beside other seeds, pairs come from filling gaps.
    let pairs = past.iter().all(|past| past.round > 1 || past.concept.is_some() && past.culture.is_some());
    let is_of_crawl =
        |concept: &Option<String>, culture: &Option<String>| pairs || concept.is_none() || culture.is_none();
    let Some(latest) = past.iter().rfind(|past| is_of_crawl(&past.concept, &past.culture)) else { return Ok(None) };
    let (sampling, rules) = (&setups[&latest.setup].sampling, &filters[&latest.filter]);
    let terms = |rules: &Rules| (rules.manner.seed, rules.manner.count, rules.manner.own_language);
    past.retain(|past| {
        let theirs = &filters[&past.filter];
        setups[&past.setup].sampling == *sampling
            && terms(theirs) == terms(rules)
            && (&theirs.theme, &theirs.attributes) == (&rules.theme, &rules.attributes)
            && theirs.only_cultures == rules.only_cultures
    });

    let names = NameResolver::new(rules.names.clone()).map_err(Error::input)?;
    let words = Vec::from_iter(past.iter().rev().map(|past| {
        let own = past.culture.as_deref().filter(|_| rules.manner.own_language);
        PastRequest {
            concept: past.concept.as_deref(),
            culture: past.culture.as_deref(),
            language: own.and_then(|culture| names.gazetteer.language(&names.gazetteer.resolve(culture))),
            fixed: &setups[&past.setup].fixed,
            question: &past.question,
        }
    }));
    let translations = if rules.manner.own_language { store.replies().past_translations(name)? } else { Vec::new() };
    let prompts = match &rules.prompts {
        Some(kept) => kept.clone(),
        None => recover_prompts(&words, &translations, rules)?,
    };

    past.retain(|past| is_of_crawl(&past.concept, &past.culture));
    let (mut rounds, mut seen) = (HashMap::<u32, usize>::new(), HashSet::new());
    past.retain(|past| seen.insert((past.concept.clone(), past.culture.clone())));
    past.iter().for_each(|past| *rounds.entry(past.round).or_default() += 1);
    let seeds = || past.iter().filter(|past| past.round == 1);
    let mut lists = Lists {
        concepts: distinct(seeds().filter_map(|past| past.concept.as_ref())),
        cultures: distinct(seeds().filter_map(|past| past.culture.as_ref())),
        only_cultures: Some(rules.only_cultures.clone()).filter(|names| !names.is_empty()),
        exclude: distinct(rules.exclude.iter()),
        categories: store.claims().taxonomy()?,
        built_in: None,
    };
    let flags: Option<Vec<String>> = store.note(FLAGS_NOTE)?;
    let had_seeds = flags.iter().flatten().any(|flag| flag == "seeds");
    // A refresh of format 1 left the same note as a crawl of the built-in seeds, but may have had any subjects.
    let built_in = lists.built_in()?.concepts;
    let is_built_in =
        flags.is_some() && !had_seeds && lists.concepts.iter().flatten().all(|name| built_in.contains(name));
    if is_built_in && !pairs {
        (lists.concepts, lists.cultures) = (None, None);
    }
    let is_from_command = had_seeds || is_built_in;
    let plan = CrawlPlan {
        rounds: rounds.keys().max().copied().and_then(NonZeroU32::new),
        samples: store.note::<NonZeroU32>(SAMPLES_NOTE)?.filter(|_| !is_local(name) || lists.names_seeds()),
        seed: Some(rules.manner.seed),
        theme: rules.theme.clone(),
        attribute: (!rules.attributes.is_empty()).then(|| rules.attributes.iter().map(ToString::to_string).collect()),
        pairs: pairs.then_some(true),
        own_language: Some(rules.manner.own_language),
        assertions_per_request: NonZeroU32::new(rules.manner.count),
        max_words: NonZeroUsize::new(rules.max_words),
        ..CrawlPlan::default()
    };
    let mut options = sampling.options(name);
    // A temperature that was given held for the translations too, which otherwise have none.
    let was_given =
        store.replies().last_setup::<Sampling>(name, Purpose::Translate)?.is_some_and(|it| it.sampling == *sampling);
    options.temperature.take_if(|value| *value == usual_temperature(is_local(name)) && !was_given);
    let model = ModelRecipe::new(name.into(), store.replies().last_service(name)?, &options);
    let mut recipe = CrawlRecipe { model, plan, lists, prompts, inferred: None };
    let largest_round = rounds.into_values().max().and_then(NonZeroUsize::new);
    let is_whole = fit(&mut recipe, options, largest_round, &names, store)?;
    recipe.inferred = Some(Inferred { is_from_command, is_guess: !is_whole && (pairs || !is_from_command) });
    Ok(Some(recipe))
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Option<Vec<String>> {
    let mut seen = HashSet::new();
    Some(Vec::from_iter(names.filter(|&name| seen.insert(name)).cloned())).filter(|names| !names.is_empty())
}

/// Replies do not record the strategy or the limit on subjects, so this picks those that leave the fewest uncached
/// requests. Returns whether there are none.
fn fit(
    recipe: &mut CrawlRecipe,
    model: ModelOptions,
    bound: Option<NonZeroUsize>,
    names: &NameResolver,
    store: &Store,
) -> Result<bool> {
    let mut settings =
        Settings { kept_lists: recipe.lists.clone(), kept_prompts: recipe.prompts.clone(), ..Settings::default() };
    // Nothing is sent, so no service's settings need be right.
    settings.crawler = ModelOptions { unconfirmed_service: Some(String::new()), ..model };
    let mut least = u64::MAX;
    for (max_subjects, strategy) in
        [None, bound].into_iter().flat_map(|most| [(most, Strategy::Fixed), (most, Strategy::Adaptive)])
    {
        let plan = CrawlPlan { max_subjects, strategy: Some(strategy), ..recipe.plan.clone() };
        settings.crawl = plan.clone().options();
        let left = match Crawl::check(&settings, names).and_then(|mut crawl| {
            crawl.screens = false;
            crawl.workload(store)
        }) {
            Ok((workload, _)) => workload.requests,
            // Such a recipe is rejected when it is run, and must not make other jobs fail.
            Err(error) if error.kind() == ErrorKind::Input => continue,
            Err(error) => return Err(error),
        };
        if left < least {
            (least, recipe.plan) = (left, plan);
        }
        if least == 0 {
            break;
        }
    }
    Ok(least == 0)
}

/// The recipe of most claims, parsed from a description like "judge model, summarizer model, model NAME (prompt …),
/// embedder NAME, …".
pub fn consolidation(store: &Store) -> Result<Option<ConsolidationRecipe>> {
    let mut used = store.views().recipes_in_use()?;
    used.retain(|(description, _)| description.contains(", summarizer "));
    let Some((description, _)) = used.into_iter().max_by_key(|used| used.1) else { return Ok(None) };
    let between = |start, end| Some(description.split_once(start)?.1.rsplit_once(end)?.0);
    let (head, _) = description.split_once(", summarizer ").unwrap_or_default();
    let judges = [("judge model", Judge::Model), ("judge local", Judge::Local), ("judge none", Judge::None)];
    let plan = ConsolidationPlan {
        method: head.ends_with("method mango").then_some(Method::Mango),
        judge: judges.into_iter().find_map(|(words, judge)| head.ends_with(words).then_some(judge)),
        summarizer: Some(if description.contains(", summarizer medoid") {
            Summarizer::Medoid
        } else {
            Summarizer::Model
        }),
        embedder: between(", embedder ", ", rules ").map(Into::into),
    };
    let mut recipe = ConsolidationRecipe { model: None, plan, prompts: KeptPrompts::new() };
    let Some(name) = between(", model ", " (prompt ") else { return Ok(Some(recipe)) };
    let (purpose, file) = match recipe.plan.judge {
        Some(Judge::Model) => (Purpose::Judge, DefaultFile::JUDGE_PROMPT),
        _ => (Purpose::Summarize, DefaultFile::SUMMARY_PROMPT),
    };
    let setup = store.replies().last_setup::<Sampling>(name, purpose)?;
    if name != Model::DEFAULT_OF_FORMAT_1 && name != Model::default_name() {
        let options = setup.as_ref().map(|setup| setup.sampling.options(name)).unwrap_or_default();
        recipe.model = Some(ModelRecipe::new(name.into(), store.replies().last_service(name)?, &options));
    }
    let is_default = |fixed: &str| {
        DEFAULTS_OF_FORMAT_1.contains(&Digest::of([fixed]).short()) || file.text.starts_with(&format!("{fixed}\n---"))
    };
    if let Some(setup) = setup.filter(|setup| !is_default(&setup.fixed)) {
        recipe.prompts.insert(file.name.into(), format!("{}\n---\n{QUESTION_OF_FORMAT_1}\n", setup.fixed));
    }
    Ok(Some(recipe))
}
