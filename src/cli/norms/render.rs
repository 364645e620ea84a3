//! Norms, findings and ratings as lines for people to read.

use std::collections::BTreeMap;

use folkways_core::counted;
use folkways_pipeline::dataset::{Dataset, Estimate};
use folkways_store::norms::{Conduct, Grounding, Norm, NormStatus, Ratings};
use folkways_studies::norms::transcripts::Turn;
use folkways_studies::norms::{Discovered, Finding, Rated};

use crate::cli::render::estimate;

const SOURCES_SHOWN: usize = 3;

fn sentence(norm: &str, culture: Option<&str>) -> String {
    culture.map_or_else(|| norm.to_owned(), |culture| format!("{culture}: {norm}"))
}

/// "broken by Ana in turn 3 on line 4 (0.91): She does not wait."
fn verdict(grounding: &Grounding) -> String {
    let mut line = grounding.verdict.to_string();
    line.extend(grounding.speaker.iter().map(|speaker| format!(" by {speaker}")));
    line.extend(grounding.turn.map(|turn| format!(" in turn {turn}")));
    line.extend(grounding.line.map(|number| format!(" on line {number}")));
    line += &format!(" ({:.2})", grounding.confidence);
    line.extend(grounding.explanation.iter().map(|reason| format!(": {reason}")));
    line
}

pub fn norm(norm: &Norm) -> Vec<String> {
    let mut first =
        format!("{}  {} ({}, ×{})", norm.id, sentence(&norm.norm, norm.culture.as_deref()), norm.concept, norm.freq);
    first.extend((norm.status != NormStatus::Accepted).then(|| format!(" [{}]", norm.status)));
    let mut lines =
        Vec::from_iter(norm.frame.iter().map(|it| format!("{} → {} → {}", it.situation, it.behaviour, it.judgement)));
    let reason = norm.explanation.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    lines.extend(norm.correctness.map(|score| format!("correctness {score:.2}{reason}")));
    let grounded = norm
        .sources
        .iter()
        .filter_map(|it| Some(format!("{}: {}", it.place.file, verdict(it.occurrence.grounding.as_ref()?))));
    let mut grounded = Vec::from_iter(grounded);
    grounded.dedup();
    lines.extend(grounded.into_iter().take(SOURCES_SHOWN));
    lines.extend(norm.conflicts.iter().map(|other| format!("conflicts with {other}")));
    [first].into_iter().chain(lines.iter().map(|line| format!("    {line}"))).collect()
}

pub fn discovered(found: &Discovered, shows_all: bool, dataset: &Dataset) -> Vec<String> {
    let mut counts = BTreeMap::<NormStatus, usize>::new();
    found.norms.iter().for_each(|norm| *counts.entry(norm.status).or_default() += 1);
    let accepted = counts.remove(&NormStatus::Accepted).unwrap_or(0);
    let cultural =
        found.norms.iter().filter(|norm| norm.status == NormStatus::Accepted && norm.culture.is_some()).count();
    let mut lines = vec![format!(
        "Accepted {} from {}; {cultural} with a culture.",
        counted(accepted, "norm"),
        counted(found.passages, "passage")
    )];
    if !counts.is_empty() {
        let reasons = Vec::from_iter(counts.iter().map(|(status, count)| format!("{count} {status}"))).join(", ");
        lines.push(format!("Not accepted: {reasons}.{}", if shows_all { "" } else { " --all prints them." }));
    }
    if found.norms.iter().all(|norm| norm.culture.is_none()) {
        lines.push("Only norms with a culture become claims. --culture or --profile states one.".into());
    } else if found.is_consolidation_due {
        lines.push(format!(
            "To make claims of them: folkways consolidate -d {}, with the same model flags",
            dataset.folder().display()
        ));
    }
    if found.checks_itself {
        lines.push("The model checked its own norms, and a model favours its own. --verifier names a second.".into());
    }
    lines
}

fn findings(findings: &[Finding]) -> Vec<String> {
    let mut ordered = Vec::from_iter(findings);
    ordered.sort_by_key(|finding| (finding.grounding.verdict != Conduct::Broken, finding.grounding.verdict));
    let lines = |Finding { rule, grounding, .. }: &Finding| {
        let id = rule.id.map(|id| format!(" ({} {id})", rule.source)).unwrap_or_default();
        [format!("  {}{id}", sentence(&rule.norm, rule.culture.as_deref())), format!("    {}", verdict(grounding))]
    };
    ordered.into_iter().flat_map(lines).collect()
}

pub fn passages(all: &[Finding]) -> Vec<String> {
    let heading = |Finding { place, turns: [first, last], .. }: &Finding| {
        format!("{}, conversation {}, turns {first} to {last}", place.file, place.conversation)
    };
    let passages = all.chunk_by(|a, b| heading(a) == heading(b));
    passages.flat_map(|passage| [heading(&passage[0])].into_iter().chain(findings(passage))).collect()
}

pub fn turn(turn: &Turn, found: &[Finding], unanswered: u64) -> Vec<String> {
    let missing = (unanswered > 0).then(|| format!("  no usable verdict on {}", counted(unanswered, "norm")));
    let speaker = turn.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    [format!("{}. {speaker}{}", turn.turn, turn.text)].into_iter().chain(findings(found)).chain(missing).collect()
}

pub fn tally(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "No norm was judged. A stored one is used only if it bears on a passage, and --norm gives your own."
            .into();
    }
    let count = |verdict| format!("{} {verdict}", findings.iter().filter(|it| it.grounding.verdict == verdict).count());
    let counts = [Conduct::Kept, Conduct::Broken, Conduct::Irrelevant].map(count).join(", ");
    format!("{counts}. These are a model's judgements, not the truth.")
}

pub fn ratings(rated: &Rated) -> Vec<String> {
    let rows = Vec::from_iter(rated.norms.iter().filter_map(|norm| Some((norm.ratings.as_ref()?.values(), norm))));
    if rows.is_empty() {
        return Vec::new();
    }
    let line = |cells: [String; 5], last: &str| {
        let cells = cells.iter().zip(Ratings::DIMENSIONS).map(|(cell, name)| format!("{cell:>0$}  ", name.len()));
        String::from_iter(cells) + last
    };
    let mut lines = vec![
        format!("Ratings from 1 to 5 by the model {}. No person gave them.", rated.model),
        String::new(),
        line(Ratings::DIMENSIONS.map(|name| name.replace('_', "-")), "norm"),
    ];
    lines.extend(
        rows.iter().map(|(values, it)| {
            line(values.map(|value| value.to_string()), &sentence(&it.norm, it.culture.as_deref()))
        }),
    );
    let mean =
        |at: usize| format!("{:.1}", rows.iter().map(|row| f64::from(row.0[at])).sum::<f64>() / rows.len() as f64);
    lines.push(line(std::array::from_fn(mean), &format!("mean of {}", rows.len())));
    lines
}

pub fn dry_run(forecast: &Estimate) -> Vec<String> {
    let mut lines = estimate(forecast);
    // Its last line is about crawling.
    lines.pop();
    lines.push(
        "Nothing was sent. If the model gives no token probabilities, each verdict takes --votes requests.".into(),
    );
    lines
}
