//! Sends requests one by one, as many at a time as the budget, the limiter and the window allow.
//!
//! One loop owns every decision. Each turn stores what came back and reserves what goes out in one transaction,
//! so a slot is free again only once its reply is safe.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use folkways_core::{Control, Error, Result, counted};

use super::attempt::{Attempt, Backend, Finished, Receipt};
use super::books::{Next, RequestLedger, Settled};
use super::budget::Stop;
use super::embedded::Embedded;
use super::fault::{Fault, FaultKind, NO_SERVER};
use super::feed::{Asker, Feed, Outcome};
use super::flight::{Flight, GRACE};
use super::health::Health;
use super::http::Service;
use super::model::{Model, Place};
use super::pace::{Limits, Pace, Pacer};
use super::throttle::Throttle;
use super::window::Window;

const MOST_IN_FLIGHT: usize = 4096;
const SPARE_FILES: u64 = 96;
/// The first request goes alone, to learn the limits and what the service objects to, unless it takes this long.
pub const OPENING: Duration = Duration::from_secs(2);
/// Failed connections before a server that has never answered counts as absent.
const ABSENT_AFTER: u32 = 4;
/// Refusals in a row after which every request waits, not only the refused one.
pub const PAUSE_AFTER: u32 = 8;
pub const UNASKED_PAUSE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(25);

pub struct Direct {
    pace: Arc<Pace>,
    pacer: Pacer,
    window: Window,
    throttle: Throttle,
    health: Health,
    opening_until: Option<Instant>,
    unreachable: u32,
    refusals_in_a_row: u32,
    numbered: u64,
    results: (Sender<Finished>, Receiver<Finished>),
}

/// Starts the model in this process, or the client of its service. Limits that replies announce are passed to `pace`.
pub fn start_backend(model: &Model, pace: Arc<Pace>, control: &Control) -> Result<Box<dyn Backend>> {
    Ok(match &model.place {
        Place::InProcess(source) => Box::new(Embedded::start(source, control)?),
        Place::Service(endpoint) => Box::new(Service::start(model, endpoint, pace)?),
        Place::Unconfirmed(address) => return Err(model.unconfirmed(address)),
        Place::Workers(_) => unreachable!("workers are asked through the queue"),
    })
}

pub fn window_for(model: &Model) -> Window {
    if model.in_process() {
        return Window::fixed(model.concurrency.unwrap_or(Embedded::CONCURRENCY));
    }
    let wanted = model.concurrency.unwrap_or(MOST_IN_FLIGHT) as u64;
    let files = rlimit::increase_nofile_limit(wanted.saturating_add(SPARE_FILES)).unwrap_or(u64::MAX);
    let most = wanted.min(files.saturating_sub(SPARE_FILES)).max(1) as usize;
    if model.concurrency.is_some() { Window::fixed(most) } else { Window::adaptive(most, model.timeout) }
}

impl Direct {
    pub fn start(books: &RequestLedger<'_>) -> Result<Self> {
        let model = books.model;
        let pace = Arc::new(Pace::new(model.limits));
        let (window, backend) = (window_for(model), start_backend(model, pace.clone(), books.control)?);
        let now = Instant::now();
        Ok(Self {
            pacer: Pacer::start(pace.clone(), backend),
            pace,
            window,
            throttle: Throttle::new(now),
            health: Health::new(now),
            opening_until: (!model.in_process()).then_some(now + OPENING),
            unreachable: 0,
            refusals_in_a_row: 0,
            numbered: 0,
            results: mpsc::channel(),
        })
    }

