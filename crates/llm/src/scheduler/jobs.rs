//! The requests that have no outcome yet: unsent, in flight or waiting for a retry.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use folkways_core::Result;

use crate::cost::budget::Stop;
use crate::cost::ledger::{Job, Next, Terms};
use crate::reply::outcome::Outcome;

#[derive(Default)]
pub struct Jobs {
    pub unsent: VecDeque<Job>,
    /// Held apart for a batch, while a few requests are sent directly.
    pub deferred: Vec<Job>,
    /// By the backend's number for the attempt.
    pub in_flight: HashMap<u64, (Job, Terms)>,
    /// The source has no more requests.
    pub is_source_exhausted: bool,
    /// Requests with no outcome, those that the source has yet to give included.
    pub remaining: u64,
    /// By when they are due, and their ids.
    retries: BTreeMap<(Instant, u64), Job>,
    /// With their jobs' ids, until the source takes them.
    pub(super) outcomes: Vec<(u64, Outcome)>,
    /// The cap that the last attempt did not fit under.
    pub(super) blocked: Option<Stop>,
    /// How long replies are waited for after an error.
    pub(super) grace: Duration,
    /// Why nothing more is sent and, if that is an error, until when replies are waited for.
    ending: Option<(Result<Stop>, Instant)>,
}

impl Jobs {
    pub fn new(total: u64) -> Self {
        Self { remaining: total, ..Self::default() }
    }

    /// Every request has been sent at least once.
    pub fn is_all_sent(&self) -> bool {
        self.is_source_exhausted && self.unsent.is_empty()
    }

    pub fn due_retry(&mut self, now: Instant) -> Option<Job> {
        self.retries.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    /// A retry that is due, else an unsent request, unless `max_retries` are waiting already.
    pub fn next(&mut self, now: Instant, max_retries: usize) -> Option<Job> {
        self.due_retry(now).or_else(|| self.unsent.pop_front_if(|_| self.retries.len() < max_retries))
    }

    /// Does what was decided for a job that is not in flight.
    pub fn resolve(&mut self, job: Job, next: Next) {
        match next {
            Next::Deliver(outcome) => self.outcomes.push((job.id, outcome)),
            Next::Retry(wait) => drop(self.retries.insert((Instant::now() + wait, job.id), job)),
            Next::Stop(stop) => self.end(Ok(stop)),
            Next::Abort(error) => self.end(Err(error)),
        }
    }

    /// Some outcomes have not reached the source, which may want other requests once they do.
    pub fn has_undelivered(&self) -> bool {
        !self.outcomes.is_empty()
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    /// Sends nothing more. A stop waits for all that is in flight, and an error only for the grace period.
    pub fn end(&mut self, cause: Result<Stop>) {
        self.end_within(self.grace, cause);
    }

    /// The first error stands, and a later one can only shorten the wait.
    pub fn end_within(&mut self, grace: Duration, cause: Result<Stop>) {
        let deadline = Instant::now() + grace;
        match &mut self.ending {
            Some((Err(_), earlier)) if cause.is_err() => *earlier = deadline.min(*earlier),
            Some(_) if cause.is_ok() => {}
            ending => *ending = Some((cause, deadline)),
        }
    }

    /// It has failed or been interrupted, and has waited long enough for what is in flight.
    pub(super) fn is_out_of_grace(&self) -> bool {
        self.ending.as_ref().is_some_and(|(cause, deadline)| cause.is_err() && Instant::now() >= *deadline)
    }

    /// The result, if the work is over. Outcomes that were just delivered may have freed some of a cap.
    pub(super) fn conclusion(&mut self, has_delivered: bool) -> Option<Result<Option<Stop>>> {
        if !self.in_flight.is_empty() {
            return None;
        }
        match (self.ending.take(), self.blocked.take()) {
            (Some((cause, _)), _) => Some(cause.map(Some)),
            (None, Some(stop)) if !has_delivered => Some(Ok(Some(stop))),
            (None, _) => (self.is_all_sent() && self.retries.is_empty()).then_some(Ok(None)),
        }
    }
}
