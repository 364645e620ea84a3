//! Why a local model could not be found or run.

use std::io;
use std::path::{Path, PathBuf};

use folkways_core::{Cancelled, Error, ErrorKind};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a local model could not be found or run.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(
        "the hub has no {file} in {repository}. Check the name; a private or gated model needs `hf auth login` or HF_TOKEN"
    )]
    NotOnHub { repository: String, file: String },
    #[error("the model folder {folder} has no {file}")]
    NotInFolder { folder: PathBuf, file: String },
    #[error("{file} of {repository} is not in the cache, and HF_HUB_OFFLINE is set. Unset it, or name a folder")]
    Offline { repository: String, file: String },
    #[error(
        "could not download {what}: {cause}. Check the network, HTTPS_PROXY and HF_ENDPOINT; \
         the same command continues the download"
    )]
    Download { what: String, cause: String },
    #[error(
        "the embedder needs ONNX Runtime 1.{minor} or newer: {cause}. Set ORT_DYLIB_PATH to its library, \
         put that on the system's library path, or install Python's pip so that it can be fetched",
        minor = ort::MINOR_VERSION
    )]
    NoOnnxRuntime { cause: String },
    #[error("{model} cannot be used: {why}")]
    Unsupported { model: String, why: String },
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    #[error("the local model failed: {0}")]
    Inference(#[source] Cause),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl ModelError {
    pub fn inference(cause: impl Into<Cause>) -> Self {
        Self::Inference(cause.into())
    }

    pub(super) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.to_owned(), source }
    }
}

#[cfg(feature = "embedded-llm")]
impl From<candle_core::Error> for ModelError {
    fn from(error: candle_core::Error) -> Self {
        Self::inference(error)
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Cancelled(cancelled) => cancelled.into(),
            error => Self::new(ErrorKind::LocalModel, &error).with_source(error),
        }
    }
}
