//! How to fix a fault that stops a run.

use std::fmt;

use folkways_core::setting::{BASE_URL, MAX_OUTPUT_TOKENS, MODEL, TPM};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Hint {
    TooLarge,
    BadName,
    Redirected,
    NoServer,
    /// A service's endpoint has a better hint, since it knows which key was sent.
    BadKey,
    /// A worker cannot load the embedded model.
    #[cfg(feature = "queue")]
    CannotLoad,
    #[default]
    RunAgain,
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => {
                write!(
                    f,
                    "Lower {MAX_OUTPUT_TOKENS}, shorten the prompt, or raise the limit on tokens a minute ({TPM})"
                )
            }
            Self::BadName => {
                write!(f, "Check {MODEL}, and that {BASE_URL} is the API's root, which usually ends in /v1")
            }
            Self::Redirected => write!(
                f,
                "Folkways follows no redirect, which could carry a key elsewhere. \
                 Check that {BASE_URL} is the API's root, which usually starts with https and ends in /v1"
            ),
            Self::NoServer => {
                write!(f, "Check {BASE_URL}, and that the server is running and can be reached from here")
            }
            Self::BadKey => f.write_str("Check the key, and that it may use this model"),
            #[cfg(feature = "queue")]
            Self::CannotLoad => {
                write!(f, "With `{} embed,judge` a worker needs no chat model", folkways_core::setting::TASKS)
            }
            Self::RunAgain => f.write_str("Run the command again"),
        }
    }
}
