//! What decides whether a norm is accepted: the `[norms]` table of the settings file.

use serde::Deserialize;

/// `None` means the default.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct NormThresholds {
    /// Drop a norm if the verifier is less sure than this that it holds. Default: 0.7.
    pub min_correctness: Option<f64>,
    /// Drop a norm if the verifier is less sure than this that its passage keeps or breaks it. Default: 0.6.
    pub min_grounding: Option<f64>,
    /// Answers to take when the model gives no token probabilities. Default: 5.
    pub votes: Option<u32>,
}

impl NormThresholds {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            min_correctness: self.min_correctness.or(fallback.min_correctness),
            min_grounding: self.min_grounding.or(fallback.min_grounding),
            votes: self.votes.or(fallback.votes),
        }
    }
}
