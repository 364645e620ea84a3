//! How likely the model held each token of a reply to be, before the shape or the temperature had a say.

use super::vocabulary::Vocabulary;

/// As many alternatives as OpenAI gives at most.
const LIKELIEST: usize = 20;

/// A token and its probability.
#[derive(Debug, Clone, PartialEq)]
pub struct TokenChance {
    /// What it spells.
    pub spelling: Vec<u8>,
    /// The natural logarithm of its probability among all tokens.
    pub logprob: f32,
}

/// One token of a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct WrittenToken {
    /// The token. One that the shape dictated was certain.
    pub chosen: TokenChance,
    /// Where the model chose among labels, numbers or brackets: the likeliest tokens, allowed or not, best first.
    pub likeliest: Vec<TokenChance>,
}

impl WrittenToken {
    pub(super) fn dictated(token: u32, vocabulary: &Vocabulary) -> Self {
        Self {
            chosen: TokenChance { spelling: vocabulary.spelling(token).to_vec(), logprob: 0.0 },
            likeliest: Vec::new(),
        }
    }

    pub(super) fn drawn(token: u32, logits: &[f32], with_rivals: bool, vocabulary: &Vocabulary) -> Self {
        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        let whole = top + logits.iter().map(|logit| f64::from((logit - top).exp())).sum::<f64>().ln() as f32;
        let chance = |token: u32| TokenChance {
            spelling: vocabulary.spelling(token).to_vec(),
            logprob: logits[token as usize] - whole,
        };
        let mut rivals: Vec<u32> = if with_rivals { (0..logits.len() as u32).collect() } else { Vec::new() };
        let best_first = |a: &u32, b: &u32| logits[*b as usize].total_cmp(&logits[*a as usize]).then(a.cmp(b));
        if rivals.len() > LIKELIEST {
            rivals.select_nth_unstable_by(LIKELIEST, best_first);
            rivals.truncate(LIKELIEST);
        }
        rivals.sort_unstable_by(best_first);
        Self { chosen: chance(token), likeliest: rivals.into_iter().map(chance).collect() }
    }
}
