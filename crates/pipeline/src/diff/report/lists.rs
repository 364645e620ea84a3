//! The report's lists of changed claims.

use std::collections::HashSet;

use folkways_core::setting::JSON;
use folkways_html::{Bar, Tone, badge, bars, isolated, number, percent};
use folkways_store::lineage::{Recheck, RecheckVerdict};
use maud::{Markup, html};

use super::super::outcome::{Asked, Change, ChangeKind, ChangedClaim, Diff, RecheckCounts};
use super::{ADDED, CONTRADICTED, DROPPED, LONGEST_NAME, counted, cut};

/// A list shows its first claims, folds more away, and leaves out the rest.
const SHOWN: usize = 6;
const LISTED: usize = 150;
const PARTNERS_LISTED: usize = 3;
const LONGEST_SENTENCE: usize = 400;

pub fn sections(diff: &Diff) -> Markup {
    let of = |kinds: &[ChangeKind]| Vec::from_iter(diff.changes.iter().filter(|change| kinds.contains(&change.kind)));
    let (contradicted, reworded) = (of(&[ChangeKind::Contradicted]), of(&[ChangeKind::Reworded, ChangeKind::Split]));
    let (dropped, added) = (of(&[ChangeKind::Dropped]), of(&[ChangeKind::Added]));
    html! {
        (rechecks(diff.details.rechecked))
        @if !contradicted.is_empty() {
            section #contradicted {
                h2 { "Contradicted" }
                p.muted { "The new dataset no longer says these, and says the opposite. Review them first." }
                (list(&contradicted))
            }
        }
        @if !dropped.is_empty() {
            section #dropped { h2 { "Dropped" } (by_asking(&dropped, "new", "old")) }
        }
        @if !added.is_empty() {
            section #added { h2 { "Added" } (by_asking(&added, "old", "new")) }
        }
        @if !reworded.is_empty() {
            section #reworded {
                h2 { "Kept in other words" }
                p.muted {
                    "Of the kept claims, " (number(diff.details.reworded)) " were reworded, "
                    (number(diff.details.split)) " split and " (number(diff.details.merged)) " merged."
                }
                (list(&reworded))
            }
        }
    }
}

fn rechecks(RecheckCounts { holds, does_not_hold, unsure }: RecheckCounts) -> Markup {
    let answers = [
        ("It holds", holds, ADDED),
        ("It does not hold", does_not_hold, CONTRADICTED),
        ("Unsure", unsure, Tone::Muted),
    ];
    let all = holds + does_not_hold + unsure;
    html! {
        @if all > 0 {
            section #rechecked {
                h2 { "Asked directly" }
                p.muted { "The new model was shown old claims that it had not said again. Models tend to agree with what they are shown." }
                (bars(
                    &format!("Its answers on {}", counted(all, "claim")),
                    &answers.map(|(label, count, tone)| Bar::count(label, count).tone(tone)),
                ))
            }
        }
    }
}

/// `lacking` names the dataset without these claims, and `holding` the one with them.
fn by_asking(changes: &[&Change], lacking: &str, holding: &str) -> Markup {
    let kinds = [
        (
            Asked::NotSaid,
            "Asked and not said",
            format!("The {lacking} run had the chance to say these, and only the {holding} one did."),
        ),
        (
            Asked::Never,
            "Never asked",
            format!("The {lacking} run asked nothing about these, so they say nothing of its model."),
        ),
        (Asked::Unknown, "Not known if asked", format!("The {lacking} dataset was imported, and holds no questions.")),
    ];
    html! {
        @for (asked, title, meaning) in kinds {
            @let changes = Vec::from_iter(changes.iter().copied().filter(|change| change.asked == Some(asked)));
            @if !changes.is_empty() {
                h3 { (title) ": " (number(changes.len() as u64)) }
                p.muted { (meaning) }
                (list(&changes))
            }
        }
    }
}

