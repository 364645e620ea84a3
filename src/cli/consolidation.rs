//! What a consolidation has to tell: the summaries that it replaced, and cultures that may be one.

use folkways_pipeline::consolidate::{AliasHint, ConsolidateReport};
use folkways_pipeline::dataset::Dataset;
use indicatif::HumanCount;

use super::render::counted;

pub fn lines(report: &ConsolidateReport, dataset: &Dataset) -> Vec<String> {
    let mut lines = Vec::from_iter((report.summaries > 0).then(|| {
        let [checked, replaced] = [report.summaries, report.summaries_replaced].map(|count| HumanCount(count as u64));
        format!("Summaries {checked} checked; {replaced} replaced by a member's sentence")
    }));
    let hints = &report.alias_hints;
    let shared = hints.iter().filter_map(|AliasHint { culture, claims, same_as, shared_percent }| {
        let claims = counted(*claims as u64, "claim");
        Some(format!("{culture} shares {}% of its {claims} with {}.", (*shared_percent)?, same_as.as_ref()?))
    });
    let unknown = Vec::from_iter(hints.iter().filter(|it| it.shared_percent.is_none()).map(|it| it.culture.as_str()));
    lines.extend((!hints.is_empty()).then(String::new));
    lines.extend(shared);
    lines.extend(
        (!unknown.is_empty())
            .then(|| format!("Not in the gazetteer, so each is a culture of its own: {}.", unknown.join("; "))),
    );
    let rows = Vec::from_iter(hints.iter().filter_map(row));
    if !rows.is_empty() {
        let file = dataset.folder().join("aliases.csv");
        lines
            .push(format!("Where two names are one culture, put the row in {} and consolidate again:", file.display()));
        lines.push("kind,name,rule,other".into());
        lines.extend(rows);
    }
    lines
}

fn row(hint: &AliasHint) -> Option<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["culture", &hint.culture, "same", hint.same_as.as_ref()?]).ok()?;
    Some(String::from_utf8(writer.into_inner().ok()?).ok()?.trim_end().to_owned())
}
