//! The embedded chat model's requests and replies. They exist with or without the `embedded-llm` feature.

use super::{Message, Shape};

/// The hub name of the model that runs when the user names none.
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM3-3B";

/// One reply to write.
#[derive(Debug, Clone, PartialEq)]
pub struct Generation {
    /// The conversation. All but its last message is the shared prefix, which is computed once and shared.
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
    /// The reply. If a shape was given it has that shape, unless it is cut off.
    pub text: String,
    /// The length of the prompt, its shared prefix included.
    pub prompt_tokens: u32,
    /// The tokens written, those that the shape forced included.
    pub completion_tokens: u32,
    /// The tokens ran out.
    pub cut_off: bool,
    /// The tokens as they were written, if probabilities were asked for.
    pub tokens: Vec<GeneratedToken>,
}

/// A token and its probability.
#[derive(Debug, Clone, PartialEq)]
pub struct TokenLogprob {
    /// What it spells.
    pub spelling: Vec<u8>,
    /// The natural logarithm of its probability among all tokens.
    pub logprob: f32,
}

/// One token of a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct GeneratedToken {
    /// The token. One that the shape forced was certain.
    pub chosen: TokenLogprob,
    /// Where the model chose among labels, numbers or brackets: the likeliest tokens, allowed or not, best first.
    pub likeliest: Vec<TokenLogprob>,
}

/// The most replies that are generated together.
pub const CHAT_BATCH: usize = 48;
