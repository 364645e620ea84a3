//! The part of the data card that says how the dataset was made.

use std::collections::BTreeMap;

use folkways_core::{Usd, counted, number, timestamp};
use folkways_formats::export::markdown::{Markdown, plain};
use folkways_settings::{ClaimFilter, Flagged, RECIPE_FILE};
use folkways_store::Purpose;
use folkways_store::data_card::PromptUse;
use serde::Deserialize;

use super::PROMPTS;
use super::history::History;
use super::tally::Tally;
use crate::export::redact;

const NAMES_SHOWN: usize = 20;

pub fn date(seconds: u64) -> String {
    timestamp(seconds).split('T').next().unwrap_or_default().to_owned()
}

pub fn describe(page: &mut Markdown, history: &History, tally: &Tally) {
    page.block("## How it was made");
    page.block(format!(
        "With Folkways {}. The figures in this part are for the whole dataset, before any filter.",
        env!("CARGO_PKG_VERSION")
    ));
    if !history.files.is_empty() {
        let files = history.files.iter().map(|file| [file.name.clone(), number(file.rows), date(file.imported)]);
        page.table(["imported file", "raw assertions", "date"], files);
        page.block("How those files were made is not recorded here.");
    }
    if tally.from_conversations > 0 {
        page.block(format!(
            "Norms that a model found in conversations support {} here, marked by `from_conversations`. \
             The transcripts are not included.",
            counted(tally.from_conversations, "claim")
        ));
    }
    requests(page, history);
    crawl(page, history);
    if !history.rounds.is_empty() {
        page.block(format!(
            "`{RECIPE_FILE}` has the models, settings, seeds and prompts. \
             `folkways run --config {RECIPE_FILE}` asks the same of a service that you name."
        ));
    }
    page.table(
        ["claims were grouped and worded by", "claims"],
        history.recipes.iter().map(|(recipe, claims)| [recipe.clone(), number(*claims)]),
    );
    if !tally.models.is_empty() {
        page.table(
            ["model", "claims here that it said"],
            tally.models.iter().map(|(model, &claims)| [model.clone(), number(claims)]),
        );
    }
    prompts(page, history);
}

/// The uses that have one `key`, in the order of the first of each.
fn grouped<'a, K: Ord>(uses: &'a [PromptUse], key: impl Fn(&'a PromptUse) -> K) -> Vec<Vec<&'a PromptUse>> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<Vec<&PromptUse>>::new());
    for used in uses {
        let place = *places.entry(key(used)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(used);
    }
    groups
}

fn requests(page: &mut Markdown, history: &History) {
    if history.uses.is_empty() {
        return page.block("No chat model was asked, and nothing was spent.");
    }
    let row = |uses: Vec<&PromptUse>| {
        let sum = |count: fn(&PromptUse) -> u64| number(uses.iter().map(|used| count(used)).sum());
        let first = date(uses.iter().map(|used| used.first).min().unwrap_or(0));
        let last = date(uses.iter().map(|used| used.last).max().unwrap_or(0));
        let settings: BTreeMap<String, serde_json::Value> =
            serde_json::from_str(uses[0].sampling.get()).unwrap_or_default();
        [
            uses[0].purpose.to_string(),
            uses[0].model.clone(),
            Vec::from_iter(settings.iter().map(|(name, value)| format!("{name} {value}"))).join(", "),
            if first == last { first } else { format!("{first} to {last}") },
            sum(|used| used.replies),
            sum(|used| used.tokens),
            uses.iter().map(|used| used.cost).sum::<Usd>().to_string(),
        ]
    };
    let steps = grouped(&history.uses, |used| (used.purpose.to_string(), &used.model, used.sampling.get()));
    page.table(["step", "model", "settings", "dates (UTC)", "replies", "tokens", "cost"], steps.into_iter().map(row));
    let status = &history.status;
    page.block(format!(
        "In all, {} cost {}, and {} got no answer. A model that has no price, such as a local one, counts as free.",
        counted(status.requests, "request"),
        plain(&status.cost_usd.to_string()),
        number(status.failed_requests)
    ));
    let others = status.requests.saturating_sub(history.uses.iter().map(|used| used.replies).sum());
    if others > 0 {
        page.block(format!("That includes {} for dialogues and audits, which made no claim.", number(others)));
    }
}

