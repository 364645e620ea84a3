//! How a message names a setting: `format!("Raise {MAX_COST}")`.
//!
//! The name is chosen as the message is made, so text from users, models and services is never rewritten.

use std::fmt;
use std::sync::OnceLock;

use serde::{Serialize, Serializer};

/// A setting, by its key. It is shown in backticks, as `` `max_cost` ``, unless the program has another way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Setting(&'static str);

static NAMING: OnceLock<fn(&str) -> String> = OnceLock::new();

impl Setting {
    pub fn key(self) -> &'static str {
        self.0
    }

    /// Has `name` turn a key into the name that this program's users know, such as a flag. The first call holds.
    pub fn show_with(name: fn(&str) -> String) {
        NAMING.get_or_init(|| name);
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMING.get() {
            Some(name) => f.write_str(&name(self.0)),
            None => write!(f, "`{}`", self.0),
        }
    }
}

/// As it is shown.
impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

macro_rules! settings {
    ($($constant:ident = $key:literal;)*) => {
        $(pub const $constant: Setting = Setting($key);)*
        /// Every setting that a message names.
        pub const NAMED: &[Setting] = &[$($constant),*];
    };
}

settings! {
    ABANDON_BATCHES = "abandon_batches";
    AGAINST = "against";
    ALIASES = "aliases";
    ALL = "all";
    ALLOW_HOST = "allow_host";
    API_KEY_ENV = "api_key_env";
    ASSERTIONS_PER_REQUEST = "assertions_per_request";
    ATTRIBUTE = "attribute";
    BACKGROUND = "background";
    BASE_IRI = "base_iri";
    BASE_URL = "base_url";
    BATCH = "batch";
    CATEGORY = "category";
    CHOICES = "choices";
    COLUMN = "column";
    MAP = "map";
    CONCEPTS = "concepts";
    CONTRADICTED_ONLY = "contradicted_only";
    COUNT = "count";
    CULTURE = "culture";
    CULTURES = "cultures";
    DATASET = "dataset";
    EXCLUDE = "exclude";
    FILL_GAPS = "fill_gaps";
    FORMAT = "format";
    GROUNDED = "grounded";
    HOST = "host";
    JSON = "json";
    JUDGE = "judge";
    JUDGE_MODEL = "judge_model";
    JUDGE_PRICE_IN = "judge_price_in";
    JUDGE_PRICE_OUT = "judge_price_out";
    KEEP = "keep";
    LENGTH = "length";
    LICENSE = "license";
    MAX_COST = "max_cost";
    MAX_FOLLOWED = "max_followed";
    MAX_OUTPUT_TOKENS = "max_output_tokens";
    MAX_REQUESTS = "max_requests";
    MAX_SUBJECTS = "max_subjects";
    MAX_TOPICS = "max_topics";
    MAX_WORDS = "max_words";
    METHOD = "method";
    MIN_AGREEMENT = "min_agreement";
    MIN_ATTESTATION = "min_attestation";
    MIN_CONFIDENCE = "min_confidence";
    MIN_CORRECTNESS = "min_correctness";
    MIN_GROUNDING = "min_grounding";
    MIN_SPECIFICITY = "min_specificity";
    MODEL = "model";
    NORM = "norm";
    NORMS = "norms";
    ONLY_CULTURES = "only_cultures";
    OTHER_CULTURES = "other_cultures";
    OUTPUT = "output";
    OWN_LANGUAGE = "own_language";
    PAIRS = "pairs";
    PORT = "port";
    PRICE_IN = "price_in";
    PRICE_OUT = "price_out";
    PROFILE = "profile";
    PROMPTS = "prompts";
    PROVIDER = "provider";
    QUEUE = "queue";
    REASONING_EFFORT = "reasoning_effort";
    REPLACE_SOURCES = "replace_sources";
    REVIEWER = "reviewer";
    ROUNDS = "rounds";
    SAMPLE = "sample";
    SAMPLES = "samples";
    SEED = "seed";
    SOURCE_LINES = "source_lines";
    SPEAKER = "speaker";
    SUPPORTED_BY = "supported_by";
    TABLE = "table";
    TASK = "task";
    TASKS = "tasks";
    TEMPERATURE = "temperature";
    THEME = "theme";
    TIMEOUT = "timeout";
    TITLE = "title";
    TOP = "top";
    TPM = "tpm";
    TURNS = "turns";
    VOTES = "votes";
    YES = "yes";
}
