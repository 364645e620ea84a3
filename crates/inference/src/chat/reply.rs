//! Samples one reply, token by token, within its constraint.

use llguidance::Matcher;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::constraint::Constraints;
use super::vocabulary::Vocabulary;
use super::{Completion, Generation};
use crate::{GeneratedToken, ModelError};

/// Tokens less likely than this share of the likeliest are never sampled. Small models derail on them.
const MIN_SHARE: f32 = 0.05;

pub struct Reply {
    text: Vec<u8>,
    tokens: u32,
    max_tokens: u32,
    temperature: f32,
    random: Xoshiro256PlusPlus,
    matcher: Option<Matcher>,
    end: Option<End>,
    /// Kept only when probabilities are asked for.
    written: Option<Vec<GeneratedToken>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Whole,
    CutOff,
}

impl Reply {
    /// `context_left` is in tokens.
    pub fn new(generation: &Generation, constraints: &Constraints, context_left: usize) -> Result<Self, ModelError> {
        let max_tokens = generation.max_tokens.min(u32::try_from(context_left).unwrap_or(u32::MAX));
        Ok(Self {
            text: Vec::new(),
            tokens: 0,
            max_tokens,
            temperature: generation.temperature,
            random: Xoshiro256PlusPlus::seed_from_u64(generation.seed),
            matcher: generation.shape.as_ref().map(|shape| constraints.matcher(shape)).transpose()?,
            end: (max_tokens == 0).then_some(End::CutOff),
            written: generation.probabilities.then(Vec::new),
        })
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// Samples a token, then writes what the shape forces after it. Adds all of them to `unread`.
    pub fn write(&mut self, logits: &[f32], vocabulary: &Vocabulary, unread: &mut Vec<u32>) -> Result<(), ModelError> {
        if logits.iter().fold(false, |any, logit| any | logit.is_nan()) {
            return Err(ModelError::inference("its weights give NaN, so its files may be damaged"));
        }
        let mask = self.matcher.as_mut().map(Matcher::compute_mask).transpose().map_err(ModelError::inference)?;
        // Only inside a string may most tokens come next.
        let is_in_text = mask.as_ref().is_some_and(|mask| mask.num_set() * 2 > logits.len());
        let allows = |token: u32| match (&mask, vocabulary.spelling(token)) {
            // The model means to open a quotation, and would end the string in mid-sentence instead.
            (_, [b' ', b'"', ..]) if is_in_text => false,
            (Some(mask), _) => mask.is_allowed(token),
            (None, spelling) => token == vocabulary.end_of_turn() || !spelling.is_empty(),
        };
        match self.draw(logits, allows) {
            None => self.end = Some(End::CutOff),
            Some(token) if token == vocabulary.end_of_turn() => self.end = Some(End::Whole),
            Some(token) => {
                // Nobody reads the alternatives of a word in running text.
                let sampled = || GeneratedToken::sampled(token, logits, !is_in_text, vocabulary);
                self.written.iter_mut().for_each(|written| written.push(sampled()));
                self.push(token, vocabulary, unread)?;
            }
        }
        self.write_forced(vocabulary, unread)
    }

    /// Writes the tokens that the shape leaves no choice about, so that the model reads them in one pass.
    pub fn write_forced(&mut self, vocabulary: &Vocabulary, unread: &mut Vec<u32>) -> Result<(), ModelError> {
        let matcher = self.matcher.as_mut().filter(|_| self.end.is_none());
        for token in matcher.map(Matcher::compute_ff_tokens).unwrap_or_default() {
            if self.has_ended() {
                break;
            }
            self.written.iter_mut().for_each(|written| written.push(GeneratedToken::forced(token, vocabulary)));
            self.push(token, vocabulary, unread)?;
        }
        Ok(())
    }

    /// Asks `allows` only about tokens that are likely enough to matter.
    fn draw(&mut self, logits: &[f32], allows: impl Fn(u32) -> bool) -> Option<u32> {
        let scored = || (0..).zip(logits.iter().copied());
        let mut best: Option<(u32, f32)> = None;
        for (token, logit) in scored() {
            if best.is_none_or(|(_, best)| logit > best) && allows(token) {
                best = Some((token, logit));
            }
        }
        let (best, best_logit) = best?;
        if self.temperature <= 0.0 {
            return Some(best);
        }
        let floor = best_logit + self.temperature * MIN_SHARE.ln();
        let candidates: Vec<(u32, f32)> = scored()
            .filter(|&(token, logit)| logit >= floor && allows(token))
            .map(|(token, logit)| (token, ((logit - best_logit) / self.temperature).exp()))
            .collect();
        let mut left = self.random.r#gen::<f32>() * candidates.iter().map(|(_, weight)| weight).sum::<f32>();
        let sampled = candidates.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        Some(sampled.map_or(best, |(token, _)| *token))
    }

    fn push(&mut self, token: u32, vocabulary: &Vocabulary, unread: &mut Vec<u32>) -> Result<(), ModelError> {
        unread.push(token);
        self.tokens += 1;
        self.text.extend(vocabulary.spelling(token));
        self.matcher.as_mut().map(|matcher| matcher.consume_token(token)).transpose().map_err(ModelError::inference)?;
        if self.matcher.as_ref().is_some_and(Matcher::is_stopped) {
            self.end = Some(End::Whole);
        } else if self.tokens >= self.max_tokens {
            self.end = Some(End::CutOff);
        }
        Ok(())
    }

    pub fn finish(self, prompt_tokens: u32) -> Completion {
        Completion {
            // Free text, or a reply that is cut off, can hold a broken character.
            text: self.text.utf8_chunks().map(|chunk| chunk.valid()).collect(),
            prompt_tokens,
            completion_tokens: self.tokens,
            cut_off: self.end != Some(End::Whole),
            tokens: self.written.unwrap_or_default(),
        }
    }
}