    pub fn run<A: Asker>(&mut self, books: &mut RequestLedger<'_>, feed: &mut Feed<'_, A>) -> Result<Option<Stop>> {
        let mut flight = Flight::new();
        let mut finished = Vec::new();
        loop {
            if let Err(cancelled) = books.control.check() {
                flight.end(Err(cancelled.into()));
            }
            let attempts = books.commit(|books| {
                finished.drain(..).try_for_each(|finished| self.land(books, &mut flight, finished))?;
                Ok(self.admit(books, &mut flight, feed))
            })?;
            for (attempt, receipt) in attempts {
                self.pacer.push(attempt, receipt);
            }
            let starved = feed.fresh.is_empty() && !feed.is_dry() && flight.ending.is_none();
            let wanted = if flight.ending.is_some() { 0 } else { self.window.size().clamp(16, 512) };
            let delivered = !flight.outcomes.is_empty();
            if let Err(error) = feed.exchange(books, std::mem::take(&mut flight.outcomes), wanted) {
                flight.end(Err(error));
            }

            if let Some(result) = flight.conclusion(feed.is_dry(), delivered) {
                return result;
            }
            if flight.ending.is_some() {
                self.pacer.close();
                if flight.is_out_of_grace() {
                    let abandoned = || Some(Err(Fault::new(FaultKind::Lost, "abandoned in flight")));
                    finished.extend(self.results.1.try_iter());
                    finished.extend(flight.flying.keys().map(|&number| Finished {
                        number,
                        latency: GRACE,
                        result: abandoned(),
                    }));
                    continue;
                }
            }
            finished.extend(self.results.1.recv_timeout(if starved { Duration::ZERO } else { TICK }));
            finished.extend(self.results.1.try_iter());
        }
    }

    /// Reserves as many attempts as may go out now.
    fn admit<A: Asker>(
        &mut self,
        books: &mut RequestLedger<'_>,
        flight: &mut Flight<A::Tag>,
        feed: &mut Feed<'_, A>,
    ) -> Vec<(Attempt, Receipt)> {
        let now = Instant::now();
        let limits = self.pace.limits();
        books.room.keep_within(limits.tokens);
        self.pace.set_spacing(self.throttle.spacing(now));
        if limits != Limits::default() {
            self.window.leave_to_the_limiter();
        }
        let probing = self.health.is_down() && !feed.is_dry();
        let size = if probing || self.opening_until.is_some_and(|until| now < until) { 1 } else { self.window.size() };
        let room = size.saturating_sub(flight.flying.len()).min(self.pacer.room());
        flight.blocked = None;
        let mut attempts = Vec::new();
        while attempts.len() < room && flight.ending.is_none() {
            let mut retries_first = true;
            if probing {
                // Probes alternate, since either the old requests or the new ones could be the trouble.
                let Some(probe) = self.health.take_probe(now) else { break };
                retries_first = probe % 2 == 1;
            }
            let due = flight
                .waiting
                .first_entry()
                .filter(|first| retries_first && first.key().0 <= now)
                .map(|first| first.remove());
            let may_start = probing || flight.waiting.len() < MOST_IN_FLIGHT;
            let Some(job) = due.or_else(|| feed.fresh.pop_front_if(|_| may_start)) else { break };
            let terms = match books.reserve(&job, false) {
                Ok(terms) => terms,
                Err(stop) => {
                    flight.blocked = Some(stop);
                    feed.fresh.push_front(job);
                    break;
                }
            };
            if let Some(objection) = limits.objection(job.request.weight(terms.allowance)) {
                books.release(&terms);
                flight.end(Err(books.too_large(&objection)));
                break;
            }
            self.numbered += 1;
            self.throttle.sent();
            let attempt = Attempt { request: job.request.clone(), dialect: terms.dialect, allowance: terms.allowance };
            let results = self.results.0.clone();
            // Nobody listens once the gate has given up on its attempts.
            attempts.push((attempt, Receipt::new(self.numbered, move |finished| drop(results.send(finished)))));
            flight.flying.insert(self.numbered, (job, terms));
        }
        attempts
    }

