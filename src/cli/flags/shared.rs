//! The groups of flags that several commands have.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::ArgAction;
use clap::builder::{OsStringValueParser, TypedValueParser};
use folkways_core::ReviewState;
use folkways_settings::{
    BudgetOptions, ClaimFilter, ConsolidateOptions, CrawlOptions, FileOptions, Flagged, Judge, Method, ModelOptions,
    Provider, Strategy, Summarizer,
};

use super::{choice, flags};

flags! {
    #[command(next_help_heading = "Model")]
    ModelFlags => ModelOptions {
        /// A service's model, or local:NAME_OR_PATH to run one in process [default: the dataset's, else the embedded model]
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
        /// A known service, with its URL, key variable and accepted parameters [default: the one at --base-url]
        #[arg(long, value_name = "NAME", ignore_case = true, value_parser = choice::<Provider>())]
        provider: Option<Provider>,
        /// An OpenAI-compatible service [default: with --model, OPENAI_BASE_URL; else the dataset's last one, else OpenAI]
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        /// Requests a minute [default: learned from the service]
        #[arg(long, value_name = "N")]
        rpm: Option<NonZeroU64>,
        /// Tokens a minute [default: learned from the service]
        #[arg(long, value_name = "N")]
        tpm: Option<NonZeroU64>,
        /// The most requests in flight [default: finds its own level]
        #[arg(long, value_name = "N")]
        concurrency: Option<NonZeroUsize>,
        /// How long to wait for one reply [default: 180]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<f64>,
        /// Price of a million input tokens [default: from the price table]
        #[arg(long, value_name = "USD")]
        price_in: Option<f64>,
        /// Price of a million output tokens [default: from the price table]
        #[arg(long, value_name = "USD")]
        price_out: Option<f64>,
        /// Sampling temperature [default: 1 to crawl, lower in process; 0 to judge]
        #[arg(long, value_name = "T")]
        temperature: Option<f64>,
        /// A hard limit on the tokens of one reply [default: what the request needs, and more if reasoning uses that up]
        #[arg(long, value_name = "N")]
        max_output_tokens: Option<NonZeroU32>,
        /// How much a model reasons: none, minimal, low, medium, high or another level [default: the least that it allows]
        #[arg(long, value_name = "LEVEL")]
        reasoning_effort: Option<String>,
        /// Use the Batch API: half the price, answered within a day
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        #[arg(value_name = "false", hide_possible_values = true)]
        batch: Option<bool>,
        /// Have workers do the model work, through this PostgreSQL database (postgres://…); see `folkways worker`
        #[arg(long, value_name = "URL", env = folkways_queue::VARIABLE, hide_env_values = true)]
        queue: Option<String>,
        /// The variable that holds this service's key [default: the provider's, or OPENAI_API_KEY for OPENAI_BASE_URL]
        #[arg(long, value_name = "NAME")]
        api_key_env: Option<String>,
    }
    without headers, body, unconfirmed_service
}

flags! {
    #[derive(Default)]
    #[command(next_help_heading = "Budget")]
    BudgetFlags => BudgetOptions {
        /// Cap on the dataset's total spend; it is remembered [default: 5]
        #[arg(long, value_name = "USD")]
        max_cost: Option<f64>,
        /// Cap on the dataset's total requests; a model with no known price needs one, and it is then remembered
        #[arg(long, value_name = "N")]
        max_requests: Option<u32>,
        /// A price table, or LiteLLM's JSON file, that comes before the built-in one
        #[arg(long, value_name = "FILE")]
        prices: Option<PathBuf>,
        /// Ask again what the model or a content filter has refused, and try again the parameters that the service has
        #[arg(long, action = ArgAction::SetTrue)]
        retry_refused: Option<bool>,
        /// Give up on open batches that cannot be collected; they are charged at their worst case
        #[arg(long, action = ArgAction::SetTrue)]
        abandon_batches: Option<bool>,
    }
}

