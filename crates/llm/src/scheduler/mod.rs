//! The loop that takes requests from a source to a backend and brings their outcomes back.
//!
//! Each turn stores what came back and reserves what goes out in one durable transaction, and sends only after it.
//! So a slot is free only once its reply is safe, and a crash loses at most what is in flight.

pub mod backend;
pub mod jobs;
pub mod source;

use std::time::Duration;

use folkways_core::Result;
use tracing::debug;

use self::jobs::Jobs;
use self::source::{CachedSource, RequestSource};
use crate::cost::budget::Stop;
use crate::cost::ledger::RequestLedger;
use crate::hint::Hint;
use crate::reply::fault::{Fault, FaultKind};
use crate::scheduler::backend::Backend;

/// How long a run that has failed or been interrupted waits for replies that are already paid for.
const GRACE: Duration = Duration::from_secs(5);

/// Runs until every request has an outcome, or until a stop, which it returns.
pub fn run(
    backend: &mut dyn Backend,
    ledger: &mut RequestLedger<'_>,
    source: &mut CachedSource<'_, impl RequestSource>,
    jobs: &mut Jobs,
) -> Result<Option<Stop>> {
    // An open batch loses nothing by being left, since the next run collects it.
    jobs.grace = if backend.is_batch() { Duration::ZERO } else { GRACE };
    loop {
        if let Err(cancelled) = ledger.control.check() {
            jobs.end(Err(cancelled.into()));
        }
        ledger.commit(|ledger| {
            backend.settle(ledger, jobs)?;
            if jobs.is_out_of_grace() {
                abandon(ledger, jobs)?;
            }
            admit(backend, ledger, jobs)
        })?;
        if let Err(error) = backend.send(ledger, jobs) {
            jobs.end_within(Duration::ZERO, Err(error));
        }

        let is_starved = jobs.unsent.is_empty() && !jobs.is_source_exhausted && !jobs.is_ending();
        let wanted = if jobs.is_ending() { 0 } else { backend.lookahead() };
        let has_delivered = !jobs.outcomes.is_empty();
        if let Err(error) = source.exchange(ledger, jobs, wanted) {
            jobs.end(Err(error));
        }
        if let Some(result) = jobs.conclusion(has_delivered) {
            return result;
        }

        if jobs.is_ending() {
            backend.withdraw();
        }
        if !jobs.is_out_of_grace()
            && let Err(error) = backend.receive(ledger, jobs, is_starved)
        {
            jobs.end_within(Duration::ZERO, Err(error));
        }
    }
}

/// Reserves as many attempts as the backend takes and the caps allow.
fn admit(backend: &mut dyn Backend, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()> {
    let limits = backend.limits();
    ledger.learned.output_limit.keep_within(limits);
    jobs.blocked = None;
    let mut capacity = backend.capacity(ledger, jobs);
    while capacity > 0 && !jobs.is_ending() {
        let Some(job) = backend.next_job(ledger, jobs)? else { break };
        let terms = match ledger.reserve(&job, backend.is_batch()) {
            Ok(terms) => terms,
            Err(stop) => {
                jobs.blocked = Some(stop);
                jobs.unsent.push_front(job);
                break;
            }
        };
        if let Some(cause) = limits.why_too_large(job.request.weight(terms.max_tokens, limits)) {
            ledger.release(&terms);
            jobs.end(Err(ledger.unusable(&cause, Hint::TooLarge)));
            break;
        }
        let attempt = backend.stage(ledger, &job, &terms)?;
        debug!(attempt, request = %job.key, max_tokens = terms.max_tokens, reserved = %terms.reserved, "sending");
        jobs.in_flight.insert(attempt, (job, terms));
        capacity -= 1;
    }
    Ok(())
}

/// Charges what is in flight at its worst case. A batch's requests stay reserved in its record.
fn abandon(ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()> {
    jobs.in_flight.drain().filter(|(_, (_, terms))| !terms.batched).try_for_each(|(_, (job, terms))| {
        let fault = Fault::new(FaultKind::Lost, "abandoned in flight");
        ledger.settle(job.paid_for(), &terms, Err(fault)).map(drop)
    })
}
