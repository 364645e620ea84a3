//! The backend that posts attempts to the queue, and settles what workers report.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use folkways_core::{Result, to_json};
use folkways_queue::{Address, AttemptStatus, Capability, DatasetId, Reply, Run, Task, WorkerId};

use super::failure_tracker::FailureTracker;
use super::recovery::{QueuedTerms, settle_late};
use super::wire::{QueuedRequest, Report};
use crate::cost::ledger::{Job, Next, RequestLedger, Settled, Terms};
use crate::rate_limit::limiter::Limits;
use crate::reply::fault::{Fault, FaultKind};
use crate::reply::outcome::Outcome;
use crate::scheduler::backend::Backend;
use crate::scheduler::jobs::Jobs;

const MAX_IN_FLIGHT: usize = 65_536;
/// On the queue beyond twice what workers hold: some in any case, some for each worker, and what they answer in a
/// moment.
const SPARE: usize = 16;
const SPARE_PER_WORKER: usize = 8;
const MOMENT: Duration = Duration::from_millis(200);
const TICK: Duration = Duration::from_millis(50);

pub struct Coordinator {
    run: Run,
    limits: Limits,
    failures: FailureTracker,
    replies: Vec<Reply>,
    /// The workers that could take a request.
    available: Vec<WorkerId>,
    /// How many attempts may be open.
    concurrency: usize,
    /// A decaying count of replies, and when it was updated.
    recent_replies: (f64, Instant),
    /// The workers whose end the user has been told of.
    reported_gone: HashSet<WorkerId>,
}

