//! Turns conversations into tokens, in the model's chat format, and tokens back into bytes.

use std::collections::HashMap;

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::Tokenizer;
use tokenizers::decoders::DecoderWrapper;

use super::template::{ChatTemplate, placeholder};
use crate::{Message, ModelError, Role};

pub struct Vocabulary {
    /// Knows no control tokens, so a message that spells one out stays text.
    plain: Tokenizer,
    /// What each token spells. Control tokens spell nothing.
    trie: TokTrie,
    /// Longest first.
    control_tokens: Vec<(String, u32)>,
    template: ChatTemplate,
}

/// A conversation as tokens.
#[derive(Debug, PartialEq, Eq)]
pub struct Prompt {
    /// Up to the last control token before the last message.
    pub fixed: Vec<u32>,
    /// The last message, and the opening of the reply.
    pub question: Vec<u32>,
}

impl Vocabulary {
    /// `size` is the number of logits.
    pub fn new(tokenizer: &Tokenizer, template: ChatTemplate, size: usize) -> Result<Self, String> {
        if !matches!(tokenizer.get_decoder(), Some(DecoderWrapper::ByteLevel(_))) {
            return Err("its tokenizer is not byte-level BPE, the only kind that the embedded runner reads".to_owned());
        }
        let (bytes, control) = (byte_alphabet(), tokenizer.get_added_tokens_decoder());
        let mut spellings = vec![Vec::new(); size];
        for (token, id) in tokenizer.get_vocab(true) {
            let spelling = spellings.get_mut(id as usize).ok_or("its tokenizer has more tokens than its weights")?;
            if !control.contains_key(&id) {
                *spelling = token.chars().map(|it| bytes.get(&it).copied()).collect::<Option<_>>().unwrap_or_default();
            }
        }
        let mut plain = Tokenizer::new(tokenizer.get_model().clone());
        plain.with_normalizer(tokenizer.get_normalizer().cloned()).map_err(|error| error.to_string())?;
        plain.with_pre_tokenizer(tokenizer.get_pre_tokenizer().cloned());
        let mut control_tokens = Vec::from_iter(control.into_iter().map(|(id, token)| (token.content, id)));
        control_tokens.retain(|token| !token.0.is_empty());
        control_tokens.sort_by_key(|token| std::cmp::Reverse(token.0.len()));

        let answered = template.render(&[Role::User, Role::Assistant], false)?;
        let after_reply = answered.split_once(&placeholder(1)).map_or("", |(_, after)| after);
        let end_of_turn = split_at_control(after_reply, &control_tokens).1.map(|(token, _)| token);
        let end_of_turn = end_of_turn.ok_or("its chat template ends a reply with no control token")?;
        let trie = TokTrie::from(&TokRxInfo::new(size as u32, end_of_turn), &spellings);
        Ok(Self { plain, trie, control_tokens, template })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        Ok(self.plain.encode_fast(text, false).map_err(ModelError::Inference)?.get_ids().to_vec())
    }

    pub fn spelling(&self, token: u32) -> &[u8] {
        self.trie.token(token)
    }

    /// The token that ends a reply.
    pub fn end_of_turn(&self) -> u32 {
        self.trie.eos_token()
    }

    /// The messages go in after the control tokens are found, so that none can come from a message.
    pub fn prompt(&self, messages: &[Message]) -> Result<Prompt, ModelError> {
        let roles = Vec::from_iter(messages.iter().map(|message| message.role));
        let rendered = self.template.render(&roles, true).map_err(ModelError::inference)?;
        let (mut rest, mut tokens, mut fixed_length) = (Some(rendered.as_str()), Vec::new(), 0);
        while let Some((text, control)) = rest.map(|rest| split_at_control(rest, &self.control_tokens)) {
            let mut filled = String::new();
            let mut text = text;
            for (number, message) in messages.iter().enumerate() {
                if let Some((before, after)) = text.split_once(&placeholder(number)) {
                    filled.extend([before, &message.content]);
                    (text, fixed_length) = (after, tokens.len());
                }
            }
            tokens.extend(self.encode(&(filled + text))?);
            tokens.extend(control.map(|(token, _)| token));
            rest = control.map(|(_, after)| after);
        }
        let question = tokens.split_off(fixed_length);
        Ok(Prompt { fixed: tokens, question })
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        // A tokenizer may normalise text, and its tokens then spell something else.
        let tokens = str::from_utf8(bytes).ok().and_then(|text| self.encode(text).ok());
        let spells_it = |tokens: &Vec<u32>| tokens.iter().flat_map(|&token| self.spelling(token)).eq(bytes);
        tokens.filter(spells_it).unwrap_or_else(|| self.trie.greedy_tokenize(bytes))
    }
}

/// The text before the first control token, and that token with the text after it.
fn split_at_control<'a>(text: &'a str, control_tokens: &[(String, u32)]) -> (&'a str, Option<(u32, &'a str)>) {
    let found = control_tokens.iter().filter_map(|(spelling, token)| Some((text.find(spelling)?, spelling, *token)));
    match found.min_by_key(|found| found.0) {
        Some((at, spelling, token)) => (&text[..at], Some((token, &text[at + spelling.len()..]))),
        None => (text, None),
    }
}

/// Byte-level BPE writes a printable byte as itself, and the others as the characters from U+0100 on.
fn byte_alphabet() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=u8::MAX).partition(|byte| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..));
    printable.into_iter().map(|byte| (char::from(byte), byte)).chain(('\u{100}'..).zip(others)).collect()
}
