//! The ways to reach a model: directly over HTTP or in process, through the Batch API, or through workers.

mod batch;
mod direct;
mod embedded;
pub mod http;
mod pacer;
#[cfg(feature = "queue")]
pub mod queue;
pub mod transport;

use folkways_core::setting::QUEUE;
use folkways_core::{Result, counted};

pub use self::batch::{OpenBatches, collect_open_batches, pilot};
use crate::cost::ledger::RequestLedger;
use crate::scheduler::backend::Backend;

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
