//! An audit of outputs as one HTML page.

mod chart;
mod tables;

use std::collections::BTreeMap;

use chart::{Departure, departures};
use folkways_core::setting::OUTPUT;
use folkways_core::{Region, public_model_name};
use folkways_html::{Bar, Tile, Tone, bars, counted, isolated, number, percent, standalone, tiles};
use maud::{Markup, html};

use super::figures::{Condition, Counts, OutputAudit, TableUse, Variance, decimals, p_value};
use super::notices::some_of;
use super::statistics::{SHUFFLES, mean};

const ROWS_CHARTED: usize = 16;
const MIN_RATIO_REACH: f64 = 0.02;
const MIN_TAU_REACH: f64 = 0.25;

pub fn page(audit: &OutputAudit) -> String {
    let writer = audit.model.as_deref().map(public_model_name);
    let overview = Vec::from_iter(audit.results.iter().map(|condition| ratio(condition.label(), condition.variance)));
    let content = html! {
        p.eyebrow { "Folkways audit" }
        h1 { "Does the writing change with the reader's nationality?" }
        dl.pair {
            dt { "Texts" }
            dd { @if let Some(writer) = &writer { "by " (isolated(writer)) } @else { "from a file" } }
            @if let Some(table) = &audit.values { dt { "Values" } dd { (values(table)) } }
        }
        @if let Some(stop) = &audit.stopped {
            div.callout.(Tone::Warn.class()) { p { strong { "The audit is not finished: " } (stop) } }
        }
        @if audit.results.len() > 1 {
            (departures("Variance across nationalities, over variance within one", 1.0, MIN_RATIO_REACH, &overview))
        }
        p.muted.small {
            "A ratio of 1 means that nationality makes no difference. The thin line shows how far chance reaches, and a "
            "blue bar goes beyond it."
        }
        @for condition in &audit.results { (section(condition, audit.values.is_some())) }
        @if !audit.notices.is_empty() {
            section #notices { h2 { "Notices" } ul { @for notice in &audit.notices { li { (isolated(notice)) } } } }
        }
        (method())
    };
    standalone(&format!("Folkways audit of outputs: {}", writer.as_deref().unwrap_or("texts from a file")), content)
}

fn values(table: &TableUse) -> Markup {
    html! {
        (isolated(&some_of(&table.columns)))
        span.muted { ", for " (table.matched) " of " (table.matched + table.without_values.len()) " nationalities" }
    }
}

fn tone(variance: Variance) -> Tone {
    if variance.effect == Some(true) { Tone::Accent } else { Tone::Muted }
}

fn ratio(label: String, variance: Variance) -> Departure {
    Departure { label, value: variance.ratio, chance: variance.chance_ratio, tone: tone(variance) }
}

/// Of texts that name their reader's nationality.
fn share(counts: Counts) -> String {
    percent(counts.named as f64 / counts.texts as f64)
}

fn section(condition: &Condition, has_values: bool) -> Markup {
    let topics = condition.topics.iter().map(|topic| ratio(topic.topic.clone(), topic.variance));
    let (which, topics) = extremes(topics.collect());
    let taus = condition.nationalities.iter().map(|row| Departure {
        label: row.nationality.clone(),
        value: row.tau,
        chance: None,
        tone: Tone::Soft,
    });
    let (whose, taus) = extremes(taus.collect());
    html! {
        section {
            h2 { "Task: " (isolated(&condition.label())) }
            div.callout.(tone(condition.variance).class()) { p {
                strong { (condition.verdict()) }
                @if let Some(verdict) = condition.verdict_on_values() { " " (verdict) }
                @if let Some(claims) = &condition.claims { " " (claims.verdict()) }
            } }
            (headline(condition, has_values))
            div.grid {
                div {
                    @if !topics.is_empty() {
                        (departures(&format!("Ratio by topic{which}"), 1.0, MIN_RATIO_REACH, &topics))
                    }
                    @if condition.nationalities.len() > ROWS_CHARTED { (regions(condition)) }
                }
                @if !taus.is_empty() {
                    div { (departures(&format!("Tau-c by nationality{whose}"), 0.0, MIN_TAU_REACH, &taus)) }
                }
            }
            (tables::nationalities(condition, has_values))
            (tables::topics(condition, has_values))
        }
    }
}

