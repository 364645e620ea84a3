//! The queues of claims that wait for a reviewer. The page shows one claim at a time.

use folkways_core::{Claim, Id, Verdict, active_verdicts, spelling_key};
use folkways_html::{Tone, badge, number};
use folkways_pipeline::export::redact;
use folkways_pipeline::review::{Place, Queued, ReviewQueue, Start};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::claim::{citations, details, headline, member_entry, scores};
use super::controls::{Controls, key};
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{Known, blank, claim_address, counted, culture_suggestions, entries, no_claims, said};
use super::verdicts::verdict_entry;
use crate::explorer::layout::{Page, sentence};
use crate::explorer::problem::Problem;
use crate::explorer::request_context::{RequestContext, address};

const MEMBERS_SHOWN: usize = 8;
const VERDICTS_SHOWN: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// The default is `doubtful`.
    queue: Option<ReviewQueue>,
    /// Claims that this person has decided are left out.
    reviewer: Option<String>,
    /// Keeps the doubtful queue to a culture and those within it.
    culture: Option<String>,
    /// Starts at this claim's place, whether or not it still waits.
    from: Option<Id>,
    /// Starts just after this claim's place.
    after: Option<Id>,
    /// That claim was among the decided ones that are offered again.
    #[serde(default)]
    again: bool,
    /// The order that the place was in. If claims have been regrouped since, the queue starts over.
    edition: Option<u64>,
    /// Puts this claim first, whether or not it waits.
    show: Option<Id>,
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
    /// The places of the claim that is shown, unless it is out of turn, and of the one before it.
    #[serde(skip)]
    first: Option<Place>,
    #[serde(skip)]
    previous: Option<Place>,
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
            let (conflicting, verdicts) = Default::default();
            return Ok(Self { queue, waiting, conflicting, verdicts, last: None, first: None, previous: None });
        };
        let place = |claim| Place { claim, is_again: given.again, edition: given.edition };
        let start = given.from.map(place).map(Start::At).or(given.after.map(place).map(Start::After));
        let start = start.unwrap_or(Start::Offset(window.offset));
        let mut page = review_service.queue(queue, reviewer, given.culture.as_deref(), start, window.limit)?;
        if let Some(name) = given.culture.as_ref().filter(|_| page.waiting == 0) {
            context.culture(name)?;
        }
        window.offset = page.offset;
        if let Some(claim) = context.claims(given.show)?.pop()
            && page.first.is_none_or(|first| first.claim != claim.id)
        {
            page.claims.retain(|queued| queued.claim.id != claim.id);
            page.claims.insert(0, Queued { claim: queue.shows(claim), doubt: None });
            page.claims.truncate(window.limit);
            page.first = None;
        }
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
            first: page.first,
            previous: page.previous,
        })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let (is_sample, skipped) = (self.queue == ReviewQueue::Sample, self.waiting.window.offset);
        let content = html! {
            (heading(context))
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
                        @if self.waiting.total > 0 { a href=(at("from", None, context)) { "Go back to those you skipped" } }
                        @else { a href="/verdicts" { "See what review has found" } }
                    }))
                    (self.undo(context))
                }
            }
        };
        Page { title: "Review".into(), content }
    }

    fn form(context: &RequestContext) -> Option<Page> {
        Some(Page { title: "Review".into(), content: heading(context) })
    }
}

fn heading(context: &RequestContext) -> Markup {
    let is_sample = context.given("queue") == "sample";
    html! {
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
    }
}

/// This queue from `place` on, or from its start. `parameter` is `from` or `after`.
fn at(parameter: &str, place: Option<Place>, context: &RequestContext) -> String {
    let claim = place.map(|place| place.claim.to_string()).unwrap_or_default();
    let again = if place.is_some_and(|place| place.is_again) { "true" } else { "" };
    let edition = place.and_then(|place| place.edition).map(|edition| edition.to_string()).unwrap_or_default();
    let cleared = ["offset", "from", "after", "show"].map(|name| (name, ""));
    context.here_with(&[&cleared[..], &[(parameter, &claim), ("again", again), ("edition", &edition)]].concat())
}

impl ReviewView {
    fn current(&self, Queued { claim, doubt }: &Queued, context: &RequestContext) -> Markup {
        let back = context.here_with(&[("show", "")]);
        let next = self.first.map_or(back.clone(), |first| at("after", Some(first), context));
        let previous = self.previous.map(|previous| at("from", Some(previous), context));
        let steps = html! {
            span.row.steps {
                a.button href=[&previous] data-key=[previous.as_ref().map(|_| "b")] aria-keyshortcuts="b" data-step { "Back" (key("b")) }
                a.button href=(next) data-key="s" aria-keyshortcuts="s" data-step { "Skip" (key("s")) }
            }
        };
        let conflicting = &self.conflicting;
        html! {
            article.card.featured data-claim=(claim.id) {
                (headline(claim))
                div.meta {
                    @if let Some(doubt) = doubt { (badge(Tone::Warn, sentence(&doubt.to_string()).trim_end_matches('.'))) }
                    span { (said(claim.freq)) }
                    a href=(claim_address(claim.id)) { "All its evidence, to join or split it" }
                }
                (Controls { claim, queue: Some(self.queue), back, context }.markup(steps))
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
                    (details(claim))
                    @if claim.scores.is_some() { (scores(claim.scores.as_ref())) }
                }
            }
        }
    }

    /// An undo goes to its claim, in the queue that offered it, and the queue then goes on where it was.
    fn undo(&self, context: &RequestContext) -> Markup {
        let Some(last) = self.last.as_ref().filter(|_| context.reviewer.is_some()) else { return html! {} };
        let claim = last.claim.to_string();
        let back = if last.action.keeps().is_none() || last.sampled == (self.queue == ReviewQueue::Sample) {
            context.here_with(&[("show", &claim)])
        } else {
            address("/review", [("queue", if last.sampled { "sample" } else { "" }), ("show", claim.as_str())])
        };
        Controls::undo(last, &back, context)
    }
}
