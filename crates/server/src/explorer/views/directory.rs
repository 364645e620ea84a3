//! The lists of all cultures and of all concepts.

use std::cmp::Reverse;

use folkways_core::CultureKind;
use folkways_html::{isolated, number};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::View;
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{blank, concept_address, counted, culture_address, no_claims, select};
use super::search::field_named;
use crate::explorer::catalogue::{Field, Region};
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

const PAGE_SIZE: u32 = 60;

#[derive(Deserialize, JsonSchema)]
pub struct CultureParameters {
    /// A part of the name, or any of the culture's other names.
    q: Option<String>,
    /// A part of the world.
    region: Option<Region>,
    /// Also the wider cultures that have no claims of their own. `q` always finds those.
    #[serde(default)]
    wider: bool,
    offset: Option<Offset>,
    limit: Option<Limit>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ConceptParameters {
    /// A part of the name. It also finds the concepts that are no claim's main one.
    q: Option<String>,
    /// A semantic field, as the overview names it.
    field: Option<String>,
    offset: Option<Offset>,
    limit: Option<Limit>,
}

/// Cultures, those with most claims of their own first.
#[derive(Serialize, JsonSchema)]
pub struct Cultures(Listing<CultureSummary>);

/// Concepts, those with most claims first.
#[derive(Serialize, JsonSchema)]
pub struct Concepts(Listing<ConceptSummary>);

#[derive(Serialize, JsonSchema)]
pub struct CultureSummary {
    pub name: String,
    pub kind: CultureKind,
    pub region: Region,
    /// Its own, the flagged and the rejected too.
    pub claims: u64,
    /// Its own and those of the cultures within it.
    pub claims_within: u64,
    /// How many its page lists.
    pub listed: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct ConceptSummary {
    pub name: String,
    pub field: Field,
    /// The flagged and the rejected too.
    pub claims: u64,
    /// How many its page lists.
    pub listed: u64,
}

impl CultureSummary {
    pub fn of(at: usize, context: &RequestContext) -> Self {
        let entry = &context.catalogue.names.cultures[at];
        let (name, kind) = (entry.culture.name.clone(), entry.culture.kind);
        let listed = context.catalogue.listed_for(at);
        Self { name, kind, region: entry.region, claims: entry.claims, claims_within: entry.claims_within, listed }
    }

    pub fn kind(&self) -> &'static str {
        match self.kind {
            CultureKind::Country => "Country",
            CultureKind::Territory => "Territory",
            CultureKind::Region => "Region",
            CultureKind::Subnational => "Part of a country",
            CultureKind::City => "City",
            CultureKind::Religion => "Religion",
            CultureKind::EthnicGroup => "People",
            CultureKind::Diaspora => "Diaspora",
            CultureKind::Historical => "Historical",
            CultureKind::Generation => "Generation",
            CultureKind::Profession => "Profession",
            CultureKind::SocialGroup => "Social group",
            CultureKind::Ambiguous => "Shared name",
            CultureKind::Unknown => "Group",
        }
    }
}

impl ConceptSummary {
    pub fn of(at: usize, context: &RequestContext) -> Self {
        let entry = &context.catalogue.names.concepts[at];
        Self {
            name: entry.name.clone(),
            field: entry.field,
            claims: entry.claims,
            listed: context.catalogue.listed().by_concept[at],
        }
    }
}

fn name_test(part: Option<&str>) -> impl Fn(&str) -> bool {
    let part = part.map(|part| part.trim().to_lowercase());
    move |name| part.as_ref().is_none_or(|part| name.to_lowercase().contains(part))
}

impl View for Cultures {
    const NAME: &str = "cultures";
    const SUMMARY: &str = "The cultures that have claims";
    type Parameters = CultureParameters;

    fn load(context: &RequestContext, given: CultureParameters) -> Result<Self, Problem> {
        let (names, is_named) = (&context.catalogue.names, name_test(given.q.as_deref()));
        let meant = given.q.as_deref().and_then(|name| names.culture(name));
        let mut found = Vec::from_iter((0..names.cultures.len()).filter(|&at| {
            let entry = &names.cultures[at];
            given.region.is_none_or(|region| region == entry.region)
                && (entry.claims > 0 || given.wider || given.q.is_some())
                && (Some(at) == meant || is_named(&entry.culture.name))
        }));
        let listed = context.catalogue.listed();
        found.sort_by_key(|&at| (Some(at) != meant, Reverse((listed.own[at], listed.of_parts[at]))));
        let summaries = |part: &[usize]| Ok(part.iter().map(|&at| CultureSummary::of(at, context)).collect());
        Ok(Self(Window::new(given.offset, given.limit, PAGE_SIZE)?.list(&found, summaries)?))
    }

