//! Constrained sampling of one reply: picks each token within the grammar, and closes the JSON if tokens run out.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::grammar::{Grammar, State};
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
    constraint: Option<Constraint>,
    end: Option<End>,
    /// Kept only when probabilities are asked for.
    written: Option<Vec<GeneratedToken>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Whole,
    CutOff,
}

struct Constraint {
    grammar: Grammar,
    state: State,
    /// The last length of the text at which brackets alone would close it, and the state there.
    last_clean: Option<(usize, State)>,
}

impl Reply {
    /// `room` is how many tokens the model's context has left.
    pub fn new(generation: &Generation, room: usize) -> Result<Self, ModelError> {
        let grammar = generation.shape.as_ref().map(Grammar::new).transpose();
        let grammar = grammar.map_err(|why| ModelError::Inference(format!("the reply's shape is unusable: {why}")))?;
        let max_tokens = generation.max_tokens.min(u32::try_from(room).unwrap_or(u32::MAX));
        Ok(Self {
            text: Vec::new(),
            tokens: 0,
            max_tokens,
            temperature: generation.temperature,
            random: Xoshiro256PlusPlus::seed_from_u64(generation.seed),
            constraint: grammar.map(|grammar| Constraint { grammar, state: State::default(), last_clean: None }),
            end: (max_tokens == 0).then_some(End::CutOff),
            written: generation.probabilities.then(Vec::new),
        })
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// Samples a token, then writes what the shape forces after it. Adds all of them to `unread`.
    pub fn write(&mut self, logits: &[f32], vocabulary: &Vocabulary, unread: &mut Vec<u32>) -> Result<(), ModelError> {
        if logits.iter().any(|logit| logit.is_nan()) {
            return Err(ModelError::Inference("its weights give NaN, so its files may be damaged".to_owned()));
        }
        match self.draw(logits, vocabulary) {
            None => self.end = Some(End::CutOff),
            Some(token) if token == vocabulary.end_of_turn() => self.end = Some(End::Whole),
            Some(token) => {
                if let Some(written) = &mut self.written {
                    // Nobody reads the alternatives of a word in running text.
                    let is_choice = self.constraint.as_ref().is_none_or(|it| !it.grammar.is_in_text(it.state));
                    written.push(GeneratedToken::sampled(token, logits, is_choice, vocabulary));
                }
                self.push(token, vocabulary, unread);
            }
        }
        self.write_dictated(vocabulary, unread)
    }

    /// Writes the tokens that the shape leaves no choice about, so that the model reads them in one pass.
    pub fn write_dictated(&mut self, vocabulary: &Vocabulary, unread: &mut Vec<u32>) -> Result<(), ModelError> {
        let Some(Constraint { grammar, state, .. }) = &self.constraint else { return Ok(()) };
        let bytes = grammar.forced(*state);
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let mut tokens = vocabulary.encode(text)?;
        // Before a choice the last token is the model's, since it may span the choice: `}` is often `},` or `}]`.
        if !grammar.after(*state, text.as_bytes()).is_some_and(|end| grammar.is_in_text(end) || grammar.is_intact(end))
        {
            tokens.pop();
        }
        for token in tokens {
            // A tokenizer may normalise text, and then the token does not spell what was forced.
            if self.has_ended() || !self.allows(token, vocabulary) {
                break;
            }
            if let Some(written) = &mut self.written {
                written.push(GeneratedToken::forced(token, vocabulary));
            }
            self.push(token, vocabulary, unread);
        }
        Ok(())
    }

    fn allows(&self, token: u32, vocabulary: &Vocabulary) -> bool {
        let (spelling, ends) = (vocabulary.spelling(token), token == vocabulary.end_of_turn());
        match &self.constraint {
            None => ends || !spelling.is_empty(),
            Some(Constraint { grammar, state, .. }) if ends => grammar.is_intact(*state),
            // The model means to open a quotation, and would end the string in mid-sentence instead.
            Some(Constraint { grammar, state, .. }) if grammar.is_in_text(*state) && spelling.starts_with(b" \"") => {
                false
            }
            Some(Constraint { grammar, state, .. }) => {
                !spelling.is_empty() && grammar.after(*state, spelling).is_some()
            }
        }
    }

    /// Asks the grammar only about tokens that are likely enough to matter.
    fn draw(&mut self, logits: &[f32], vocabulary: &Vocabulary) -> Option<u32> {
        let scored = || (0..).zip(logits.iter().copied());
        let mut best: Option<(u32, f32)> = None;
        for (token, logit) in scored() {
            if best.is_none_or(|(_, best)| logit > best) && self.allows(token, vocabulary) {
                best = Some((token, logit));
            }
        }
        let (best, best_logit) = best?;
        if self.temperature <= 0.0 {
            return Some(best);
        }
        let floor = best_logit + self.temperature * MIN_SHARE.ln();
        let candidates: Vec<(u32, f32)> = scored()
            .filter(|&(token, logit)| logit >= floor && self.allows(token, vocabulary))
            .map(|(token, logit)| (token, ((logit - best_logit) / self.temperature).exp()))
            .collect();
        let mut left = self.random.r#gen::<f32>() * candidates.iter().map(|(_, weight)| weight).sum::<f32>();
        let sampled = candidates.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        Some(sampled.map_or(best, |(token, _)| *token))
    }

    fn push(&mut self, token: u32, vocabulary: &Vocabulary, unread: &mut Vec<u32>) {
        unread.push(token);
        self.tokens += 1;
        for &byte in vocabulary.spelling(token) {
            self.text.push(byte);
            if let Some(constraint) = &mut self.constraint {
                constraint.follow(byte, self.text.len());
            }
        }
        if self.constraint.as_ref().is_some_and(|constraint| constraint.grammar.is_over(constraint.state)) {
            self.end = Some(End::Whole);
        } else if self.tokens >= self.max_tokens {
            self.end = Some(End::CutOff);
        }
    }

    pub fn finish(mut self, prompt_tokens: u32) -> Completion {
        let cut_off = self.end != Some(End::Whole);
        match self.constraint {
            Some(Constraint { grammar, state, last_clean }) if cut_off => {
                let (length, state) = last_clean.unwrap_or((self.text.len(), state));
                self.text.truncate(length);
                self.text.extend(grammar.closing(state));
            }
            _ => {}
        }
        // Only free text can hold a broken character.
        let text = self.text.utf8_chunks().map(|chunk| chunk.valid()).collect();
        Completion {
            text,
            prompt_tokens,
            completion_tokens: self.tokens,
            cut_off,
            tokens: self.written.unwrap_or_default(),
        }
    }
}

impl Constraint {
    /// Follows an allowed byte, which made the text `length` bytes long.
    fn follow(&mut self, byte: u8, length: usize) {
        self.state = self.grammar.after(self.state, &[byte]).unwrap_or(self.state);
        let ends_a_value = matches!(byte, b'"' | b']' | b'}') || (byte == b'[' && self.last_clean.is_none());
        if ends_a_value && self.grammar.closing(self.state).iter().all(|byte| matches!(byte, b']' | b'}')) {
            self.last_clean = Some((length, self.state));
        }
    }
}
