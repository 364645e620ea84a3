//! The jobs that work on datasets which are already made: refresh, merge, diff and verify.

mod diff;
mod merge;
mod refresh;
mod verify;

pub use diff::{DiffOptions, diff, estimate_diff};
pub use merge::{MergeReport, estimate_merge, merge};
pub use refresh::{RefreshEstimate, RefreshOptions, RefreshReport, estimate_refresh, refresh};
pub use verify::{VerifyEstimate, each_flagged, estimate_verification, verify};
