//! Search, and lists of claims under any filter.

use folkways_core::setting::{
    MIN_AGREEMENT, MIN_ATTESTATION, MIN_CONFIDENCE, MIN_CORRECTNESS, MIN_SPECIFICITY, SUPPORTED_BY,
};
use folkways_core::{Claim, Result, ReviewState};
use folkways_pipeline::dataset::{Fallback, Query, Searcher};
use folkways_pipeline::export::redact;
use folkways_settings::{ClaimFilter, Flagged};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::paging::{Limit, Offset, Window};
use super::{View, search_page};
use crate::explorer::catalogue::{Field, Region, Scope, Selected, Selection};
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

/// How far down its ranking a search by meaning can be paged.
const DEEPEST: usize = 500;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// A phrase or a situation, of up to 1,000 characters. Without it, all claims that pass the filters are listed.
    q: Option<String>,
    /// A culture, by any of its names, with the cultures within it.
    culture: Option<String>,
    /// Which of that culture's claims. The default is both kinds.
    scope: Option<Reach>,
    /// A concept's name.
    concept: Option<String>,
    /// A part of the world.
    region: Option<Region>,
    /// A semantic field, as the overview names it.
    field: Option<String>,
    /// One of the user's categories, or `none`.
    category: Option<String>,
    /// An attribute and its value, as `NAME=VALUE`.
    attribute: Option<String>,
    /// Only claims that another one contradicts.
    #[serde(default)]
    conflicts: bool,
    /// Flagged and rejected claims too.
    #[serde(default)]
    all: bool,
    /// What to do with claims that are flagged as stereotypes.
    flagged: Option<Flagged>,
    /// States of review, with commas between: unreviewed, accepted, disputed, rejected.
    review: Option<String>,
    /// Said by at least this many independent samples.
    min_freq: Option<u64>,
    /// Its confidence, from 0 to 1.
    min_confidence: Option<f64>,
    /// The verifier's confidence that it holds, from 0 to 1.
    min_correctness: Option<f64>,
    /// The verifier's agreement across rewordings, from 0 to 1.
    min_agreement: Option<f64>,
    /// How much more it holds of its culture than of others, from -1 to 1.
    min_specificity: Option<f64>,
    /// How well documents support it, from 0 to 1.
    min_attestation: Option<f64>,
    /// Models that all said it, with commas between.
    supported_by: Option<String>,
    /// Said by at least this many models.
    min_models: Option<usize>,
    offset: Option<Offset>,
    limit: Option<Limit>,
    /// Another name for `limit`.
    top: Option<Limit>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Reach {
    /// Those about the culture itself.
    Own,
    /// Those about the cultures within it.
    Parts,
}

/// What a search found.
#[derive(Serialize, JsonSchema)]
pub struct Search {
    /// The best first.
    pub hits: Vec<Match>,
    pub method: Method,
    /// How many claims match. A search by meaning knows it only on its last page.
    pub total: Option<usize>,
    #[serde(flatten)]
    pub window: Window,
    /// There is a further page.
    pub more: bool,
    /// Flagged and rejected claims that `all` would add. A search by meaning does not count them.
    pub hidden: usize,
    /// Where hits are about a wider culture than the one named.
    pub fallbacks: Vec<Fallback>,
    /// What a reader of the hits should also know, a sentence each.
    pub notes: Vec<String>,
}

/// How claims were matched.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// As `folkways search` does.
    Meaning,
    /// By the query's words alone, since the embedder is not at hand.
    Words,
    /// By the filters alone, the most often said first.
    Filters,
}

/// A claim that matches.
#[derive(Serialize, JsonSchema)]
pub struct Match {
    #[serde(flatten)]
    pub claim: Claim,
    /// Relevance from 0 to 1, in a search by meaning.
    score: Option<f32>,
    /// The claims that say the opposite.
    pub conflicting: Vec<Claim>,
}

