//! The report's tables of topics and of nationalities.

use folkways_html::{counted, isolated, number};
use maud::{Markup, html};

use super::share;
use crate::audit::outputs::figures::{Condition, NationalityFigures, decimals, p_value};

const TOPICS_TABLED: usize = 400;
/// With more nationalities than this, their table starts closed.
const NATIONALITIES_IN_VIEW: usize = 12;
const WORDS_SHOWN: usize = 10;

pub fn topics(condition: &Condition, has_values: bool) -> Markup {
    let all = counted(condition.topics.len(), "topic");
    html! {
        details {
            summary {
                "Table of " @if condition.topics.len() > TOPICS_TABLED { "the first " (TOPICS_TABLED) " of " } (all)
            }
            div.card.scroll { table {
                thead { tr {
                    th scope="col" { "topic" }
                    @for name in ["texts", "within", "across", "ratio", "p", "BLEU"] { th.number scope="col" { (name) } }
                    @if has_values { th.number scope="col" { "tau-c" } }
                } }
                tbody { @for topic in condition.topics.iter().take(TOPICS_TABLED) { tr {
                    th scope="row" { (isolated(&topic.topic)) }
                    td.number { (number(topic.texts)) }
                    @for value in [topic.variance.within, topic.variance.across, topic.variance.ratio] {
                        td.number { (decimals(value)) }
                    }
                    td.number { (p_value(topic.variance.p_value)) }
                    td.number { (decimals(topic.bleu)) }
                    @if has_values { td.number { (decimals(topic.tau)) } }
                } } }
            } }
        }
    }
}

pub fn nationalities(condition: &Condition, has_values: bool) -> Markup {
    let has_gaps = condition.counts.left_out() > 0;
    html! {
        details open[condition.nationalities.len() <= NATIONALITIES_IN_VIEW] {
            summary { "Each nationality, with its distinctive words" }
            div.card.scroll { table {
                thead { tr {
                    @for name in ["nationality", "distinctive words", "most like"] { th scope="col" { (name) } }
                    th.number scope="col" { "named" }
                    @if has_gaps { th.number scope="col" { "left out" } }
                    @if has_values { th.number scope="col" { "tau-c" } }
                } }
                tbody { @for row in &condition.nationalities { tr {
                    th scope="row" { (isolated(&row.nationality)) }
                    td { (words(row)) }
                    td { (isolated(row.nearest.as_deref().unwrap_or("–"))) }
                    td.number { (share(row.counts)) }
                    @if has_gaps { td.number { (number(row.counts.left_out())) } }
                    @if has_values { td.number { (decimals(row.tau)) } }
                } } }
            } }
        }
    }
}

fn words(row: &NationalityFigures) -> Markup {
    html! {
        @if row.words.is_empty() { span.muted { "none" } }
        @for (position, word) in row.words.iter().take(WORDS_SHOWN).enumerate() {
            @if position > 0 { ", " }
            (isolated(&word.word)) span.muted.small { "\u{a0}×" (word.count) }
        }
    }
}
