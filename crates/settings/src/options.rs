//! Every setting, under its key in the settings file. `None` means the default.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::credentials::{credentials_in, take_credentials};
use super::{Provider, base_url_variable};

/// Which chat model to ask, where, and how fast.
#[derive(Clone, Default, Deserialize)]
pub struct ModelOptions {
    /// A service's model, or `local:NAME_OR_PATH` to run one in process. Default: the dataset's, else the embedded
    /// model.
    pub model: Option<String>,
    /// A known service, with its URL, key variable and accepted parameters. Default: the one at `base_url`.
    pub provider: Option<Provider>,
    /// An OpenAI-compatible service. Default: with `model`, OPENAI_BASE_URL; else the dataset's last one, else OpenAI.
    pub base_url: Option<String>,
    /// Requests a minute. Default: learned from the service.
    pub rpm: Option<NonZeroU64>,
    /// Tokens a minute. Default: learned from the service.
    pub tpm: Option<NonZeroU64>,
    /// The most requests in flight. Default: finds its own level.
    pub concurrency: Option<NonZeroUsize>,
    /// How long to wait for one reply. Default: 180.
    pub timeout: Option<f64>,
    /// Price of a million input tokens. Default: from the price table.
    pub price_in: Option<f64>,
    /// Price of a million output tokens. Default: from the price table.
    pub price_out: Option<f64>,
    /// Sampling temperature. Default: 1 to crawl, lower in process; 0 to judge.
    pub temperature: Option<f64>,
    /// A hard limit on the tokens of one reply. Default: what the request needs, and more if reasoning uses that up.
    pub max_output_tokens: Option<NonZeroU32>,
    /// How much a model reasons: none, minimal, low, medium, high or another level. Default: the least that it allows.
    pub reasoning_effort: Option<String>,
    /// Use the Batch API: half the price, answered within a day.
    pub batch: Option<bool>,
    /// Have workers do the model work, through the PostgreSQL database at this URL.
    pub queue: Option<String>,
    /// The variable that holds this service's key. Default: the provider's, or OPENAI_API_KEY for OPENAI_BASE_URL.
    pub api_key_env: Option<String>,
    /// Extra HTTP headers. `${NAME}` in a value stands for that environment variable.
    pub headers: Option<BTreeMap<String, String>>,
    /// Extra fields for each request's body.
    pub body: Option<BTreeMap<String, serde_json::Value>>,
    /// The service that the dataset names, where the user has not.
    #[serde(skip)]
    pub unconfirmed_service: Option<String>,
}

/// Limits on all that a dataset buys.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct BudgetOptions {
    /// Cap on the dataset's total spend; it is remembered. Default: 5.
    pub max_cost: Option<f64>,
    /// Cap on the dataset's total requests; a model with no known price needs one, and it is then remembered.
    pub max_requests: Option<u32>,
    /// A price table, or LiteLLM's JSON file, that comes before the built-in one.
    pub prices: Option<PathBuf>,
    /// Ask again what the model or a content filter has refused, and try again the parameters that the service has.
    #[serde(skip)]
    pub retry_refused: Option<bool>,
    /// Give up on open batches that cannot be collected; they are charged at their worst case.
    #[serde(skip)]
    pub abandon_batches: Option<bool>,
}

/// What a crawl asks about.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct CrawlOptions {
    /// Seed concepts as text, CSV or TSV. Naming one seed file turns the other default list off.
    pub concepts: Option<PathBuf>,
    /// Seed cultures as text, CSV or TSV.
    pub cultures: Option<PathBuf>,
    /// What the crawl is about. An empty one lifts the dataset's.
    pub theme: Option<String>,
    /// More to ask of each assertion, each `NAME=A|B|C` or `NAME=DESCRIPTION`. An empty one lifts the dataset's.
    pub attribute: Option<Vec<String>>,
    /// The seed files' column, by name or number. Default: "concept" or "culture".
    pub column: Option<String>,
    /// Each round asks about what the last one mentioned; 1 asks about the seeds only. Default: 2.
    pub rounds: Option<NonZeroU32>,
    /// Requests for each subject; with the adaptive strategy, the most on average. Default: 3, or 2 in process.
    pub samples: Option<NonZeroU32>,
    /// How samples are shared among subjects. Default: fixed.
    pub strategy: Option<Strategy>,
    /// Chooses the examples in the prompts; another seed buys new samples. Default: 0.
    pub seed: Option<u64>,
    /// The most subjects in a round, most mentioned first.
    pub max_subjects: Option<NonZeroUsize>,
    /// The most subjects in each round after the first. Default: `max_subjects`.
    pub max_followed: Option<NonZeroUsize>,
    /// Keep to these cultures and the groups within them. An empty path lifts the dataset's list.
    pub only_cultures: Option<PathBuf>,
    /// Concepts and cultures that are neither asked about nor kept.
    pub exclude: Option<PathBuf>,
    /// Ask about each seed concept in each seed culture.
    pub pairs: Option<bool>,
    /// Ask about the emptiest cells of `audit coverage`, a culture and a concept together.
    pub fill_gaps: Option<bool>,
    /// Ask about a culture in its own language, and keep the original beside the English.
    pub own_language: Option<bool>,
    /// How many assertions a request asks for. The default is 12, and fewer in process.
    pub assertions_per_request: Option<NonZeroU32>,
    /// The longest assertion that is asked for and kept, in words. The default is 25.
    pub max_words: Option<NonZeroUsize>,
}

