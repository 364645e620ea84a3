//! Human review: validating verdicts, the queues that offer claims, and summary statistics.

mod index;
mod new_verdict;
mod queue;
mod regrouping;
mod service;
mod sheet;
mod summary;

pub use new_verdict::{NewVerdict, reviewer_name};
pub use queue::{Place, QueuePage, Queued, ReviewQueue, Start};
pub use service::ReviewService;
pub use sheet::{Sheet, SheetReport, import_sheet};
pub use summary::ReviewSummary;
