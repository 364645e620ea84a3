//! A worker's rate over the last minute.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const SPAN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
struct Sample {
    at: Instant,
    answered: u64,
    busy: Duration,
}

pub struct RateMeter {
    now: Sample,
    /// About one a second, and never none.
    earlier: VecDeque<Sample>,
}

impl RateMeter {
    pub fn new(at: Instant) -> Self {
        let now = Sample { at, answered: 0, busy: Duration::ZERO };
        Self { now, earlier: [now].into() }
    }

    /// Counts the time since the last call, and the answers in it.
    pub fn record(&mut self, at: Instant, answered: u64, was_busy: bool) {
        let busy = if was_busy { at - self.now.at } else { Duration::ZERO };
        self.now = Sample { at, answered: self.now.answered + answered, busy: self.now.busy + busy };
        if self.earlier.back().is_some_and(|last| at - last.at >= Duration::from_secs(1)) {
            self.earlier.push_back(self.now);
            self.earlier.retain(|reading| at - reading.at <= SPAN);
        }
    }

    pub fn answered(&self) -> u64 {
        self.now.answered
    }

    pub fn per_minute(&self) -> f64 {
        let first = self.earlier[0];
        (self.now.answered - first.answered) as f64 * 60.0 / (self.now.at - first.at).as_secs_f64().max(1.0)
    }

    /// Answers a second while it had work, which unlike its rate does not fall when it waits for others.
    pub fn speed(&self) -> Option<f64> {
        let first = self.earlier[0];
        let (answered, busy) = (self.now.answered - first.answered, self.now.busy - first.busy);
        (answered > 0 && !busy.is_zero()).then(|| answered as f64 / busy.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_time_lowers_the_rate_and_not_the_speed() {
        let start = Instant::now();
        let mut meter = RateMeter::new(start);
        assert_eq!((meter.per_minute(), meter.speed()), (0.0, None));
        for second in 1..=150 {
            let is_busy = second <= 120;
            meter.record(start + Duration::from_secs(second), if is_busy { 4 } else { 0 }, is_busy);
        }
        assert_eq!((meter.answered(), meter.per_minute(), meter.speed()), (480, 120.0, Some(4.0)));
    }
}
