//! `folkways cancel`.

use folkways_core::{Error, counted, number};
use folkways_pipeline::dataset::Dataset;
use folkways_pipeline::jobs::cancel_batches;
use folkways_settings::Settings;

use super::common::Job;
use super::flags::ModelFlags;
use super::{Exit, Globals, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways cancel                      a crawl's or a consolidation's batches
  folkways cancel --model gpt-6-luna   those of a model that the recipe does not name, such as a verifier

Stop the command that is waiting for them first. A service can take minutes to end a batch.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let settings = Job::of_model(&args.model).over(settings, |settings| &mut settings.crawler);
    let report = cancel_batches(&Dataset::new(&globals.dataset), &settings, &job_control())?;
    show(globals, &report, || match report.requests {
        0 => vec!["No batch is open.".into()],
        requests => vec![format!(
            "Cancelled. {} of {} had been answered, for {}, and the replies are stored.",
            number(report.answered),
            counted(requests, "request"),
            report.cost_usd
        )],
    });
    Ok(Exit::Done)
}
