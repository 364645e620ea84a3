//! Spaces attempts evenly, so that limits on requests and tokens hold over any second as well as any minute.
//!
//! One governor limiter serves both: its cells are microseconds, and an attempt costs the time that the tighter
//! limit takes to earn it. Pacing has a thread of its own, so that a slow write to the store loses no throughput.

use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use governor::clock::{Clock, MonotonicClock};
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tracing::debug;

/// The share of a limit that is used. The rest absorbs jitter between here and the service.
const UTILISATION: f64 = 0.988;
/// How much lateness can be made up. It is less than the margin above, so a burst fits in any second.
const SLACK_MICROS: u32 = 8_000;

/// By the minute.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits {
    pub requests: Option<u64>,
    pub tokens: Option<u64>,
    /// A request counts for its prompt plus its output token limit, and not for the larger of the two.
    pub counts_sum: bool,
}

impl Limits {
    pub fn are_known(self) -> bool {
        self.requests.or(self.tokens).is_some()
    }

    pub fn weight(self, input: u64, max_tokens: u64) -> u64 {
        if self.counts_sum { input + max_tokens } else { input.max(max_tokens) }
    }

    fn or(self, other: Self) -> Self {
        Self {
            requests: self.requests.or(other.requests),
            tokens: self.tokens.or(other.tokens),
            counts_sum: self.counts_sum || other.counts_sum,
        }
    }

    /// The time that the tighter limit takes to earn one request of `tokens`.
    pub fn interval(self, tokens: u64) -> Duration {
        let minutes = |amount: u64, limit: Option<u64>| limit.map_or(0.0, |limit| amount as f64 / limit as f64);
        Duration::from_secs_f64(minutes(1, self.requests).max(minutes(tokens, self.tokens)) * 60.0 / UTILISATION)
    }

    /// Why a request of `tokens` could never be sent, if it could not.
    pub fn why_too_large(self, tokens: u64) -> Option<String> {
        let limit = self.tokens.filter(|&limit| tokens > limit)?;
        Some(format!("one request counts as {tokens} tokens, more than the whole limit of {limit} a minute"))
    }
}

type Limiter = RateLimiter<NotKeyed, InMemoryState, MonotonicClock, NoOpMiddleware<Instant>>;

pub struct RateLimit {
    given: Limits,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    learned: Limits,
    /// The least time between attempts that refusals have taught us.
    spacing: Duration,
    paused_until: Option<Instant>,
    last_cost: Duration,
    /// The limiter, and the costliest attempt that fits in its burst.
    limiter: Option<(Limiter, u32)>,
    has_sent: bool,
}

impl RateLimit {
    pub fn new(given: Limits) -> Self {
        Self { given, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn learn(&self, announced: Limits) {
        let learned = &mut self.state().learned;
        let latest = announced.or(*learned);
        if std::mem::replace(learned, latest) != latest {
            debug!(rpm = latest.requests, tpm = latest.tokens, "learned the rate limits from headers");
        }
    }

    /// The user's limits, and the service's where the user gave none.
    pub fn limits(&self) -> Limits {
        self.given.or(self.state().learned)
    }

    /// The time that the last attempt took of the limit.
    pub fn last_cost(&self) -> Duration {
        self.state().last_cost
    }

    pub fn set_spacing(&self, spacing: Duration) {
        self.state().spacing = spacing;
    }

    pub fn pause(&self, wait: Duration) {
        debug!(?wait, "pausing all requests");
        let paused_until = &mut self.state().paused_until;
        *paused_until = (*paused_until).max(Some(Instant::now() + wait));
    }

    /// Lets an attempt of `tokens` through, or says how long it must wait.
    pub fn admit(&self, tokens: u64) -> Result<(), Duration> {
        let interval = self.limits().interval(tokens);
        let mut state = self.state();
        state.last_cost = interval.max(state.spacing);
        if let Some(wait) = state.paused_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(wait);
        }
        let is_first = !std::mem::replace(&mut state.has_sent, true);
        let micros = u32::try_from(state.last_cost.as_micros()).unwrap_or(u32::MAX).min(u32::MAX - SLACK_MICROS);
        let Some(cost) = NonZeroU32::new(micros) else { return Ok(()) };
        if state.limiter.as_ref().is_some_and(|&(_, max_cost)| micros > max_cost || micros < max_cost / 8) {
            state.limiter = None;
        }
        let (limiter, _) = state.limiter.get_or_insert_with(|| {
            let burst = cost.saturating_add(SLACK_MICROS);
            let quota = Quota::per_second(NonZeroU32::new(1_000_000).expect("not zero")).allow_burst(burst);
            let limiter = RateLimiter::direct_with_clock(quota, MonotonicClock);
            if !is_first {
                // A new limiter starts full, but the time that it stands for has been spent.
                let _ = limiter.check_n(burst);
            }
            (limiter, micros)
        });
        match limiter.check_n(cost) {
            Ok(Err(not_until)) => Err(not_until.wait_time_from(MonotonicClock.now())),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tighter_limit_sets_the_interval() {
        let limits = Limits { requests: Some(600), tokens: Some(60_000), counts_sum: false };
        let millis = |tokens| (limits.interval(tokens).as_secs_f64() * UTILISATION * 1000.0).round();
        assert_eq!((millis(50), millis(500)), (100.0, 500.0));
        assert_eq!(Limits::default().interval(500), Duration::ZERO);
    }

    #[test]
    fn a_limit_learned_from_the_first_reply_holds_back_the_second_request() {
        let rate_limit = RateLimit::new(Limits { requests: None, tokens: Some(1 << 40), counts_sum: false });
        assert_eq!(rate_limit.admit(1), Ok(()));
        rate_limit.learn(Limits { requests: Some(1), tokens: Some(5), counts_sum: false });
        assert_eq!(rate_limit.limits(), Limits { requests: Some(1), tokens: Some(1 << 40), counts_sum: false });
        assert!(rate_limit.admit(1).is_err());
    }
}
