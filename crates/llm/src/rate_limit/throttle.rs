//! Finds a rate limit that nobody told us, from the share of attempts that are refused.

use std::time::{Duration, Instant};

const SPAN: Duration = Duration::from_secs(2);
const MIN_ATTEMPTS: u32 = 20;
/// A second a request. Below that, the waits that the service asks for do the pacing.
const SLOWEST: f64 = 1.0;
/// Spans to let pass after slowing down has been seen not to help.
const HOLD_SPANS: u32 = 15;

/// Spans with no refusal after which the rate grows fastest, by a quarter each.
const FASTEST_GROWTH_AFTER: i32 = 12;

pub struct Throttle {
    since: Instant,
    sent: u32,
    refused: u32,
    /// Attempts a second.
    ceiling: Option<f64>,
    /// The ceiling and the refused share before the last span's cut.
    before_cut: Option<(Option<f64>, f64)>,
    clean_spans: i32,
    hold: u32,
}

impl Throttle {
    pub fn new(now: Instant) -> Self {
        Self { since: now, sent: 0, refused: 0, ceiling: None, before_cut: None, clean_spans: 0, hold: 0 }
    }

    pub fn sent(&mut self) {
        self.sent += 1;
    }

    pub fn refused(&mut self) {
        self.refused += 1;
    }

    /// The least time to leave between attempts.
    pub fn spacing(&mut self, now: Instant) -> Duration {
        let elapsed = now.duration_since(self.since);
        // A share of refusals needs enough attempts behind it, but their absence does not.
        if elapsed >= SPAN && self.sent >= if self.refused == 0 { 1 } else { MIN_ATTEMPTS } {
            self.adjust(elapsed.as_secs_f64());
            (self.since, self.sent, self.refused) = (now, 0, 0);
        }
        self.ceiling.map_or(Duration::ZERO, |ceiling| Duration::from_secs_f64(1.0 / ceiling))
    }

    fn adjust(&mut self, seconds: f64) {
        let share = f64::from(self.refused) / f64::from(self.sent);
        let accepted = f64::from(self.sent.saturating_sub(self.refused)) / seconds;
        let before_cut = self.before_cut.take();
        self.hold = self.hold.saturating_sub(1);
        if share <= 0.01 || (self.hold > 0 && share < 0.5) {
            // Grow slowly at first, since the limit is probably just above; then faster, in case it has gone.
            self.clean_spans = (self.clean_spans + 1).min(FASTEST_GROWTH_AFTER);
            let growth = 1.0 + 0.002 * 1.5_f64.powi(self.clean_spans);
            self.ceiling =
                self.ceiling.map(|ceiling| if accepted * 2.0 > ceiling { ceiling * growth } else { ceiling });
            return;
        }
        // When most are refused the run has been pausing, and what got through says little about the limit.
        self.clean_spans = if share < 0.5 { 0 } else { FASTEST_GROWTH_AFTER };
        match before_cut {
            // The same share at a lower rate: these refusals are the service's own trouble, not our speed.
            Some((ceiling, before)) if share < 0.5 && (share / before - 1.0).abs() < 0.4 => {
                (self.ceiling, self.hold) = (ceiling, HOLD_SPANS);
            }
            _ => {
                self.before_cut = Some((self.ceiling, share));
                self.ceiling = Some((accepted * 0.97).max(self.ceiling.unwrap_or(0.0) / 2.0).max(SLOWEST));
                tracing::debug!(per_second = self.ceiling, refused_share = share, "lowered the rate after refusals");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean rates sent and refused over ten minutes, for a sender that could do 400 a second.
    fn simulate(refusals: impl Fn(f64) -> f64) -> (f64, f64) {
        let start = Instant::now();
        let mut throttle = Throttle::new(start);
        let (mut sent, mut refused) = (0.0, 0.0);
        for second in 0..600 {
            let rate = (1.0 / throttle.spacing(start + Duration::from_secs(second)).as_secs_f64()).min(400.0);
            throttle.sent += rate.round() as u32;
            let turned_away = refusals(rate);
            throttle.refused += turned_away.round() as u32;
            (sent, refused) = (sent + rate, refused + turned_away);
        }
        (sent / 600.0, refused / 600.0)
    }

    #[test]
    fn a_hidden_limit_is_found() {
        let (sent, refused) = simulate(|rate| (rate - 100.0).max(0.0));
        assert!(sent - refused > 97.0 && refused < 2.0, "{sent} sent, {refused} refused");
    }

    #[test]
    fn the_rate_recovers_from_a_time_when_everything_was_refused() {
        let seconds = std::cell::Cell::new(0);
        let (sent, _) =
            simulate(|rate| if seconds.replace(seconds.get() + 1) < 20 { rate } else { (rate - 100.0).max(0.0) });
        assert!(sent > 85.0, "{sent} sent");
    }

    #[test]
    fn refusals_that_do_not_depend_on_the_rate_do_not_stall_the_run() {
        let (sent, _) = simulate(|rate| rate * 0.2);
        assert!(sent > 380.0, "{sent} sent");
    }
}
