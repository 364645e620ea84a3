//! The queues of claims that wait for a reviewer. The page shows one claim at a time.

use folkways_core::{Action, Claim, Id, Verdict, active_verdicts, spelling_key};
use folkways_html::{Tone, badge, number};
use folkways_pipeline::export::redact;
use folkways_pipeline::review::{Queued, ReviewQueue};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::claim::{citations, headline, member_entry, scores};
use super::controls::{Controls, key};
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{Known, blank, claim_address, counted, culture_suggestions, entries, no_claims, said};
use super::verdicts::verdict_entry;
use crate::explorer::layout::{Page, sentence};
use crate::explorer::problem::Problem;
use crate::explorer::request_context::{RequestContext, address};

const MEMBERS_SHOWN: usize = 8;
const VERDICTS_SHOWN: usize = 10;
/// How far from `offset` the claim that `from` names is looked for.
const SEARCH_RADIUS: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// The default is `doubtful`.
    queue: Option<ReviewQueue>,
    /// Claims that this person has decided are left out.
    reviewer: Option<String>,
    /// Keeps the doubtful queue to a culture and those within it.
    culture: Option<String>,
    /// Starts at this claim, if it waits near `offset`.
    from: Option<Id>,
    offset: Option<Offset>,
    limit: Option<Limit>,
}

/// Claims that wait for a reviewer.
#[derive(Serialize, JsonSchema)]
pub struct ReviewView {
    queue: ReviewQueue,
    waiting: Listing<Queued>,
    /// The claims that contradict the first.
    conflicting: Vec<Claim>,
    /// The standing verdicts on the first. In the sample they are the reviewer's own only.
    verdicts: Vec<Verdict>,
    /// The reviewer's last verdict that can be undone.
    last: Option<Verdict>,
}

impl View for ReviewView {
    const NAME: &str = "review";
    const SUMMARY: &str = "The claims that wait for a reviewer: the doubtful first, or a random sample";
    type Parameters = Parameters;

    fn load(context: &RequestContext, given: Parameters) -> Result<Self, Problem> {
        let (queue, mut window) =
            (given.queue.unwrap_or(ReviewQueue::Doubtful), Window::new(given.offset, given.limit, 1)?);
        let reviewer = context.reviewer.as_deref().or(given.reviewer.as_deref());
        let Some(review_service) = context.app.review_service()? else {
            let waiting = Listing { total: 0, window, items: Vec::new() };
            return Ok(Self { queue, waiting, conflicting: Vec::new(), verdicts: Vec::new(), last: None });
        };
        let read = |offset, count| review_service.queue(queue, reviewer, given.culture.as_deref(), offset, count);
        if let Some(id) = given.from {
            let start = window.offset.saturating_sub(SEARCH_RADIUS);
            let place = read(start, 2 * SEARCH_RADIUS)?.claims.iter().position(|queued| queued.claim.id == id);
            window.offset = place.map_or(window.offset, |place| start + place);
        }
        let mut page = read(window.offset, window.limit)?;
        page.claims.iter_mut().for_each(|queued| redact::claim(&mut queued.claim));
        let (mut conflicting, mut verdicts) = (Vec::new(), Vec::new());
        if let Some(Queued { claim, .. }) = page.claims.first() {
            conflicting.extend(context.claims(claim.conflicts.iter().copied())?.into_iter().map(|it| queue.shows(it)));
            let is_own = |verdict: &Verdict| reviewer.map(spelling_key) == Some(spelling_key(&verdict.reviewer));
            let all = context.store.review().verdicts_on(claim.id)?;
            verdicts.extend(
                active_verdicts(&all).filter(|verdict| queue != ReviewQueue::Sample || is_own(verdict)).cloned(),
            );
        }
        Ok(Self {
            queue,
            waiting: Listing { total: page.waiting, window, items: page.claims },
            conflicting,
            verdicts,
            last: reviewer.map(|reviewer| review_service.last_active_verdict(reviewer)).transpose()?.flatten(),
        })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let (is_sample, skipped) = (self.queue == ReviewQueue::Sample, self.waiting.window.offset);
        let content = html! {
            div.heading {
                nav.pills.tabs aria-label="Queues" {
                    a href="/review" aria-current=[(!is_sample).then_some("true")] { "Doubtful first" }
                    a href="/review?queue=sample" aria-current=[is_sample.then_some("true")] { "Random sample" }
                    a href="/verdicts" { "Verdicts" }
                }
                @if !is_sample && !context.catalogue.is_empty() {
                    form.bar action="/review" {
                        input name="culture" value=(context.given("culture")) list="cultures" dir="auto" aria-label="Culture"
                            placeholder="A culture you know";
                        button { "Narrow" }
                        (culture_suggestions(context))
                    }
                }
            }
            @if context.catalogue.is_empty() {
                (no_claims(context))
            } @else {
                p #waiting .small.muted {
                    (counted(self.waiting.total, "claim")) " waiting" @if skipped > 0 { ", " (number(skipped as u64)) " skipped" } ". "
                    @if is_sample {
                        "Every reviewer gets the same order, and sees no scores and no other verdicts. Skipping skews the estimate."
                    } @else {
                        "Conflicts and doubtful claims come first."
                    }
                }
                @if let Some(queued) = self.waiting.items.first() {
                    (self.current(queued, context))
                } @else {
                    (blank("Nothing more to review", html! {
                        @if self.waiting.total > 0 { a href=(at(0, context)) { "Go back to those you skipped" } }
                        @else { a href="/verdicts" { "See what review has found" } }
                    }))
                    (self.undo(context))
                }
            }
        };
        Page { title: "Review".into(), content }
    }
}

