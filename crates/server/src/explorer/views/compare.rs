//! Two cultures, concept by concept.

use std::cmp::Reverse;
use std::collections::HashMap;

use folkways_core::{Id, Result};
use folkways_html::{isolated, number};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{
    Counted, Excerpt, blank, by_concept, chips, claims_address, concept_link, counted, culture_link,
    culture_suggestions, hidden_note, no_claims, scope_of,
};
use crate::explorer::catalogue::{ConceptAt, CultureAt, Selection};
use crate::explorer::layout::{Page, sentence};
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

const OWN_CONCEPTS_SHOWN: usize = 30;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// A culture, by any of its names.
    a: Option<String>,
    /// Another.
    b: Option<String>,
    /// Flagged and rejected claims too.
    #[serde(default)]
    all: bool,
    offset: Option<Offset>,
    limit: Option<Limit>,
}

/// Two cultures compared. One that has no claims of its own is given those of the cultures within it.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    /// Absent unless both `a` and `b` name a culture of the dataset.
    sides: Option<[Side; 2]>,
    /// Those of `a` and `b` that name none.
    unknown: Vec<String>,
    /// The concepts that both have claims on, the best covered first.
    shared: Listing<SharedConcept>,
    /// Flagged and rejected claims that `all` would add.
    hidden: usize,
}

#[derive(Serialize, JsonSchema)]
struct Side {
    culture: String,
    /// Up to 30 of the concepts that the other has no claim on.
    own_concepts: Vec<Counted>,
    total_own_concepts: usize,
}

#[derive(Serialize, JsonSchema)]
struct SharedConcept {
    concept: String,
    sides: [Excerpt; 2],
}

impl View for Comparison {
    const NAME: &str = "compare";
    const SUMMARY: &str = "Two cultures' claims on the concepts that they share";
    type Parameters = Parameters;

    fn load(context: &RequestContext, given: Parameters) -> Result<Self, Problem> {
        let (names, window) = (&context.catalogue.names, Window::new(given.offset, given.limit, 15)?);
        let [Some(a), Some(b)] = [&given.a, &given.b].map(|name| names.culture(name.as_deref()?)) else {
            let unknown = given.a.into_iter().chain(given.b).filter(|name| names.culture(name).is_none()).collect();
            return Ok(Self {
                sides: None,
                unknown,
                shared: Listing { total: 0, window, items: Vec::new() },
                hidden: 0,
            });
        };
        let selected = [a, b].map(|at| {
            context.catalogue.select(&Selection { scope: scope_of(at, context), ..Selection::new(given.all) })
        });
        let concepts = selected.each_ref().map(|selected| by_concept(&selected.rows, context));
        let [of_a, of_b] = concepts.each_ref().map(|groups| -> HashMap<ConceptAt, &[Id]> {
            groups.iter().map(|(concept, ids)| (*concept, ids.as_slice())).collect()
        });
        let mut shared =
            Vec::from_iter(concepts[0].iter().map(|group| group.0).filter(|concept| of_b.contains_key(concept)));
        shared.sort_by_cached_key(|concept| Reverse(of_a[concept].len().min(of_b[concept].len())));

        let side = |at: CultureAt, groups: &[(ConceptAt, Vec<Id>)], other: &HashMap<ConceptAt, &[Id]>| {
            let own = groups.iter().filter(|(concept, _)| !other.contains_key(concept));
            Side {
                culture: names.cultures[at].culture.name.clone(),
                own_concepts: own.take(OWN_CONCEPTS_SHOWN).map(|group| Counted::concept(group, context)).collect(),
                total_own_concepts: groups.len() - shared.len(),
            }
        };
        let row = |concept: &ConceptAt| -> Result<_> {
            let sides = [Excerpt::of(of_a[concept], context)?, Excerpt::of(of_b[concept], context)?];
            Ok(SharedConcept { concept: names.concepts[*concept].name.clone(), sides })
        };
        Ok(Self {
            sides: Some([side(a, &concepts[0], &of_b), side(b, &concepts[1], &of_a)]),
            unknown: Vec::new(),
            shared: window.list(&shared, |part| part.iter().map(row).collect())?,
            hidden: selected[0].hidden + selected[1].hidden,
        })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let content = html! {
            h1 {
                @if let Some([a, b]) = &self.sides { (isolated(&a.culture)) " and " (isolated(&b.culture)) } @else { "Compare" }
            }
            (form(context))
            @if let Some(sides) = &self.sides {
                (self.table(sides, context))
            } @else if context.catalogue.is_empty() {
                (no_claims(context))
            } @else {
                @for name in &self.unknown { p.callout.tone-warn { (sentence(&format!("no claim is about “{name}”"))) } }
                (blank("Name two cultures", html! { "Their claims are set side by side, on each concept that they share." }))
            }
        };
        let title = self.sides.as_ref().map_or("Compare".into(), |[a, b]| format!("{} and {}", a.culture, b.culture));
        Page { title, content }
    }

    fn form(context: &RequestContext) -> Option<Page> {
        Some(Page { title: "Compare".into(), content: html! { h1 { "Compare" } (form(context)) } })
    }
}

fn form(context: &RequestContext) -> Markup {
    let input = |name: &str, label: &str| {
        html! { input.wide name=(name) value=(context.given(name)) list="cultures" dir="auto" aria-label=(label) placeholder=(label) required; }
    };
    html! {
        form.bar action="/compare" {
            (input("a", "One culture")) (input("b", "Another culture"))
            button.primary { "Compare" }
            (culture_suggestions(context))
        }
    }
}

impl Comparison {
    fn table(&self, sides: &[Side; 2], context: &RequestContext) -> Markup {
        html! {
            @if self.shared.total == 0 {
                (blank("No concept in common", html! { "The dataset has no concept on which both have a claim." }))
            } @else {
                p.muted.small { (counted(self.shared.total, "concept")) " in common" }
                div.card.flush { table.compared {
                    thead { tr { th { "Concept" } @for side in sides { th { (culture_link(&side.culture)) } } } }
                    tbody { @for row in &self.shared.items { tr {
                        th scope="row" { (concept_link(&row.concept)) }
                        @for (side, excerpt) in sides.iter().zip(&row.sides) {
                            td { p.eyebrow.side { (isolated(&side.culture)) } (excerpt.markup(&row.concept, &side.culture, context)) }
                        }
                    } } }
                } }
            }
            (self.shared.pager(context))
            (hidden_note(self.hidden, context))
            div.grid {
                @for Side { culture, own_concepts, total_own_concepts } in sides.iter().filter(|side| side.total_own_concepts > 0) {
                    div.card {
                        h3 { "Only for " (isolated(culture)) }
                        (chips(own_concepts, |concept| claims_address(culture, concept, context)))
                        @if *total_own_concepts > own_concepts.len() {
                            p.small.muted { "and " (number((total_own_concepts - own_concepts.len()) as u64)) " more" }
                        }
                    }
                }
            }
        }
    }
}
