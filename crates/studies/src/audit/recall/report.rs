//! The audit of recall as one HTML page.

use folkways_core::setting::JSON;
use folkways_html::{
    Series, Tile, Tone, badge, compared, counted, isolated, number, percent, standalone, table, tiles,
};
use maud::{Markup, html};

use super::{Rates, Recall, Recalled};
use crate::audit::questions::Part;
use crate::audit::questions::report::{
    QUESTIONS_LISTED, ROWS_CHARTED, bar, caption, difference_tile, points, share, share_tile, unscored,
};

const SERIES: [Series<'static>; 2] = [("the culture's own claims", Tone::Accent), ("another culture's", Tone::Muted)];

pub fn page(recall: &Recall, dataset: &str) -> String {
    let total = &recall.total;
    let mut headline = vec![share_tile("Recall", total.share(), Tone::Accent)];
    headline.extend(total.control.map(|control| share_tile("With cultures swapped", control, Tone::Muted)));
    headline.extend(total.difference.map(|difference| difference_tile("Difference", difference)));
    let found = Tile::new("Any claim found", percent(total.retrieved as f64 / total.questions as f64));
    headline.push(found.note(format!("of {}", counted(total.questions, "question"))).tone(Tone::Soft));
    let (hits, misses): (Vec<_>, Vec<_>) = recall.results.iter().partition(|result| result.own.hit.is_some());
    let content = html! {
        p.eyebrow { "Folkways audit" }
        h1 { "How many of people's answers “" (isolated(dataset)) "” holds" }
        p.lead { "A question counts if one of the top " (counted(recall.top, "claim")) " for its culture holds an answer." }
        (tiles(&headline))
        @if let Some(note) = total.note_on_control() { p.muted { (note) } }
        @if let Some(note) = unscored(recall.unscored, &[]) { p.muted { (note) } }
        div.grid { (chart("By culture", &recall.by_culture)) (chart("By topic", &recall.by_topic)) }
        details { summary { "The same in figures" } (figures("Culture", &recall.by_culture)) (figures("Topic", &recall.by_topic)) }
        (list("Answers that it holds", &hits))
        (list("Answers that it lacks", &misses))
        section {
            h2 { "Method" }
            p { "Each question is searched without its culture's name, among that culture's claims. The control is the same "
                "search in another culture, so it shows what common answers and chance are worth. Intervals are 95%." }
            p { "Answers match by whole words and stems. A synonym is missed, and a denial such as “pork is not eaten” still "
                "holds “pork”. Claims about a wider culture answered " (number(total.from_wider)) " of the questions." }
        }
    };
    standalone(&format!("Folkways audit: recall of {dataset}"), content)
}

fn chart(title: &str, parts: &[Part<Rates>]) -> Markup {
    let bars = |rates: &Rates| [rates.share()].into_iter().chain(rates.control).map(bar).collect();
    let groups = Vec::from_iter(parts.iter().take(ROWS_CHARTED).map(|part| (&*part.name, bars(&part.figures))));
    html! { @if !parts.is_empty() { (compared(&caption(title, parts.len()), &SERIES, &groups)) } }
}

fn figures(title: &str, parts: &[Part<Rates>]) -> Markup {
    let row = |Part { name, figures }: &Part<Rates>| {
        let [control, difference] =
            [figures.control.map(share), figures.difference.map(points)].map(Option::unwrap_or_default);
        [
            name.clone(),
            number(figures.questions),
            number(figures.retrieved),
            share(figures.share()),
            control,
            difference,
        ]
    };
    let head = [title, "Questions", "Any claim found", "Recall", "Swapped", "Difference, points"];
    html! { @if !parts.is_empty() { (table(head, parts.iter().take(ROWS_CHARTED).map(row))) } }
}

fn list(title: &str, results: &[&Recalled]) -> Markup {
    html! { @if !results.is_empty() { section {
        h2 { (title) }
        @if results.len() > QUESTIONS_LISTED {
            p.muted { "A random " (QUESTIONS_LISTED) " of " (number(results.len() as u64)) ". " code { (JSON) } " lists all." }
        }
        ul.entries { @for Recalled { about, own, .. } in results.iter().take(QUESTIONS_LISTED) { li {
            p { (isolated(&about.question)) " " @if let Some(hit) = &own.hit { (badge(Tone::Good, &hit.answer)) } }
            div.meta {
                @if let Some(hit) = &own.hit {
                    (isolated(&format!("{}, {}: {}", hit.claim.culture, hit.claim.concept, hit.claim.text)))
                } @else {
                    (isolated(&format!("Gold: {}.", about.answers.join("; "))))
                    span { (counted(own.retrieved, "claim")) " found for " (isolated(&about.culture)) }
                }
            }
        } } }
    } } }
}
