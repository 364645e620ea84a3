//! The backend that sends each request itself, as many at a time as the rate limit and the service's state allow.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use folkways_core::{Control, Error, Result, counted};

use super::embedded::Embedded;
use super::http::Service;
use super::pacer::Pacer;
use super::transport::{Attempt, Finished, ReplyHandle, Transport};
use crate::cost::ledger::{Job, Next, RequestLedger, Settled, Terms};
use crate::hint::Hint;
use crate::model::{Location, Model};
use crate::rate_limit::concurrency::ConcurrencyLimit;
use crate::rate_limit::health::ServiceHealth;
use crate::rate_limit::limiter::{Limits, RateLimit};
use crate::rate_limit::throttle::Throttle;
use crate::reply::fault::{Fault, FaultKind};
use crate::reply::outcome::Outcome;
use crate::scheduler::backend::Backend;
use crate::scheduler::jobs::Jobs;

const MAX_IN_FLIGHT: usize = 4096;
const SPARE_FILES: u64 = 96;
/// The first request goes alone, to learn the limits and what the service objects to, unless it takes this long.
pub const WARM_UP: Duration = Duration::from_secs(2);
/// Failed connections before a server that has never answered counts as absent.
const ABSENT_AFTER: u32 = 4;
/// Refusals in a row after which every request waits, not only the refused one.
pub const PAUSE_AFTER: u32 = 8;
pub const DEFAULT_PAUSE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(25);

pub struct Direct {
    rate_limit: Arc<RateLimit>,
    pacer: Pacer,
    concurrency: ConcurrencyLimit,
    throttle: Throttle,
    health: ServiceHealth,
    warm_up_until: Option<Instant>,
    unreachable: u32,
    refusals_in_a_row: u32,
    numbered: u64,
    staged: Vec<(Attempt, ReplyHandle)>,
    results: (Sender<Finished>, Receiver<Finished>),
    finished: Vec<Finished>,
}

/// Starts the model in this process, or the client of its service. Limits that replies announce are passed to
/// `rate_limit`.
pub fn start_transport(model: &Model, rate_limit: Arc<RateLimit>, control: &Control) -> Result<Box<dyn Transport>> {
    Ok(match &model.location {
        Location::InProcess(source) => Box::new(Embedded::start(source, control)?),
        Location::Service(endpoint) => Box::new(Service::start(model, endpoint, rate_limit)?),
        Location::Unconfirmed(address) => return Err(model.unconfirmed(address)),
        Location::Workers(_) => unreachable!("workers are asked through the queue"),
    })
}

pub fn concurrency_for(model: &Model) -> ConcurrencyLimit {
    if model.in_process() {
        return ConcurrencyLimit::fixed(model.concurrency.unwrap_or(Embedded::CONCURRENCY));
    }
    let wanted = model.concurrency.unwrap_or(MAX_IN_FLIGHT) as u64;
    let files = rlimit::increase_nofile_limit(wanted.saturating_add(SPARE_FILES)).unwrap_or(u64::MAX);
    let most = wanted.min(files.saturating_sub(SPARE_FILES)).max(1) as usize;
    if model.concurrency.is_some() {
        ConcurrencyLimit::fixed(most)
    } else {
        ConcurrencyLimit::adaptive(most, model.timeout)
    }
}

impl Direct {
    pub fn start(ledger: &RequestLedger<'_>) -> Result<Self> {
        let model = ledger.model;
        let rate_limit = Arc::new(RateLimit::new(model.limits));
        let (concurrency, transport) =
            (concurrency_for(model), start_transport(model, rate_limit.clone(), ledger.control)?);
        let now = Instant::now();
        Ok(Self {
            pacer: Pacer::start(rate_limit.clone(), transport),
            rate_limit,
            concurrency,
            throttle: Throttle::new(now),
            health: ServiceHealth::new(now),
            warm_up_until: (!model.in_process()).then_some(now + WARM_UP),
            unreachable: 0,
            refusals_in_a_row: 0,
            numbered: 0,
            staged: Vec::new(),
            results: mpsc::channel(),
            finished: Vec::new(),
        })
    }

    /// Pays for a finished attempt, learns from it, and decides what becomes of its request.
    fn settle_one(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs, finished: Finished) -> Result<()> {
        let in_flight = jobs.in_flight.len();
        let Some((mut job, terms)) = jobs.in_flight.remove(&finished.number) else { return Ok(()) };
        let Some(result) = finished.result else {
            ledger.release(&terms);
            jobs.resolve(job, Next::Retry(Duration::ZERO));
            return Ok(());
        };
        let settled = ledger.settle(job.paid_for(), &terms, result)?;
        let fault = match &settled {
            Settled::Failed(fault) => Some(fault.clone()),
            Settled::Done(_) | Settled::OutOfTokens | Settled::Empty(_) => None,
        };
        if fault.is_some() && jobs.is_ending() {
            return Ok(());
        }
        let kind = fault.as_ref().map(|fault| fault.kind);
        // A deployment for batches takes no direct request, so a failure that teaches nothing is left to the batch.
        let is_lesson = |kind| matches!(kind, FaultKind::Unsupported(_) | FaultKind::LimitTooHigh);
        if ledger.model.batch && kind.is_some_and(|kind| !is_lesson(kind)) {
            jobs.deferred.push(job);
            return Ok(());
        }
        if matches!(kind, None | Some(FaultKind::TimedOut)) {
            self.concurrency.record(finished.latency, kind.is_some(), in_flight);
        }
        let was_new = job.is_new;
        let next = ledger.decide(&mut job, &terms, settled)?;
        let failed =
            matches!(next, Next::Deliver(Outcome::SetAside)) || fault.as_ref().is_some_and(Fault::is_retryable);
        if let Err(error) = self.watch(ledger, fault.as_ref(), failed, was_new) {
            jobs.end(Err(error));
        }
        match &next {
            Next::Deliver(_) if !failed => self.health.answered(),
            Next::Retry(wait)
                if kind == Some(FaultKind::RateLimited)
                    && (self.refusals_in_a_row >= PAUSE_AFTER || in_flight == 1) =>
            {
                // One request's long backoff is no reason to hold up all the others.
                self.rate_limit.pause(fault.and_then(|fault| fault.wait).unwrap_or(DEFAULT_PAUSE.min(*wait)));
            }
            // A service that has been answering will probably deliver what it has already been sent.
            Next::Abort(error) if self.health.has_answered() && !jobs.is_ending() => {
                if !jobs.in_flight.is_empty() {
                    let waiting = counted(jobs.in_flight.len(), "request");
                    ledger.control.notice(format!("a request has ended the run; waiting for {waiting} in flight"));
                }
                jobs.end_within(ledger.model.timeout, Err(error.clone()));
                return Ok(());
            }
            _ => {}
        }
        jobs.resolve(job, next);
        Ok(())
    }

