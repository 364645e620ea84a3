//! Raises the output token limit when replies reach it before they answer, and lowers it when a service refuses it.
//!
//! Each such request gets a higher limit of its own. All requests get one only when that is common, because a high
//! limit costs throughput and reservations, and one subject on which a model loops must not slow the rest.

use serde::{Deserialize, Serialize};

use crate::rate_limit::limiter::Limits;

/// Reasoning may need many times the tokens of the answer, and hundreds for the shortest.
const GROWTH: u32 = 4;
const LEAST_GROWTH: u32 = 1000;
const MAX_OUTPUT_TOKENS: u64 = 32_000;
/// Running out is common when it happens once in this many answers.
const COMMON: u64 = 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OutputTokenLimit {
    shared: u32,
    /// What a prompt and its output token limit may come to, once the service has refused more.
    context: Option<u64>,
    #[serde(skip)]
    rate_limits: Limits,
    /// Since the shared limit last grew: requests that ran out of it, and requests that were answered.
    #[serde(skip)]
    ran_out: u64,
    #[serde(skip)]
    answered: u64,
}

impl OutputTokenLimit {
    /// The least that every request is allowed, within [`Self::most`].
    pub fn shared(&self) -> u32 {
        self.shared
    }

    /// A request that counts for more than the limit on tokens a minute could never be sent.
    pub fn keep_within(&mut self, rate_limits: Limits) {
        self.rate_limits = rate_limits;
    }

    /// What the service's context leaves beside a prompt of `input` tokens.
    pub fn left_in_context(&self, input: u64) -> u32 {
        self.context.and_then(|context| context.saturating_sub(input).try_into().ok()).unwrap_or(u32::MAX)
    }

    /// The highest that the limit is raised for a prompt of `input` tokens.
    pub fn most(&self, input: u64) -> u32 {
        let counted = if self.rate_limits.counts_sum { input } else { 0 };
        let by_rate = self.rate_limits.tokens.map_or(u64::MAX, |limit| limit.saturating_sub(counted));
        self.left_in_context(input).min(by_rate.min(MAX_OUTPUT_TOKENS) as u32)
    }

    pub fn answered(&mut self) {
        self.answered += 1;
    }

    /// What to allow a request that used all of `max_tokens`.
    pub fn after(&self, max_tokens: u32, input: u64) -> u32 {
        max_tokens.saturating_mul(GROWTH).max(max_tokens.saturating_add(LEAST_GROWTH)).min(self.most(input))
    }

    /// Notes that a prompt of `input` tokens may have no more than `lowered`.
    pub fn refused(&mut self, lowered: u32, input: u64) {
        self.context = Some(self.context.unwrap_or(u64::MAX).min(input + u64::from(lowered)));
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
