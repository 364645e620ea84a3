//! The requests that change something: verdicts, the reviewer's name and signing in.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::{FormRejection, JsonRejection};
use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use axum::{Form, Json};
use folkways_core::{Action, Id, Verdict, one_line};
use folkways_pipeline::review::{NewVerdict, ReviewQueue};
use serde::Deserialize;

use super::AppState;
use super::problem::Problem;
use super::request_context::REVIEWER_COOKIE;
use super::routes::run_blocking;

pub const MAX_NAME_CHARS: usize = 100;
const YEAR_SECONDS: u32 = 365 * 24 * 60 * 60;

#[derive(Deserialize)]
pub struct VerdictForm {
    claim: Id,
    reviewer: String,
    action: Action,
    text: Option<String>,
    undoes: Option<Id>,
    other: Option<Id>,
    member: Option<Id>,
    queue: Option<ReviewQueue>,
    seen: Option<String>,
    back: String,
}

#[derive(Deserialize)]
pub struct ReviewerForm {
    /// Blank to forget the name.
    name: String,
    back: String,
}

#[derive(Deserialize)]
pub struct SignInForm {
    token: String,
    back: Option<String>,
}

fn read<T>(form: Result<Form<T>, FormRejection>) -> Result<T, Problem> {
    form.map(|Form(form)| form).map_err(|rejection| Problem::bad(rejection.body_text()))
}

/// Redirects to `back` if it is a local path, and otherwise to the home page.
fn redirect_back(back: &str) -> Redirect {
    let is_local = back.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']));
    Redirect::to(if is_local && back.bytes().all(|byte| byte.is_ascii_graphic()) { back } else { "/" })
}

async fn give(app: Arc<AppState>, new: NewVerdict) -> Result<Verdict, Problem> {
    let _permit = app.writers.acquire().await;
    let app = Arc::clone(&app);
    run_blocking(move || app.give(&new)).await
}

pub async fn give_by_json(
    State(app): State<Arc<AppState>>,
    body: Result<Json<NewVerdict>, JsonRejection>,
) -> Result<impl IntoResponse, Problem> {
    let Json(new) = body.map_err(|rejection| match rejection.status() {
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Problem::new(rejection.status(), rejection.body_text()),
        _ => Problem::bad(rejection.body_text()),
    })?;
    Ok((StatusCode::CREATED, Json(give(app, new).await?)))
}

pub async fn give_by_form(
    State(app): State<Arc<AppState>>,
    form: Result<Form<VerdictForm>, FormRejection>,
) -> Result<Redirect, Problem> {
    let VerdictForm { claim, reviewer, action, text, undoes, other, member, queue, seen, back } = read(form)?;
    give(app, NewVerdict { text, undoes, other, member, queue, seen, ..NewVerdict::new(claim, reviewer, action) })
        .await?;
    Ok(redirect_back(&back))
}

pub async fn name_reviewer(form: Result<Form<ReviewerForm>, FormRejection>) -> Result<impl IntoResponse, Problem> {
    let ReviewerForm { name, back } = read(form)?;
    let name = one_line(&name);
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(Problem::bad(format!("a name may have {MAX_NAME_CHARS} characters")));
    }
    let max_age = if name.is_empty() { 0 } else { YEAR_SECONDS };
    let cookie = format!("{REVIEWER_COOKIE}={}; Path=/; Max-Age={max_age}; HttpOnly; SameSite=Lax", hex::encode(name));
    Ok(([(SET_COOKIE, cookie)], redirect_back(&back)))
}

pub async fn sign_in(
    State(app): State<Arc<AppState>>,
    headers: HeaderMap,
    form: Result<Form<SignInForm>, FormRejection>,
) -> Result<impl IntoResponse, Problem> {
    let SignInForm { token, back } = read(form)?;
    let cookie = app.access.sign_in(&token, &headers);
    let cookie = cookie.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, super::layout::WRONG_TOKEN))?;
    Ok(([(SET_COOKIE, cookie)], redirect_back(&back.unwrap_or_default())))
}
