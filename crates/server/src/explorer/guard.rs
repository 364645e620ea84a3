//! Middleware for every request: access checks, size limits, error pages and security headers.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::time::timeout;

use super::connections::READ_TIMEOUT;
use super::problem::Problem;
use super::{AppState, layout};

const MAX_ADDRESS_BYTES: usize = 16 * 1024;
const MAX_BODY_BYTES: usize = 128 * 1024;
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 4] = [
    ("x-content-type-options", "nosniff"),
    // With no referrer at all, a browser would also hide the origin of our own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-robots-tag", "noindex"),
];

pub async fn guard(State(app): State<Arc<AppState>>, request: Request, next: Next) -> Response {
    let wants_json = request.uri().path().starts_with("/api/");
    let mut response = match admit(&app, request).await {
        Ok(request) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    if let Some(problem) = response.extensions_mut().remove::<Problem>() {
        let body =
            if wants_json { Json(&problem).into_response() } else { layout::error_page(&problem).into_response() };
        response = (problem.status, body).into_response();
    }
    let is_unauthorised = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if is_unauthorised {
        headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Checks the request, and buffers its whole body.
async fn admit(app: &AppState, request: Request) -> Result<Request, Problem> {
    let (head, body) = request.into_parts();
    app.access.check_source(&head.method, &head.headers)?;
    if head.uri.path_and_query().is_some_and(|address| address.as_str().len() > MAX_ADDRESS_BYTES) {
        return Err(Problem::new(StatusCode::URI_TOO_LONG, format!("an address may have {MAX_ADDRESS_BYTES} bytes")));
    }
    let is_public = head.uri.path() == "/sign-in" || head.uri.path().starts_with("/assets/");
    if !is_public {
        app.access.check_token(&head.headers)?;
    }
    match timeout(READ_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => Ok(Request::from_parts(head, Body::from(bytes))),
        Ok(Err(_)) => {
            Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have {MAX_BODY_BYTES} bytes")))
        }
        Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the request's body took too long to arrive")),
    }
}