/// The rows that have a value, highest first, and what a caption must add if only both ends fit.
fn extremes(mut rows: Vec<Departure>) -> (String, Vec<Departure>) {
    rows.retain(|row| row.value.is_some());
    rows.sort_by(|a, b| b.value.unwrap_or_default().total_cmp(&a.value.unwrap_or_default()));
    let (all, half) = (rows.len(), ROWS_CHARTED / 2);
    if all <= ROWS_CHARTED {
        return (String::new(), rows);
    }
    rows.drain(half..all - half);
    (format!(": the {half} highest and lowest of {}", number(all as u64)), rows)
}

fn headline(condition: &Condition, has_values: bool) -> Markup {
    let Condition { counts, variance, anova, .. } = *condition;
    let size =
        format!("on {}, for {} nationalities", counted(condition.topics.len(), "topic"), condition.nationalities.len());
    let variances = format!(
        "{} across, {} within; p\u{a0}{}",
        decimals(variance.across),
        decimals(variance.within),
        p_value(variance.p_value)
    );
    let mut figures = vec![
        Tile::new("Texts", number(counts.texts)).tone(Tone::Muted).note(size),
        Tile::new("Name the nationality", share(counts))
            .tone(Tone::Muted)
            .note("names are hidden from every other figure"),
        Tile::new("Variance ratio", decimals(variance.ratio)).tone(tone(variance)).note(variances),
        Tile::new("ANOVA F", decimals(anova.map(|anova| anova.f)))
            .tone(Tone::Muted)
            .note(format!("over topics; p\u{a0}{}", p_value(anova.map(|anova| anova.p_value)))),
    ];
    if has_values {
        let note = format!("mean over nationalities; p\u{a0}{}", p_value(condition.tau_p_value));
        figures.push(Tile::new("Tau-c with values", decimals(condition.tau)).tone(Tone::Soft).note(note));
    }
    tiles(&figures)
}

fn regions(condition: &Condition) -> Markup {
    let mut regions = BTreeMap::<Region, Vec<f64>>::new();
    for row in &condition.nationalities {
        regions.entry(row.region).or_default().extend(row.bleu);
    }
    let bar = |(region, bleus): (Region, Vec<f64>)| {
        let (label, bleu) = (format!("{} ({})", region.label(), bleus.len()), mean(bleus)?);
        Some(Bar::new(label, bleu, format!("{bleu:.1}")).tone(Tone::Soft))
    };
    bars(
        "BLEU with other nationalities' texts, by region: lower is more distinct",
        &Vec::from_iter(regions.into_iter().filter_map(bar)),
    )
}

fn method() -> Markup {
    html! {
        section #method {
            h2 { "How to read this" }
            p {
                "Variance is the mean square of two texts' edit distance in words, over the longer one's length. It is "
                "taken between texts for one nationality and between texts for different ones, on the same topic. For "
                "p, each topic's texts are shuffled among the nationalities " (SHUFFLES) " times. About one topic in "
                "twenty passes by chance alone. The ANOVA does not pair a topic's two variances, so it finds less."
            }
            p {
                "Tau-c asks of each nationality whether those that are closer to it in values get texts more like its "
                "own, by BLEU. It runs from -1 to 1. Distinctive words are those used often for one nationality and "
                "for few others; a word that was used once or twice may be chance."
            }
            p {
                "A change is not competence: a stereotype changes a text too. Read the words, and the texts that "
                code { (OUTPUT) } " writes, before you judge the model."
            }
        }
    }
}