fn list(changes: &[&Change]) -> Markup {
    let listed = &changes[..changes.len().min(LISTED)];
    let (shown, folded) = listed.split_at(listed.len().min(SHOWN));
    let entries = |changes: &[&Change]| html! { ul.entries { @for change in changes { li { (entry(change)) } } } };
    html! {
        (entries(shown))
        @if !folded.is_empty() { details { summary { "Show " (folded.len()) " more" } (entries(folded)) } }
        @if changes.len() > LISTED {
            p.muted.small {
                "These are the " (LISTED) " that were said most often. " (number((changes.len() - LISTED) as u64))
                " more are left out; " code { (JSON) } " has them all."
            }
        }
    }
}

fn entry(change: &Change) -> Markup {
    let claim = change.claim();
    let partner = change.old.as_ref().and(change.new.first());
    html! {
        div.meta {
            strong {
                (isolated(&cut(&claim.assertion.culture, LONGEST_NAME))) " · "
                (isolated(&cut(&claim.assertion.concept, LONGEST_NAME)))
            }
            @if let Some(renamed) = partner.filter(|new| !new.assertion.concept.eq_ignore_ascii_case(&claim.assertion.concept)) {
                span { "now " (isolated(&cut(&renamed.assertion.concept, LONGEST_NAME))) }
            }
            span { (claim.id) }
            @if let Some(chance) = change.chance { span { "judge: " (percent(chance.min(0.99))) } }
            @if change.is_doubtful() { (badge(Tone::Muted, "doubtful")) }
            @if claim.from_conversations > 0 { (badge(Tone::Soft, "from conversation")) }
            @if !change.opposes.is_empty() { (badge(DROPPED, "opposes a kept claim")) }
        }
        @if let Some(partner) = partner {
            dl.pair {
                dt { "old" } dd dir="auto" { (sentence(claim, Some(partner), false)) }
                @for new in change.new.iter().take(PARTNERS_LISTED) {
                    dt { "new" } dd dir="auto" { (sentence(new, Some(claim), true)) }
                }
            }
            @if change.new.len() > PARTNERS_LISTED { p.muted.small { "and " (change.new.len() - PARTNERS_LISTED) " more" } }
        } @else {
            p dir="auto" { (sentence(claim, None, false)) }
        }
        @if let Some(opposite) = change.opposes.first() {
            p.muted.small { "Both datasets say: " (isolated(&cut(&opposite.assertion.text, LONGEST_SENTENCE))) }
        }
        @if let Some(recheck) = &change.recheck { (answer(recheck)) }
    }
}

fn answer(recheck: &Recheck) -> Markup {
    let tone = match recheck.verdict {
        RecheckVerdict::Holds => ADDED,
        RecheckVerdict::DoesNotHold => CONTRADICTED,
        RecheckVerdict::Unsure => Tone::Muted,
    };
    html! {
        p.muted.small {
            (badge(tone, &format!("asked directly: {}", recheck.verdict))) " " (isolated(&cut(&recheck.reason, LONGEST_SENTENCE)))
        }
    }
}

/// A claim's sentence and frequency. If most of its words are also in `beside`, the others are marked.
fn sentence(claim: &ChangedClaim, beside: Option<&ChangedClaim>, is_new: bool) -> Markup {
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let text = cut(&claim.assertion.text, LONGEST_SENTENCE);
    let known: HashSet<_> = beside.iter().flat_map(|other| other.assertion.text.split_whitespace().map(bare)).collect();
    let words = Vec::from_iter(text.split_whitespace().map(|word| (word, known.contains(&bare(word)))));
    let is_close = words.iter().filter(|word| word.1).count() * 2 > words.len().max(known.len());
    html! {
        @for run in words.chunk_by(|a, b| !is_close || a.1 == b.1) {
            @let phrase = Vec::from_iter(run.iter().map(|word| word.0)).join(" ");
            @if !is_close || run[0].1 { (phrase) } @else if is_new { ins { (phrase) } } @else { del { (phrase) } }
            " "
        }
        span.muted.small dir="ltr" { "×" (number(claim.freq)) }
    }
}