    /// Pays for a finished attempt, learns from it, and decides what becomes of its request.
    fn land<T>(&mut self, books: &mut RequestLedger<'_>, flight: &mut Flight<T>, finished: Finished) -> Result<()> {
        let in_flight = flight.flying.len();
        let Some((mut job, terms)) = flight.flying.remove(&finished.number) else { return Ok(()) };
        let Some(result) = finished.result else {
            books.release(&terms);
            flight.waiting.insert((Instant::now(), finished.number), job);
            return Ok(());
        };
        let settled = books.settle(job.asked(), job.request.bytes(), &terms, result)?;
        let fault = match &settled {
            Settled::Failed(fault) => Some(fault.clone()),
            Settled::Done(_) | Settled::OutOfRoom => None,
        };
        if fault.is_some() && flight.ending.is_some() {
            return Ok(());
        }
        let kind = fault.as_ref().map(|fault| fault.kind);
        if matches!(kind, None | Some(FaultKind::TimedOut)) {
            self.window.record(finished.latency, kind.is_some(), in_flight);
        }
        let was_new = job.is_new;
        let next = books.decide(&mut job, &terms, settled)?;
        let failed = matches!(next, Next::Deliver(Outcome::SetAside)) || fault.as_ref().is_some_and(Fault::may_pass);
        if let Err(error) = self.watch(books, fault.as_ref(), failed, was_new) {
            flight.end(Err(error));
        }
        match next {
            Next::Deliver(outcome) => {
                if !failed {
                    self.health.answered();
                }
                flight.outcomes.push((job.tag, outcome));
            }
            Next::Retry(wait) => {
                if kind == Some(FaultKind::RateLimited) && (self.refusals_in_a_row >= PAUSE_AFTER || in_flight == 1) {
                    // One request's long backoff is no reason to hold up all the others.
                    self.pace.pause(fault.and_then(|fault| fault.wait).unwrap_or(wait.min(UNASKED_PAUSE)));
                }
                flight.waiting.insert((Instant::now() + wait, finished.number), job);
            }
            Next::Stop(stop) => flight.end(Ok(stop)),
            // A service that has been answering will probably deliver what it has already been sent.
            Next::Abort(error) if self.health.has_answered() && flight.ending.is_none() => {
                if !flight.flying.is_empty() {
                    let waiting = counted(flight.flying.len(), "request");
                    books.control.notice(format!("a request has ended the run; waiting for {waiting} in flight"));
                }
                flight.end_within(books.model.timeout, Err(error));
            }
            Next::Abort(error) => flight.end(Err(error)),
        }
        Ok(())
    }

    /// Follows the service's state, and fails when there is no hope of it.
    fn watch(
        &mut self,
        books: &RequestLedger<'_>,
        fault: Option<&Fault>,
        failed: bool,
        was_new: bool,
    ) -> Result<(), Error> {
        let (now, kind) = (Instant::now(), fault.map(|fault| fault.kind));
        let cause = books.traffic.last_failure.as_deref().unwrap_or_default();
        self.refusals_in_a_row = if kind == Some(FaultKind::RateLimited) { self.refusals_in_a_row + 1 } else { 0 };
        match kind {
            Some(FaultKind::RateLimited) => self.throttle.refused(),
            Some(FaultKind::Unreachable) if !self.health.has_answered() => {
                self.unreachable += 1;
                self.pace.pause(Duration::from_millis(500));
                if self.unreachable >= ABSENT_AFTER {
                    return Err(books.unusable(cause, NO_SERVER));
                }
            }
            Some(FaultKind::Unsupported(_)) if !failed => {
                self.opening_until = self.opening_until.map(|_| now + OPENING)
            }
            _ => self.opening_until = None,
        }
        if !failed {
            return Ok(());
        }
        if was_new && self.health.failed(now) && self.health.has_answered() && kind != Some(FaultKind::RateLimited) {
            let patience = humantime::format_duration(Duration::from_secs(self.health.patience().as_secs()));
            books
                .control
                .notice(format!("every request is failing ({cause}); trying one at a time for up to {patience}"));
        }
        if self.health.is_hopeless(now, fault.map(Fault::expected_to_last).unwrap_or_default()) {
            return Err(books.every_request_fails(cause));
        }
        Ok(())
    }
}
