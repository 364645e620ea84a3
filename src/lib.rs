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

#[allow(missing_docs, reason = "reachable only through `unstable`")]
mod consolidate;
mod control;
mod crawl;
mod dataset;
mod error;
mod formats;
mod knowledge;
mod llm;
#[allow(missing_docs, reason = "reachable only through `unstable`")]
mod models;
mod net;
mod settings;
mod store;

pub use consolidate::ConsolidateReport;
pub use control::{Control, Progress, TaskId, Unit};
pub use crawl::CrawlReport;
pub use dataset::{Dataset, Estimate, Evidence, ImportReport, Report, Table};
pub use error::{Error, ErrorKind};
pub use knowledge::{Assertion, Claim, Id, Member, ParseIdError, Reason, Usd};
pub use llm::{Forecast, Stop, Traffic};
pub use settings::{
    BudgetOptions, ConsolidateOptions, CrawlOptions, FileOptions, Judge, Method, ModelOptions, Settings, Strategy,
    Summarizer, write_defaults,
};
pub use store::{FailedRequest, RawAssertion, Source, Status};

/// What this repository's benchmarks reach into. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::consolidate::{concept_names, concepts, local_judge, pairs, topic, vector_judge, weights};
    pub use crate::knowledge::Gazetteer;

    pub mod models {
        pub use crate::models::*;
    }
}
