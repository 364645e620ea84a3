//! When a worker may next ask its service: under its own limits, and while the service refuses or fails.
//!
//! It decides this before it takes a request, and so leaves on the queue what others could send sooner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::backend::direct::{DEFAULT_PAUSE, PAUSE_AFTER, WARM_UP};
use crate::rate_limit::concurrency::ConcurrencyLimit;
use crate::rate_limit::limiter::{Limits, RateLimit};
use crate::rate_limit::throttle::Throttle;
use crate::reply::fault::{Fault, FaultKind};

/// How long before it can be sent a request is taken.
const LOOKAHEAD: Duration = Duration::from_millis(100);
/// New requests that fail in a row before the service counts as down.
const STREAK: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub struct AdmissionControl {
    rate_limit: Arc<RateLimit>,
    concurrency: ConcurrencyLimit,
    throttle: Throttle,
    /// When the last attempt was due, and its weight in tokens.
    last: Option<(Instant, u64)>,
    paused_until: Option<Instant>,
    /// The first attempt goes alone, to learn the limits and what the service objects to, unless it is slow.
    is_warming_up: bool,
    refusals_in_a_row: u32,
    failures_in_a_row: u32,
    /// While the service is down: what it last said, and the pause between tries.
    outage: Option<(String, Duration)>,
    pub has_answered: bool,
}

impl AdmissionControl {
    pub fn new(rate_limit: Arc<RateLimit>, concurrency: ConcurrencyLimit, is_warming_up: bool) -> Self {
        Self {
            rate_limit,
            concurrency,
            throttle: Throttle::new(Instant::now()),
            last: None,
            paused_until: None,
            is_warming_up,
            refusals_in_a_row: 0,
            failures_in_a_row: 0,
            outage: None,
            has_answered: false,
        }
    }

    pub fn limits(&self) -> Limits {
        self.rate_limit.limits()
    }

    pub fn trouble(&self) -> Option<&str> {
        self.outage.as_ref().map(|outage| outage.0.as_str())
    }

    /// The earliest time for another attempt, and the time between attempts.
    fn next(&mut self, now: Instant) -> (Instant, Duration) {
        let (at, weight) = self.last.unzip();
        let interval = self.limits().interval(weight.unwrap_or(0)).max(self.throttle.spacing(now));
        (at.map(|at| at + interval).max(self.paused_until).unwrap_or(now).max(now), interval)
    }

    pub fn capacity(&mut self, now: Instant, in_flight: usize) -> usize {
        if self.limits().are_known() {
            self.concurrency.leave_to_the_limiter();
        }
        let is_warming_up =
            self.is_warming_up && (in_flight == 0 || self.last.is_none_or(|(at, _)| now < at + WARM_UP));
        let size = if is_warming_up || self.outage.is_some() { 1 } else { self.concurrency.size() };
        let (next, interval) = self.next(now);
        let Some(ahead) = (now + LOOKAHEAD).checked_duration_since(next) else { return 0 };
        let paced = ahead.as_micros().checked_div(interval.as_micros()).map_or(usize::MAX, |more| more as usize + 1);
        size.saturating_sub(in_flight).min(paced)
    }

    /// When to send an attempt that the coordinator's limit allows from `due`.
    pub fn schedule(&mut self, due: Instant, weight: u64) -> Instant {
        let at = self.next(Instant::now()).0.max(due);
        self.last = Some((at, weight));
        self.throttle.sent();
        at
    }

    fn pause(&mut self, wait: Duration) {
        self.paused_until = self.paused_until.max(Some(Instant::now() + wait));
    }

    /// `in_flight` includes the attempt that has ended.
    pub fn answered(&mut self, latency: Duration, in_flight: usize) {
        self.concurrency.record(latency, false, in_flight);
        (self.has_answered, self.is_warming_up, self.outage) = (true, false, None);
        (self.refusals_in_a_row, self.failures_in_a_row) = (0, 0);
    }

    /// A request that `is_new` has not failed before, so its failure says more about the service.
    pub fn failed(&mut self, fault: &Fault, is_new: bool, latency: Duration, in_flight: usize) {
        match fault.kind {
            FaultKind::RateLimited => {
                self.throttle.refused();
                self.refusals_in_a_row += 1;
                if self.refusals_in_a_row >= PAUSE_AFTER || in_flight == 1 {
                    self.pause(fault.wait.unwrap_or(DEFAULT_PAUSE));
                }
                return;
            }
            FaultKind::TimedOut => self.concurrency.record(latency, true, in_flight),
            _ => {}
        }
        let is_absent = fault.kind == FaultKind::Unreachable;
        self.failures_in_a_row += u32::from(is_new);
        if is_absent || self.failures_in_a_row >= STREAK {
            let pause = match self.outage.take() {
                Some((_, pause)) if in_flight == 1 && (is_new || is_absent) => (pause * 2).min(LONGEST_PAUSE),
                earlier => earlier.map_or(FIRST_PAUSE, |outage| outage.1),
            };
            self.pause(pause + LOOKAHEAD);
            self.outage = Some((fault.message.clone(), pause));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admission(requests: Option<u64>) -> AdmissionControl {
        AdmissionControl::new(
            Arc::new(RateLimit::new(Limits { requests, tokens: None, counts_sum: false })),
            ConcurrencyLimit::fixed(64),
            false,
        )
    }

    #[test]
    fn a_worker_under_a_low_limit_takes_nothing_that_it_cannot_send_soon() {
        let (mut admission, start) = (admission(Some(1)), Instant::now());
        assert_eq!(admission.capacity(start, 0), 1);
        let sent = admission.schedule(start, 1);
        let capacities = [1, 60, 61].map(|seconds| admission.capacity(sent + Duration::from_secs(seconds), 0));
        assert_eq!(capacities, [0, 0, 1]);
    }

    #[test]
    fn requests_that_are_known_to_fail_do_not_make_an_outage() {
        let (mut admission, fault) = (admission(None), Fault::from_reply(500, "", None));
        let mut fail = |is_new| {
            (0..STREAK).for_each(|_| admission.failed(&fault, is_new, Duration::ZERO, 1));
            admission.capacity(Instant::now() + LONGEST_PAUSE, 0)
        };
        assert_eq!([fail(false), fail(true)], [64, 1]);
    }
}
