//! Social norms in conversations, after NormSAGE (Fung et al. 2022).
//!
//! `discover` splits conversations with `chunk`, gets proposed norms from `extractor`, checks them with `rule_checks`
//! and `verifier`, and merges them with `duplicates`. `check` uses `verifier` on the norms that `retriever` retrieves.
//! All LLM requests go through `llm_runner`.

mod check;
mod chunk;
mod context;
mod discover;
mod duplicates;
mod extractor;
mod jobs;
mod llm_runner;
mod poll;
mod profiles;
mod prompt;
mod rate;
mod retriever;
mod rule_checks;
pub mod transcripts;
mod verifier;

pub use check::{CheckOptions, Checker, Checking, Finding};
pub use context::ContextOptions;
pub use discover::{DiscoverOptions, Discovery};
pub use jobs::{Discovered, Outcome, Rated, Run, check_norms, discover_norms, rate_norms};
pub use llm_runner::{LlmRunner, Spent};
pub use rate::{RateOptions, Rater};
