//! Where requests come from and outcomes go, with the cache in between.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use folkways_core::{Result, Task};
use folkways_store::ReservedSpend;

use super::jobs::Jobs;
use crate::cost::ledger::RequestLedger;
use crate::reply::outcome::Outcome;
use crate::request::Request;

/// Stored outcomes to hand over before the client looks at anything else.
const STORED_PER_BATCH: usize = 2000;
const REPORT_EVERY: Duration = Duration::from_millis(200);

/// The client calls it from one thread, and outcomes come in any order.
pub trait RequestSource {
    type Tag;

    /// Whether to go through the remaining requests for stored answers once a cap has stopped the buying.
    const WANTS_ALL_STORED: bool = true;

    fn next(&mut self) -> Result<Option<(Self::Tag, Request)>>;

    /// Takes an outcome that is already stored. Its writes join a transaction.
    fn take(&mut self, tag: Self::Tag, outcome: Outcome) -> Result<()>;

    /// It wants nothing more, not even what it has offered and is yet to be sent.
    fn has_given_up(&self) -> bool {
        false
    }

    /// What must be left in the budget for later stages.
    fn held_back(&self) -> ReservedSpend {
        ReservedSpend::default()
    }

    /// What the replies have given, for the progress line.
    fn gain(&self) -> String {
        String::new()
    }
}

/// An asker behind the cache: only requests with no stored outcome become jobs.
pub struct CachedSource<'a, A: RequestSource> {
    asker: &'a mut A,
    task: Task,
    /// By job id.
    tags: HashMap<u64, A::Tag>,
    last_id: u64,
    reported: Option<Instant>,
}

impl<'a, A: RequestSource> CachedSource<'a, A> {
    pub fn new(asker: &'a mut A, task: Task) -> Self {
        Self { asker, task, tags: HashMap::new(), last_id: 0, reported: None }
    }

    /// Leaves the unsent requests without an outcome.
    pub fn discard_unsent(&mut self, jobs: &mut Jobs) {
        for job in jobs.unsent.drain(..) {
            self.tags.remove(&job.id);
        }
    }

    /// Delivers the outcomes, then draws requests until `wanted` are unsent or many have been found in the cache.
    pub fn exchange(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs, wanted: usize) -> Result<()> {
        let outcomes = std::mem::take(&mut jobs.outcomes);
        let store = ledger.store;
        store.transaction(|| {
            let mut taken = outcomes.len();
            for (id, outcome) in outcomes {
                self.asker.take(self.tags.remove(&id).expect("a job has one outcome"), outcome)?;
            }
            let enough = taken + STORED_PER_BATCH;
            while !jobs.is_source_exhausted
                && !self.asker.has_given_up()
                && jobs.unsent.len() < wanted
                && taken < enough
            {
                let Some((tag, request)) = self.asker.next()? else {
                    jobs.is_source_exhausted = true;
                    break;
                };
                let key = request.key();
                match ledger.stored(key)? {
                    Some(outcome) => {
                        ledger.traffic.reused += u64::from(matches!(outcome, Outcome::Answered { .. }));
                        self.asker.take(tag, outcome)?;
                        taken += 1;
                    }
                    None => {
                        self.last_id += 1;
                        self.tags.insert(self.last_id, tag);
                        jobs.unsent.push_back(ledger.job(self.last_id, request, key)?);
                    }
                }
            }
            self.task.advance(taken as u64);
            jobs.remaining = jobs.remaining.saturating_sub(taken as u64);
            Ok(())
        })?;
        if self.asker.has_given_up() {
            jobs.is_source_exhausted = true;
            self.discard_unsent(jobs);
        }
        ledger.budget.hold_back(self.asker.held_back());
        if self.reported.is_none_or(|reported| reported.elapsed() >= REPORT_EVERY) {
            self.task.detail(&ledger.summary(&self.asker.gain()));
            self.reported = Some(Instant::now());
        }
        Ok(())
    }
}
