//! How many attempts may be in flight. It grows until replies slow down, which means that they queue at the server.

use std::time::Duration;

const INITIAL_SIZE: usize = 8;
/// Replies this quick say nothing about queues, however they compare with the quickest.
const QUICK: Duration = Duration::from_millis(50);
/// Reply times vary a lot by themselves, so only a multiple of the best mean counts as queueing.
const GROW_BELOW: u32 = 4;
const SHRINK_ABOVE: u32 = 8;
/// More replies a second than can be stored. A limit beyond this rate would only hold connections and memory.
const AMPLE_RATE: f64 = 10_000.0;

pub struct ConcurrencyLimit {
    size: usize,
    most: usize,
    timeout: Option<Duration>,
    growing: bool,
    paced: bool,
    best_mean: Option<Duration>,
    /// The replies since the last review.
    replies: u32,
    total_latency: Duration,
    timeouts: u32,
}

impl ConcurrencyLimit {
    pub fn fixed(size: usize) -> Self {
        Self { size, timeout: None, growing: false, ..Self::adaptive(size, Duration::ZERO) }
    }

    pub fn adaptive(most: usize, timeout: Duration) -> Self {
        let size = INITIAL_SIZE.min(most);
        Self {
            size,
            most,
            timeout: Some(timeout),
            growing: true,
            paced: false,
            best_mean: None,
            replies: 0,
            total_latency: Duration::ZERO,
            timeouts: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Under a known rate limit the limiter sets the level, and only nearing the timeout shrinks the limit.
    pub fn leave_to_the_limiter(&mut self) {
        if !std::mem::replace(&mut self.paced, true) {
            self.size = self.most;
        }
    }

    /// `in_flight` includes the attempt that this reply ends.
    pub fn record(&mut self, latency: Duration, timed_out: bool, in_flight: usize) {
        let Some(timeout) = self.timeout else { return };
        // The last replies of a wave are the slow ones, and say nothing about the limit.
        let well_used = in_flight * 2 >= self.size;
        if !well_used && !self.paced {
            return;
        }
        let is_ample = self.best_mean.is_some_and(|best| self.size as f64 >= best.as_secs_f64() * AMPLE_RATE);
        if self.growing && !timed_out && well_used && !is_ample {
            self.size = (self.size + 1).min(self.most);
        }
        self.replies += 1;
        self.total_latency += latency;
        self.timeouts += u32::from(timed_out);
        let level = self.size.min(in_flight);
        if (self.replies as usize) < (level / 2).clamp(INITIAL_SIZE, 256) {
            return;
        }
        let mean = self.total_latency / self.replies;
        // With so few in flight, slow replies mean a slower service and not a queue of our making.
        let best = self.best_mean.filter(|_| level > 2).map_or(mean, |best| best.min(mean)).max(QUICK);
        self.best_mean = Some(best);
        let slowed = |times: u32| !self.paced && mean > best * times;
        let nears_timeout = |share: u32| mean > timeout / share && mean > best * 2;
        let overloaded = self.timeouts * 4 > self.replies || slowed(SHRINK_ABOVE) || nears_timeout(2);
        self.growing = !overloaded && !slowed(GROW_BELOW) && !nears_timeout(4);
        if overloaded {
            self.size = (level * 3 / 4).max(1);
            tracing::debug!(concurrency = self.size, mean_latency = ?mean, "lowered the concurrency");
        }
        (self.replies, self.total_latency, self.timeouts) = (0, Duration::ZERO, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit after many replies from a server that works on `slots` requests at a time, a second each.
    fn level(slots: usize) -> usize {
        let mut limit = ConcurrencyLimit::adaptive(4096, Duration::from_secs(60));
        for _ in 0..20_000 {
            let latency = Duration::from_secs(limit.size().div_ceil(slots) as u64);
            limit.record(latency, latency > Duration::from_secs(60), limit.size());
        }
        limit.size()
    }

    #[test]
    fn it_fills_a_large_server_and_does_not_swamp_a_small_one() {
        assert_eq!(level(10_000), 4096);
        assert!((64..64 * 30).contains(&level(64)), "{}", level(64));
        assert!((1..30).contains(&level(1)), "{}", level(1));
    }

    #[test]
    fn instant_replies_need_no_large_window() {
        let mut limit = ConcurrencyLimit::adaptive(4096, Duration::from_secs(60));
        (0..20_000).for_each(|_| limit.record(Duration::from_millis(1), false, limit.size()));
        assert_eq!(limit.size(), 500);
    }
}