impl Backend for Coordinator {
    fn settle(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()> {
        self.available = self.run.workers.available(&self.run.capability).collect();
        ledger.workers = Some(self.available.len());
        self.concurrency = self.follow_workers().min(ledger.model.concurrency.unwrap_or(MAX_IN_FLIGHT));
        std::mem::take(&mut self.replies).into_iter().try_for_each(|reply| self.settle_one(ledger, jobs, reply))
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn capacity(&mut self, _: &RequestLedger<'_>, jobs: &Jobs) -> usize {
        self.concurrency.saturating_sub(jobs.in_flight.len())
    }

    fn next_job(&mut self, ledger: &RequestLedger<'_>, jobs: &mut Jobs) -> Result<Option<Job>> {
        let now = Instant::now();
        while let Some(job) = jobs.next(now, MAX_IN_FLIGHT) {
            if !self.failures.may_send(job.key) {
                jobs.resolve(job, Next::Retry(MOMENT));
            } else if let Some(outcome) = self.answered_late(ledger, &job)? {
                self.failures.settled(job.key);
                jobs.resolve(job, Next::Deliver(outcome));
            } else {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }

    fn stage(&mut self, ledger: &RequestLedger<'_>, job: &Job, terms: &Terms) -> Result<u64> {
        let (request, max_tokens) = (&job.request, terms.max_tokens);
        let body = to_json(&QueuedRequest::new(request, max_tokens, ledger.usual_max_tokens(request), job.is_new));
        let attempt = self.run.post(body, self.limits.interval(request.weight(max_tokens, self.limits)));
        let kept = QueuedTerms { price: terms.price, max_tokens, input_bytes: request.bytes() };
        ledger.store.queued().add_queued(
            ledger.address(),
            (self.run.id.0, attempt),
            job.asked(),
            &kept,
            terms.reserved,
        )?;
        self.failures.sent(job.key);
        Ok(attempt)
    }

    /// The posted attempts leave in `receive`, in the statement that also reads replies.
    fn send(&mut self, _: &mut RequestLedger<'_>, _: &mut Jobs) -> Result<()> {
        self.run.confirm();
        Ok(())
    }

    fn lookahead(&self) -> usize {
        self.concurrency.clamp(16, 1024)
    }

    fn withdraw(&mut self) {
        self.run.withdraw();
    }

    fn receive(&mut self, _: &RequestLedger<'_>, jobs: &Jobs, is_starved: bool) -> Result<()> {
        let can_send_more = is_starved && jobs.in_flight.len() < self.concurrency;
        self.replies = self.run.exchange(jobs.remaining, if can_send_more { Duration::ZERO } else { TICK })?;
        Ok(())
    }

    /// The run's queues go with it, so attempts that were lost can no longer be answered.
    fn close(self: Box<Self>, ledger: &RequestLedger<'_>) {
        if !self.run.has_open() {
            // If this fails, the next run finds the queues gone and does the same.
            let _ = ledger.store.queued().forget_queued(self.run.id.0);
        }
    }
}

impl Coordinator {
    pub fn start(ledger: &RequestLedger<'_>, address: &Address) -> Result<Self> {
        let (capability, limits) = (Capability::new(Task::Chat, &ledger.model.name), ledger.model.limits);
        let dataset = DatasetId::of(ledger.store.folder());
        let run = Run::open(address, capability, dataset, limits.are_known(), ledger.control)?;
        ledger.store.queued().set_last_queue(address.shown())?;
        Ok(Self {
            run,
            limits,
            failures: FailureTracker::default(),
            replies: Vec::new(),
            available: Vec::new(),
            concurrency: 0,
            recent_replies: (0.0, Instant::now()),
            reported_gone: HashSet::new(),
        })
    }

    /// How many attempts the workers could use. It follows what they take, so it grows as they join or speed up.
    fn follow_workers(&mut self) -> usize {
        let (count, at) = self.recent_replies;
        let count = count * (-at.elapsed().div_duration_f64(MOMENT)).exp() + self.replies.len() as f64;
        self.recent_replies = (count, Instant::now());
        2 * self.run.working + SPARE + SPARE_PER_WORKER * self.available.len() + count as usize
    }

    fn answered_late(&self, ledger: &RequestLedger<'_>, job: &Job) -> Result<Option<Outcome>> {
        if self.failures.was_lost(job.key) { ledger.stored(job.key) } else { Ok(None) }
    }

    /// Pays for a finished attempt, and decides what becomes of its request.
    fn settle_one(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs, reply: Reply) -> Result<()> {
        let Reply { attempt, worker, status } = reply;
        let Some((mut job, terms)) = jobs.in_flight.remove(&attempt) else {
            return settle_late(ledger, self.run.id, attempt, status, true);
        };
        if !matches!(status, AttemptStatus::Lost) {
            ledger.store.queued().remove_queued(self.run.id.0, attempt)?;
        }
        let earlier = self.answered_late(ledger, &job)?;
        let paid = self.pay(ledger, &job, &terms, worker, status, earlier.is_some())?;
        let too_many_deaths = paid.as_ref().filter(|paid| paid.1).and_then(|_| self.failures.died(job.key));
        self.failures.finished(job.key);
        let next = match (earlier, paid) {
            (Some(outcome), _) => Next::Deliver(outcome),
            (_, None) => Next::Retry(Duration::ZERO),
            (_, Some((Settled::Failed(_), _))) if jobs.is_ending() => return Ok(()),
            (_, Some((Settled::Failed(fault), _))) if let Some(deaths) = too_many_deaths => {
                let message = format!("{deaths} workers ended while they had this request; at last, {}", fault.message);
                ledger.decide(&mut job, &terms, Settled::Failed(Fault::new(FaultKind::Invalid, message)))?
            }
            (_, Some((Settled::Failed(fault), has_died))) => {
                let suspect = worker.filter(|_| !has_died);
                match suspect.and_then(|worker| {
                    self.failures.retry_elsewhere(job.key, worker, fault.may_be_billed(), &self.available)
                }) {
                    Some(wait) => ledger.retry(&job, wait),
                    None => ledger.decide(&mut job, &terms, Settled::Failed(fault.of_one_worker()))?,
                }
            }
            (_, Some((settled, _))) => ledger.decide(&mut job, &terms, settled)?,
        };
        if matches!(next, Next::Deliver(_)) {
            self.failures.settled(job.key);
        }
        jobs.resolve(job, next);
        Ok(())
    }

    /// What came of an attempt, and whether its worker ended over it. `None` if it was given back.
    fn pay(
        &mut self,
        ledger: &mut RequestLedger<'_>,
        job: &Job,
        terms: &Terms,
        worker: Option<WorkerId>,
        status: AttemptStatus,
        is_answered: bool,
    ) -> Result<Option<(Settled, bool)>> {
        let lost = |why: &str| Fault::new(FaultKind::Lost, why);
        let (fault, has_died) = match status {
            AttemptStatus::Unsent => (None, false),
            AttemptStatus::Lost => {
                self.report_gone(ledger, worker, "has died, or lost the database");
                (Some(lost("its worker died")), true)
            }
            AttemptStatus::Reported(text) => match serde_json::from_str(&text) {
                Ok(Report::Replied { .. }) if is_answered => (Some(lost("it was answered twice")), false),
                Ok(Report::Replied { address, params, body }) => {
                    let terms = Terms { params, ..*terms };
                    let settled = ledger.settle_from(&address, job.paid_for(), &terms, Ok(body))?;
                    return Ok(Some((settled, false)));
                }
                Ok(Report::Failed(fault)) => (Some(fault), false),
                Ok(Report::Stopped { reason, had_answered }) => {
                    self.report_gone(ledger, worker, &format!("has stopped ({reason})"));
                    (had_answered.then(|| Fault::new(FaultKind::Transient, reason)), true)
                }
                Err(error) => (Some(lost(&format!("its worker's report cannot be read: {error}"))), false),
            },
        };
        let Some(fault) = fault else {
            ledger.release(terms);
            return Ok(None);
        };
        Ok(Some((ledger.settle(job.paid_for(), terms, Err(fault))?, has_died)))
    }

    fn report_gone(&mut self, ledger: &RequestLedger<'_>, worker: Option<WorkerId>, how: &str) {
        if let Some(worker) = worker.filter(|&worker| self.reported_gone.insert(worker)) {
            let name = self.run.workers.name(worker).map_or("a worker".into(), |name| format!("worker {name}"));
            ledger.control.notice(format!("{name} {how}; its requests go to the others"));
        }
    }
}
