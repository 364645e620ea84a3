//! The one error type of the library.

use std::error::Error as StdError;
use std::fmt::{self, Display};
use std::sync::Arc;

use crate::Cancelled;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job did not finish. The message says what failed and what to do, and may quote a file or a service.
///
/// Its [`source`](StdError::source) is the typed cause, where there is one, such as an `io::Error`.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

/// What an [`Error`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting or an input file is wrong. Nothing was changed.
    Input,
    /// Another job is writing to the dataset.
    Busy,
    /// The dataset or an output file could not be read or written.
    Storage,
    /// The model's service cannot be used.
    Service,
    /// A local model could not be fetched or run.
    LocalModel,
    /// The job was cancelled. Running it again resumes.
    Interrupted,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), source: None }
    }

    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn storage(message: impl Display) -> Self {
        Self::new(ErrorKind::Storage, message)
    }

    pub fn service(message: impl Display) -> Self {
        Self::new(ErrorKind::Service, message)
    }

    /// Keeps the cause. It must hold no key or password, so an error of the HTTP client, the queue's driver or the
    /// settings file's parser is never one.
    #[must_use]
    pub fn with_source(self, source: impl StdError + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// The same error, with one more sentence.
    #[must_use]
    pub fn followed_by(self, sentence: impl Display) -> Self {
        Self { message: format!("{self}. {sentence}"), ..self }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted; the same command resumes")
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_clone_with_more_words_keeps_its_kind_and_its_typed_cause() {
        let error = Error::storage("cannot write").with_source(io::Error::from(io::ErrorKind::StorageFull));
        let longer = error.clone().followed_by("Free some space");
        assert_eq!((longer.kind(), &*longer.to_string()), (error.kind(), "cannot write. Free some space"));
        let cause = longer.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::StorageFull));
    }
}
