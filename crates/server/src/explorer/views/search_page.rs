//! Renders the search page: its form and its hits.

use folkways_html::isolated;
use maud::{Markup, html};
use strum::VariantArray;

use super::parts::{Known, blank, claim_address, counted, culture_suggestions, entry, hidden_note, no_claims, select};
use super::search::{Match, Method, Search};
use crate::explorer::catalogue::{Field, Region};
use crate::explorer::layout::{Page, sentence};
use crate::explorer::request_context::RequestContext;

const OPPOSITES_SHOWN: usize = 2;
const BOUNDS: [(&str, &str, &str, &str); 7] = [
    ("min_freq", "Times said, at least", "1", "1"),
    ("min_models", "Models, at least", "1", "1"),
    ("min_confidence", "Confidence, at least", "0", "any"),
    ("min_correctness", "Correctness, at least", "0", "any"),
    ("min_agreement", "Agreement, at least", "0", "any"),
    ("min_attestation", "Attestation, at least", "0", "any"),
    ("min_specificity", "Specificity, at least", "-1", "any"),
];
const OTHER_FILTERS: [&str; 10] =
    ["scope", "concept", "region", "field", "category", "attribute", "review", "flagged", "supported_by", "conflicts"];

pub fn page(search: &Search, context: &RequestContext) -> Page {
    let content = html! {
        (form(context))
        @if context.catalogue.is_empty() {
            (no_claims(context))
        } @else if search.hits.is_empty() {
            (blank("Nothing found", html! {
                @for note in &search.notes { (isolated(&sentence(note))) " " }
                "Try other words, or fewer filters."
            }))
        } @else {
            @for note in &search.notes { p.callout.tone-warn { (sentence(note)) } }
            p.muted.small {
                @if let Some(total) = search.total { (counted(total, "claim")) ", the " } @else { "The " }
                @if search.method == Method::Filters { "most often said first" } @else { "best match first" }
            }
            ol #hits .entries { @for hit in &search.hits { li { (hit_entry(hit)) } } }
        }
        (search.window.pager(context, search.hits.len(), search.total, search.more))
        (hidden_note(search.hidden, context))
    };
    let title = Some(context.given("q")).filter(|text| !text.is_empty()).unwrap_or("Search");
    Page { title: title.into(), content }
}

fn hit_entry(Match { claim, conflicting, .. }: &Match) -> Markup {
    html! {
        (entry(claim, Known::Neither))
        @for other in conflicting.iter().take(OPPOSITES_SHOWN) {
            p.opposite { "Against it: " a href=(claim_address(other.id)) { (isolated(&other.assertion.text)) } }
        }
    }
}

pub fn form(context: &RequestContext) -> Markup {
    let names = BOUNDS.iter().map(|bound| bound.0).chain(OTHER_FILTERS);
    let in_use = names.filter(|name| !context.given(name).is_empty()).count();
    let twice = |name| (name, name);
    let tick = |name: &str, label: &str| {
        html! { label.tick { input type="checkbox" name=(name) value="true" checked[context.given(name) == "true"]; (label) } }
    };
    html! {
        h1 { "Search" }
        form.search action="/search" role="search" {
            div.bar {
                input.wide type="search" name="q" value=(context.given("q")) dir="auto" maxlength="1000" data-key="/"
                    aria-label="What to search for" placeholder="A phrase, or a whole situation";
                input name="culture" value=(context.given("culture")) list="cultures" dir="auto" aria-label="Culture"
                    placeholder="Any culture";
                button.primary { "Search" }
            }
            (culture_suggestions(context))
            details open[in_use > 0] {
                summary { "Filters" @if in_use > 0 { " (" (in_use) ")" } }
                div.filters.card {
                    label { "Concept" input name="concept" value=(context.given("concept")) dir="auto"; }
                    label { "Of the culture" (select("scope", "All claims", [("own", "Its own"), ("parts", "Its parts'")], context)) }
                    label { "Region" (select("region", "Any", Region::VARIANTS.iter().map(|it| (it.key(), it.label())), context)) }
                    label { "Field" (select("field", "Any", Field::all().map(|field| twice(field.label())), context)) }
                    @let categories = &context.catalogue.coverage.categories;
                    @if !categories.is_empty() {
                        label { "Category" (select("category", "Any", categories.iter().map(|it| (it.name.as_deref().unwrap_or("none"), it.label())), context)) }
                    }
                    label { "Attribute" input name="attribute" value=(context.given("attribute")) dir="auto" placeholder="name=value"; }
                    label { "Review" (select("review", "Any", ["unreviewed", "accepted", "disputed", "rejected"].map(twice), context)) }
                    label { "Flagged as stereotypes" (select("flagged", "As usual", ["include", "only", "exclude"].map(twice), context)) }
                    label { "Said by" (select("supported_by", "Any model", context.catalogue.models.iter().map(|model| twice(model)), context)) }
                    @for (name, label, least, step) in BOUNDS {
                        label { (label) input type="number" name=(name) value=(context.given(name)) min=(least) step=(step); }
                    }
                    div.row.whole {
                        (tick("conflicts", "Only claims in conflict"))
                        (tick("all", "Flagged and rejected claims too"))
                        button { "Apply" }
                        a href="/search" { "Clear" }
                    }
                }
            }
        }
    }
}
