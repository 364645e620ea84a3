//! `folkways audit recall`.

use super::columns::columns;
use crate::audit::questions::report::{points, share, unscored};
use crate::audit::questions::{Part, QuestionOptions};
use crate::audit::recall::{Rates, Recall, report};
use crate::cli::html::HtmlFlag;
use crate::cli::{Cli, Exit, job_control, show};
use crate::counts::{counted, number};
use crate::dataset::Dataset;
use crate::error::Error;
use crate::html::percent;
use crate::settings::Settings;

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
    options: QuestionOptions,
}

pub fn run(args: &Args, cli: &Cli, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&cli.dataset);
    args.html.check(&dataset, cli.yes)?;
    let recall = dataset.audit_recall(&args.options, &settings, &job_control())?;
    show(cli, &recall, || summary(&recall));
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
