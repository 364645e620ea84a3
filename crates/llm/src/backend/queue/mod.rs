//! The backend for workers: `coordinator` runs where the dataset is, and `chat_handler` asks the model on a worker.
//!
//! A worker makes one attempt at a request and reports on it. Only the coordinator retries, so each attempt is
//! reserved under the cap and counts against the rate limit.

mod admission;
mod chat_handler;
mod coordinator;
mod failure_tracker;
mod recovery;
mod sender;
mod wire;

pub use chat_handler::ChatHandler;
pub use coordinator::Coordinator;
pub use recovery::collect_runs;
