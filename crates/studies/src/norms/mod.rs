//! Social norms in conversations, after NormSAGE (Fung et al. 2022).
//!
//! `discover` splits conversations with `scene`, gets proposed norms from `finder`, checks them with `screen` and
//! `examiner`, and merges them with `duplicates`. `check` uses `examiner` on the norms that `library` retrieves. All
//! LLM requests go through `inquiry`.

mod check;
mod context;
mod discover;
mod duplicates;
mod examiner;
mod finder;
mod inquiry;
mod jobs;
mod library;
mod poll;
mod profiles;
mod prompt;
mod rate;
mod scene;
mod screen;
pub mod transcripts;

pub use check::{CheckOptions, Checker, Checking, Finding};
pub use context::ContextOptions;
pub use discover::{DiscoverOptions, Discovery};
pub use inquiry::{Inquiry, Spent};
pub use jobs::{Discovered, Outcome, Rated, Run, check_norms, discover_norms, rate_norms};
pub use rate::{RateOptions, Rater};
