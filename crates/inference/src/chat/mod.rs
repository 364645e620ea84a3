//! The embedded chat model: a quantised Llama or Qwen2 network that answers several prompts at once.
//!
//! `safetensors` and `gguf` load it, `network` runs it, `reply` picks its tokens within a `grammar`,
//! and `serve` keeps the batch full.

mod architecture;
mod attention;
mod chances;
mod gguf;
mod grammar;
mod matrix;
mod network;
mod prefixes;
mod reply;
mod safetensors;
mod serve;
#[cfg(test)]
mod tests;
mod vector;
mod vocabulary;
mod weight_cache;

use std::fmt::Display;
use std::path::Path;

use folkways_core::Control;

pub use self::chances::{TokenChance, WrittenToken};
use self::network::Network;
use self::prefixes::Prefixes;
use self::vocabulary::Vocabulary;
use super::{Message, ModelError, Shape};

/// The hub name of the model that runs when the user names none.
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// One reply to write.
#[derive(Debug, Clone, PartialEq)]
pub struct Generation {
    /// The conversation. All but its last message is the fixed part, which is computed once and shared.
    pub messages: Vec<Message>,
    /// The JSON that the reply must be, or `None` for free text.
    pub shape: Option<Shape>,
    /// Zero always takes the likeliest token.
    pub temperature: f32,
    /// The most tokens to write.
    pub max_tokens: u32,
    /// The same seed and prompt give the same reply.
    pub seed: u64,
    /// Whether to report how likely each token was.
    pub probabilities: bool,
}

/// A written reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    /// The reply. If a shape was given it has that shape, even when cut off.
    pub text: String,
    /// The length of the prompt, its fixed part included.
    pub prompt_tokens: u32,
    /// The tokens written, those that the shape dictated included.
    pub completion_tokens: u32,
    /// The tokens ran out. A list ends at its last whole item; with no such item, the JSON is closed where it stood.
    pub cut_off: bool,
    /// The tokens as they were written, if probabilities were asked for.
    pub tokens: Vec<WrittenToken>,
}

/// A chat model that runs in this process.
pub struct ChatModel {
    network: Network,
    vocabulary: Vocabulary,
    prefixes: Prefixes,
}

impl ChatModel {
    /// The most replies that are written together.
    pub const BATCH: usize = 16;

    /// Loads a hub repository such as `owner/name`, a folder of safetensors files, or a GGUF file.
    pub fn load(name_or_path: &str, control: &Control) -> Result<Self, ModelError> {
        let path = Path::new(name_or_path);
        let is_gguf = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"));
        let (network, vocabulary) = if path.is_file() || (is_gguf && !path.is_dir()) {
            gguf::load(path, control)?
        } else {
            safetensors::load(name_or_path, &super::hub::cache_dir(), control)?
        };
        Ok(Self { network, vocabulary, prefixes: Prefixes::default() })
    }
}

/// Turns a reason into the error that `model` cannot be used.
fn unusable<Why: Display>(model: impl Display) -> impl FnOnce(Why) -> ModelError {
    move |why| ModelError::Unsupported { model: model.to_string(), why: why.to_string() }
}
