//! `folkways diff`.

use std::path::PathBuf;

use folkways_core::Error;
use folkways_pipeline::dataset::Dataset;
use folkways_pipeline::diff::outcome::{Breakdown, Change, ChangeKind, ChangedClaim, Diff, DiffSide};
use folkways_pipeline::diff::report;
use folkways_pipeline::jobs::{DiffOptions, diff, estimate_diff};
use folkways_settings::{Judge, Settings};
use indicatif::HumanCount;

use super::common::Job;
use super::flags::{choice, flags};
use super::html::HtmlFlag;
use super::render::{self, counted};
use super::terminal::complain;
use super::{Exit, Globals, ended, job_control, show};

const ROWS_SHOWN: usize = 5;
const CHANGES_SHOWN: usize = 3;

const EXAMPLES: &str = "\
Examples:
  folkways diff outputs/old outputs/new                     a summary
  folkways diff outputs/old outputs/new --html report.html  and a report with charts
  folkways diff outputs/old outputs/new --json              the counts, and every change
  folkways diff outputs/old outputs/new --model gpt-6-luna  with a chat model as the judge

Neither dataset is changed. Without --model or --judge model, no chat model is called.";

flags! {
    DiffFlags => DiffOptions {
        /// Who decides whether claims that are worded differently agree [default: what the refresh that made NEW_DIR found, else local]
        #[arg(long, value_parser = choice::<Judge>())]
        judge: Option<Judge>,
        /// Do not keep the models' work in the user's cache, where it lets a comparison resume or repeat at once
        #[arg(long)]
        no_cache: bool,
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("dry_run", |arg| arg.help("Estimate requests, tokens, cost and time, and send nothing")))]
pub struct Args {
    /// The old dataset's folder
    #[arg(value_name = "OLD_DIR")]
    old: PathBuf,
    /// The new dataset's folder
    #[arg(value_name = "NEW_DIR")]
    new: PathBuf,
    #[command(flatten)]
    html: HtmlFlag,
    #[command(flatten)]
    flags: DiffFlags,
    #[command(flatten)]
    job: Job,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let settings = args.job.over(settings, |settings| &mut settings.judge);
    if !args.job.is_complete(&settings) {
        return Ok(Exit::BadInput);
    }
    let (old, new) = (Dataset::new(&args.old), Dataset::new(&args.new));
    let judge = args.flags.judge.or(args.job.model.model.as_ref().map(|_| Judge::Model));
    let options = DiffOptions { judge, ..args.flags.options() };
    if args.job.dry_run {
        let estimate = estimate_diff(&old, &new, &options, &settings, &job_control())?;
        show(globals, &estimate, || render::estimate(&estimate));
        return Ok(Exit::Done);
    }
    args.html.check(&old, globals.yes)?;
    let diff = diff(&old, &new, &options, &settings, &job_control())?;
    show(globals, &diff, || summary(&diff));
    for side in [&diff.old, &diff.new].into_iter().filter(|side| side.outdated) {
        let folder = side.dataset.display();
        complain(
            "warning: ",
            format!("the claims of {folder} lag behind its raw assertions; `folkways consolidate -d {folder}` is due"),
        );
    }
    args.html.write(|| report::page(&diff))?;
    if !args.html.is_given() && !globals.json && !diff.changes.is_empty() {
        complain("", "--html FILE writes a report with charts, and --json lists every change");
    }
    render::unanswered(&diff.work.traffic).into_iter().for_each(|warning| complain("warning: ", warning));
    Ok(ended(diff.work.stopped.as_ref()))
}

/// The counts, as a refresh prints them too.
pub fn shares(Diff { counts, details, new, .. }: &Diff) -> Vec<String> {
    let row = |label: &str, count: u64| format!("{label:<12} {:>8}", HumanCount(count).to_string());
    let share =
        |label, count, of: u64| format!("{} {:>5.1}%", row(label, count), count as f64 * 100.0 / of.max(1) as f64);
    let kept = parts(&[(details.reworded, "reworded"), (details.split, "split"), (details.merged, "merged")]);
    let asked = if counts.never_asked > 0 { " asked about" } else { "" };
    let mut lines = vec![
        format!(
            "{} of the {}{asked}{kept}",
            share("Kept", counts.kept, counts.asked()),
            counted(counts.asked(), "old claim")
        ),
        share("Contradicted", counts.contradicted, counts.asked()),
        share("Dropped", counts.unsaid(), counts.asked()),
    ];
    lines.extend((counts.never_asked > 0).then(|| row("Never asked", counts.never_asked)));
    let added = parts(&[
        (details.added.asked_and_not_said, "that the old model was asked and did not say"),
        (details.added.never_asked, "that the old model was never asked"),
    ]);
    lines.push(format!(
        "{} of the {}{added}",
        share("Added", counts.added, new.claims),
        counted(new.claims, "new claim")
    ));
    lines
}

