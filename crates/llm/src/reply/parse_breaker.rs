//! A circuit breaker for a model whose replies never parse, so that a whole job is not bought from it.

/// A model that has given this many replies, and not one that can be read, is asked no more.
const MAX_UNREADABLE: u64 = 40;

#[derive(Debug, Default)]
pub struct ParseFailureBreaker {
    is_proven: bool,
    unreadable: u64,
}

impl ParseFailureBreaker {
    pub fn count(&mut self, is_readable: bool) {
        // The work that was dropped is not taken up again for a reply that was still in flight.
        self.is_proven |= is_readable && !self.has_tripped();
        self.unreadable += u64::from(!is_readable);
    }

    pub fn has_tripped(&self) -> bool {
        !self.is_proven && self.unreadable >= MAX_UNREADABLE
    }
}
