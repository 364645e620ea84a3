//! Folkways distils cultural knowledge out of language models.
//!
//! It asks a model about concepts and cultures, follows what the answers mention, and consolidates the raw
//! sentences into claims with their evidence. Everything starts from a [`Dataset`]:
//!
//! ```no_run
//! use folkways::{Control, Dataset, Settings};
//!
//! let mut settings = Settings::default();
//! settings.model.model = Some("gpt-6-luna".into());
//! settings.budget.max_cost = Some(2.0);
//!
//! let dataset = Dataset::new("outputs/first");
//! dataset.run(&settings, &Control::default())?;
//! dataset.each_claim(|claim| println!("{}: {}", claim.assertion.culture, claim.assertion.text))?;
//! # Ok::<(), folkways::Error>(())
//! ```

mod audit;
mod bounds;
mod cli;
mod consolidate;
mod control;
mod counts;
mod crawl;
mod dataset;
mod dialogue;
mod diff;
mod error;
mod formats;
mod html;
mod knowledge;
mod llm;
#[allow(missing_docs, reason = "reachable only through `unstable`")]
mod matching;
#[allow(missing_docs, reason = "reachable only through `unstable`")]
mod models;
mod net;
mod norms;
mod publish;
mod queue;
mod recipe;
mod refresh;
mod review;
mod search;
mod settings;
mod store;
mod sync;
mod verify;
mod web;

pub use consolidate::{AliasHint, ConsolidateReport};
pub use control::{Control, Progress, TaskId, Unit};
pub use crawl::CrawlReport;
pub use dataset::{
    Dataset, Estimate, Evidence, ExportFormat, ExportOptions, ExportReport, Fallback, Found, Hit, ImportReport,
    NewVerdict, Omitted, Query, Report, ReviewQueue, Searcher, Table,
};
pub use error::{Error, ErrorKind};
pub use knowledge::{
    Action, Assertion, Basis, Claim, Flag, Id, Member, ParseIdError, Reason, Review, ReviewState, Scores, Usd, Verdict,
};
pub use llm::{Forecast, Stop, Traffic};
pub use settings::{
    BudgetOptions, ClaimFilter, ConsolidateOptions, CrawlOptions, FileOptions, Flagged, Judge, Method, ModelOptions,
    Settings, Strategy, Summarizer,
};
pub use store::{FailedRequest, RawAssertion, Source, Status};

/// What the command and this repository's benchmarks reach into. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::cli::{command_line, main as command};
    pub use crate::knowledge::Gazetteer;

    pub mod matching {
        pub use crate::matching::*;
    }

    pub mod models {
        pub use crate::models::*;
    }
}