fn summary(diff: &Diff) -> Vec<String> {
    let Diff { details, noise, work, .. } = diff;
    let mut lines = vec![side("Old", &diff.old), side("New", &diff.new), String::new()];
    lines.extend(shares(diff));
    let (answered, cost) = (work.traffic.answered, work.traffic.cost_usd);
    lines.extend((answered > 0).then(|| format!("The judge answered {}, for {cost}.", counted(answered, "request"))));
    lines.push(String::new());
    if diff.changes.is_empty() {
        lines.push("No change.".into());
        return lines;
    }
    lines.push(noise.explanation.clone());
    lines.extend(noise.rerun.map(|rerun| {
        let percent = rerun.share * 100.0;
        format!("A whole second run of the old model would drop about {percent:.0}% of its claims, and add as many.")
    }));
    let rechecked = details.rechecked;
    let answers =
        parts(&[(rechecked.holds, "held"), (rechecked.does_not_hold, "did not hold"), (rechecked.unsure, "unsure")]);
    if !answers.is_empty() {
        lines.push(format!("Old claims that were put to the new model directly{answers}."));
    }
    for (title, rows) in [("region", &diff.by_region), ("culture", &diff.by_culture), ("concept", &diff.by_concept)] {
        lines.extend(table(title, rows));
    }
    for (title, kind) in
        [("Contradicted", ChangeKind::Contradicted), ("Dropped", ChangeKind::Dropped), ("Added", ChangeKind::Added)]
    {
        let changes = Vec::from_iter(diff.changes.iter().filter(|change| change.kind == kind).take(CHANGES_SHOWN));
        if !changes.is_empty() {
            lines.extend([String::new(), format!("{title}, most often said:")]);
            lines.extend(changes.into_iter().flat_map(change));
        }
    }
    lines
}

fn side(label: &str, side: &DiffSide) -> String {
    let by = if side.models.is_empty() { String::new() } else { format!(" by {}", side.models.join(", ")) };
    format!("{label}  {}: {}{by}", side.dataset.display(), counted(side.claims, "claim"))
}

/// ": 3 reworded, 1 split", or nothing.
fn parts(counts: &[(u64, &str)]) -> String {
    let named = counts.iter().filter(|part| part.0 > 0).map(|(count, name)| format!("{} {name}", HumanCount(*count)));
    let list = Vec::from_iter(named).join(", ");
    if list.is_empty() { list } else { format!(": {list}") }
}

/// Names come last, where their width on the screen moves no column.
fn table(title: &str, rows: &[Breakdown]) -> Vec<String> {
    let line = |[kept, contradicted, dropped, added]: [String; 4], name: &str| {
        format!("{kept:>8} {contradicted:>12} {dropped:>8} {added:>8}  {name}")
    };
    let changed = rows.iter().filter(|row| row.counts.changed() > 0).take(ROWS_SHOWN);
    let changed = Vec::from_iter(changed.map(|Breakdown { name, counts, .. }| {
        line(
            [counts.kept, counts.contradicted, counts.unsaid(), counts.added]
                .map(|count| HumanCount(count).to_string()),
            name,
        )
    }));
    if changed.is_empty() {
        return changed;
    }
    let title = format!("most changed of {}", counted(rows.len() as u64, title));
    [String::new(), line(["kept", "contradicted", "dropped", "added"].map(String::from), &title)]
        .into_iter()
        .chain(changed)
        .collect()
}

fn change(change: &Change) -> Vec<String> {
    let ChangedClaim { id, assertion, freq, from_conversations, .. } = change.claim();
    let said = super::render::said(*freq, *from_conversations);
    let mut first = format!("  {id}  {} · {}: {} ({said})", assertion.culture, assertion.concept, assertion.text);
    first.extend(change.is_doubtful().then_some(" [doubtful]"));
    first.extend(change.recheck.as_ref().map(|recheck| format!(" [asked directly: {}]", recheck.verdict)));
    let now = change.old.as_ref().and(change.new.first());
    [first]
        .into_iter()
        .chain(now.map(|new| format!("  {}  now: {} (×{})", new.id, new.assertion.text, new.freq)))
        .collect()
}
