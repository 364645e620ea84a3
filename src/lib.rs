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

#[doc(hidden)]
pub mod cli;

pub use folkways_core::{
    Action, Assertion, Basis, Citation, Claim, Control, Details, Error, ErrorKind, Flag, Id, Member, ParseIdError,
    Progress, Reason, Review, ReviewState, Scores, Stance, TaskId, Unit, Usd, Verdict,
};
pub use folkways_formats::Mapping;
pub use folkways_llm::{Forecast, Stop, Traffic};
pub use folkways_pipeline::consolidate::{AliasHint, ConsolidateReport};
pub use folkways_pipeline::crawl::CrawlReport;
pub use folkways_pipeline::dataset::{
    Dataset, Estimate, Evidence, ExportFormat, ExportOptions, ExportReport, Fallback, Found, Hit, ImportReport,
    NewVerdict, Omitted, Preview, Query, Report, ReviewQueue, Searcher, Table, Town,
};
pub use folkways_pipeline::verify::VerifyReport;
pub use folkways_settings::{
    BudgetOptions, ClaimFilter, ConsolidateOptions, CrawlOptions, FileOptions, Flagged, Judge, Method, ModelOptions,
    Provider, Settings, Strategy, Summarizer,
};
pub use folkways_store::{FailedRequest, RawAssertion, Source, Status};
