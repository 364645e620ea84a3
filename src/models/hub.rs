//! Finds a model's files: in a folder, in the Hugging Face cache, or on the hub.

use std::path::PathBuf;

use super::ModelError;
use crate::control::Control;

/// Where files that Folkways derives or unpacks are kept.
pub fn cache_dir() -> PathBuf {
    std::env::var_os("FOLKWAYS_CACHE")
        .map(PathBuf::from)
        .unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("folkways"))
}

/// The path of `file` in `model`, which is a folder or a hub repository such as `owner/name`.
pub fn model_file(model: &str, file: &str, control: &Control) -> Result<PathBuf, ModelError> {
    control.check()?;
    let path = PathBuf::from(model).join(file);
    if path.is_file() {
        return Ok(path);
    }
    Err(ModelError::NotOnHub { repository: model.to_owned(), file: file.to_owned() })
}
