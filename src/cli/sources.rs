//! What `folkways verify --against` prints.

use std::time::Duration;

use folkways_core::number;
use folkways_pipeline::attest::{AttestPlan, AttestReport, AttestedCounts, AttestedRow};
use indicatif::{HumanBytes, HumanDuration};

use super::render::{citation, counted, headline};

const CULTURES_SHOWN: usize = 15;

pub fn plan(plan: &AttestPlan, asks: bool) -> Vec<String> {
    let work = format!(
        "The documents have {} to index, and {} to check with at most {}: up to about {} on this machine.",
        HumanBytes(plan.unindexed_bytes),
        counted(plan.due, "claim"),
        counted(plan.max_readings, "NLI reading"),
        HumanDuration(Duration::from_secs_f64(plan.seconds)),
    );
    let guess = "One doubtful passage is counted for each of them. Run it without --model first, for the true number.";
    [work].into_iter().chain((asks && plan.due > 0).then(|| guess.into())).collect()
}

pub fn report(report: &AttestReport) -> Vec<String> {
    let table = &report.table;
    let mut lines = vec![
        format!("Documents    {}, in {}", number(report.documents), counted(report.passages, "passage")),
        format!(
            "Checked      {} in this run, with {}",
            counted(report.checked, "claim"),
            counted(report.readings, "NLI reading")
        ),
    ];
    lines.extend(
        (report.decided > 0)
            .then(|| format!("Decided      {} by the chat model", counted(report.decided, "doubtful passage"))),
    );
    let line = |name: &str, cells: [String; 4]| {
        format!("{:<28}{}", String::from_iter(name.chars().take(27)), cells.map(|cell| format!("{cell:>14}")).concat())
    };
    let counts = |name: &str, counts: AttestedCounts| line(name, counts.in_order().map(number));
    let row = |row: &AttestedRow| counts(&row.name, row.counts);
    lines
        .extend([String::new(), line("", ["supported", "contradicted", "unmentioned", "not covered"].map(Into::into))]);
    lines.extend([counts("All", table.total), String::new()]);
    lines.extend(table.regions.iter().map(row).chain([String::new()]));
    lines.extend(table.cultures.iter().take(CULTURES_SHOWN).map(row));
    let more = table.cultures.len().saturating_sub(CULTURES_SHOWN) as u64;
    lines.extend((more > 0).then(|| format!("and {}, which --json lists", counted(more, "more culture"))));
    lines.extend([String::new(), "A claim that is unmentioned or not covered loses no confidence.".into()]);
    if !report.first_contradicted.is_empty() {
        lines.extend([String::new(), "Contradicted, and first in the review queue".into()]);
        for claim in &report.first_contradicted {
            lines.push(headline(claim));
            lines.extend(claim.sources.iter().map(|source| format!("    {}", citation(source))));
        }
    }
    lines
}

pub fn warnings(report: &AttestReport) -> Vec<String> {
    let mut warnings = Vec::from_iter(report.first_skipped.iter().map(|cause| format!("skipped {cause}")));
    let more = report.skipped - report.first_skipped.len() as u64;
    warnings.extend((more > 0).then(|| format!("skipped {}", counted(more, "more document"))));
    warnings.extend((report.undecided > 0).then(|| {
        format!(
            "the chat model gave no usable answer on {}, so the NLI model's word stands",
            counted(report.undecided, "passage")
        )
    }));
    warnings
}
