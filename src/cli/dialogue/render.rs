//! Dialogue and its evaluations as lines for people to read.

use folkways_core::Share;
use folkways_studies::dialogue::ratings::Criterion;
use folkways_studies::dialogue::{CriterionResult, Dialogue, DialogueEvaluation, DialogueRatings, DialogueTask};

use crate::cli::render::{counted, headline};

const SIGNIFICANT: f64 = 0.05;
/// A judge that gives this share of its picks to one position says little about the texts.
const LOPSIDED: f64 = 0.8;

pub fn dialogue(dialogue: &Dialogue) -> Vec<String> {
    let mut lines = Vec::new();
    for turn in &dialogue.turns {
        let marks = String::from_iter(turn.cites.iter().map(|id| format!(" [{id}]")));
        lines.push(format!("{}: {}{marks}", turn.speaker, turn.text));
    }
    if dialogue.grounded && !lines.is_empty() {
        lines.extend([String::new(), "Claims".into()]);
        for hit in &dialogue.knowledge.hits {
            lines.push(format!("  {}", headline(&hit.claim)));
            lines.extend(hit.conflicting.iter().map(|other| format!("    disputed by {}", headline(other))));
        }
    }
    lines
}

pub fn remarks(dialogue: &Dialogue) -> Vec<String> {
    if dialogue.turns.is_empty() {
        return Vec::new();
    }
    let mut remarks = dialogue.knowledge.notes();
    if !dialogue.grounded {
        remarks.push("the model was shown no claim, so its text is ungrounded".into());
    } else if dialogue.turns.iter().all(|turn| turn.cites.is_empty()) {
        remarks.push("the model was shown these claims, and cited none".into());
    }
    if dialogue.invented_citations > 0 {
        remarks.push(format!("dropped {}", counted(dialogue.invented_citations, "invented citation")));
    }
    remarks
}

pub fn evaluation(evaluation: &DialogueEvaluation) -> Vec<String> {
    let sample = &evaluation.sample;
    let mut lines = vec![task(evaluation.task, &evaluation.speaker)];
    lines.extend(evaluation.judge.iter().map(|judge| format!("Judge     a model, {judge}, in both orders")));
    let (pairs, state) = match evaluation.judge {
        Some(_) => (sample.compared, "compared"),
        None => (sample.unjudged, "written"),
    };
    lines.push(format!(
        "Sample    {} {state}, of {}; {} with identical texts, {} with no knowledge retrieved",
        counted(pairs, "pair"),
        counted(sample.narratives, "narrative"),
        sample.identical,
        sample.without_knowledge
    ));
    let others = [
        (sample.leaked, "giving a claim away"),
        (sample.duplicates, "repeated"),
        (sample.failed, "with no usable reply"),
        (sample.unfinished, "unfinished"),
    ];
    let others = Vec::from_iter(others.iter().filter(|(count, _)| *count > 0).map(|(n, why)| format!("{n} {why}")));
    lines.extend((!others.is_empty()).then(|| format!("Left out  {}", others.join(", "))));
    if let (Some(with), Some(without)) = (evaluation.grounded_chars, evaluation.ungrounded_chars) {
        lines.push(format!(
            "Texts     {with:.0} characters with knowledge, {without:.0} without; {} of {} cite a claim; {} dropped",
            evaluation.citing,
            evaluation.pairs.len(),
            counted(evaluation.invented_citations, "invented citation")
        ));
    }
    lines.push(format!("Cost      {} in this run", evaluation.speaking.cost_usd + evaluation.judging.cost_usd));
    if sample.compared > 0 {
        lines.extend(table(&evaluation.criteria, "orders disagree"));
    }
    if let Some(first) = evaluation.first_position {
        let is_lopsided = first.max(1.0 - first) >= LOPSIDED;
        let meaning = if is_lopsided { " It goes by position, so these rates say little about the texts." } else { "" };
        lines.push(format!("The judge gave {:.0}% of its picks to the text it read first.{meaning}", first * 100.0));
    }
    lines
}

pub fn ratings(ratings: &DialogueRatings) -> Vec<String> {
    let mut lines = vec![
        task(ratings.task, &ratings.speaker),
        format!("Rated by  people: {}", counted(ratings.raters, "rater")),
        format!(
            "Sample    {} rated; {} with identical texts; {} left blank",
            counted(ratings.compared, "pair"),
            ratings.identical,
            counted(ratings.blank_rows, "row")
        ),
    ];
    lines.extend(table(&ratings.criteria, "raters disagree"));
    lines.extend(ratings.agreement_with_judge.map(|share| {
        let (rate, pairs) = (rate(Some(share)), counted(share.of, "pair"));
        format!("The judge model had the same overall result on {} of {pairs}.", rate.trim())
    }));
    lines
}

fn task(task: DialogueTask, speaker: &str) -> String {
    let what = if task == DialogueTask::Utterance { "the next utterance" } else { "a whole dialogue" };
    format!("Task      {what}, by {speaker}")
}

fn table(results: &[CriterionResult], disagreement: &str) -> Vec<String> {
    let row = |[name, pairs, win, tie, loss, disagreement, p]: [&str; 7]| {
        format!("{name:<21}{pairs:>6}  {win:<16}{tie:<16}{loss:<16}{disagreement:<17}{p}")
    };
    let mut lines = vec![String::new(), row(["With knowledge", "pairs", " win", " tie", " loss", disagreement, "p"])];
    for result in results {
        let [win, tie, loss, disagreement] = [result.win, result.tie, result.loss, result.disagreement].map(rate);
        let (name, pairs) = (result.criterion.to_string().replace('_', " "), result.wins + result.ties + result.losses);
        lines.push(row([&name, &pairs.to_string(), &win, &tie, &loss, &disagreement, &p_value(result.p_value)]));
    }
    lines.extend([String::new(), "Brackets hold 95% intervals; p is the sign test of wins against losses.".into()]);
    let overall = results.iter().find(|result| result.criterion == Criterion::OverallQuality && result.win.is_some());
    lines.extend(overall.map(|overall| match (overall.p_value < SIGNIFICANT, overall.wins > overall.losses) {
        (true, true) => "On overall quality, the texts with knowledge were preferred.".into(),
        (true, false) => "On overall quality, the texts without knowledge were preferred.".into(),
        (false, _) => "On overall quality, this sample shows no significant difference.".into(),
    }));
    lines
}

fn rate(share: Option<Share>) -> String {
    share.map_or("   -".into(), |Share { value, low, high, .. }| {
        format!("{:>3.0}% [{:.0}, {:.0}]", value * 100.0, low * 100.0, high * 100.0)
    })
}

fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}