fn listed(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.into_iter().flat_map(|text| text.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

pub fn field_named(name: &str) -> Result<Field, Problem> {
    name.trim().parse().map_err(|_| {
        let all = Vec::from_iter(Field::all().map(Field::label));
        Problem::bad(format!("“{name}” is no field. The fields are: {}", all.join("; ")))
    })
}

/// The filter's check names a setting at the start or the end of its message. Here that is a parameter.
fn with_parameter_names(message: &str) -> String {
    let bound =
        [MIN_ATTESTATION, MIN_CONFIDENCE, MIN_CORRECTNESS, MIN_AGREEMENT, MIN_SPECIFICITY].into_iter().find_map(
            |setting| Some(format!("the parameter {}{}", setting.key(), message.strip_prefix(&setting.to_string())?)),
        );
    let model = || Some(format!("{}{}", message.strip_suffix(&SUPPORTED_BY.to_string())?, SUPPORTED_BY.key()));
    bound.or_else(model).unwrap_or_else(|| message.into())
}

impl Parameters {
    fn filter(&self, models: &[String]) -> Result<ClaimFilter, Problem> {
        let state = |name: &str| {
            ReviewState::VARIANTS.iter().copied().find(|state| state.to_string().eq_ignore_ascii_case(name)).ok_or_else(
                || Problem::bad(format!("`review` holds “{name}”. Give unreviewed, accepted, disputed or rejected")),
            )
        };
        let review: Vec<_> = listed(self.review.as_deref()).map(state).collect::<Result<_, _>>()?;
        let base = Selection::new(self.all).filter;
        let filter = ClaimFilter {
            concept: Vec::new(),
            category: Vec::from_iter(self.category.clone()),
            attribute: Vec::from_iter(self.attribute.clone()),
            min_freq: self.min_freq,
            min_confidence: self.min_confidence,
            min_correctness: self.min_correctness,
            min_agreement: self.min_agreement,
            min_attestation: self.min_attestation,
            min_specificity: self.min_specificity,
            supported_by: listed(self.supported_by.as_deref()).map(str::to_owned).collect(),
            min_models: self.min_models,
            flagged: self.flagged.or(base.flagged),
            review: if review.is_empty() { base.review } else { review },
        };
        filter.check(models).map_err(|error| Problem::bad(with_parameter_names(&error.to_string())))?;
        Ok(filter)
    }
}

impl View for Search {
    const NAME: &str = "search";
    const SUMMARY: &str = "The claims that bear on a text and pass some filters";
    type Parameters = Parameters;

    fn load(context: &RequestContext, given: Parameters) -> Result<Self, Problem> {
        let (catalogue, window) = (&context.catalogue, Window::new(given.offset, given.limit.or(given.top), 25)?);
        let mut selection = Selection {
            filter: given.filter(&catalogue.models)?,
            region: given.region,
            field: given.field.as_deref().map(field_named).transpose()?,
            in_conflict: given.conflicts,
            ..Selection::default()
        };
        let nothing = |note: String| {
            let none = Self::of(
                Selected { rows: Vec::new(), hidden: 0 },
                Method::Filters,
                window,
                &ClaimFilter::default(),
                context,
            )?;
            Ok(Self { notes: vec![note], ..none })
        };
        if catalogue.is_empty() {
            return nothing("the dataset has no claims yet".into());
        }
        if let Some(name) = &given.concept {
            let Some(concept) = catalogue.names.concept(name) else {
                return nothing(format!("no concept is called “{name}”"));
            };
            selection.concept = Some(concept);
        }
        let culture = given.culture.as_ref().and_then(|name| catalogue.names.culture(name));
        selection.scope = match (culture, given.scope) {
            (Some(culture), Some(Reach::Own)) => Scope::Own(culture),
            (Some(culture), Some(Reach::Parts)) => Scope::Parts(culture),
            _ => Scope::All,
        };
        let is_finished = context.store.lineage().unfinished()?.is_none();
        let searcher = given.q.as_ref().filter(|_| is_finished).and_then(|_| context.app.searcher.awaited());
        if let (Some(text), Some(Ok(searcher))) = (&given.q, searcher.as_deref()) {
            let query =
                Query { cultures: Vec::from_iter(given.culture), filter: selection.filter.clone(), ..Query::new(text) };
            return Ok(Self::by_meaning(searcher, query, &selection, window, context)?);
        }
        if let (Some(name), Scope::All) = (&given.culture, selection.scope) {
            let Some(culture) = culture else {
                return nothing(format!("no claim is about “{name}”"));
            };
            selection.scope = Scope::Within(culture);
        }
        let Some(text) = &given.q else {
            return Ok(Self::of(catalogue.select(&selection), Method::Filters, window, &selection.filter, context)?);
        };
        let why = match searcher {
            _ if !is_finished => "waits for a refresh or a merge to finish",
            Some(_) => "could not start, as the server's terminal explains",
            None => "is still starting",
        };
        let found =
            Self::of(catalogue.select_by_words(text, &selection), Method::Words, window, &selection.filter, context)?;
        Ok(Self { notes: vec![format!("only words were matched, since search by meaning {why}")], ..found })
    }

    fn page(&self, context: &RequestContext) -> Page {
        search_page::page(self, context)
    }

    fn form(context: &RequestContext) -> Option<Page> {
        Some(Page { title: "Search".into(), content: search_page::form(context) })
    }
}

impl Search {
    fn by_meaning(
        searcher: &Searcher,
        query: Query,
        selection: &Selection,
        window: Window,
        context: &RequestContext,
    ) -> Result<Self> {
        let end = window.offset + window.limit;
        let query = Query { top: (end + 1).min(DEEPEST), ..query };
        let mut found = searcher.search_among(&query, &context.catalogue.predicate(selection))?;
        found
            .hits
            .iter_mut()
            .flat_map(|hit| hit.conflicting.iter_mut().chain([&mut hit.claim]))
            .for_each(redact::claim);
        let (mut notes, count) = (found.notes(), found.hits.len());
        if count == DEEPEST && count <= end {
            notes.push(format!("only the best {DEEPEST} are listed"));
        }
        let hits = found.hits.into_iter().skip(window.offset).take(window.limit);
        Ok(Self {
            hits: hits
                .map(|hit| Match { claim: hit.claim, score: Some(hit.score), conflicting: hit.conflicting })
                .collect(),
            method: Method::Meaning,
            total: (count < query.top).then_some(count),
            window,
            more: count > end,
            hidden: 0,
            fallbacks: found.fallbacks,
            notes,
        })
    }

    fn of(
        Selected { rows, hidden }: Selected,
        method: Method,
        window: Window,
        filter: &ClaimFilter,
        context: &RequestContext,
    ) -> Result<Self> {
        let with_conflicting = |claim: Claim| {
            let mut conflicting = context.claims(claim.conflicts.iter().copied())?;
            conflicting.retain(|other| filter.admits(other) || ClaimFilter::default().admits(other));
            Ok(Match { claim, score: None, conflicting })
        };
        let claims = context.claims(window.of(&rows).iter().map(|row| row.id))?;
        Ok(Self {
            hits: claims.into_iter().map(with_conflicting).collect::<Result<_>>()?,
            method,
            total: Some(rows.len()),
            window,
            more: window.offset + window.limit < rows.len(),
            hidden,
            fallbacks: Vec::new(),
            notes: Vec::new(),
        })
    }
}
