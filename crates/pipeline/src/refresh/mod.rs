//! Making a dataset from older ones: asking their questions again or merging them, and passing their ids on.

mod claim_matches;
mod folders;
mod forecast;
mod inheritance;
mod merge;
mod recheck;
mod verdicts;

pub use claim_matches::ClaimMatches;
pub use folders::{Aliases, open_source};
pub use forecast::{Pricing, forecast};
pub use inheritance::Inheritance;
pub use merge::{MergedSource, copy_evidence, pass_on_ids};
pub use recheck::{RecheckReport, Rechecker};
