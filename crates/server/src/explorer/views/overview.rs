//! The whole dataset at a glance. Its page keeps itself up to date.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use folkways_core::{Coverage, Field, RegionCoverage, Usd};
use folkways_html::{Bar, Tile, Tone, bars, columns, isolated, number, percent, tiles};
use folkways_pipeline::export::redact;
use folkways_pipeline::review::ReviewSummary;
use folkways_store::RawAssertion;
use folkways_store::explorer::Spend;
use folkways_studies::audit::coverage::report;
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::parts::{counted, no_claims};
use super::verdicts::review_tiles;
use crate::explorer::catalogue::Listed;
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::{RequestContext, address};
use crate::explorer::state::Tally;

const LATEST: usize = 5;
/// A job counts as running for this long after it last wrote.
const STILL_GROWING: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {}

/// The whole dataset at a glance. Its counts include flagged and rejected claims.
#[derive(Serialize, JsonSchema)]
pub struct Overview {
    /// The name of the dataset's folder.
    dataset: String,
    read_only: bool,
    /// A job has added to the dataset in the last half minute.
    growing: bool,
    /// Spend at this moment, with requests in flight at their reservation.
    cost_usd: Usd,
    /// Absent until the first count is done.
    tally: Option<Arc<Tally>>,
    #[serde(flatten)]
    coverage: Arc<Coverage>,
    /// Absent while there are no claims.
    review: Option<Arc<ReviewSummary>>,
    /// The newest raw assertions.
    latest: Vec<RawAssertion>,
}

impl View for Overview {
    const NAME: &str = "overview";
    const SUMMARY: &str = "Counts, coverage, growth, spend and what review has found";
    type Parameters = Parameters;

    fn load(context: &RequestContext, _: Parameters) -> Result<Self, Problem> {
        let (app, mut latest) = (&context.app, context.store.views().latest_raw(LATEST)?);
        latest.iter_mut().for_each(|raw| redact::source(&mut raw.source));
        Ok(Self {
            dataset: app.name(),
            read_only: app.is_read_only,
            tally: app.tally.awaited(),
            growing: app.grown.get().is_some_and(|grown| grown.elapsed() < STILL_GROWING),
            cost_usd: context.store.accounts().committed_spend()?.cost,
            coverage: Arc::clone(&context.catalogue.coverage),
            review: context.review_summary()?,
            latest,
        })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let (tally, listed) = (self.tally.as_deref(), context.catalogue.listed());
        let waiting = tally.map_or(0, |tally| tally.status.raw.saturating_sub(tally.status.consolidated));
        let content = html! {
            div #heading .heading data-live {
                div {
                    p.eyebrow { "Dataset" }
                    h1 { (isolated(&self.dataset)) }
                }
                @if self.growing { p.pulse.tone-good { "A job is adding to it" } }
                p { a.button href="/recipe" { "How it was made" } }
            }
            p #offline .callout.tone-warn hidden { "The server does not answer, so these figures may be old." }
            div #figures data-live {
                @if let Some(tally) = tally { (self.figures(tally, context)) } @else { p.muted { "Counting…" } }
                @if self.coverage.claims == 0 {
                    (no_claims(context))
                } @else if waiting > 0 {
                    p.callout {
                        "Not yet in any claim: " (counted(waiting, "raw assertion")) ". "
                        code { "folkways consolidate" } " takes them in."
                    }
                }
            }
            div.grid.stacks {
                div #reach data-live {
                    @if self.coverage.claims > 0 { (self.by_region(&listed)) }
                    @if let Some(tally) = tally { (growth(tally)) (spend(&tally.spend)) }
                }
                div #range data-live {
                    @if !self.coverage.categories.is_empty() { (self.by_category(&listed)) }
                    @if self.coverage.claims > 0 { (self.by_field(&listed)) }
                    @if let Some(tally) = tally { (rejections(tally)) }
                }
            }
            div #coverage data-live {
                @if self.coverage.claims > 0 {
                    section {
                        h2 { "Coverage" }
                        (tiles(&report::headline(&self.coverage)))
                    }
                }
            }
            // Outside the live parts, or each refresh would collapse it.
            @if self.coverage.claims > 0 {
                details { summary { "Heat maps by field" } div #heat data-live { (report::heat_maps(&self.coverage)) } }
            }
            div #review data-live {
                @if let Some(review) = &self.review {
                    section {
                        div.heading {
                            h2 { "Review by people" }
                            p.row { a.button href="/verdicts" { "All verdicts" } a.button href="/review" { "Review claims" } }
                        }
                        (review_tiles(review))
                    }
                }
            }
            div #latest data-live { @if !self.latest.is_empty() && (self.growing || waiting > 0) { (latest(&self.latest)) } }
        };
        Page { title: self.dataset.clone(), content }
    }
}

