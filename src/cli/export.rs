//! `folkways export`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use folkways_core::Error;
use folkways_pipeline::dataset::{Dataset, ExportFormat, ExportOptions, ExportReport, Table};
use folkways_settings::Settings;
use serde::Serialize;

use super::flags::{FilterFlags, choice, flags};
use super::render::counted;
use super::terminal::{complain, plain};
use super::{Exit, Globals, job_control, session, show};

const EXAMPLES: &str = "\
Examples:
  folkways export -o claims.parquet
  folkways export -o asia.csv --culture Asia --min-freq 2
  folkways export --format hub -o my-dataset --license cc-by-4.0
  folkways export --format mcq -o questions.jsonl --seed 1";

flags! {
    ExportFlags => ExportOptions {
        /// The format [default: by the file's extension, else jsonl]
        #[arg(long, value_parser = choice::<ExportFormat>())]
        format: Option<ExportFormat>,
        /// What to write as jsonl, csv or parquet
        #[arg(long, default_value = "claims", value_parser = choice::<Table>())]
        table: Table,
        /// Include quotations from documents and, in norms and replies, lines of transcripts and speakers' names
        #[arg(long, visible_alias = "quotations")]
        source_lines: bool,
        /// hub: the licence that you publish under, such as cc-by-4.0 [default: none is stated]
        #[arg(long, alias = "licence", value_name = "ID")]
        license: Option<String>,
        /// hub: the dataset's title [default: its theme, cultures and models]
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// turtle: what the IRIs of claims, concepts and cultures start with [default: urn:folkways:]
        #[arg(long, value_name = "IRI")]
        base_iri: Option<String>,
        /// chat, mcq: chooses wordings, questions and options [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// mcq: options in a question, from 2 to 8 [default: 4]
        #[arg(long, value_name = "N")]
        choices: Option<usize>,
        /// mcq: stop at this many questions [default: 1000]
        #[arg(long, value_name = "N")]
        count: Option<usize>,
        /// mcq: use only wrong options that one of the culture's own claims contradicts
        #[arg(long)]
        contradicted_only: bool,
        /// Keep to this culture and the groups within it; repeat it for several
        #[arg(long, value_name = "NAME", help_heading = "Filter")]
        culture: Vec<String>,
        /// Include flagged claims, those that reviewers rejected, and the rows of other tables that hold their sentences
        #[arg(long, conflicts_with_all = ["flagged", "review"], help_heading = "Filter")]
        all: bool,
        #[command(flatten)]
        filter: FilterFlags,
    }
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file or folder to write, or - for standard output
    #[arg(short, long, value_name = "PATH", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    flags: Box<ExportFlags>,
}

#[derive(Serialize)]
struct Exported<'a> {
    #[serde(flatten)]
    report: &'a ExportReport,
    output: String,
}

pub fn run(Args { output, flags }: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let (dataset, options, control) = (Dataset::new(&globals.dataset), &flags.options(), job_control());
    let report = if output != Path::new("-") {
        let report = dataset.export(&settings, options, output, &control)?;
        if globals.json {
            show(globals, &Exported { report: &report, output: output.display().to_string() }, Vec::new);
        } else {
            complain("", format!("Wrote {} to {}.", counted(report.rows, noun(&report, options)), output.display()));
        }
        Some(report)
    } else if session::with(|_| ()).is_some() {
        dataset.export_to(&settings, options, session::Output, &control)?
    } else if !io::stdout().is_terminal() {
        dataset.export_to(&settings, options, io::stdout().lock(), &control)?
    } else if options.format == Some(ExportFormat::Parquet) {
        complain("error: ", "Parquet is not for a terminal. Name a file with --output");
        return Ok(Exit::BadInput);
    } else {
        dataset.export_to(&settings, options, Screen::default(), &control)?
    };
    if let Some(report) = report {
        remark(&report, options, &dataset)?;
    }
    Ok(Exit::Done)
}

fn noun(report: &ExportReport, options: &ExportOptions) -> &'static str {
    match (report.format, options.table) {
        (ExportFormat::Chat, _) => "conversation",
        (ExportFormat::Mcq, _) => "question",
        (_, Table::Claims) => "claim",
        (_, Table::Norms) => "norm",
        _ => "row",
    }
}

fn remark(report: &ExportReport, options: &ExportOptions, dataset: &Dataset) -> Result<(), Error> {
    if report.left_out.total() > 0 {
        complain("", report.left_out);
    }
    if let Some(unasked) = report.unasked.filter(|unasked| unasked.total() > 0) {
        complain("", unasked);
    }
    if let Some(count) = report.unscreened.filter(|&count| count > 0) {
        let hint = "`folkways verify --checks stereotype --flagger local` does that for free";
        complain("warning: ", format!("nothing has screened {} here for stereotypes. {hint}", counted(count, "claim")));
    }
    if report.format == ExportFormat::Hub && options.license.is_none() {
        complain(
            "warning: ",
            "the card states no licence, so others have no right to use the data. Choose one with --license",
        );
    }
    if options.table == Table::Claims {
        let status = dataset.status()?;
        if status.consolidated != status.raw {
            complain("warning: ", "the claims do not hold all the raw assertions; `folkways consolidate` is due");
        }
    }
    Ok(())
}

/// Passes whole lines to a terminal, without the characters that could drive it.
#[derive(Default)]
struct Screen(Vec<u8>);

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend(bytes);
        if let Some(end) = self.0.iter().rposition(|&byte| byte == b'\n') {
            let whole: Vec<u8> = self.0.drain(..=end).collect();
            String::from_utf8_lossy(&whole).lines().try_for_each(|line| writeln!(io::stdout(), "{}", plain(line)))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
