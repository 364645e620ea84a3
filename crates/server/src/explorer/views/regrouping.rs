//! The forms that join two claims, and that take a member out of one.

use folkways_core::{Claim, Id, Member, Result, is_same_sentence};
use folkways_pipeline::dataset::Query;
use maud::{Markup, html};

use super::controls::hidden;
use super::parts::{Known, claim_address, entry};
use crate::explorer::catalogue::{Scope, Selection};
use crate::explorer::request_context::RequestContext;

const SIMILAR_SHOWN: usize = 4;

fn form(claim: &Claim, action: &str, fields: Markup, context: &RequestContext) -> Markup {
    html! {
        @if let Some(reviewer) = context.reviewer.as_ref().filter(|_| !context.app.is_read_only) {
            form.regroup method="post" action="/verdicts" data-verdict {
                (hidden("claim", claim.id)) (hidden("reviewer", reviewer)) (hidden("action", action))
                (hidden("back", claim_address(claim.id)))
                (fields)
                p.callout.tone-bad role="alert" hidden {}
            }
        }
    }
}

pub fn take_out(member: &Member, claim: &Claim, context: &RequestContext) -> Markup {
    let has_others = claim.cluster.iter().any(|it| !is_same_sentence(&it.assertion.text, &member.assertion.text));
    let fields = html! { (hidden("member", member.id)) button { "Take it out" } };
    html! { @if has_others { (form(claim, "detach", fields, context)) } }
}

/// The culture's nearest claims, each of which a reviewer can join to this one.
pub fn same_as(claim: &Claim, context: &RequestContext) -> Markup {
    if context.reviewer.is_none() || context.app.is_read_only {
        return html! {};
    }
    let by_id = html! {
        input name="other" aria-label="Another claim's id" placeholder="Another claim's id" required;
        button { "Join" }
    };
    html! {
        section #similar {
            h2 { "Is it said twice?" }
            p.small.muted { "A claim that says the same joins this one, which keeps its sentence." }
            ul.entries {
                // They are only suggestions, so the page does without them if the search fails.
                @for other in similar(claim, context).unwrap_or_default() {
                    li {
                        (entry(&other, Known::Culture))
                        (form(claim, "same", html! { (hidden("other", other.id)) button { "Says the same" } }, context))
                    }
                }
            }
            (form(claim, "same", by_id, context))
        }
    }
}

fn similar(claim: &Claim, context: &RequestContext) -> Result<Vec<Claim>> {
    let (catalogue, about) = (&context.catalogue, &claim.assertion);
    let Some(culture) = catalogue.names.culture(&about.culture) else { return Ok(Vec::new()) };
    let selection = Selection { scope: Scope::Own(culture), ..Selection::new(false) };
    let is_other = |id: &Id| *id != claim.id && !claim.conflicts.contains(id);
    let ids = if let Some(Ok(searcher)) = context.app.searcher.get().as_deref() {
        let query = Query { cultures: vec![about.culture.clone()], top: SIMILAR_SHOWN, ..Query::new(&about.text) };
        let is_selected = catalogue.predicate(&selection);
        let found = searcher.search_among(&query, &|id| is_other(&id) && is_selected(id))?;
        Vec::from_iter(found.hits.iter().map(|hit| hit.claim.id))
    } else {
        let rows = catalogue.select_by_words(&about.text, &selection).rows;
        rows.iter().map(|row| row.id).filter(is_other).take(SIMILAR_SHOWN).collect()
    };
    context.claims(ids)
}
