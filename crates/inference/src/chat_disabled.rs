//! Stands in for the embedded chat model in a build without the `embedded-llm` feature.

use folkways_core::Control;
use folkways_core::setting::{BASE_URL, MODEL};

use super::{Completion, Generation, ModelError};

/// A chat model that runs in this process. This build cannot load one.
pub enum ChatModel {}

impl ChatModel {
    /// Always fails, and says how to get a chat model.
    pub fn load(name_or_path: &str, _: &Control) -> Result<Self, ModelError> {
        let why = format!(
            "this build has no embedded LLM. Name a service with {BASE_URL} and {MODEL}, \
             or build with the `embedded-llm` feature"
        );
        Err(ModelError::Unsupported { model: name_or_path.to_owned(), why })
    }

    pub fn serve<T>(
        &mut self,
        _: impl FnMut(bool) -> Option<(T, Generation)>,
        _: impl FnMut(T, Result<Completion, ModelError>),
        _: &Control,
    ) {
        match *self {}
    }
}
