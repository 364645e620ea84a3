//! What reviewers have done, and what that says of the dataset.

use std::sync::Arc;

use folkways_core::{Action, Result, Share, Verdict};
use folkways_html::{Tile, Tone, badge, isolated, number, percent, tiles};
use folkways_pipeline::review::ReviewSummary;
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::paging::{Limit, Listing, Offset, Window};
use super::parts::{blank, claim_address, counted, time_element};
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    offset: Option<Offset>,
    limit: Option<Limit>,
}

/// Every verdict, and what they come to.
#[derive(Serialize, JsonSchema)]
pub struct Verdicts {
    /// Absent while there are no claims.
    summary: Option<Arc<ReviewSummary>>,
    /// The newest first.
    verdicts: Listing<LoggedVerdict>,
}

#[derive(Serialize, JsonSchema)]
struct LoggedVerdict {
    #[serde(flatten)]
    verdict: Verdict,
    /// It is neither undone nor an undo.
    stands: bool,
}

impl View for Verdicts {
    const NAME: &str = "verdicts";
    const SUMMARY: &str = "Every verdict, with sampled precision and agreement between reviewers";
    type Parameters = Parameters;

    fn load(context: &RequestContext, given: Parameters) -> Result<Self, Problem> {
        let (store, window) = (&context.store, Window::new(given.offset, given.limit, 50)?);
        let logged = |verdict: Verdict| -> Result<_> {
            let stands = verdict.undoes.is_none() && !store.review().is_undone(verdict.id)?;
            Ok(LoggedVerdict { stands, verdict })
        };
        let items = store
            .views()
            .latest_verdicts(window.offset, window.limit)?
            .into_iter()
            .map(logged)
            .collect::<Result<_>>()?;
        let total = store.claims().revision()?.verdicts as usize;
        Ok(Self { summary: context.review_summary()?, verdicts: Listing { total, window, items } })
    }

    fn page(&self, context: &RequestContext) -> Page {
        let content = html! {
            div.heading { h1 { "Verdicts" } p { a.button href="/review" { "Review claims" } } }
            @if let Some(summary) = &self.summary { (review_tiles(summary)) }
            @if self.verdicts.total == 0 {
                (blank("No verdicts yet", html! { "People from a culture are the only real check on what a model says of it." }))
            } @else {
                ol #verdicts .entries {
                    @for LoggedVerdict { verdict, stands } in &self.verdicts.items { li { (verdict_entry(verdict, *stands, None)) } }
                }
            }
            (self.verdicts.pager(context))
        };
        Page { title: "Verdicts".into(), content }
    }
}

pub fn past_tense(action: Action) -> &'static str {
    match action {
        Action::Accept => "accepted",
        Action::Reject => "rejected",
        Action::Reword => "reworded",
        Action::Flag => "flagged",
        Action::Note => "left a note on",
        Action::Undo => "took a verdict back on",
        Action::Same => "joined another claim to",
        Action::Detach => "took a wording out of",
    }
}

/// Shows the sentence that the reviewer read, unless it is the one `beside` it on the page.
pub fn verdict_entry(verdict: &Verdict, stands: bool, beside: Option<&str>) -> Markup {
    let tone = match verdict.action {
        _ if !stands => Tone::Muted,
        Action::Accept => Tone::Good,
        Action::Reject => Tone::Bad,
        Action::Flag => Tone::Warn,
        Action::Reword | Action::Note | Action::Undo | Action::Same | Action::Detach => Tone::Accent,
    };
    html! {
        div.meta {
            (badge(tone, &verdict.action.to_string()))
            strong { (isolated(&verdict.reviewer)) }
            (time_element(verdict.given_at))
            @if verdict.sampled { span { "in the sample" } }
            @if !stands && verdict.action != Action::Undo { span { "undone" } }
        }
        @match beside {
            None => p.sentence dir="auto" { a href=(claim_address(verdict.claim)) { (verdict.seen) } },
            Some(sentence) if sentence != verdict.seen => p.small.muted { "On another sentence: " (isolated(&verdict.seen)) },
            Some(_) => {},
        }
        @if let Some(text) = &verdict.text { blockquote dir="auto" { (text) } }
    }
}

pub fn review_tiles(summary: &ReviewSummary) -> Markup {
    let ReviewSummary { accepted, disputed, rejected, .. } = *summary;
    let estimate = |label: &str, share: Option<Share>| match share {
        Some(Share { value, low, high, of }) => Tile::new(label, percent(value)).note(format!(
            "95% interval {} to {}, from {}",
            percent(low),
            percent(high),
            counted(of, "sampled claim")
        )),
        None => Tile::new(label, "–").note("Review the random sample to estimate it").tone(Tone::Muted),
    };
    let agreement = match summary.agreement {
        Some(agreement) => Tile::new("Agreement", percent(agreement.observed)).note(format!(
            "on {}{}",
            counted(agreement.claims, "claim"),
            agreement.alpha.map(|alpha| format!(", Krippendorff's α\u{a0}{alpha:.2}")).unwrap_or_default()
        )),
        None => Tile::new("Agreement", "–").note("It takes two reviewers on one claim").tone(Tone::Muted),
    };
    let decided = format!(
        "{} accepted, {} disputed, {} rejected, by {}",
        number(accepted),
        number(disputed),
        number(rejected),
        counted(summary.reviewers, "reviewer")
    );
    html! {
        (tiles(&[
            Tile::new("Claims decided", number(accepted + disputed + rejected)).note(decided).tone(Tone::Good),
            estimate("Precision", summary.precision).link("/review?queue=sample"),
            estimate("With rewording", summary.precision_with_rewording),
            agreement,
        ]))
        @if summary.skipped > 0 {
            p.small.muted { "Everyone skipped " (counted(summary.skipped, "claim")) " of the sample, so the estimate says less of the whole." }
        }
    }
}
