//! What the embedder and the NLI model share in reading their input.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::ModelError;

/// An encoder reads no more of a text, or of a pair of texts, than this.
pub const MAX_TOKENS: usize = 256;

/// Far more than [`MAX_TOKENS`] of any prose.
const MAX_BYTES: usize = 8192;

/// The start of `text`, so that a huge one costs no more to tokenise than a long one.
pub fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    let bytes = std::fs::read(path).map_err(ModelError::io(path))?;
    serde_json::from_slice(&bytes).map_err(|error| ModelError::io(path)(error.into()))
}
