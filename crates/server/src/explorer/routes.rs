//! The router. One line gives a view its page, its JSON and its entry in the OpenAPI description.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use folkways_core::{Verdict, to_json};
use folkways_pipeline::review::NewVerdict;

use super::guard::guard;
use super::openapi::Description;
use super::problem::Problem;
use super::request_context::RequestContext;
use super::views::{self, View};
use super::{AppState, actions, layout};

struct Routes {
    router: Router<Arc<AppState>>,
    description: Description,
}

pub fn all(app: &Arc<AppState>) -> Router {
    let Routes { router, mut description } = Routes { router: Router::new(), description: Description::new() }
        .view::<views::Overview>()
        .view::<views::Search>()
        .view::<views::Cultures>()
        .view::<views::CultureView>()
        .view::<views::Concepts>()
        .view::<views::ConceptView>()
        .view::<views::Comparison>()
        .view::<views::ClaimView>()
        .view::<views::ReplyView>()
        .view::<views::RecipeView>()
        .view::<views::ReviewView>()
        .view::<views::Verdicts>();
    description.post::<NewVerdict, Verdict>("/api/verdicts", "give_verdict", "Records a verdict, durably");
    let description = to_json(&description.finish(app.access.needs_token()));
    let mut router = router
        .route("/api/verdicts", post(actions::give_by_json))
        .route("/api/openapi.json", get(([(CONTENT_TYPE, "application/json")], description)))
        .route("/verdicts", post(actions::give_by_form))
        .route("/reviewer", post(actions::name_reviewer))
        .route("/sign-in", post(actions::sign_in));
    for asset in layout::ASSETS.iter() {
        // Its address holds a hash of its contents.
        let headers = [(CONTENT_TYPE, asset.kind), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router = router.route(&asset.address, get((headers, asset.text.as_str())));
    }
    router
        .fallback(async || Problem::missing("there is nothing at this address"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this address takes another method")
        })
        .layer(middleware::from_fn_with_state(Arc::clone(app), guard))
        .with_state(Arc::clone(app))
}

impl Routes {
    fn view<V: View>(mut self) -> Self {
        let api = format!("/api/{}", V::NAME);
        self.description.get::<V::Parameters, V>(&api, V::NAME, V::SUMMARY);
        let page = if V::NAME == views::Overview::NAME { "/".to_owned() } else { format!("/{}", V::NAME) };
        self.router = self.router.route(&api, answer::<V>(false)).route(&page, answer::<V>(true));
        self
    }
}

/// The API refuses a parameter that it does not know. A page ignores one, since links gather them on their way.
fn answer<V: View>(is_page: bool) -> MethodRouter<Arc<AppState>> {
    let schema = schemars::schema_for!(V::Parameters);
    let known = schema.get("properties").and_then(|properties| properties.as_object());
    let known = Arc::<[String]>::from_iter(known.into_iter().flat_map(|properties| properties.keys().cloned()));
    get(move |State(app): State<Arc<AppState>>, uri: Uri, headers: HeaderMap| {
        run_blocking(move || {
            let mut context = RequestContext::new(app, &uri, &headers)?;
            if let Some(name) = context.keep_parameters(&known).filter(|_| !is_page) {
                return Err(Problem::bad(format!("unknown field `{name}`. The parameters are: {}", known.join(", "))));
            }
            match context.parameters().and_then(|given| V::load(&context, given)) {
                Ok(view) if is_page => Ok(layout::document(view.page(&context), &context).into_response()),
                Ok(view) => Ok(Json(view).into_response()),
                Err(problem) => match V::form(&context).filter(|_| is_page && problem.status.is_client_error()) {
                    Some(form) => {
                        Ok((problem.status, layout::form_with_problem(form, &problem, &context)).into_response())
                    }
                    None => Err(problem),
                },
            }
        })
    })
}

/// Runs blocking work on tokio's blocking pool.
pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let failed = |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed. Its terminal says why");
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}
