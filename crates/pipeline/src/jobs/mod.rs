//! The jobs beside crawling and consolidation: refresh, merge, diff, verify, cancelling batches and trying a model.

mod cancel;
mod diff;
mod doctor;
mod merge;
mod refresh;
mod verify;

pub use cancel::{CancelReport, cancel_batches};
pub use diff::{DiffOptions, diff, estimate_diff};
pub use doctor::{Diagnosis, diagnose};
pub use merge::{MergeReport, estimate_merge, merge};
pub use refresh::{RefreshEstimate, RefreshOptions, RefreshReport, estimate_refresh, refresh};
pub use verify::{VerifyEstimate, each_flagged, estimate_verification, verify};