    fn page(&self, context: &RequestContext) -> Page {
        let card = |culture: &CultureSummary| {
            let kind = if culture.claims == 0 { "Through its parts" } else { culture.kind() };
            card(&culture_address(&culture.name), &culture.name, kind, culture.listed)
        };
        directory(cultures_form(context), &self.0, card, context)
    }

    fn form(context: &RequestContext) -> Option<Page> {
        Some(cultures_form(context))
    }
}

impl View for Concepts {
    const NAME: &str = "concepts";
    const SUMMARY: &str = "The concepts that have claims";
    type Parameters = ConceptParameters;

    fn load(context: &RequestContext, given: ConceptParameters) -> Result<Self, Problem> {
        let (concepts, is_named) = (&context.catalogue.names.concepts, name_test(given.q.as_deref()));
        let field = given.field.as_deref().map(field_named).transpose()?;
        let fits = |&at: &usize| {
            field.is_none_or(|field| field == concepts[at].field)
                && is_named(&concepts[at].name)
                && (concepts[at].is_main || given.q.is_some())
        };
        let mut found = Vec::from_iter((0..concepts.len()).filter(fits));
        let listed = context.catalogue.listed();
        found.sort_by_key(|&at| Reverse(listed.by_concept[at]));
        let summaries = |part: &[usize]| Ok(part.iter().map(|&at| ConceptSummary::of(at, context)).collect());
        Ok(Self(Window::new(given.offset, given.limit, PAGE_SIZE)?.list(&found, summaries)?))
    }

    fn page(&self, context: &RequestContext) -> Page {
        let card = |concept: &ConceptSummary| {
            card(&concept_address(&concept.name), &concept.name, concept.field.label(), concept.listed)
        };
        directory(concepts_form(context), &self.0, card, context)
    }

    fn form(context: &RequestContext) -> Option<Page> {
        Some(concepts_form(context))
    }
}

fn cultures_form(context: &RequestContext) -> Page {
    let regions = Region::VARIANTS.iter().map(|region| (region.key(), region.label()));
    let filters = html! {
        label { span.unseen { "Region" } (select("region", "Any region", regions, context)) }
        label.tick { input type="checkbox" name="wider" value="true" checked[context.given("wider") == "true"]; "Wider cultures too" }
    };
    form("Cultures", filters, context)
}

fn concepts_form(context: &RequestContext) -> Page {
    let fields = Field::all().map(|field| (field.label(), field.label()));
    form(
        "Concepts",
        html! { label { span.unseen { "Field" } (select("field", "Any field", fields, context)) } },
        context,
    )
}

fn form(title: &str, filters: Markup, context: &RequestContext) -> Page {
    let content = html! {
        h1 { (title) }
        form.bar action=(context.path) {
            input.wide type="search" name="q" value=(context.given("q")) dir="auto" aria-label="Name" placeholder="A name";
            (filters)
            button.primary { "Find" }
        }
    };
    Page { title: title.into(), content }
}

fn card(address: &str, name: &str, kind: &str, claims: u64) -> Markup {
    html! { a href=(address) { span.name { (isolated(name)) } span.count { (number(claims)) } span.kind { (kind) } } }
}

fn directory<T>(form: Page, listing: &Listing<T>, card: impl Fn(&T) -> Markup, context: &RequestContext) -> Page {
    let content = html! {
        (form.content)
        @if context.catalogue.is_empty() {
            (no_claims(context))
        } @else if listing.items.is_empty() {
            (blank("Nothing found", html! { "Try a shorter part of the name." }))
        } @else {
            p.muted.small { (counted(listing.total, "name")) ", each with its number of claims" }
            ul.directory { @for item in &listing.items { li { (card(item)) } } }
        }
        (listing.pager(context))
    };
    Page { content, ..form }
}
