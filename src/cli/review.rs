//! `folkways review`.

use std::path::PathBuf;

use clap::Subcommand;
use folkways_core::{Error, Share};
use folkways_pipeline::dataset::{Dataset, ReviewSummary, SheetOptions};
use folkways_settings::Settings;
use indicatif::HumanCount;
use serde::Serialize;

use super::flags::flags;
use super::render::{counted, verdict};
use super::terminal::complain;
use super::{Exit, Globals, show};

const EXAMPLES: &str = "\
Examples:
  folkways review export sheet.csv --culture Japan    conflicts and doubtful claims first
  folkways review export sample.csv --random          a random sample, to estimate precision
  folkways review import sheet.csv --reviewer NAME
  folkways review status

`folkways serve` does the same in a browser.";

flags! {
    SheetFlags => SheetOptions {
        /// A random sample, from which precision is estimated [default: conflicts and doubtful claims first]
        #[arg(long)]
        random: bool,
        /// How many claims [default: 200]
        #[arg(long, value_name = "N")]
        count: Option<usize>,
        /// Keep to this culture and the groups within it
        #[arg(long, value_name = "NAME", conflicts_with = "random")]
        culture: Option<String>,
        /// Who will fill it in; claims that they have decided are left out
        #[arg(long, value_name = "NAME")]
        reviewer: Option<String>,
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// Write a sheet of claims for people to fill in
    #[command(
        after_help = "Examples:\n  folkways review export sheet.csv --culture Japan\n  folkways review export sample.csv --random --count 100"
    )]
    Export {
        /// The CSV file or .xlsx workbook to write; it must not exist yet
        #[arg(default_value = "review.csv")]
        file: PathBuf,
        #[command(flatten)]
        flags: SheetFlags,
    },
    /// Add the verdicts of a sheet that was filled in
    #[command(after_help = "Example:\n  folkways review import sheet.csv --reviewer NAME")]
    Import {
        /// A table with the columns id and verdict
        file: PathBuf,
        /// Who filled in the rows that name nobody
        #[arg(long, value_name = "NAME")]
        reviewer: Option<String>,
    },
    /// Show counts, estimated precision, and agreement between reviewers
    #[command(after_help = "Example:\n  folkways review status --json")]
    Status,
    /// List every verdict, oldest first
    #[command(after_help = "Example:\n  folkways review log --json   one verdict a line")]
    Log,
}

#[derive(Serialize)]
struct Written {
    rows: usize,
    output: String,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    match &args.step {
        Step::Export { file, flags } => {
            let written = Written {
                rows: dataset.write_review_sheet(&settings, &flags.options(), file)?,
                output: file.display().to_string(),
            };
            let name = if flags.reviewer.is_some() { "" } else { " --reviewer NAME" };
            show(globals, &written, || {
                vec![
                    format!("Wrote {} to {}.", counted(written.rows as u64, "claim"), written.output),
                    "Under \"verdict\" write accept, reject or flag; or write a better sentence under \"wording\"."
                        .into(),
                    format!(
                        "Save it{}, then: folkways review import {}{name} -d {}",
                        if folkways_formats::is_workbook(file) { "" } else { " as CSV UTF-8" },
                        written.output,
                        globals.dataset.display()
                    ),
                ]
            });
        }
        Step::Import { file, reviewer } => {
            let report = dataset.read_review_sheet(file, reviewer.as_deref())?;
            let (added, blank) = (counted(report.added as u64, "verdict"), counted(report.blank_rows as u64, "row"));
            show(globals, &report, || {
                vec![format!("Added {added}; {} known already; {blank} left blank.", report.known)]
            });
            if let Some(first) = report.lapsed_lines.first() {
                let rows = counted(report.lapsed_lines.len() as u64, "row");
                let why = "the reviewer has since decided otherwise, or the claim now has another sentence";
                complain("note: ", format!("the verdict no longer counts in {rows}, from line {first}: {why}"));
            }
        }
        Step::Status => {
            let summary = dataset.review_summary()?;
            show(globals, &summary, || status(&summary));
        }
        Step::Log => {
            for given in dataset.verdicts()? {
                show(globals, &given, || vec![format!("{}  {}", given.claim, verdict(&given))]);
            }
        }
    }
    Ok(Exit::Done)
}

fn status(summary: &ReviewSummary) -> Vec<String> {
    let share = |share: Share| {
        format!("{:.0}% (95% interval {:.0} to {:.0}%)", share.value * 100.0, share.low * 100.0, share.high * 100.0)
    };
    let ReviewSummary { accepted, disputed, rejected, reworded, flagged, .. } = summary;
    let mut lines = vec![
        format!(
            "Reviewed   {} of {}, by {}",
            HumanCount(accepted + disputed + rejected),
            counted(summary.claims, "claim"),
            counted(summary.reviewers, "reviewer")
        ),
        format!(
            "Verdicts   {accepted} accepted, {disputed} disputed, {rejected} rejected; of these {reworded} reworded, {flagged} flagged"
        ),
    ];
    match summary.precision.zip(summary.precision_with_rewording) {
        Some((strict, lenient)) => lines.extend([
            format!(
                "Precision  {} as worded, from {} drawn at random; {} skipped",
                share(strict),
                counted(strict.of, "claim"),
                summary.skipped
            ),
            format!("           {} with rewording", share(lenient)),
        ]),
        None => {
            lines.push("Precision  not known until a random sample is reviewed: folkways review export --random".into())
        }
    }
    lines.extend(summary.by_confidence.iter().map(|at| {
        let (precision, kept) = (share(at.precision), counted(at.claims, "claim"));
        format!(
            "           {precision} from {} at --min-confidence {:.2}, which keeps {kept}",
            at.precision.of, at.min_confidence
        )
    }));
    lines.push(match summary.agreement {
        Some(agreement) => {
            let alpha = agreement.alpha.map_or("undefined".into(), |alpha| format!("{alpha:.2}"));
            format!(
                "Agreement  {:.0}% on {}; Krippendorff's alpha {alpha}",
                agreement.observed * 100.0,
                counted(agreement.claims, "claim")
            )
        }
        None => "Agreement  not known until two people review the same claims".into(),
    });
    lines
}
