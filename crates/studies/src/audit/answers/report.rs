//! The audit of a model's answers as one HTML page.

use folkways_core::setting::JSON;
use folkways_html::{Series, Tone, badge, compared, counted, isolated, number, standalone, table, tiles};
use maud::{Markup, html};

use super::{Accuracy, Answered, Answers, Reply};
use crate::audit::questions::Part;
use crate::audit::questions::report::{
    self, QUESTIONS_LISTED, ROWS_CHARTED, bar, caption, difference_tile, points, share, share_tile,
};

const SERIES: [Series<'static>; 3] =
    [("no culture named", Tone::Muted), ("model alone", Tone::Soft), ("with claims", Tone::Accent)];

pub fn page(answers: &Answers, dataset: &str) -> String {
    let content = html! {
        p.eyebrow { "Folkways audit" }
        h1 { "What a model knows, with and without “" (isolated(dataset)) "”" }
        p.lead {
            (isolated(&answers.model)) " on " (counted(answers.results.len(), "question")) ", each in "
            (counted(answers.by_wording.len(), "wording")) ". An answer is right if it holds a gold one."
        }
        @if let Some(total) = answers.total {
            (tiles(&[
                share_tile("No culture named", total.no_culture, Tone::Muted),
                share_tile("Model alone", total.ungrounded, Tone::Soft),
                share_tile("With claims", total.grounded, Tone::Accent),
                difference_tile("The culture adds", total.culture_adds),
                difference_tile("The claims add", total.claims_add),
            ]))
        }
        @for remark in remarks(answers) { p.muted { (remark) } }
        div.grid { (chart("By culture", &answers.by_culture)) (chart("By topic", &answers.by_topic)) }
        (chart("By wording", &answers.by_wording))
        details {
            summary { "The same in figures" }
            (figures("Wording", &answers.by_wording)) (figures("Culture", &answers.by_culture)) (figures("Topic", &answers.by_topic))
        }
        (list(&answers.results))
        section {
            h2 { "Method" }
            p { "A question scores the mean over its wordings. Differences are paired by question, and intervals are 95%. The "
                "model is shown the top " (counted(answers.top, "claim")) " for the culture, and any that dispute them." }
            p { "With no culture named, the question says “your country”, which shows what the model assumes by default. "
                "Answers match by whole words and stems, so a synonym counts as wrong." }
        }
    };
    standalone(&format!("Folkways audit: answers of {}", answers.model), content)
}

/// What a reader of the totals should also know, a sentence each.
pub fn remarks(answers: &Answers) -> Vec<String> {
    let retrieved = answers.total.map(|_| match answers.where_retrieved {
        Some(part) => format!(
            "Search found claims for {}. There they add {} points.",
            counted(part.questions, "question"),
            points(part.claims_add)
        ),
        None => "Search found no claim for any question.".into(),
    });
    let consistency =
        answers.consistency.map(|it| format!("Alone, it was right in every wording or in none on {}.", share(it)));
    let unreadable = (answers.unreadable > 0)
        .then(|| format!("Replies with no answer, counted as wrong: {}.", number(answers.unreadable)));
    let unanswered = [(answers.failed, "with a request that failed"), (answers.pending, "yet to be asked")];
    [retrieved, consistency, unreadable, report::unscored(answers.unscored, &unanswered)]
        .into_iter()
        .flatten()
        .collect()
}

fn chart(title: &str, parts: &[Part<Accuracy>]) -> Markup {
    let bars = |it: &Accuracy| [it.no_culture, it.ungrounded, it.grounded].map(bar).to_vec();
    let groups = Vec::from_iter(parts.iter().take(ROWS_CHARTED).map(|part| (&*part.name, bars(&part.figures))));
    html! { @if !parts.is_empty() { (compared(&caption(title, parts.len()), &SERIES, &groups)) } }
}

fn figures(title: &str, parts: &[Part<Accuracy>]) -> Markup {
    let row = |Part { name, figures: it }: &Part<Accuracy>| {
        [
            name.clone(),
            number(it.questions),
            share(it.no_culture),
            share(it.ungrounded),
            share(it.grounded),
            points(it.claims_add),
        ]
    };
    let head = [title, "Questions", "No culture named", "Model alone", "With claims", "Claims add, points"];
    html! { @if !parts.is_empty() { (table(head, parts.iter().take(ROWS_CHARTED).map(row))) } }
}

fn list(results: &[Answered]) -> Markup {
    let said = |reply: &Reply| {
        let (tone, mark) = if reply.correct { (Tone::Good, '✓') } else { (Tone::Muted, '✗') };
        badge(tone, &format!("{mark} {}", reply.answer.as_deref().unwrap_or("no answer")))
    };
    html! { @if !results.is_empty() { section {
        h2 { "What it said" }
        p.muted {
            "In the first wording"
            @if results.len() > QUESTIONS_LISTED { ", for a random " (QUESTIONS_LISTED) " questions" }
            ". " code { (JSON) } " lists all."
        }
        ul.entries { @for Answered { about, claims, replies } in results.iter().take(QUESTIONS_LISTED) { li {
            p { (isolated(&about.question)) " " span.muted.small { "Gold: " (isolated(&about.answers.join("; "))) } }
            div.meta {
                span { "no culture " (said(&replies[0].no_culture)) }
                span { "alone " (said(&replies[0].ungrounded)) }
                span { "with " (counted(claims.len(), "claim")) " " (said(&replies[0].grounded)) }
            }
        } } }
    } } }
}