    /// In an outage, one attempt at a time tests the service.
    fn is_probing(&self, jobs: &Jobs) -> bool {
        self.health.is_down() && !jobs.is_all_sent()
    }

    /// Follows the service's state, and fails once it is absent or has been down too long.
    fn watch(
        &mut self,
        ledger: &RequestLedger<'_>,
        fault: Option<&Fault>,
        failed: bool,
        was_new: bool,
    ) -> Result<(), Error> {
        let (now, kind) = (Instant::now(), fault.map(|fault| fault.kind));
        let cause = ledger.traffic.last_failure.as_deref().unwrap_or_default();
        self.refusals_in_a_row = if kind == Some(FaultKind::RateLimited) { self.refusals_in_a_row + 1 } else { 0 };
        match kind {
            Some(FaultKind::RateLimited) => self.throttle.refused(),
            Some(FaultKind::Unreachable) if !self.health.has_answered() => {
                self.unreachable += 1;
                self.rate_limit.pause(Duration::from_millis(500));
                if self.unreachable >= ABSENT_AFTER {
                    return Err(ledger.unusable(cause, Hint::NoServer));
                }
            }
            Some(FaultKind::Unsupported(_) | FaultKind::LimitTooHigh) if !failed => {
                self.warm_up_until = self.warm_up_until.map(|_| now + WARM_UP)
            }
            _ => self.warm_up_until = None,
        }
        if !failed {
            return Ok(());
        }
        if was_new && self.health.failed(now) && self.health.has_answered() && kind != Some(FaultKind::RateLimited) {
            let max_outage = humantime::format_duration(Duration::from_secs(self.health.max_outage().as_secs()));
            ledger
                .control
                .notice(format!("every request is failing ({cause}); trying one at a time for up to {max_outage}"));
        }
        if self.health.should_give_up(now, fault.map(Fault::expected_to_last).unwrap_or_default()) {
            return Err(ledger.every_request_fails(cause));
        }
        Ok(())
    }
}

impl Backend for Direct {
    fn settle(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()> {
        self.finished.extend(self.results.1.try_iter());
        std::mem::take(&mut self.finished).into_iter().try_for_each(|finished| self.settle_one(ledger, jobs, finished))
    }

    fn limits(&self) -> Limits {
        self.rate_limit.limits()
    }

    fn capacity(&mut self, _: &RequestLedger<'_>, jobs: &Jobs) -> usize {
        let now = Instant::now();
        self.rate_limit.set_spacing(self.throttle.spacing(now));
        if self.limits().are_known() {
            self.concurrency.leave_to_the_limiter();
        }
        let is_warming_up = self.warm_up_until.is_some_and(|until| now < until);
        let size = if is_warming_up || self.is_probing(jobs) { 1 } else { self.concurrency.size() };
        size.saturating_sub(jobs.in_flight.len()).min(self.pacer.capacity())
    }

    fn next_job(&mut self, _: &RequestLedger<'_>, jobs: &mut Jobs) -> Result<Option<Job>> {
        let now = Instant::now();
        if !self.is_probing(jobs) {
            return Ok(jobs.next(now, MAX_IN_FLIGHT));
        }
        // Probes alternate, since either the old requests or the new ones could be the trouble.
        Ok(match self.health.take_probe(now) {
            Some(probe) if probe % 2 == 1 => jobs.next(now, usize::MAX),
            Some(_) => jobs.unsent.pop_front(),
            None => None,
        })
    }

    fn stage(&mut self, _: &RequestLedger<'_>, job: &Job, terms: &Terms) -> Result<u64> {
        self.numbered += 1;
        self.throttle.sent();
        let attempt = Attempt { request: job.request.clone(), params: terms.params, max_tokens: terms.max_tokens };
        let results = self.results.0.clone();
        // Nobody listens once the client is closed.
        self.staged.push((attempt, ReplyHandle::new(self.numbered, move |finished| drop(results.send(finished)))));
        Ok(self.numbered)
    }

    fn send(&mut self, _: &mut RequestLedger<'_>, _: &mut Jobs) -> Result<()> {
        self.staged.drain(..).for_each(|(attempt, handle)| self.pacer.push(attempt, handle));
        Ok(())
    }

    fn lookahead(&self) -> usize {
        self.concurrency.size().clamp(16, 512)
    }

    fn withdraw(&mut self) {
        self.pacer.close();
    }

    fn receive(&mut self, _: &RequestLedger<'_>, _: &Jobs, is_starved: bool) -> Result<()> {
        self.finished.extend(self.results.1.recv_timeout(if is_starved { Duration::ZERO } else { TICK }));
        Ok(())
    }
}
