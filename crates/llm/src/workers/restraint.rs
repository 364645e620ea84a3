//! When a worker may next ask its service: under its own limits, and while the service refuses or fails.
//!
//! It decides this before it takes a request, and so leaves on the queue what others could send sooner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::direct::{OPENING, PAUSE_AFTER, UNASKED_PAUSE};
use crate::fault::{Fault, FaultKind};
use crate::pace::{Limits, Pace};
use crate::throttle::Throttle;
use crate::window::Window;

/// How long before it can be sent a request is taken.
const LOOKAHEAD: Duration = Duration::from_millis(100);
/// New requests that fail in a row before the service counts as down.
const STREAK: u32 = 8;
const FIRST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(15);

pub struct Restraint {
    pace: Arc<Pace>,
    window: Window,
    throttle: Throttle,
    /// When the last attempt was due, and its weight in tokens.
    last: Option<(Instant, u64)>,
    paused_until: Option<Instant>,
    /// The first attempt goes alone, to learn the limits and what the service objects to, unless it is slow.
    is_opening: bool,
    refusals_in_a_row: u32,
    failures_in_a_row: u32,
    /// While the service is down: what it last said, and the rest between tries.
    outage: Option<(String, Duration)>,
    pub has_answered: bool,
}

impl Restraint {
    pub fn new(pace: Arc<Pace>, window: Window, is_opening: bool) -> Self {
        Self {
            pace,
            window,
            throttle: Throttle::new(Instant::now()),
            last: None,
            paused_until: None,
            is_opening,
            refusals_in_a_row: 0,
            failures_in_a_row: 0,
            outage: None,
            has_answered: false,
        }
    }

    pub fn limits(&self) -> Limits {
        self.pace.limits()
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

    pub fn room(&mut self, now: Instant, in_flight: usize) -> usize {
        if self.limits() != Limits::default() {
            self.window.leave_to_the_limiter();
        }
        let is_opening = self.is_opening && (in_flight == 0 || self.last.is_none_or(|(at, _)| now < at + OPENING));
        let size = if is_opening || self.outage.is_some() { 1 } else { self.window.size() };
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
        self.window.record(latency, false, in_flight);
        (self.has_answered, self.is_opening, self.outage) = (true, false, None);
        (self.refusals_in_a_row, self.failures_in_a_row) = (0, 0);
    }

    /// A request that `is_new` has not failed before, so its failure says more about the service.
    pub fn failed(&mut self, fault: &Fault, is_new: bool, latency: Duration, in_flight: usize) {
        match fault.kind {
            FaultKind::RateLimited => {
                self.throttle.refused();
                self.refusals_in_a_row += 1;
                if self.refusals_in_a_row >= PAUSE_AFTER || in_flight == 1 {
                    self.pause(fault.wait.unwrap_or(UNASKED_PAUSE));
                }
                return;
            }
            FaultKind::TimedOut => self.window.record(latency, true, in_flight),
            _ => {}
        }
        let is_absent = fault.kind == FaultKind::Unreachable;
        self.failures_in_a_row += u32::from(is_new);
        if is_absent || self.failures_in_a_row >= STREAK {
            let rest = match self.outage.take() {
                Some((_, rest)) if in_flight == 1 && (is_new || is_absent) => (rest * 2).min(LONGEST_REST),
                earlier => earlier.map_or(FIRST_REST, |outage| outage.1),
            };
            self.pause(rest + LOOKAHEAD);
            self.outage = Some((fault.message.clone(), rest));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restraint(requests: Option<u64>) -> Restraint {
        Restraint::new(Arc::new(Pace::new(Limits { requests, tokens: None })), Window::fixed(64), false)
    }

    #[test]
    fn a_worker_under_a_low_limit_takes_nothing_that_it_cannot_send_soon() {
        let (mut restraint, start) = (restraint(Some(1)), Instant::now());
        assert_eq!(restraint.room(start, 0), 1);
        let sent = restraint.schedule(start, 1);
        let rooms = [1, 60, 61].map(|seconds| restraint.room(sent + Duration::from_secs(seconds), 0));
        assert_eq!(rooms, [0, 0, 1]);
    }

    #[test]
    fn requests_that_are_known_to_fail_do_not_make_an_outage() {
        let (mut restraint, fault) = (restraint(None), Fault::from_reply(500, "", None));
        let mut fail = |is_new| {
            (0..STREAK).for_each(|_| restraint.failed(&fault, is_new, Duration::ZERO, 1));
            restraint.room(Instant::now() + LONGEST_REST, 0)
        };
        assert_eq!([fail(false), fail(true)], [64, 1]);
    }
}
