//! One culture: where it lies, what lies within it, its concepts and its claims.

use std::cmp::Reverse;

use folkways_core::Claim;
use folkways_html::{isolated, number};
use maud::html;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::directory::CultureSummary;
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{
    Counted, Known, by_concept, chips, claims_address, counted, culture_address, culture_suggestions, entries,
    hidden_note, scope_of,
};
use crate::explorer::catalogue::Selection;
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::{RequestContext, address};

const CONCEPTS_SHOWN: usize = 40;
const CHILDREN_SHOWN: usize = 60;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// Any of the culture's names.
    name: String,
    /// Flagged and rejected claims too.
    #[serde(default)]
    all: bool,
    offset: Option<Offset>,
    limit: Option<Limit>,
}

/// A culture with its own claims or, if it has none, those of the cultures within it.
#[derive(Serialize, JsonSchema)]
pub struct CultureView {
    culture: CultureSummary,
    /// Every culture that it lies within, nearest first.
    parents: Vec<Counted>,
    /// The 60 best covered cultures that lie directly within it.
    children: Vec<Counted>,
    total_children: usize,
    /// Its 40 best covered concepts.
    concepts: Vec<Counted>,
    total_concepts: usize,
    /// The most often said first.
    claims: Listing<Claim>,
    /// Flagged and rejected claims that `all` would add.
    hidden: usize,
}

impl View for CultureView {
    const NAME: &str = "culture";
    const SUMMARY: &str = "A culture's parents, children, concepts and claims";
    type Parameters = Parameters;

    fn load(context: &RequestContext, given: Parameters) -> Result<Self, Problem> {
        let (at, names) = (context.culture(&given.name)?, &context.catalogue.names);
        let selected =
            context.catalogue.select(&Selection { scope: scope_of(at, context), ..Selection::new(given.all) });
        let concepts = by_concept(&selected.rows, context);
        let mut children = Vec::from_iter(names.children(at));
        children.sort_by_key(|&child| Reverse(names.cultures[child].claims_within));
        let window = Window::new(given.offset, given.limit, 25)?;
        Ok(Self {
            culture: CultureSummary::of(at, context),
            parents: names.cultures[at].ancestors.iter().map(|&wider| Counted::culture(wider, context)).collect(),
            children: children.iter().take(CHILDREN_SHOWN).map(|&child| Counted::culture(child, context)).collect(),
            total_children: children.len(),
            concepts: concepts.iter().take(CONCEPTS_SHOWN).map(|group| Counted::concept(group, context)).collect(),
            total_concepts: concepts.len(),
            claims: window.list(&selected.rows, |rows| context.claims(rows.iter().map(|row| row.id)))?,
            hidden: selected.hidden,
        })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let CultureSummary { name, claims: own, .. } = &self.culture;
        let search = |concept: &str| claims_address(name, concept, context);
        let of_parts = context.catalogue.names.culture(name).map_or(0, |at| context.catalogue.listed().of_parts[at]);
        let rest = |total: usize, shown: usize| {
            html! { @if total > shown { p.small.muted { "and " (number((total - shown) as u64)) " more" } } }
        };
        let content = html! {
            div.heading {
                div {
                    p.eyebrow { (self.culture.kind()) }
                    h1 { (isolated(name)) }
                    p.muted {
                        (counted(self.claims.total, "claim")) " on " (counted(self.total_concepts, "concept"))
                        @if *own == 0 {
                            ", all about cultures within it"
                        } @else if of_parts > 0 {
                            ", and "
                            a href=(address("/search", [("culture", name.as_str()), ("scope", "parts")])) {
                                (number(of_parts)) " about cultures within it"
                            }
                        }
                    }
                }
                form.bar action="/compare" {
                    input type="hidden" name="a" value=(name);
                    input name="b" list="cultures" dir="auto" aria-label="Another culture" placeholder="Another culture" required;
                    button { "Compare" }
                    @if !context.app.is_read_only {
                        a.button href=(address("/review", [("culture", name.as_str())])) { "Review these claims" }
                    }
                    (culture_suggestions(context))
                }
            }
            div.sided {
                div {
                    (entries(&self.claims.items, if *own == 0 { Known::Neither } else { Known::Culture }))
                    (self.claims.pager(context))
                    (hidden_note(self.hidden, context))
                }
                aside {
                    @if !self.parents.is_empty() { div.card { h3 { "Lies within" } (chips(&self.parents, culture_address)) } }
                    @if !self.children.is_empty() {
                        div.card {
                            h3 { "Within it" }
                            (chips(&self.children, culture_address))
                            (rest(self.total_children, self.children.len()))
                        }
                    }
                    @if !self.concepts.is_empty() {
                        div.card {
                            h3 { "Concepts" }
                            (chips(&self.concepts, search))
                            (rest(self.total_concepts, self.concepts.len()))
                        }
                    }
                }
            }
        };
        Page { title: name.clone(), content }
    }
}
