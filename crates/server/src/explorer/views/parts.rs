//! Components that several views share: links, counts by name, and lists of claims.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, UNIX_EPOCH};

pub use folkways_core::counted;
use folkways_core::{Attested, Claim, Id, Result, ReviewState};
use folkways_html::{Tone, badge, isolated, number};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::Serialize;

use crate::explorer::catalogue::{ConceptAt, CultureAt, Row, Scope};
use crate::explorer::request_context::{RequestContext, address};

/// How many claims a culture has in a view that puts several side by side.
const EXCERPT_CLAIMS: usize = 3;
const CONCEPTS_SHOWN: usize = 4;
const SUGGESTIONS: usize = 300;

/// A name and its number of claims.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Counted {
    pub name: String,
    pub claims: u64,
    /// How many its own page lists.
    pub listed: u64,
}

/// The claims that were said most often, of some number.
#[derive(Serialize, JsonSchema)]
pub struct Excerpt {
    pub total: usize,
    pub claims: Vec<Claim>,
}

/// Which names an entry leaves out, because the page is about them.
#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    Neither,
    Culture,
    Both,
}

pub fn claim_address(id: Id) -> String {
    format!("/claim?id={id}")
}

pub fn culture_address(name: &str) -> String {
    address("/culture", [("name", name)])
}

pub fn concept_address(name: &str) -> String {
    address("/concept", [("name", name)])
}

pub fn culture_link(name: &str) -> Markup {
    html! { a href=(culture_address(name)) { (isolated(name)) } }
}

pub fn concept_link(name: &str) -> Markup {
    html! { a href=(concept_address(name)) { (isolated(name)) } }
}

pub fn said(freq: u64) -> String {
    match freq {
        1 => "said once".into(),
        2 => "said twice".into(),
        _ => format!("said {} times", number(freq)),
    }
}

pub fn time_element(unix_seconds: u64) -> Markup {
    // The formatter stops at the year 9999.
    let time = UNIX_EPOCH + Duration::from_secs(unix_seconds.min(253_402_300_799));
    let exact = humantime::format_rfc3339_seconds(time).to_string();
    html! { time datetime=(exact) { (exact[..16].replace('T', " ")) " UTC" } }
}

/// Claims in groups, the largest first. Ties and members keep their order.
pub fn grouped<K: Copy + Eq + Hash>(keyed: impl Iterator<Item = (K, Id)>) -> Vec<(K, Vec<Id>)> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<(K, Vec<Id>)>::new());
    for (key, id) in keyed {
        let place = *places.entry(key).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(id);
    }
    groups.sort_by_key(|(_, ids)| Reverse(ids.len()));
    groups
}

/// A claim is under each of its concepts.
pub fn by_concept(rows: &[Row], context: &RequestContext) -> Vec<(ConceptAt, Vec<Id>)> {
    grouped(rows.iter().flat_map(|row| context.catalogue.concepts_of(row).iter().map(|&concept| (concept, row.id))))
}

/// The list of the claims on `concept` among those that the page of `culture` has.
pub fn claims_address(culture: &str, concept: &str, context: &RequestContext) -> String {
    let is_own =
        context.catalogue.names.culture(culture).is_some_and(|at| matches!(scope_of(at, context), Scope::Own(_)));
    let scope = if is_own { "own" } else { "" };
    address("/search", [("culture", culture), ("scope", scope), ("concept", concept), ("all", context.given("all"))])
}

/// A culture's own claims or, if it has none, those of the cultures within it.
pub fn scope_of(culture: CultureAt, context: &RequestContext) -> Scope {
    if context.catalogue.names.cultures[culture].claims > 0 { Scope::Own(culture) } else { Scope::Within(culture) }
}

impl Counted {
    pub fn culture(at: CultureAt, context: &RequestContext) -> Self {
        let entry = &context.catalogue.names.cultures[at];
        Self { name: entry.culture.name.clone(), claims: entry.claims_within, listed: context.catalogue.listed_for(at) }
    }

    pub fn concept((at, ids): &(ConceptAt, Vec<Id>), context: &RequestContext) -> Self {
        Self {
            name: context.catalogue.names.concepts[*at].name.clone(),
            claims: ids.len() as u64,
            listed: ids.len() as u64,
        }
    }
}

impl Excerpt {
    pub fn of(ids: &[Id], context: &RequestContext) -> Result<Self> {
        Ok(Self { total: ids.len(), claims: context.claims(ids.iter().copied().take(EXCERPT_CLAIMS))? })
    }

    pub fn markup(&self, concept: &str, culture: &str, context: &RequestContext) -> Markup {
        html! {
            ul.excerpt {
                @for claim in &self.claims {
                    li { (entry(claim, if claim.assertion.culture == culture { Known::Both } else { Known::Neither })) }
                }
            }
            @if self.total > self.claims.len() { p.small { a href=(claims_address(culture, concept, context)) { "All " (number(self.total as u64)) } } }
        }
    }
}

