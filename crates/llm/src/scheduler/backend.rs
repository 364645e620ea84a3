//! What the scheduler asks of a backend.

use folkways_core::Result;

use super::jobs::Jobs;
use crate::cost::ledger::{Job, RequestLedger, Terms};
use crate::rate_limit::limiter::Limits;

/// What the scheduler drives. Each turn calls the methods from `settle` to `receive` in this order.
///
/// Those up to `stage` run inside the turn's transaction, so they must not wait or send anything.
pub trait Backend {
    /// Its attempts cost half, and stay reserved in a record of their own until some run collects them.
    fn is_batch(&self) -> bool {
        false
    }

    /// Pays for each attempt that has ended, takes it out of flight, and resolves its job.
    fn settle(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()>;

    /// The rate limits that one request must fit in.
    fn limits(&self) -> Limits;

    /// The most attempts that it takes in this turn.
    fn capacity(&mut self, ledger: &RequestLedger<'_>, jobs: &Jobs) -> usize;

    /// Chooses what to send next. `None` ends this turn's sending.
    fn next_job(&mut self, ledger: &RequestLedger<'_>, jobs: &mut Jobs) -> Result<Option<Job>>;

    /// Holds a reserved attempt for `send`, and gives its number.
    fn stage(&mut self, ledger: &RequestLedger<'_>, job: &Job, terms: &Terms) -> Result<u64>;

    /// Lets the staged attempts go, now that the turn is stored.
    fn send(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()>;

    /// How many unsent requests to have ready for the next turn.
    fn lookahead(&self) -> usize;

    /// The run is ending, so attempts that have reached no model should come back unsent.
    fn withdraw(&mut self) {}

    /// Waits a while for attempts to end. `is_starved` means that this turn ran out of requests and more may be ready.
    fn receive(&mut self, ledger: &RequestLedger<'_>, jobs: &Jobs, is_starved: bool) -> Result<()>;

    /// The client asks nothing more.
    fn close(self: Box<Self>, _ledger: &RequestLedger<'_>) {}
}
