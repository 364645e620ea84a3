//! One concept, with its cultures side by side.

use folkways_core::{Id, Result};
use folkways_html::isolated;
use maud::html;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::directory::ConceptSummary;
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{Excerpt, counted, culture_link, grouped, hidden_note};
use crate::explorer::catalogue::{CultureAt, Field, Region, Selection};
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// The concept's name.
    name: String,
    /// Only the cultures of this part of the world.
    region: Option<Region>,
    /// Flagged and rejected claims too.
    #[serde(default)]
    all: bool,
    offset: Option<Offset>,
    limit: Option<Limit>,
}

/// A concept in each culture.
#[derive(Serialize, JsonSchema)]
pub struct ConceptView {
    concept: ConceptSummary,
    /// How many claims `cultures` has in all.
    claims: usize,
    /// The regions that have claims on it.
    regions: Vec<Region>,
    /// Those with most claims first.
    cultures: Listing<CultureExcerpt>,
    /// Flagged and rejected claims that `all` would add.
    hidden: usize,
}

#[derive(Serialize, JsonSchema)]
struct CultureExcerpt {
    culture: String,
    #[serde(flatten)]
    excerpt: Excerpt,
}

impl View for ConceptView {
    const NAME: &str = "concept";
    const SUMMARY: &str = "A concept's cultures side by side";
    type Parameters = Parameters;

    fn load(context: &RequestContext, given: Parameters) -> Result<Self, Problem> {
        let names = &context.catalogue.names;
        let missing = || Problem::missing(format!("the dataset has no claim about a concept called “{}”", given.name));
        let at = names.concept(&given.name).ok_or_else(missing)?;
        let selected = context.catalogue.select(&Selection { concept: Some(at), ..Selection::new(given.all) });
        let regions = grouped(selected.rows.iter().map(|row| (names.cultures[row.culture].region, row.id)));
        let mut cultures = grouped(selected.rows.iter().map(|row| (row.culture, row.id)));
        cultures.retain(|(culture, _)| given.region.is_none_or(|region| region == names.cultures[*culture].region));
        let excerpt = |(culture, ids): &(CultureAt, Vec<Id>)| -> Result<_> {
            Ok(CultureExcerpt {
                culture: names.cultures[*culture].culture.name.clone(),
                excerpt: Excerpt::of(ids, context)?,
            })
        };
        Ok(Self {
            concept: ConceptSummary::of(at, context),
            claims: cultures.iter().map(|(_, ids)| ids.len()).sum(),
            regions: regions.into_iter().map(|(region, _)| region).collect(),
            cultures: Window::new(given.offset, given.limit, 24)?
                .list(&cultures, |part| part.iter().map(excerpt).collect())?,
            hidden: selected.hidden,
        })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let ConceptSummary { name, field, .. } = &self.concept;
        let regions =
            [("", "Everywhere")].into_iter().chain(self.regions.iter().map(|region| (region.key(), region.label())));
        let content = html! {
            p.eyebrow { "Concept" @if *field != Field::Other { " · " (field.label()) } }
            h1 { (isolated(name)) }
            p.muted { (counted(self.claims, "claim")) " in " (counted(self.cultures.total, "culture")) }
            @if self.regions.len() > 1 {
                nav.pills.tabs aria-label="Regions" {
                    @for (key, label) in regions {
                        a href=(context.here_with(&[("region", key), ("offset", "")]))
                            aria-current=[(context.given("region") == key).then_some("true")] { (label) }
                    }
                }
            }
            div.cards {
                @for CultureExcerpt { culture, excerpt } in &self.cultures.items {
                    div.card { h3 { (culture_link(culture)) } (excerpt.markup(name, culture, context)) }
                }
            }
            (self.cultures.pager(context))
            (hidden_note(self.hidden, context))
        };
        Page { title: name.clone(), content }
    }
}
