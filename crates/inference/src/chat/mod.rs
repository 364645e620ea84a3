//! The embedded chat model: a quantised network of the Llama kind that answers several prompts at once.
//!
//! `safetensors` and `gguf` load it, `network` runs it, `reply` picks its tokens within a `constraint`,
//! and `serve` keeps the batch full.

mod architecture;
mod attention;
mod constraint;
mod gguf;
mod logprobs;
mod matrix;
mod network;
mod prefix_cache;
mod reply;
mod safetensors;
mod serve;
mod template;
#[cfg(test)]
mod tests;
mod vector;
mod vocabulary;
mod weight_cache;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use folkways_core::Control;

use self::constraint::Constraints;
use self::network::Network;
use self::prefix_cache::PrefixCache;
use self::vocabulary::Vocabulary;
use super::{Completion, Generation, ModelError};
use crate::tiles::Kernel;

/// A chat model that runs in this process.
pub struct ChatModel {
    network: Network,
    vocabulary: Arc<Vocabulary>,
    constraints: Constraints,
    prefix_cache: PrefixCache,
}

impl ChatModel {
    /// Loads a hub repository such as `owner/name`, a folder of safetensors files, or a GGUF file.
    pub fn load(name_or_path: &str, control: &Control) -> Result<Self, ModelError> {
        let path = Path::new(name_or_path);
        let is_gguf = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"));
        let (network, vocabulary) = if path.is_file() || (is_gguf && !path.is_dir()) {
            gguf::load(path, control)?
        } else {
            safetensors::load(name_or_path, Kernel::supported().first().copied(), &super::hub::cache_dir(), control)?
        };
        let vocabulary = Arc::new(vocabulary);
        let constraints = Constraints::new(&vocabulary).map_err(unusable(name_or_path))?;
        Ok(Self { network, vocabulary, constraints, prefix_cache: PrefixCache::default() })
    }
}

/// Turns a reason into the error that `model` cannot be used.
fn unusable<Why: Display>(model: impl Display) -> impl FnOnce(Why) -> ModelError {
    move |why| ModelError::Unsupported { model: model.to_string(), why: why.to_string() }
}
