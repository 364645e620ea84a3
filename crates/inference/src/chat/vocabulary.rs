//! Turns conversations into tokens, in the model's chat format, and tokens back into bytes.

use std::collections::HashMap;

use folkways_core::setting::BASE_URL;
use tokenizers::Tokenizer;
use tokenizers::decoders::DecoderWrapper;

use crate::{Message, ModelError, Role};

pub struct Vocabulary {
    /// Knows no control tokens, so a message that spells one out stays text.
    plain: Tokenizer,
    /// What each token spells. Control tokens spell nothing.
    spellings: Vec<Vec<u8>>,
    format: ChatFormat,
}

/// The control tokens that frame a turn.
#[derive(Clone, Copy)]
enum ChatFormat {
    /// SmolLM2 and Qwen2.
    ChatMl {
        start: u32,
        end: u32,
    },
    Llama3 {
        begin: u32,
        header_start: u32,
        header_end: u32,
        end: u32,
    },
}

/// A conversation as tokens.
#[derive(Debug, PartialEq, Eq)]
pub struct Prompt {
    /// All but the last message.
    pub fixed: Vec<u32>,
    /// The last message, and the opening of the reply.
    pub question: Vec<u32>,
}

impl Vocabulary {
    /// `template` is the model's chat template, read only to tell the format. `size` is the number of logits.
    pub fn new(tokenizer: &Tokenizer, template: &str, size: usize) -> Result<Self, String> {
        let format = ChatFormat::of(tokenizer, template)?;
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
        Ok(Self { plain, spellings, format })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let encoding = self.plain.encode_fast(text, false).map_err(|error| ModelError::Inference(error.to_string()))?;
        Ok(encoding.get_ids().to_vec())
    }

    pub fn spelling(&self, token: u32) -> &[u8] {
        &self.spellings[token as usize]
    }

    /// The token that ends a reply.
    pub fn end_of_turn(&self) -> u32 {
        let (ChatFormat::ChatMl { end, .. } | ChatFormat::Llama3 { end, .. }) = self.format;
        end
    }

    pub fn prompt(&self, messages: &[Message]) -> Result<Prompt, ModelError> {
        let mut tokens = match self.format {
            ChatFormat::ChatMl { .. } => Vec::new(),
            ChatFormat::Llama3 { begin, .. } => vec![begin],
        };
        let mut fixed_length = 0;
        for message in messages {
            fixed_length = tokens.len();
            self.open_turn(message.role, &message.content, &mut tokens)?;
            tokens.push(self.end_of_turn());
            if let ChatFormat::ChatMl { .. } = self.format {
                tokens.extend(self.encode("\n")?);
            }
        }
        self.open_turn(Role::Assistant, "", &mut tokens)?;
        let question = tokens.split_off(fixed_length);
        Ok(Prompt { fixed: tokens, question })
    }

    fn open_turn(&self, role: Role, content: &str, tokens: &mut Vec<u32>) -> Result<(), ModelError> {
        let role = match role {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
        };
        match self.format {
            ChatFormat::ChatMl { start, .. } => {
                tokens.push(start);
                tokens.extend(self.encode(&format!("{role}\n{content}"))?);
            }
            ChatFormat::Llama3 { header_start, header_end, .. } => {
                tokens.push(header_start);
                tokens.extend(self.encode(role)?);
                tokens.push(header_end);
                tokens.extend(self.encode(&format!("\n\n{}", content.trim()))?);
            }
        }
        Ok(())
    }
}

impl ChatFormat {
    fn of(tokenizer: &Tokenizer, template: &str) -> Result<Self, String> {
        let id = |token: &str| tokenizer.token_to_id(token).ok_or_else(|| format!("its tokenizer has no {token}"));
        if template.contains("<|im_start|>") {
            Ok(Self::ChatMl { start: id("<|im_start|>")?, end: id("<|im_end|>")? })
        } else if template.contains("<|start_header_id|>") {
            Ok(Self::Llama3 {
                begin: id("<|begin_of_text|>")?,
                header_start: id("<|start_header_id|>")?,
                header_end: id("<|end_header_id|>")?,
                end: id("<|eot_id|>")?,
            })
        } else if template.is_empty() {
            Err("it has no chat template. Choose the model's instruct version".to_owned())
        } else {
            Err(format!(
                "its chat format is neither ChatML nor Llama 3's. \
                 Run it in an OpenAI-compatible server and pass {BASE_URL}"
            ))
        }
    }
}

/// Byte-level BPE writes a printable byte as itself, and the others as the characters from U+0100 on.
fn byte_alphabet() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=u8::MAX).partition(|byte| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..));
    printable.into_iter().map(|byte| (char::from(byte), byte)).chain(('\u{100}'..).zip(others)).collect()
}
