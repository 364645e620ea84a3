//! The HTTP error type.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use folkways_core::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::Serialize;

/// Why a request was not met.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// What is wrong, and what to do.
    pub error: String,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl Display) -> Self {
        Self { status, error: error.to_string() }
    }

    pub fn bad(error: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn missing(error: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Input => StatusCode::BAD_REQUEST,
            ErrorKind::Busy | ErrorKind::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

/// The middleware writes the body, since it knows whether a page or JSON was asked for.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}
