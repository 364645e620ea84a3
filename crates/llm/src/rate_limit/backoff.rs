//! How often one request is tried, and how long it waits when the service does not say.

use std::time::Duration;

const MAX_FAILURES: u32 = 5;
/// A refusal by the limiter costs nothing and says nothing about the request, so it gets more.
const MAX_REFUSALS: u32 = 20;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Backoff {
    failures: u32,
    refusals: u32,
}

impl Backoff {
    /// Counts an attempt that failed, and gives the wait before the next if there is to be one.
    pub fn failed(&mut self) -> Option<Duration> {
        self.failures += 1;
        (self.failures < MAX_FAILURES).then(|| backoff(f64::from(self.failures - 1)))
    }

    /// The same for one that a rate limit refused. Together the waits outlast a limit by the minute.
    pub fn refused(&mut self) -> Option<Duration> {
        self.refusals += 1;
        (self.refusals < MAX_REFUSALS).then(|| backoff(f64::from(self.refusals - 1) / 2.0))
    }
}

/// Less up to half, so that requests which failed together do not return together.
fn backoff(doublings: f64) -> Duration {
    FIRST_BACKOFF.mul_f64(doublings.exp2()).min(LONGEST_BACKOFF).mul_f64(1.0 - rand::random::<f64>() / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_outlasts_a_limit_by_the_minute() {
        let mut retries = Backoff::default();
        assert!(std::iter::from_fn(|| retries.refused()).sum::<Duration>() > Duration::from_secs(90));
    }
}
