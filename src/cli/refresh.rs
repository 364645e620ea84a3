//! `folkways refresh`.

use std::path::PathBuf;

use folkways_core::Error;
use folkways_pipeline::crawl::Questions;
use folkways_pipeline::dataset::{Dataset, Estimate};
use folkways_pipeline::diff::noise::Noise;
use folkways_pipeline::diff::outcome::{Diff, DiffCounts, DiffDetails};
use folkways_pipeline::jobs::{RefreshOptions, RefreshReport, estimate_refresh, refresh};
use folkways_pipeline::refresh::Inheritance;
use folkways_settings::{SampleSize, Settings};
use folkways_store::Status;
use indicatif::HumanCount;
use serde::Serialize;

use super::common::Job;
use super::flags::{ConsolidateFlags, CrawlFlags, flags};
use super::render::{self, counted};
use super::terminal::{complain, say, say_json};
use super::{Exit, Globals, ended, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways refresh --from outputs/old -d outputs/new --model gpt-6-luna --sample 5%   a preview, and the full cost
  folkways refresh --from outputs/old -d outputs/new --model gpt-6-luna --recheck     all of it, reusing the preview
  folkways refresh --from outputs/old -d outputs/new --model gpt-6-luna --rounds 3    and one round more than before

The old dataset is only read. Its questions are asked word for word, and its settings replace the crawl's defaults.
Seed files add subjects. --pairs with no seed file adds the concept-culture pairs of its imported rows.";

flags! {
    #[command(next_help_heading = "Refresh")]
    RefreshFlags => RefreshOptions {
        /// Ask only this share of the subjects, as 5% or 0.05, and project the full cost; a full refresh reuses the answers
        #[arg(long, value_name = "SHARE", value_parser = share)]
        sample: Option<f64>,
        /// Put each old claim that was not said again to the new model directly; its answers add to no freq
        #[arg(long)]
        recheck: bool,
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The old dataset's folder
    #[arg(long, value_name = "OLD_DIR", help_heading = "Refresh")]
    from: PathBuf,
    #[command(flatten)]
    flags: RefreshFlags,
    #[command(flatten)]
    crawl: CrawlFlags,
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
    refreshed: &'a RefreshReport,
    counts: Option<DiffCounts>,
    details: Option<DiffDetails>,
    noise: Option<&'a Noise>,
    /// After a sample: what is spent and what is left, together.
    projected_cost_usd: Option<folkways_core::Usd>,
    dataset: String,
}

pub fn run(args: &Args, globals: &Globals, mut settings: Settings) -> Result<Exit, Error> {
    settings.crawl = args.crawl.options().or(settings.crawl);
    settings.consolidate = args.consolidate.options().or(settings.consolidate);
    let settings = args.job.over(settings, |settings| &mut settings.crawler);
    let (old, new) = (Dataset::new(&args.from), Dataset::new(&globals.dataset));
    if !new.has_remote_model()? && !args.job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    if args.job.dry_run {
        let plan = estimate_refresh(&new, &old, &args.flags.options(), &settings)?;
        let included = args.flags.recheck.then(|| "The crawl's row includes the rechecks.".to_owned());
        let lines = [
            vec![questions(&plan.questions), String::new()],
            render::estimate(&plan.estimate),
            Vec::from_iter(included),
        ];
        show(globals, &plan, || lines.concat());
        return Ok(Exit::Done);
    }

    let refreshed = refresh(&new, &old, &args.flags.options(), &settings, &job_control())?;
    let (status, diff) = (new.status()?, refreshed.diff.as_ref());
    if globals.json {
        say_json(&Closing {
            status: &status,
            refreshed: &refreshed,
            counts: diff.map(|diff| diff.counts),
            details: diff.map(|diff| diff.details),
            noise: diff.map(|diff| &diff.noise),
            projected_cost_usd: refreshed.projection.as_ref().and_then(full_cost),
            dataset: globals.dataset.display().to_string(),
        });
    } else {
        say(summary(&refreshed, &status, &old, &new));
    }
    warnings(args, &refreshed).into_iter().for_each(|warning| complain("warning: ", warning));
    Ok(ended(refreshed.report.stopped.as_ref()))
}

fn summary(refreshed: &RefreshReport, status: &Status, old: &Dataset, new: &Dataset) -> Vec<String> {
    let mut lines = vec![questions(&refreshed.questions)];
    lines.extend(render::counts(status));
    lines.extend(render::this_run(&refreshed.report));
    lines.push(inheritance(&refreshed.inheritance));
    if let Some(diff) = &refreshed.diff {
        lines.push(String::new());
        lines.extend(changes(diff));
    }
    if let Some(projection) = &refreshed.projection {
        lines.push(String::new());
        lines.extend(projected(projection));
    }
    lines.extend([String::new(), format!("Wrote {}", new.claims_file().display())]);
    if refreshed.diff.is_some() {
        let [old, new] = [old, new].map(|dataset| dataset.folder().display());
        lines.push(format!("What changed, by culture and concept: folkways diff {old} {new} --html report.html"));
    }
    lines
}

fn questions(questions: &Questions) -> String {
    let Questions { subjects, requests, all_subjects, imported_pairs, reworded_by, .. } = *questions;
    let of = if subjects < all_subjects { format!("{} of ", HumanCount(subjects as u64)) } else { String::new() };
    let mut line = format!("Questions {} on {of}{}", HumanCount(requests), counted(all_subjects as u64, "old subject"));
    if imported_pairs > 0 {
        line += &format!(
            "; {} from imported rows, which had no questions",
            counted(imported_pairs as u64, "concept-culture pair")
        );
    }
    line.extend(reworded_by.map(|setting| format!("; worded anew because of {setting}")));
    line
}

pub fn inheritance(inheritance: &Inheritance) -> String {
    let [ids, verdicts] =
        [(inheritance.ids, "id"), (inheritance.verdicts, "verdict")].map(|(count, noun)| counted(count as u64, noun));
    match inheritance.redirected as u64 {
        0 => format!("Carried   {ids} and {verdicts}"),
        joined => format!("Carried   {ids} and {verdicts}; {} joined another", counted(joined, "claim")),
    }
}

fn changes(diff: &Diff) -> Vec<String> {
    let (mut lines, rechecked) = (super::diff::shares(diff), diff.details.rechecked);
    lines.extend([String::new(), diff.noise.explanation.clone()]);
    let [holds, does_not, unsure] = [rechecked.holds, rechecked.does_not_hold, rechecked.unsure];
    if holds + does_not + unsure > 0 {
        let shown = counted(holds + does_not + unsure, "old claim");
        let [holds, does_not, unsure] = [holds, does_not, unsure].map(HumanCount);
        lines.push(format!("Shown {shown} that it had not said, the model agreed with {holds}, denied {does_not} and was unsure of {unsure}."));
    }
    lines
}

fn full_cost(projection: &Estimate) -> Option<folkways_core::Usd> {
    projection.total.cost_usd.map(|left| left + projection.spent_usd)
}

fn projected(projection: &Estimate) -> Vec<String> {
    let left = &projection.total;
    let [input, output] = [left.input_tokens, left.output_tokens].map(HumanCount);
    let mut lines = vec![format!(
        "This was a sample. At its usage, the rest takes about {}, with {input} tokens in and {output} out.",
        counted(left.requests, "request")
    )];
    let cost = full_cost(projection);
    lines.push(match cost {
        Some(cost) => format!("The full refresh should cost about {cost}, of which {} is spent.", projection.spent_usd),
        None => "The model's price is not known. Give --price-in and --price-out to see the full cost.".into(),
    });
    lines.push(match cost.zip(projection.max_cost_usd) {
        Some((cost, cap)) if cost > cap => {
            format!("To finish, leave out --sample and raise --max-cost above its {cap}.")
        }
        _ => "To finish, leave out --sample. Nothing is bought twice.".into(),
    });
    lines
}

fn warnings(args: &Args, refreshed: &RefreshReport) -> Vec<String> {
    let mut warnings = render::warnings(&refreshed.report);
    match &refreshed.recheck {
        Some(recheck) => {
            warnings.extend(render::unanswered(&recheck.traffic));
            let unreadable = counted(recheck.unreadable as u64, "recheck");
            warnings.extend((recheck.unreadable > 0).then(|| format!("the model gave no verdict in {unreadable}")));
        }
        None if args.flags.recheck => warnings.push("no claim is rechecked until the refresh has finished".into()),
        None => {}
    }
    warnings
}

/// A bare number is refused, since it is likelier a slip for `--samples` or for a percentage.
fn share(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(SampleSize::Percent(percent)) => Ok(percent / 100.0),
        _ => Err("give a share such as 5% or 0.05. The requests for each subject are --samples"),
    }
}
