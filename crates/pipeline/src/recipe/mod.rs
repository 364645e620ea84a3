//! How a dataset was made: its models, seeds, prompts, sampling, scope, aliases, judge and summariser.
//!
//! The store keeps the recipe, with the contents of its files. A dataset may come from anyone, so the recipe never
//! decides where a request goes: that is remembered for the user, in [`connection`].

mod aliases;
mod changes;
mod connection;
mod files;
mod infer;
mod resolve;
mod role;

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;

pub use aliases::{ALIASES_FILE, name_resolver};
pub use changes::embedded_joins;
pub use files::Audience;
use folkways_core::{Digest, Result, UserRule, public_model_name, to_json};
use folkways_llm::{is_local, sampling_fields};
use folkways_settings::credentials::Body;
use folkways_settings::{
    ConsolidateOptions, CrawlOptions, Judge, KeptPrompts, Lists, Method, ModelOptions, Strategy, Summarizer,
    is_portable,
};
use folkways_store::Store;
pub use resolve::{Job, Resolved, kept_default_model};
use serde::{Deserialize, Serialize};

const CRAWL_NOTE: &str = "recipe of the crawl";
const CONSOLIDATION_NOTE: &str = "recipe of the consolidation";
/// A refresh asks another dataset's questions, so its recipe serves only to resume it.
const REFRESH_NOTE: &str = "recipe of the refresh";

#[derive(Clone, Default)]
pub struct Recipe {
    crawl: Option<CrawlRecipe>,
    consolidation: Option<ConsolidationRecipe>,
    aliases: Vec<UserRule>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CrawlRecipe {
    model: ModelRecipe,
    plan: CrawlPlan,
    lists: Lists,
    /// All of the crawl's prompts, so that new defaults in a later release do not invalidate the cache.
    prompts: KeptPrompts,
    #[serde(skip)]
    inferred: Option<infer::Inferred>,
}

/// The crawl's options that name no file.
#[derive(Clone, Default, Serialize, Deserialize)]
struct CrawlPlan {
    theme: Option<String>,
    attribute: Option<Vec<String>>,
    rounds: Option<NonZeroU32>,
    samples: Option<NonZeroU32>,
    strategy: Option<Strategy>,
    seed: Option<u64>,
    max_subjects: Option<NonZeroUsize>,
    max_followed: Option<NonZeroUsize>,
    pairs: Option<bool>,
    fill_gaps: Option<bool>,
    own_language: Option<bool>,
    assertions_per_request: Option<NonZeroU32>,
    max_words: Option<NonZeroUsize>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ConsolidationRecipe {
    /// `None` where no model was named.
    model: Option<ModelRecipe>,
    plan: ConsolidationPlan,
    /// Only those that the user has edited. The others are the current release's defaults.
    prompts: KeptPrompts,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct ConsolidationPlan {
    method: Option<Method>,
    judge: Option<Judge>,
    summarizer: Option<Summarizer>,
    embedder: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ModelRecipe {
    name: String,
    /// The service's address. It is only a key to the user's own settings for that service.
    service: Option<String>,
    temperature: Option<f64>,
    reasoning_effort: Option<String>,
    max_output_tokens: Option<NonZeroU32>,
    /// The extra fields that a recipe may hold.
    body: Body,
    /// A digest of all the extra body fields that are part of the cache key.
    body_digest: u64,
}

impl Recipe {
    /// The stored recipe, or else one inferred from the replies and claims.
    pub fn of(store: &Store) -> Result<Self> {
        let crawl = store.note(CRAWL_NOTE)?.map_or_else(|| infer::crawl(store), |kept| Ok(Some(kept)))?;
        Ok(Self { crawl, consolidation: Self::consolidation_of(store)?, aliases: aliases::kept(store)? })
    }

    pub fn theme(&self) -> Option<String> {
        self.crawl.as_ref()?.plan.theme.clone()
    }

    fn consolidation_of(store: &Store) -> Result<Option<ConsolidationRecipe>> {
        let Some(mut kept) = store.note::<ConsolidationRecipe>(CONSOLIDATION_NOTE)? else {
            return infer::consolidation(store);
        };
        // A mistyped path is not kept, so the embedder is the one that made the claims.
        if kept.plan.embedder.as_ref().is_some_and(|name| public_model_name(name) != *name && !Path::new(name).exists())
        {
            kept.plan.embedder = infer::consolidation(store)?.and_then(|made| made.plan.embedder);
        }
        Ok(Some(kept))
    }

    pub fn is_empty(&self) -> bool {
        self.crawl.is_none() && self.consolidation.is_none()
    }

    /// Whether the dataset's recipe or replies name a remote model.
    pub fn names_remote_model(store: &Store) -> Result<bool> {
        let crawler = store.note::<CrawlRecipe>(CRAWL_NOTE)?.map(|crawl| crawl.model);
        let judge = store.note::<ConsolidationRecipe>(CONSOLIDATION_NOTE)?.and_then(|kept| kept.model);
        let mut names =
            crawler.into_iter().chain(judge).map(|model| model.name).chain(store.accounts().models_asked()?);
        Ok(names.any(|name| !is_local(&name)))
    }

    /// The concepts in the user's seed file, and those that any crawl of the dataset has started from.
    pub fn seed_concepts(store: &Store) -> Result<BTreeSet<String>> {
        let listed = store.note::<CrawlRecipe>(CRAWL_NOTE)?.and_then(|crawl| crawl.lists.concepts);
        let asked = store.replies().seeds_asked()?.into_iter().filter_map(|(concept, _)| concept);
        Ok(listed.into_iter().flatten().chain(asked).collect())
    }
}

impl ModelRecipe {
    fn new(name: String, service: Option<String>, options: &ModelOptions) -> Self {
        let mut body = sampling_fields(&options.body.clone().unwrap_or_default());
        body.values_mut().for_each(serde_json::Value::sort_all_objects);
        let body_digest = Digest::of([to_json(&body)]).short();
        body.retain(|field, value| is_portable(field, value));
        Self {
            service: service.filter(|_| !is_local(&name)),
            name,
            temperature: options.temperature,
            reasoning_effort: options.reasoning_effort.clone().filter(|level| !level.trim().is_empty()),
            max_output_tokens: options.max_output_tokens,
            body,
            body_digest,
        }
    }

    /// Filtered again on reading, since the store may be untrusted.
    fn portable_body(&self) -> Body {
        self.body.clone().into_iter().filter(|(field, value)| is_portable(field, value)).collect()
    }
}

impl CrawlPlan {
    fn options(self) -> CrawlOptions {
        CrawlOptions {
            theme: self.theme,
            attribute: self.attribute,
            max_followed: self.max_followed,
            rounds: self.rounds,
            samples: self.samples,
            strategy: self.strategy,
            seed: self.seed,
            max_subjects: self.max_subjects,
            pairs: self.pairs,
            fill_gaps: self.fill_gaps,
            own_language: self.own_language,
            assertions_per_request: self.assertions_per_request,
            max_words: self.max_words,
            ..CrawlOptions::default()
        }
    }
}

impl ConsolidationPlan {
    fn options(self) -> ConsolidateOptions {
        let Self { method, judge, summarizer, embedder } = self;
        ConsolidateOptions { method, judge, summarizer, embedder }
    }
}
