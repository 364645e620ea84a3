//! `folkways audit recall`.

use folkways_core::{Error, counted, number};
use folkways_html::percent;
use folkways_pipeline::dataset::Dataset;
use folkways_settings::Settings;
use folkways_studies::audit::questions::Part;
use folkways_studies::audit::questions::jobs::audit_recall;
use folkways_studies::audit::questions::report::{points, share, unscored};
use folkways_studies::audit::recall::{Rates, Recall, report};

use super::columns::columns;
use super::question_flags::QuestionFlags;
use crate::cli::html::HtmlFlag;
use crate::cli::{Exit, Globals, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways audit recall --gold questions.jsonl                    a summary
  folkways audit recall --gold BLEnD/data --html recall.html      BLEnD's own files, and a report with charts
  folkways audit recall --gold questions.csv --top 10 --json      every question, with the claim that answers it

A record has \"culture\", \"question\" and \"answers\", and may have \"topic\" and \"id\". No chat model is called.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    html: HtmlFlag,
    #[command(flatten)]
    flags: QuestionFlags,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    args.html.check(&dataset, globals.yes)?;
    let recall = audit_recall(&dataset, &args.flags.options(), &settings, &job_control())?;
    show(globals, &recall, || summary(&recall));
    args.html.write(|| report::page(&recall, &dataset.name()))?;
    Ok(Exit::Done)
}

fn summary(recall: &Recall) -> Vec<String> {
    let total = &recall.total;
    let (questions, top) = (counted(total.questions, "question"), counted(recall.top, "claim"));
    let mut lines = vec![format!("Recall      {} of {questions}, in the top {top}", share(total.share()))];
    lines.extend(total.control.map(|control| format!("Control     {} with another culture's claims", share(control))));
    lines.extend(total.difference.map(|difference| format!("Difference  {} points", points(difference))));
    lines.push(format!("Search found a claim for {} of them. Intervals are 95%.", number(total.retrieved)));
    lines.extend(total.note_on_control());
    lines.extend(unscored(recall.unscored, &[]));
    let row = |Part { name, figures }: &Part<Rates>| {
        let control = figures.control.map(|control| percent(control.value)).unwrap_or_default();
        [name.clone(), number(figures.questions), number(figures.retrieved), share(figures.share()), control]
    };
    for (title, parts) in [("culture", &recall.by_culture), ("topic", &recall.by_topic)] {
        lines.extend(columns([title, "questions", "any claim", "recall", "control"], parts.iter().map(row)));
    }
    lines
}
