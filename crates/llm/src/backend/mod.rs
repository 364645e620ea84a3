//! The ways to reach a model: directly over HTTP or in process, through the Batch API, or through workers.

mod batch;
mod direct;
mod embedded;
pub mod http;
#[cfg(feature = "queue")]
pub mod queue;
pub mod transport;

use folkways_core::setting::QUEUE;
use folkways_core::{Result, counted};

pub use self::batch::collect_open_batches;
use crate::cost::ledger::{Job, RequestLedger, Terms};
use crate::rate_limit::limiter::Limits;
use crate::scheduler::jobs::Jobs;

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

pub fn start<'a>(ledger: &mut RequestLedger<'a>) -> Result<Box<dyn Backend + 'a>> {
    #[cfg(feature = "queue")]
    if let Some(address) = ledger.model.queue() {
        return Ok(Box::new(queue::Coordinator::start(ledger, address)?));
    }
    Ok(if ledger.model.batch {
        Box::new(batch::Batches::start(ledger)?)
    } else {
        Box::new(direct::Direct::start(ledger)?)
    })
}

/// Stores what workers did for this dataset's earlier runs, so that it is not bought again.
pub fn collect_queued(ledger: &mut RequestLedger<'_>) -> Result<()> {
    #[cfg(feature = "queue")]
    if let Some(address) = ledger.model.queue() {
        return queue::collect_runs(ledger, address);
    }
    for (_, database, unanswered) in ledger.store.queued().queued_runs(&ledger.model.name)? {
        if unanswered > 0 {
            ledger.control.notice(format!(
                "an earlier run left {} on the queue at {database}, charged at their worst case. \
                 With {QUEUE}, their replies would be collected instead of bought again",
                counted(unanswered, "request")
            ));
        }
    }
    Ok(())
}
