//! Sends a few requests of each new kind directly, since a batch takes a day to show what the service refuses.

use std::collections::HashMap;
use std::mem;

use folkways_core::{Result, counted};

use crate::backend::direct::Direct;
use crate::cost::budget::Stop;
use crate::cost::ledger::RequestLedger;
use crate::scheduler;
use crate::scheduler::jobs::Jobs;
use crate::scheduler::source::{CachedSource, RequestSource};

const REQUESTS_OF_A_KIND: usize = 3;
/// How many requests are looked through for new kinds.
const LOOKAHEAD: usize = 64;

pub fn run(
    ledger: &mut RequestLedger<'_>,
    source: &mut CachedSource<'_, impl RequestSource>,
    jobs: &mut Jobs,
) -> Result<Option<Stop>> {
    source.exchange(ledger, jobs, LOOKAHEAD)?;
    let mut kinds = HashMap::<u64, usize>::new();
    for job in mem::take(&mut jobs.unsent) {
        let kind = job.request.kind();
        let chosen = (!ledger.learned.tried_directly.contains(&kind)).then(|| kinds.entry(kind).or_default());
        match chosen.filter(|chosen| **chosen < REQUESTS_OF_A_KIND) {
            Some(chosen) => {
                *chosen += 1;
                jobs.unsent.push_back(job);
            }
            None => jobs.deferred.push(job),
        }
    }
    let mut stop = None;
    if !jobs.unsent.is_empty() {
        let requests = counted(jobs.unsent.len(), "request");
        ledger
            .control
            .notice(format!("sending {requests} directly first, to learn what {} accepts", ledger.model.name));
        let was_exhausted = mem::replace(&mut jobs.is_source_exhausted, true);
        stop = scheduler::run(&mut Direct::start(ledger)?, ledger, source, jobs)?;
        jobs.is_source_exhausted = was_exhausted;
    }
    jobs.unsent.extend(jobs.deferred.drain(..));
    jobs.unsent.make_contiguous().sort_by_key(|job| job.id);
    if stop.is_none() {
        ledger.learned.tried_directly.extend(kinds.into_keys());
    }
    Ok(stop)
}
