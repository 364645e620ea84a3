//! Tells a service that is down from a few subjects that keep failing.
//!
//! In an outage one attempt at a time probes the service, so that a million requests do not use up their tries.

use std::time::{Duration, Instant};

/// New requests that fail in a row before the service counts as down.
const STREAK: u32 = 16;
const LONGEST_PROBE_WAIT: Duration = Duration::from_secs(30);
const MIN_OUTAGE_WAIT: Duration = Duration::from_secs(10);
const MAX_OUTAGE_WAIT: Duration = Duration::from_secs(3600);

pub struct ServiceHealth {
    started: Instant,
    has_answered: bool,
    streak: u32,
    outage: Option<Outage>,
}

struct Outage {
    since: Instant,
    probes: u32,
    next_probe: Instant,
}

impl ServiceHealth {
    pub fn new(now: Instant) -> Self {
        Self { started: now, has_answered: false, streak: 0, outage: None }
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered
    }

    pub fn answered(&mut self) {
        (self.has_answered, self.streak, self.outage) = (true, 0, None);
    }

    /// Counts a failure that says something about the service. It returns true when an outage begins.
    pub fn failed(&mut self, now: Instant) -> bool {
        self.streak += 1;
        let begins = self.streak >= STREAK && self.outage.is_none();
        if begins {
            self.outage = Some(Outage { since: now, probes: 0, next_probe: now });
        }
        begins
    }

    pub fn is_down(&self) -> bool {
        self.outage.is_some()
    }

    /// In an outage, the number of the probe that may be sent now.
    pub fn take_probe(&mut self, now: Instant) -> Option<u32> {
        let outage = self.outage.as_mut().filter(|outage| outage.next_probe <= now)?;
        outage.probes += 1;
        outage.next_probe = now + (Duration::from_millis(125) * (1 << outage.probes.min(10))).min(LONGEST_PROBE_WAIT);
        Some(outage.probes)
    }

    /// How long an outage is waited out. The longer a run has gone well, the less likely that anyone is watching.
    pub fn max_outage(&self) -> Duration {
        match &self.outage {
            Some(outage) if self.has_answered => {
                ((outage.since - self.started) * 10).clamp(MIN_OUTAGE_WAIT * 3, MAX_OUTAGE_WAIT)
            }
            _ => MIN_OUTAGE_WAIT,
        }
    }

    /// `asked_wait` is how long the service last told us to wait, which deserves a few more tries.
    pub fn should_give_up(&self, now: Instant, asked_wait: Duration) -> bool {
        self.outage.as_ref().is_some_and(|outage| now - outage.since > self.max_outage() + asked_wait * 4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reply::fault::Fault;

    #[test]
    fn a_limit_by_the_minute_that_names_no_wait_is_not_given_up_on() {
        let start = Instant::now();
        let mut health = ServiceHealth::new(start);
        assert!((0..STREAK).any(|_| health.failed(start)));
        let should_give_up = |status| {
            health
                .should_give_up(start + Duration::from_secs(90), Fault::from_reply(status, "", None).expected_to_last())
        };
        assert!(should_give_up(500) && !should_give_up(429));
    }

    #[test]
    fn a_long_run_waits_out_an_outage_and_one_that_never_worked_does_not() {
        let start = Instant::now();
        let at = |minutes: u64| start + Duration::from_secs(minutes * 60);
        for has_worked in [true, false] {
            let mut health = ServiceHealth::new(start);
            if has_worked {
                health.answered();
            }
            assert_eq!((0..40).filter(|_| health.failed(at(120))).count(), 1);
            assert_eq!((health.take_probe(at(120)), health.take_probe(at(120))), (Some(1), None));
            assert_eq!(health.should_give_up(at(150), Duration::ZERO), !has_worked);
            assert!(health.should_give_up(at(181), Duration::ZERO));
        }
    }
}