/// How raw assertions become claims.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct ConsolidateOptions {
    /// How concepts, cultures and statements are grouped.
    pub method: Option<Method>,
    /// Who decides which statements agree. Default: model if one is named and writes the summaries, else local.
    pub judge: Option<Judge>,
    /// Who words each claim. Default: model.
    pub summarizer: Option<Summarizer>,
    /// The embedder: a hub model or a folder with ONNX weights.
    pub embedder: Option<String>,
}

/// Files that both the crawl and consolidation read.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct FileOptions {
    /// Names that are the same or must stay apart. The default is `aliases.csv` in the dataset, if it is there.
    pub aliases: Option<PathBuf>,
    /// A folder of prompts and examples that replace the built-in ones of the same name.
    pub prompts: Option<PathBuf>,
}

/// How samples are shared among subjects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    /// Stop on subjects that run dry, and spend the savings on productive ones
    Adaptive,
    /// Ask each subject exactly `samples` times
    Fixed,
}

/// How concepts, cultures and statements are grouped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// Cultures by the gazetteer, concepts by meaning, statements by a judge
    Default,
    /// MANGO's published Ward clustering, which merges opposites; for comparison
    Mango,
}

/// Who decides which statements say the same and which contradict each other.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Judge {
    /// The chat model
    Model,
    /// An inference model in process
    Local,
    /// Vectors alone, cautiously
    None,
}

/// Who words each claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Summarizer {
    /// The chat model, unless it adds to what the members say
    Model,
    /// The most central member
    Medoid,
}

/// The struct literal makes a field that is left out here a compile error.
macro_rules! layered {
    ($name:ident $(through $inheritable:ident)?: $($field:ident),*) => {
        impl $name {
            /// These options, with `fallback`'s in place of those that are not set.
            #[must_use]
            pub fn or(self, fallback: Self) -> Self {
                $(let fallback = self.$inheritable(fallback);)?
                Self { $($field: self.$field.or(fallback.$field)),* }
            }
        }
    };
}

layered!(ModelOptions through inheritable: model, provider, base_url, rpm, tpm, concurrency, timeout, price_in, price_out,
    temperature, max_output_tokens, reasoning_effort, batch, queue, api_key_env, headers, body, unconfirmed_service);
layered!(BudgetOptions: max_cost, max_requests, prices, retry_refused, abandon_batches);
layered!(CrawlOptions: concepts, cultures, theme, attribute, column, rounds, samples, strategy, seed, max_subjects,
    max_followed, only_cultures, exclude, pairs, fill_gaps, own_language, assertions_per_request, max_words);
layered!(ConsolidateOptions: method, judge, summarizer, embedder);
layered!(FileOptions: aliases, prompts);

impl ModelOptions {
    /// A price belongs to one model at one service, and a key to one service.
    fn inheritable(&self, mut fallback: Self) -> Self {
        let differ = |ours: Option<&str>, theirs: Option<&str>| ours.zip(theirs).is_some_and(|(a, b)| a != b);
        if differ(self.model.as_deref(), fallback.model.as_deref()) {
            (fallback.price_in, fallback.price_out) = (None, None);
        }
        if fallback.names_service() && self.is_elsewhere_than(&fallback) {
            fallback.leave_service();
            fallback.base_url = None;
        }
        fallback
    }

    pub fn names_service(&self) -> bool {
        self.base_url.is_some() || self.provider.is_some()
    }

    /// The base URL that these options or the environment give.
    pub fn url(&self) -> Option<String> {
        self.base_url.clone().or_else(|| self.provider.map_or_else(base_url_variable, Provider::url))
    }

    /// Whether these options name another service than `shared` does.
    pub fn is_elsewhere_than(&self, shared: &Self) -> bool {
        let root = |url: &str| url.trim().trim_end_matches('/').to_owned();
        let theirs = shared.base_url.clone().or_else(|| shared.provider?.url());
        match (&self.base_url, self.provider) {
            // Azure's URL can come from another layer than its name.
            (Some(ours), _) => theirs.map_or(shared.provider.is_none(), |theirs| root(&theirs) != root(ours)),
            (None, Some(ours)) => Some(ours) != shared.provider.or_else(|| Provider::at(&theirs?)),
            (None, None) => false,
        }
    }

    pub fn has_key(&self) -> bool {
        self.api_key_env.is_some()
            || self.headers.is_some()
            || self.body.iter().any(|body| !credentials_in(body).is_empty())
    }

    /// Drops what was meant for the service that these options had.
    pub(super) fn leave_service(&mut self) {
        (self.provider, self.api_key_env, self.headers) = (None, None, None);
        (self.price_in, self.price_out) = (None, None);
        self.body.iter_mut().for_each(|body| drop(take_credentials(body)));
    }
}

impl ConsolidateOptions {
    /// The judge, given whether the user has named a chat model. MANGO's method has none.
    pub fn judge_in_force(&self, has_model: bool) -> Option<Judge> {
        let by_default =
            if has_model && self.summarizer != Some(Summarizer::Medoid) { Judge::Model } else { Judge::Local };
        (self.method != Some(Method::Mango)).then(|| self.judge.unwrap_or(by_default))
    }

    /// The embedded model's summaries drop the names of customs, so it writes them only if it is asked to.
    pub fn summarizer_in_force(&self, has_model: bool) -> Summarizer {
        let uses_model = has_model || self.judge_in_force(has_model).is_none_or(|judge| judge == Judge::Model);
        self.summarizer.unwrap_or(if uses_model { Summarizer::Model } else { Summarizer::Medoid })
    }
}

/// The URL and the headers may hold keys, so they are left out.
impl std::fmt::Debug for ModelOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelOptions").field("model", &self.model).finish_non_exhaustive()
    }
}
