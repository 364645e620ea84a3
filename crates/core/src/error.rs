//! The one error type of the library.

use std::fmt::Display;

use crate::Cancelled;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job did not finish. The message says what failed and what to do, and may quote a file or a service.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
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
        Self { kind, message: message.to_string() }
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

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted; the same command resumes")
    }
}
