//! The context of one request: a snapshot of the dataset, the reviewer and the query string.

use std::sync::Arc;

use axum::extract::Query;
use axum::http::{HeaderMap, Uri};
use folkways_core::{Claim, Id, Result};
use folkways_pipeline::export::redact;
use folkways_pipeline::review::ReviewSummary;
use folkways_store::Store;
use serde::de::DeserializeOwned;
use url::form_urlencoded::{self, Serializer};

use super::AppState;
use super::access::cookie;
use super::catalogue::{Catalogue, CultureAt};
use super::problem::Problem;

pub const REVIEWER_COOKIE: &str = "folkways_reviewer";
const MAX_VALUE_CHARS: usize = 1_000;

pub struct RequestContext {
    pub app: Arc<AppState>,
    pub catalogue: Arc<Catalogue>,
    /// One snapshot, which ends with the request.
    pub store: Store,
    /// The name that this browser reviews under.
    pub reviewer: Option<String>,
    pub path: String,
    /// Without the fields that a form sent blank.
    query: Vec<(String, String)>,
}

/// A URL of `path` and the parameters that are not blank.
pub fn address<'a>(path: &str, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = parameters.into_iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

impl RequestContext {
    pub fn new(app: Arc<AppState>, uri: &Uri, headers: &HeaderMap) -> Result<Self, Problem> {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned();
        let query: Vec<_> = pairs.filter(|(_, value)| !value.trim().is_empty()).collect();
        let reviewer =
            cookie(headers, REVIEWER_COOKIE).and_then(|name| String::from_utf8(hex::decode(name).ok()?).ok());
        let (catalogue, store) = (app.catalogue(), app.store()?);
        catalogue.follow_verdicts(&store)?;
        let reviewer = reviewer.filter(|name| !name.is_empty());
        Ok(Self { app, catalogue, store, reviewer, path: uri.path().to_owned(), query })
    }

    /// Drops the parameters that are not `known`, and gives the first one's name.
    pub fn keep_parameters(&mut self, known: &[String]) -> Option<String> {
        let unknown = Vec::from_iter(self.query.extract_if(.., |(name, _)| !known.contains(name)));
        unknown.into_iter().next().map(|(name, _)| name)
    }

    pub fn parameters<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        if let Some((name, _)) = self.query.iter().find(|(_, value)| value.chars().count() > MAX_VALUE_CHARS) {
            return Err(Problem::bad(format!("`{name}` is over {MAX_VALUE_CHARS} characters long. Shorten it")));
        }
        let uri: Uri = self.here_with(&[]).parse().map_err(Problem::bad)?;
        Query::try_from_uri(&uri).map(|Query(parameters)| parameters).map_err(|rejection| {
            Problem::bad(rejection.body_text().replace("Failed to deserialize query string", "a parameter is wrong"))
        })
    }

    /// A parameter as it was given, or nothing.
    pub fn given(&self, name: &str) -> &str {
        self.query.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// The current URL with some parameters changed. A blank value removes one.
    pub fn here_with(&self, changes: &[(&str, &str)]) -> String {
        let kept = self.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let kept = kept.filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        address(&self.path, kept.chain(changes.iter().copied()))
    }

    /// The claims that are still there, since a consolidation may have just ended.
    pub fn claims(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Claim>> {
        let found = ids.into_iter().filter_map(|id| self.store.claims().assessed_claim(id).transpose());
        let mut claims = found.map(|stored| Ok(stored?.claim)).collect::<Result<Vec<_>>>()?;
        claims.iter_mut().for_each(redact::claim);
        Ok(claims)
    }

    /// Up to date, unless that would mean waiting for every claim to be read again.
    pub fn review_summary(&self) -> Result<Option<Arc<ReviewSummary>>> {
        if !self.catalogue.is_current(self.store.claims().revision()?) {
            return Ok(self.app.reviews.get());
        }
        self.app.review_service()?.map(|review_service| review_service.summary().map(Arc::new)).transpose()
    }

    pub fn culture(&self, name: &str) -> Result<CultureAt, Problem> {
        let found = self.catalogue.names.culture(name);
        found.ok_or_else(|| Problem::missing(format!("the dataset has no claim about a culture called “{name}”")))
    }
}