fn crawl(page: &mut Markdown, history: &History) {
    if history.rounds.is_empty() {
        return;
    }
    page.block(
        "The first round asked about seeds, and each later one about the concepts and cultures that replies named.",
    );
    let rounds = history.rounds.iter().map(|round| {
        let samples = format!("{:.1}", round.replies as f64 / round.subjects as f64);
        [round.number.to_string(), number(round.subjects), number(round.replies), samples]
    });
    page.table(["round", "subjects", "replies", "replies a subject"], rounds);
    let mut facts = Vec::new();
    for rules in &history.filters {
        facts.push(format!(
            "An assertion had to be one sentence of at most {} words about a named group.",
            rules.max_words
        ));
        if !rules.only_cultures.is_empty() {
            let names = Vec::from_iter(rules.only_cultures.iter().take(NAMES_SHOWN).map(|name| plain(name))).join(", ");
            let more = if rules.only_cultures.len() > NAMES_SHOWN { " and others" } else { "" };
            facts.push(format!("The crawl kept within {names}{more}."));
        }
        facts.extend(
            (!rules.exclude.is_empty())
                .then(|| format!("It had a list of {} to exclude.", counted(rules.exclude.len() as u64, "name"))),
        );
    }
    let reasons = history.status.rejected_by_reason.iter();
    let reasons = reasons.map(|(reason, &count)| format!("{} {}", number(count), reason.to_string().replace('_', " ")));
    let reasons = Some(Vec::from_iter(reasons).join(", ")).filter(|reasons| !reasons.is_empty());
    facts.push(format!("The filter turned away {}.", reasons.unwrap_or_else(|| "nothing".into())));
    facts.dedup();
    page.list(facts);
}

fn prompts(page: &mut Markdown, history: &History) {
    #[derive(Deserialize)]
    struct Message {
        content: String,
    }
    if history.uses.is_empty() {
        return;
    }
    page.block("### Prompts");
    page.block(format!("`{PROMPTS}` has the fixed part of every prompt. These are the most used of each step."));
    for uses in grouped(&history.uses, |used| used.purpose.to_string()) {
        let Some(used) = uses.iter().rev().max_by_key(|used| used.replies) else { continue };
        let messages: Vec<Message> = serde_json::from_str(used.messages.get()).unwrap_or_default();
        let mut parts = Vec::from_iter(messages.iter().map(|message| message.content.as_str()));
        // The questions of later steps quote claims, which may be among those that are left out.
        parts.extend((used.purpose == Purpose::Crawl).then_some(used.question.as_str()));
        page.block(format!(
            "<details><summary>{} (of {})</summary>",
            used.purpose,
            counted(uses.len() as u64, "variant")
        ));
        page.code("text", &parts.join("\n\n"));
        page.block("</details>");
    }
}

/// The filter in words.
pub fn conditions(filter: &ClaimFilter, cultures: &[String]) -> Vec<String> {
    let least = [
        ("freq", filter.min_freq.map(|least| least as f64)),
        ("confidence", filter.min_confidence),
        ("correctness", filter.min_correctness),
        ("agreement", filter.min_agreement),
        ("attestation", filter.min_attestation),
        ("specificity", filter.min_specificity),
        ("number of models", filter.min_models.map(|least| least as f64)),
    ];
    let mut conditions = Vec::from_iter((!cultures.is_empty()).then(|| format!("within {}", cultures.join(" or "))));
    conditions.extend(least.into_iter().filter_map(|(name, least)| Some(format!("{name} at least {}", least?))));
    conditions.extend((!filter.category.is_empty()).then(|| format!("in {}", filter.category.join(" or "))));
    conditions.extend(filter.attribute.iter().cloned());
    conditions.extend(filter.supported_by.iter().map(|model| format!("said by {}", redact::model(model))));
    conditions.extend((filter.flagged == Some(Flagged::Only)).then(|| "flagged claims only".to_owned()));
    if !filter.review.is_empty() && filter.review != ClaimFilter::everything().review {
        conditions.push(Vec::from_iter(filter.review.iter().map(ToString::to_string)).join(" or "));
    }
    conditions
}
