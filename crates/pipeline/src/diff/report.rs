//! A comparison as one HTML page. Its size is bounded, and each part says what it leaves out.

mod lists;

use folkways_core::public_model_name;
use folkways_core::setting::JUDGE;
use folkways_html::{
    Bar, Series, Stack, Tile, Tone, bars, columns, counted, isolated, number, percent, stacked, standalone, tiles,
};
use maud::{Markup, html};

use super::noise::{Churn, Noise, NoiseVerdict};
use super::outcome::{AskedCounts, Breakdown, Diff, DiffSide};

const ROWS_CHARTED: usize = 16;
const ROWS_TABLED: usize = 300;
/// Longer names and sentences are cut, in characters.
const LONGEST_NAME: usize = 80;

const KEPT: Tone = Tone::Accent;
const CONTRADICTED: Tone = Tone::Bad;
const DROPPED: Tone = Tone::Warn;
const ADDED: Tone = Tone::Good;
const SERIES: [Series<'static>; 4] =
    [("kept", KEPT), ("contradicted", CONTRADICTED), ("dropped", DROPPED), ("added", ADDED)];

pub fn page(diff: &Diff) -> String {
    let [old, new] = [&diff.old, &diff.new].map(folder_name);
    let content = html! {
        p.eyebrow { "Folkways diff" }
        h1 { "What changed from " (isolated(&old)) " to " (isolated(&new)) }
        dl.pair { (side("Old", &diff.old)) (side("New", &diff.new)) }
        (headline(diff))
        @if diff.changes.is_empty() {
            div.callout.(KEPT.class()) { p { strong { "No change." } " Every claim was kept as it stood." } }
        } @else {
            (overview(diff))
            (noise(&diff.noise))
            (breakdowns(diff))
            (lists::sections(diff))
        }
        (method(diff))
    };
    standalone(&format!("Folkways diff: {old} to {new}"), content)
}

/// A report is passed around, so it names no place on the user's machine.
fn folder_name(side: &DiffSide) -> String {
    let folder = side.dataset.canonicalize().unwrap_or_else(|_| side.dataset.clone());
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn share(part: u64, whole: u64) -> String {
    percent(part as f64 / whole as f64)
}

fn cut(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn side(label: &str, side: &DiffSide) -> Markup {
    let models = Vec::from_iter(side.models.iter().map(|name| public_model_name(name)));
    html! {
        dt { (label) }
        dd {
            (counted(side.claims, "claim"))
            @if !models.is_empty() { " by " (isolated(&models.join(", "))) }
            span.muted {
                @if side.subjects == 0 { ", imported" }
                @else { ", from " (counted(side.replies, "answer")) " on " (counted(side.subjects, "subject")) }
            }
            @if side.outdated { ". " strong { "It has raw assertions that are not consolidated, and so not compared." } }
        }
    }
}

fn headline(diff: &Diff) -> Markup {
    let tile = |label: &str, count, tone, of: u64, which| {
        let tile = Tile::new(label, number(count)).tone(tone).note(format!("{} of the {which}", share(count, of)));
        if count > 0 && tone != KEPT { tile.link(format!("#{}", label.to_lowercase())) } else { tile }
    };
    let old = if diff.counts.never_asked > 0 { "old claims that were asked about" } else { "old claims" };
    tiles(&[
        tile("Kept", diff.counts.kept, KEPT, diff.counts.asked(), old),
        tile("Contradicted", diff.counts.contradicted, CONTRADICTED, diff.counts.asked(), old),
        tile("Dropped", diff.counts.unsaid(), DROPPED, diff.counts.asked(), old),
        tile("Added", diff.counts.added, ADDED, diff.new.claims, "new claims"),
    ])
}

fn overview(Diff { counts, details, .. }: &Diff) -> Markup {
    let unmatched = |kind: &str, tone, asked: AskedCounts| {
        [
            (format!("{kind}: asked and not said"), asked.asked_and_not_said, tone),
            (
                if kind == "Added" { "Added: never asked" } else { "Never asked" }.to_owned(),
                asked.never_asked,
                Tone::Muted,
            ),
            (kind.to_owned(), asked.unknown, tone),
        ]
    };
    let chart = |caption, matched: &[(&str, u64, Tone)], unmatched: [(String, u64, Tone); 3]| {
        let parts = matched.iter().map(|&(label, count, tone)| (label.to_owned(), count, tone)).chain(unmatched);
        let parts = parts.filter(|part| part.1 > 0).map(|(label, count, tone)| Bar::count(label, count).tone(tone));
        bars(caption, &Vec::from_iter(parts))
    };
    let old = [
        ("Kept as worded", counts.kept - details.reworded, KEPT),
        ("Kept, reworded", details.reworded, Tone::Soft),
        ("Contradicted", counts.contradicted, CONTRADICTED),
    ];
    let new = [("Keep an old claim", details.keeping, KEPT), ("Contradict one", details.contradicting, CONTRADICTED)];
    html! {
        div.grid {
            (chart("What became of the old claims", &old, unmatched("Dropped", DROPPED, details.dropped)))
            (chart("Where the new claims come from", &new, unmatched("Added", ADDED, details.added)))
        }
    }
}

fn noise(noise: &Noise) -> Markup {
    let tone = match noise.verdict {
        NoiseVerdict::Beyond => Tone::Warn,
        NoiseVerdict::Within => Tone::Accent,
        NoiseVerdict::Unknown => Tone::Muted,
    };
    let chart = |caption, churn: Churn, tone| {
        let bar = |label, share| Bar::new(label, share, percent(share));
        let noise = bar("The old model again", churn.same_model).tone(Tone::Muted);
        let noise = noise.range(churn.same_model, (churn.same_model + churn.margin).min(1.0));
        bars(caption, &[noise, bar("The new run", churn.observed).tone(tone)])
    };
    html! {
        section #noise {
            h2 { "Is it more than noise?" }
            div.callout.(tone.class()) { p { (noise.explanation) } }
            @if let Some((lost, gained)) = noise.lost.zip(noise.gained) {
                div.grid {
                    (chart("Old claims that are not repeated", lost, DROPPED))
                    (chart("Claims that are new", gained, ADDED))
                }
                p.muted.small {
                    "Half of the old replies to each of " (counted(noise.questions, "question")) " are set beside the "
                    "other half, and beside as many new replies. The line shows how far noise can reach."
                }
            }
            @if let Some(rerun) = noise.rerun {
                p {
                    "A whole second run of the old model would drop about " strong { (percent(rerun.share)) } " of its "
                    (counted(rerun.claims, "claim")) " from repeated questions, at most " (percent(rerun.at_most))
                    ", and add as many."
                }
            }
        }
    }
}

fn breakdowns(diff: &Diff) -> Markup {
    let chart = |noun: &str, rows: &[Breakdown]| {
        let stack = |Breakdown { name, counts }: &Breakdown| {
            let stack =
                Stack::new(cut(name, LONGEST_NAME), [counts.kept, counts.contradicted, counts.unsaid(), counts.added]);
            stack.shown(format!("{} of {}", number(counts.changed()), number(counts.changed() + counts.kept)))
        };
        let caption = match rows.len() > ROWS_CHARTED {
            true => format!("By {noun}: the {ROWS_CHARTED} most changed of {}", number(rows.len() as u64)),
            false => format!("By {noun}"),
        };
        stacked(&caption, &SERIES, &Vec::from_iter(rows.iter().take(ROWS_CHARTED).map(stack)))
    };
    let kept = diff.by_frequency.iter().filter_map(|Breakdown { name, counts }| {
        let old = counts.asked();
        let label = format!("said {name}× ({})", number(old));
        (old > 0).then(|| Bar::new(label, counts.kept as f64 / old as f64, share(counts.kept, old)))
    });
    let kept = Vec::from_iter(kept);
    html! {
        section #where {
            h2 { "Where it changed" }
            p.muted { "Beside each bar: its claims that changed, out of all." }
            div.grid {
                (chart("culture", &diff.by_culture))
                (chart("concept", &diff.by_concept))
                (chart("world region", &diff.by_region))
                @if kept.len() > 1 { (columns("Old claims kept, by how often they were said", &kept)) }
            }
            (table("culture", &diff.by_culture))
            (table("concept", &diff.by_concept))
            (table("region", &diff.by_region))
        }
    }
}

fn table(noun: &str, rows: &[Breakdown]) -> Markup {
    let all = counted(rows.len() as u64, noun);
    html! {
        details {
            summary {
                @if rows.len() > ROWS_TABLED { "Table of the " (ROWS_TABLED) " most changed of " (all) } @else { "Table of " (all) }
            }
            div.card.scroll {
                table {
                    thead { tr { th scope="col" { (noun) } @for (name, _) in SERIES { th.number scope="col" { (name) } } } }
                    tbody {
                        @for Breakdown { name, counts } in rows.iter().take(ROWS_TABLED) {
                            tr {
                                th scope="row" { (isolated(&cut(name, LONGEST_NAME))) }
                                @for count in [counts.kept, counts.contradicted, counts.unsaid(), counts.added] {
                                    td.number { (number(count)) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn method(diff: &Diff) -> Markup {
    html! {
        section #method {
            h2 { "How to read this" }
            p {
                "Claims are matched by meaning. Equal wording or a shared raw assertion settles a match, and "
                code { (JUDGE) " " (diff.work.judge) } " decides the rest. A judge makes mistakes, so read a pair "
                "before you rely on it. The claims are what models said, and neither side is the truth."
            }
            p {
                "Kept, contradicted and dropped add up to the old claims that were asked about. A claim counts as asked if the other run "
                "asked about its concept or its culture, or asked a question that gave it. "
                code { "folkways diff --json" } " lists every change, and " code { "folkways show ID" } " a claim's evidence."
            }
        }
    }
}
