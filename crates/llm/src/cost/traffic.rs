//! Counts of what a stage asked, and what that cost.

use folkways_core::{Error, Result, Usd};
use serde::Serialize;

/// What one stage asked of its model in this run.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// Requests that were sent and answered.
    pub answered: u64,
    /// Requests whose reply was found in the store.
    pub reused: u64,
    /// Requests that the model or a content filter declined.
    pub refused: u64,
    /// Requests that kept failing. The next run asks them again.
    pub set_aside: u64,
    /// Attempts that were sent again.
    pub retries: u64,
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// The part of them that was reasoning.
    pub reasoning_tokens: u64,
    /// Replies that were cut off at the output token limit, and kept as far as they went.
    pub kept_cut: u64,
    /// What it cost.
    pub cost_usd: Usd,
    /// What the last attempt that failed was told.
    pub last_failure: Option<String>,
}

impl Traffic {
    /// A job that sent requests and got no usable answer to any has failed, whatever it had stored before.
    pub fn unless_all_failed<'a>(stages: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let stages = Vec::from_iter(stages);
        let failed: u64 = stages.iter().map(|traffic| traffic.set_aside + traffic.refused).sum();
        if failed == 0 || stages.iter().any(|traffic| traffic.answered > 0) {
            return Ok(());
        }
        let cause = stages.iter().find_map(|traffic| traffic.last_failure.as_deref()).unwrap_or("a refusal");
        Err(Error::service(format!(
            "no request succeeded; {failed} failed, the last with: {}. `folkways status` lists them",
            cause.trim_end_matches('.')
        )))
    }
}
