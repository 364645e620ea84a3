//! The backend that is other machines. `dispatch` keeps the books on the coordinator, and `lane` asks the model on a worker.
//!
//! A worker makes one attempt at a request and reports on it. Every further attempt is the coordinator's to grant,
//! so each is reserved for under the cap and counts against the rate limit.

mod blame;
mod dispatch;
mod lane;
mod recovery;
mod restraint;
mod sender;
mod wire;

pub(super) use dispatch::Dispatch;
pub use lane::ChatLane;
pub(super) use recovery::collect_left_over;