fn at(offset: usize, context: &RequestContext) -> String {
    let offset = if offset > 0 { offset.to_string() } else { String::new() };
    context.here_with(&[("offset", &offset), ("from", "")])
}

impl ReviewView {
    fn current(&self, Queued { claim, doubt }: &Queued, context: &RequestContext) -> Markup {
        let offset = self.waiting.window.offset;
        let steps = html! {
            span.row.steps {
                @if offset > 0 { a.button href=(at(offset - 1, context)) data-key="b" aria-keyshortcuts="b" data-step { "Back" (key("b")) } }
                a.button href=(at(offset + 1, context)) data-key="s" aria-keyshortcuts="s" data-step { "Skip" (key("s")) }
            }
        };
        let conflicting = &self.conflicting;
        html! {
            article.card.featured data-claim=(claim.id) {
                (headline(claim))
                div.meta {
                    @if let Some(doubt) = doubt { (badge(Tone::Warn, sentence(&doubt.to_string()).trim_end_matches('.'))) }
                    span { (said(claim.freq)) }
                    a href=(claim_address(claim.id)) { "All its evidence" }
                }
                (Controls { claim, queue: Some(self.queue), back: at(offset, context), context }.markup(steps))
            }
            (self.undo(context))
            div.grid.stacks {
                @if !conflicting.is_empty() || !self.verdicts.is_empty() {
                    div {
                        @if !conflicting.is_empty() { h3 { "Claims that say the opposite" } (entries(conflicting, Known::Both)) }
                        @if !self.verdicts.is_empty() {
                            h3 { "Verdicts and notes" }
                            ol #verdicts .entries {
                                @for verdict in self.verdicts.iter().rev().take(VERDICTS_SHOWN) { li { (verdict_entry(verdict, true, Some(&claim.assertion.text))) } }
                            }
                        }
                    }
                }
                div {
                    @if !claim.sources.is_empty() { h3 { "Sources" } (citations(claim)) }
                    h3 { "As it was said" }
                    ul.entries { @for member in claim.cluster.iter().take(MEMBERS_SHOWN) { li { (member_entry(member)) } } }
                    @if claim.scores.is_some() { (scores(claim.scores.as_ref())) }
                }
            }
        }
    }

    /// An undone decision puts its claim back in the queue, so the page goes to it.
    fn undo(&self, context: &RequestContext) -> Markup {
        let Some(last) = self.last.as_ref().filter(|_| context.reviewer.is_some()) else { return html! {} };
        let (claim, offset) = (last.claim.to_string(), self.waiting.window.offset.to_string());
        let back = if last.action == Action::Note || last.sampled == (self.queue == ReviewQueue::Sample) {
            context.here_with(&[("from", &claim), ("offset", if offset == "0" { "" } else { &offset })])
        } else {
            address("/review", [("queue", if last.sampled { "sample" } else { "" }), ("from", claim.as_str())])
        };
        Controls::undo(last, &back, context)
    }
}
