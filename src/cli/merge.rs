//! `folkways merge`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use folkways_core::Error;
use folkways_pipeline::dataset::Dataset;
use folkways_pipeline::jobs::{MergeReport, estimate_merge, merge};
use folkways_settings::Settings;
use folkways_store::Status;
use indicatif::HumanCount;
use serde::Serialize;

use super::common::Job;
use super::flags::ConsolidateFlags;
use super::refresh::inheritance;
use super::render::{self, counted};
use super::terminal::{complain, say, say_json};
use super::{Exit, Globals, ended, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways merge outputs/old outputs/new -d outputs/both --model gpt-6-luna   a model judges the topics that they share
  folkways merge outputs/old outputs/new -d outputs/both --judge local --summarizer medoid  no chat model is called

The sources are only read. A reply or an import that several hold counts once.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The datasets' folders; where claims join, the first one's id stays
    #[arg(value_name = "DIR", required = true)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    consolidate: ConsolidateFlags,
    #[command(flatten)]
    job: Job,
}

#[derive(Serialize)]
struct Closing<'a> {
    #[serde(flatten)]
    status: &'a Status,
    #[serde(flatten)]
    merged: &'a MergeReport,
    support: &'a [Support],
    dataset: String,
}

/// The claims that just these models said.
#[derive(Serialize)]
struct Support {
    models: Vec<String>,
    claims: u64,
}

pub fn run(args: &Args, globals: &Globals, mut settings: Settings) -> Result<Exit, Error> {
    settings.consolidate = args.consolidate.options().or(settings.consolidate);
    let settings = args.job.over(settings, |settings| &mut settings.judge);
    let (dataset, sources) = (Dataset::new(&globals.dataset), Vec::from_iter(args.sources.iter().map(Dataset::new)));
    let has_model = sources.iter().chain([&dataset]).any(|dataset| dataset.has_remote_model().unwrap_or(false));
    if !has_model && !args.job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    if args.job.dry_run {
        let estimate = estimate_merge(&dataset, &sources, &settings)?;
        show(globals, &estimate, || render::estimate(&estimate));
        return Ok(Exit::Done);
    }
    let merged = merge(&dataset, &sources, &settings, &job_control())?;
    let (status, support) = (dataset.status()?, support(&dataset)?);
    if globals.json {
        say_json(&Closing {
            status: &status,
            merged: &merged,
            support: &support,
            dataset: globals.dataset.display().to_string(),
        });
    } else {
        say(summary(&merged, &support));
        say(render::closing(&dataset, &status, &merged.report)?);
    }
    render::warnings(&merged.report).into_iter().for_each(|warning| complain("warning: ", warning));
    Ok(ended(merged.report.stopped.as_ref()))
}

/// Those with the most models first.
fn support(dataset: &Dataset) -> Result<Vec<Support>, Error> {
    let mut counts = BTreeMap::<Vec<String>, u64>::new();
    dataset.each_claim(|claim| *counts.entry(claim.models).or_default() += 1)?;
    let mut support = Vec::from_iter(counts.into_iter().map(|(models, claims)| Support { models, claims }));
    support.sort_by_key(|row| std::cmp::Reverse((row.models.len(), row.claims)));
    Ok(support)
}

fn summary(merged: &MergeReport, support: &[Support]) -> Vec<String> {
    const ROWS_SHOWN: usize = 8;
    let mut lines = Vec::new();
    for source in &merged.sources {
        let (added, of) = (HumanCount(source.added_raw), counted(source.raw, "raw assertion"));
        lines.push(format!("From      {}: {added} of its {of} added", source.dataset));
    }
    for Support { models, claims } in support.iter().take(ROWS_SHOWN) {
        let models = match &models[..] {
            [] => "no named model".into(),
            [model] => format!("{model} alone"),
            _ => models.join(" and "),
        };
        lines.push(format!("Said by   {models}: {}", counted(*claims, "claim")));
    }
    lines.extend((support.len() > ROWS_SHOWN).then(|| "Said by   other sets of models, which --json lists".into()));
    lines.extend([inheritance(&merged.inheritance), String::new()]);
    lines
}