flags! {
    #[command(next_help_heading = "Crawl")]
    CrawlFlags => CrawlOptions {
        /// Seed concepts as a list or a table; naming one seed file turns the other default list off
        #[arg(long, value_name = "FILE")]
        concepts: Option<PathBuf>,
        /// Seed cultures as a list or a table
        #[arg(long, value_name = "FILE")]
        cultures: Option<PathBuf>,
        /// What the crawl is about; it steers every question and later rounds, and '' lifts the dataset's
        #[arg(long, value_name = "TEXT")]
        theme: Option<String>,
        /// One more thing to ask of each assertion: 'NAME=A|B|C', or 'NAME=DESCRIPTION' for free text; repeat it for several
        #[arg(long, value_name = "NAME=…")]
        attribute: Option<Vec<String>>,
        /// The seed files' column, by name or number [default: "concept" or "culture"]
        #[arg(long, value_name = "NAME")]
        column: Option<String>,
        /// Each round asks about what the last one mentioned; 1 asks about the seeds only [default: 2]
        #[arg(long, value_name = "N")]
        rounds: Option<NonZeroU32>,
        /// Requests for each subject; with the adaptive strategy, the most on average [default: 3, or 2 in process]
        #[arg(long, value_name = "N")]
        samples: Option<NonZeroU32>,
        /// How samples are shared among subjects [default: fixed]
        #[arg(long, value_parser = choice::<Strategy>())]
        strategy: Option<Strategy>,
        /// Chooses the examples in the prompts; another seed buys new samples [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// The most subjects in a round, most mentioned first
        #[arg(long, value_name = "N")]
        max_subjects: Option<NonZeroUsize>,
        /// The most subjects in each round after the first [default: --max-subjects]
        #[arg(long, value_name = "N")]
        max_followed: Option<NonZeroUsize>,
        /// Keep to these cultures and the groups within them; '' lifts the dataset's list
        #[arg(long, value_name = "FILE", value_parser = OsStringValueParser::new().map(PathBuf::from))]
        only_cultures: Option<PathBuf>,
        /// Concepts and cultures that are neither asked about nor kept
        #[arg(long, value_name = "FILE")]
        exclude: Option<PathBuf>,
        /// Ask about each seed concept in each seed culture
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        #[arg(value_name = "false", hide_possible_values = true)]
        pairs: Option<bool>,
        /// Ask about the emptiest cells of `audit coverage`, a culture and a concept together
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        #[arg(value_name = "false", hide_possible_values = true)]
        fill_gaps: Option<bool>,
        /// Ask about a culture in its own language, and keep the original beside the English
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        #[arg(value_name = "false", hide_possible_values = true)]
        own_language: Option<bool>,
        /// How many assertions a request asks for [default: 12, and fewer in process]
        #[arg(long, value_name = "N")]
        assertions_per_request: Option<NonZeroU32>,
        /// The longest assertion that is asked for and kept [default: 25]
        #[arg(long, value_name = "N")]
        max_words: Option<NonZeroUsize>,
    }
}

flags! {
    #[command(next_help_heading = "Consolidation")]
    ConsolidateFlags => ConsolidateOptions {
        /// How concepts, cultures and statements are grouped
        #[arg(long, value_parser = choice::<Method>())]
        method: Option<Method>,
        /// Who decides which statements agree [default: model if one is named and writes the summaries, else local]
        #[arg(long, value_parser = choice::<Judge>())]
        judge: Option<Judge>,
        /// Who words each claim [default: model if one is named, else medoid]
        #[arg(long, value_parser = choice::<Summarizer>())]
        summarizer: Option<Summarizer>,
    }
    without embedder
}

flags! {
    #[derive(Default)]
    #[command(next_help_heading = "Files")]
    FileFlags => FileOptions {
        /// A folder of prompts and examples that replace the built-in ones of the same name
        #[arg(long, value_name = "DIR")]
        prompts: Option<PathBuf>,
    }
    without aliases
}

flags! {
    #[command(next_help_heading = "Filter")]
    FilterFlags => ClaimFilter {
        /// Said by at least this many independent samples
        #[arg(long, value_name = "N")]
        min_freq: Option<u64>,
        /// Its confidence, from 0 to 1, in place of the threshold below which the dataset holds claims back
        #[arg(long, value_name = "SCORE")]
        min_confidence: Option<f64>,
        /// The verifier's confidence that it holds, from 0 to 1
        #[arg(long, value_name = "SCORE")]
        min_correctness: Option<f64>,
        /// The verifier's agreement across rewordings of the question, from 0 to 1
        #[arg(long, value_name = "SCORE")]
        min_agreement: Option<f64>,
        /// How much more it holds of its culture than of others, from -1 to 1
        #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
        min_specificity: Option<f64>,
        /// How well documents support it, from 0 to 1
        #[arg(long, value_name = "SCORE")]
        min_attestation: Option<f64>,
        /// On this concept; repeat it for several
        #[arg(long, value_name = "NAME")]
        concept: Vec<String>,
        /// In this category of the seed table, or `none`; repeat it for several
        #[arg(long, value_name = "NAME")]
        category: Vec<String>,
        /// With this value of an attribute, or 'NAME=A|B' for either; repeat it for several attributes
        #[arg(long, value_name = "NAME=VALUE")]
        attribute: Vec<String>,
        /// Said by this model; repeat it to ask for several at once
        #[arg(long, value_name = "MODEL")]
        supported_by: Vec<String>,
        /// Said by at least this many models
        #[arg(long, value_name = "N")]
        min_models: Option<usize>,
        /// What to do with claims that are flagged as stereotypes [default: exclude]
        #[arg(long, value_parser = choice::<Flagged>())]
        flagged: Option<Flagged>,
        /// Where review has left it [default: all but rejected]
        #[arg(long, value_name = "STATE,…", value_delimiter = ',', value_parser = choice::<ReviewState>())]
        review: Vec<ReviewState>,
    }
}
