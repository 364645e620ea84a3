//! Each token's log-probability, before the constraint or the temperature is applied.

use super::vocabulary::Vocabulary;
use crate::{GeneratedToken, TokenLogprob};

/// As many alternatives as OpenAI gives at most.
const TOP_LOGPROBS: usize = 20;

impl GeneratedToken {
    pub(super) fn forced(token: u32, vocabulary: &Vocabulary) -> Self {
        Self {
            chosen: TokenLogprob { spelling: vocabulary.spelling(token).to_vec(), logprob: 0.0 },
            likeliest: Vec::new(),
        }
    }

    pub(super) fn sampled(token: u32, logits: &[f32], with_alternatives: bool, vocabulary: &Vocabulary) -> Self {
        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        let whole = top + logits.iter().map(|logit| f64::from((logit - top).exp())).sum::<f64>().ln() as f32;
        let with_logprob = |token: u32| TokenLogprob {
            spelling: vocabulary.spelling(token).to_vec(),
            logprob: logits[token as usize] - whole,
        };
        let mut alternatives: Vec<u32> =
            if with_alternatives { (0..logits.len() as u32).collect() } else { Vec::new() };
        let best_first = |a: &u32, b: &u32| logits[*b as usize].total_cmp(&logits[*a as usize]).then(a.cmp(b));
        if alternatives.len() > TOP_LOGPROBS {
            alternatives.select_nth_unstable_by(TOP_LOGPROBS, best_first);
            alternatives.truncate(TOP_LOGPROBS);
        }
        alternatives.sort_unstable_by(best_first);
        Self { chosen: with_logprob(token), likeliest: alternatives.into_iter().map(with_logprob).collect() }
    }
}
