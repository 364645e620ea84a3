//! Human review: validating verdicts, the queues that offer claims, and summary statistics.

mod desk;
mod entry;
mod ledger;
mod queue;
mod sheet;
mod summary;

pub use desk::Desk;
pub use entry::{NewVerdict, reviewer_name};
pub use queue::{QueuePage, Queued, ReviewQueue};
pub use sheet::{Sheet, SheetReport, import_sheet};
pub use summary::ReviewSummary;