pub fn chips(items: &[Counted], address: impl Fn(&str) -> String) -> Markup {
    html! {
        ul.chips {
            @for item in items {
                li { a href=(address(&item.name)) { (isolated(&item.name)) " " span.count { (number(item.listed)) } } }
            }
        }
    }
}

pub fn badges(claim: &Claim) -> Markup {
    html! {
        @if !claim.conflicts.is_empty() { (badge(Tone::Warn, "in conflict")) }
        @match claim.attested() {
            Attested::Supported => (badge(Tone::Good, "documented")),
            Attested::Contradicted => (badge(Tone::Warn, "contradicted by a document")),
            Attested::Unmentioned | Attested::Uncovered => {}
        }
        @if claim.from_conversations > 0 { (badge(Tone::Soft, "from conversation")) }
        @for flag in &claim.flags { (badge(Tone::Bad, &format!("flagged: {flag}"))) }
        @if let Some(review) = &claim.review {
            @let tone = match review.state {
                ReviewState::Accepted => Tone::Good,
                ReviewState::Rejected => Tone::Bad,
                ReviewState::Disputed | ReviewState::Unreviewed => Tone::Warn,
            };
            (badge(tone, &review.state.to_string()))
            @if review.replaced.is_some() { (badge(Tone::Accent, "reworded")) }
            @if review.outdated { (badge(Tone::Muted, "changed since its review")) }
        }
    }
}

pub fn entry(claim: &Claim, known: Known) -> Markup {
    html! {
        p.sentence dir="auto" { a href=(claim_address(claim.id)) { (claim.assertion.text) } }
        div.meta {
            @if known == Known::Neither { (culture_link(&claim.assertion.culture)) }
            @if known != Known::Both { @for name in claim.concepts.iter().take(CONCEPTS_SHOWN) { (concept_link(name)) } }
            @if let Some(category) = &claim.details.category { (badge(Tone::Soft, category)) }
            span { (said(claim.freq)) }
            @if let Some(score) = claim.confidence() {
                span { "confidence " (format!("{score:.2}")) }
            }
            (badges(claim))
        }
    }
}

pub fn entries(claims: &[Claim], known: Known) -> Markup {
    html! { @if !claims.is_empty() { ul.entries { @for claim in claims { li { (entry(claim, known)) } } } } }
}

/// Notes that flagged and rejected claims are hidden, with a link that toggles them.
pub fn hidden_note(hidden: usize, context: &RequestContext) -> Markup {
    html! {
        @if hidden > 0 {
            p.small.muted {
                (counted(hidden, "flagged or rejected claim")) " hidden. "
                a href=(context.here_with(&[("all", "true"), ("offset", "")])) { "Show all" }
            }
        } @else if context.given("all") == "true" {
            p.small.muted {
                "Flagged and rejected claims are included. "
                a href=(context.here_with(&[("all", ""), ("offset", "")])) { "Hide them" }
            }
        }
    }
}

/// The best covered cultures, for an input with `list="cultures"`.
pub fn culture_suggestions(context: &RequestContext) -> Markup {
    let mut cultures = Vec::from_iter(&context.catalogue.names.cultures);
    cultures.sort_by_key(|entry| Reverse(entry.claims_within));
    html! { datalist #cultures { @for entry in cultures.iter().take(SUGGESTIONS) { option value=(entry.culture.name) {} } } }
}

pub fn select<'a>(
    name: &str,
    any: &str,
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
    context: &RequestContext,
) -> Markup {
    let (options, given) = (Vec::from_iter(options), context.given(name));
    // A URL may hold a value that the list lacks, and submitting the form must not drop it.
    let is_listed = given.is_empty() || options.iter().any(|(value, _)| *value == given);
    html! {
        select name=(name) {
            option value="" { (any) }
            @for (value, label) in options { option value=(value) selected[value == given] { (label) } }
            @if !is_listed { option selected { (given) } }
        }
    }
}

pub fn blank(title: &str, advice: Markup) -> Markup {
    html! { div.blank.card { h2 { (title) } p.muted { (advice) } } }
}

/// The placeholder for a list while the dataset has no claims.
pub fn no_claims(context: &RequestContext) -> Markup {
    let has_raw = context.store.views().has_raw().unwrap_or_default();
    let advice = html! {
        @if has_raw {
            "The raw assertions become claims when " code { "folkways run" } " ends, or with "
            code { "folkways consolidate" } "."
        } @else {
            code { "folkways run" } " asks a model for some, and " code { "folkways import" } " reads your own."
        }
    };
    blank("No claims yet", advice)
}
