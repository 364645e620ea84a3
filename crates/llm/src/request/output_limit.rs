//! Raises the output token limit when replies reach it before they answer.
//!
//! Each such request gets a higher limit of its own. All requests get one only when that is common, because a high
//! limit costs throughput and reservations, and one subject on which a model loops must not slow the rest.

/// Reasoning may need many times the tokens of the answer.
const GROWTH: u32 = 4;
const MAX_OUTPUT_TOKENS: u32 = 32_000;
/// Running out is common when it happens once in this many answers.
const COMMON: u64 = 10;

pub struct OutputTokenLimit {
    shared: u32,
    most: u32,
    /// Since the shared limit last grew: requests that ran out of it, and requests that were answered.
    ran_out: u64,
    answered: u64,
}

impl OutputTokenLimit {
    pub fn new() -> Self {
        Self { shared: 0, most: MAX_OUTPUT_TOKENS, ran_out: 0, answered: 0 }
    }

    /// The least that every request is allowed.
    pub fn shared(&self) -> u32 {
        self.shared
    }

    pub fn share_at_least(&mut self, limit: u32) {
        self.shared = self.shared.max(limit);
    }

    /// A request that is allowed more than the limit on tokens a minute could never be sent.
    pub fn keep_within(&mut self, token_limit: Option<u64>) {
        self.most = token_limit.map_or(MAX_OUTPUT_TOKENS, |limit| limit.min(MAX_OUTPUT_TOKENS.into()) as u32);
    }

    pub fn answered(&mut self) {
        self.answered += 1;
    }

    /// What to allow a request that used all of `token limit`, if there is more to give.
    pub fn after(&self, max_tokens: u32) -> Option<u32> {
        (max_tokens < self.most).then(|| max_tokens.saturating_mul(GROWTH).min(self.most))
    }

    /// Counts a request that ran out for the first time and now gets `limit`. True if from now on all of them do.
    pub fn share(&mut self, limit: u32) -> bool {
        self.ran_out += u64::from(limit > self.shared);
        let grows = limit > self.shared && self.ran_out * COMMON >= self.answered;
        if grows {
            (self.shared, self.ran_out, self.answered) = (limit, 0, 0);
        }
        grows
    }
}