impl Overview {
    fn figures(&self, Tally { status, .. }: &Tally, context: &RequestContext) -> Markup {
        let (names, listed) = (&context.catalogue.names, context.catalogue.listed());
        let named = |label, count: usize, spellings, list| match context.catalogue.is_empty() {
            true => Tile::new(label, number(spellings)).note("spellings so far"),
            false => Tile::new(label, number(count as u64)).link(list),
        };
        let claims = Tile::new("Claims", number(listed.claims)).link("/search");
        let conflicts = Tile::new("In conflict", number(listed.in_conflict)).tone(Tone::Warn);
        let replies = format!("{} {}", number(status.requests), if status.requests == 1 { "reply" } else { "replies" });
        let cap = status.max_cost_usd.map(|cap| format!("of {cap}, ")).unwrap_or_default();
        let failed =
            Some(status.failed_requests).filter(|&count| count > 0).map(|count| format!(", {} failed", number(count)));
        tiles(&[
            if listed.hidden > 0 {
                claims.note(format!("and {} flagged or rejected", number(listed.hidden)))
            } else {
                claims
            },
            named("Concepts", names.concepts.iter().filter(|it| it.is_main).count(), status.concepts, "/concepts"),
            named("Cultures", names.cultures.iter().filter(|it| it.claims > 0).count(), status.cultures, "/cultures"),
            Tile::new("Raw assertions", number(status.raw)).note(format!("{} turned away", number(status.rejected))),
            conflicts
                .link("/search?conflicts=true")
                .note(format!("{} of claims", percent(listed.in_conflict as f64 / listed.claims.max(1) as f64))),
            Tile::new("Spend", self.cost_usd.to_string())
                .note(format!("{cap}for {replies}{}", failed.unwrap_or_default()))
                .tone(Tone::Good),
        ])
    }

    fn by_region(&self, listed: &Listed) -> Markup {
        let bar = |RegionCoverage { region, .. }: &RegionCoverage| {
            let tone = if region.is_on_the_map() { Tone::Accent } else { Tone::Muted };
            linked_bar(region.label(), listed.by_region.get(region), ("region", region.key())).tone(tone)
        };
        bars("Claims by region", &Vec::from_iter(self.coverage.shown_regions().map(bar)))
    }

    fn by_category(&self, listed: &Listed) -> Markup {
        let rows = self.coverage.categories.iter().map(|row| {
            let (name, tone) = row.name.as_deref().map_or(("none", Tone::Muted), |name| (name, Tone::Accent));
            linked_bar(row.label(), listed.by_category.get(&row.name), ("category", name)).tone(tone)
        });
        bars("Claims by category", &Vec::from_iter(rows))
    }

    fn by_field(&self, listed: &Listed) -> Markup {
        let bars_of_fields = self.coverage.fields.iter().map(|row| {
            let (name, tone) = (row.name.label(), if row.name == Field::Other { Tone::Muted } else { Tone::Accent });
            linked_bar(name, listed.by_field.get(&row.name), ("field", name)).tone(tone)
        });
        bars("Claims by field", &Vec::from_iter(bars_of_fields))
    }
}

fn linked_bar(label: &str, claims: Option<&u64>, filter: (&str, &str)) -> Bar {
    Bar::count(label, claims.copied().unwrap_or(0)).link(address("/search", [filter]))
}

fn growth(Tally { rounds, .. }: &Tally) -> Markup {
    let steps = Vec::from_iter(rounds.iter().map(|round| Bar::count(format!("Round {}", round.round), round.raw)));
    html! {
        @if !rounds.is_empty() {
            div.card.joined {
                (columns("Raw assertions by round", &steps))
                div.scroll { table {
                    thead { tr { th { "Round" } @for head in ["Replies", "New concepts", "New cultures"] { th.number { (head) } } } }
                    tbody { @for round in rounds { tr {
                        th scope="row" { (round.round) }
                        @for count in [round.replies, round.new_concepts, round.new_cultures] { td.number { (number(count)) } }
                    } } }
                } }
            }
        }
    }
}

fn spend(spend: &[Spend]) -> Markup {
    let is_free = spend.iter().all(|line| line.cost_usd == Usd::ZERO);
    let bar = |line: &Spend| {
        let label = format!("{}, {}", line.purpose, line.model.rsplit('/').next().unwrap_or_default());
        let cost = line.cost_usd;
        if is_free { Bar::count(label, line.tokens) } else { Bar::new(label, cost.dollars(), cost.to_string()) }
            .tone(Tone::Good)
    };
    let caption = if is_free { "Tokens by job and model, at no cost" } else { "Spend by job and model" };
    html! { @if !spend.is_empty() { (bars(caption, &Vec::from_iter(spend.iter().map(bar)))) } }
}

fn rejections(Tally { status, .. }: &Tally) -> Markup {
    let mut reasons = Vec::from_iter(&status.rejected_by_reason);
    reasons.sort_by_key(|(_, count)| Reverse(**count));
    let reasons = reasons
        .into_iter()
        .map(|(reason, &count)| Bar::count(reason.to_string().replace('_', " "), count).tone(Tone::Warn));
    html! { @if status.requests > 0 { (bars("Rejections by reason", &Vec::from_iter(reasons))) } }
}

fn latest(latest: &[RawAssertion]) -> Markup {
    html! {
        section {
            h2 { "Newest raw assertions" }
            ul.entries { @for RawAssertion { assertion, .. } in latest { li {
                p dir="auto" { (assertion.text) }
                div.meta { (isolated(&assertion.culture)) (isolated(&assertion.concept)) }
            } } }
        }
    }
}
