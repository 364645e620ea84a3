//! Hands attempts to a transport as fast as the rate limit allows, from a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::transport::{Attempt, ReplyHandle, Transport};
use crate::rate_limit::limiter::RateLimit;

/// How often a long wait looks up to see whether anything has changed.
const MAX_SLEEP: Duration = Duration::from_millis(50);
/// How far ahead attempts are queued.
const LOOKAHEAD: Duration = Duration::from_millis(400);

/// The queue in front of a backend. Every attempt passes through it, retries included.
pub struct Pacer {
    queue: Sender<(Attempt, ReplyHandle)>,
    rate_limit: Arc<RateLimit>,
    queued: Arc<AtomicUsize>,
    closed: Arc<AtomicBool>,
}

impl Pacer {
    pub fn start(rate_limit: Arc<RateLimit>, transport: Box<dyn Transport>) -> Self {
        let (queue, attempts) = mpsc::channel::<(Attempt, ReplyHandle)>();
        let pacer = Self { queue, rate_limit: rate_limit.clone(), queued: Arc::default(), closed: Arc::default() };
        let (queued, closed) = (pacer.queued.clone(), pacer.closed.clone());
        thread::spawn(move || {
            for (attempt, handle) in attempts {
                while !closed.load(Ordering::Relaxed) {
                    match rate_limit.admit(attempt.request.weight(attempt.max_tokens, rate_limit.limits())) {
                        Err(wait) => thread::sleep(wait.min(MAX_SLEEP)),
                        Ok(()) => {
                            transport.send(attempt, handle);
                            break;
                        }
                    }
                }
                queued.fetch_sub(1, Ordering::Relaxed);
            }
        });
        pacer
    }

    /// How many more attempts are worth queueing. Each holds a reservation, so the queue is kept short.
    pub fn capacity(&self) -> usize {
        let cost = self.rate_limit.last_cost();
        let wanted =
            LOOKAHEAD.as_micros().checked_div(cost.as_micros()).map_or(usize::MAX, |attempts| attempts as usize + 2);
        wanted.saturating_sub(self.queued.load(Ordering::Relaxed))
    }

    pub fn push(&self, attempt: Attempt, handle: ReplyHandle) {
        self.queued.fetch_add(1, Ordering::Relaxed);
        // If the thread is gone, the dropped handle reports that nothing was sent.
        let _ = self.queue.send((attempt, handle));
    }

    /// Sends nothing more. Queued attempts come back as unsent.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }
}

impl Drop for Pacer {
    fn drop(&mut self) {
        self.close();
    }
}
