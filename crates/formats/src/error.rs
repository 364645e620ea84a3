//! The error that every reader returns, and the quoting of users' text inside it.

use std::fmt;
use std::path::{Path, PathBuf};

/// An error in a user's file, shown as `path:line: problem`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError {
    path: PathBuf,
    line: Option<u64>,
    problem: String,
}

impl InputError {
    /// `line` counts from 1. `problem` gives the cause, then how to fix it.
    pub fn new(path: &Path, line: Option<u64>, problem: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line, problem: problem.into() }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.problem),
            None => write!(f, "{}: {}", self.path.display(), self.problem),
        }
    }
}

impl std::error::Error for InputError {}

/// `text` in quotes, short and safe to print.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}

/// The first few of `names`, quoted, without the blank ones.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter().filter(|name| !name.as_ref().is_empty());
    let mut shown: Vec<String> = names.by_ref().take(12).map(|name| quoted(name.as_ref())).collect();
    if names.next().is_some() {
        shown.push("…".into());
    }
    if shown.is_empty() { "none".into() } else { shown.join(", ") }
}

impl From<InputError> for folkways_core::Error {
    fn from(error: InputError) -> Self {
        Self::input(&error).with_source(error)
    }
}
