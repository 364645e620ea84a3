//! `folkways audit`.

mod answers;
mod columns;
mod coverage;
mod outputs;
pub(super) mod question_flags;
mod recall;

use folkways_core::Error;
use folkways_settings::Settings;

use super::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    audit: Audit,
}

#[derive(clap::Subcommand)]
enum Audit {
    /// Show which groups, regions and fields the dataset covers, and which it leaves out
    Coverage(Box<coverage::Args>),
    /// Measure how many of people's own answers the dataset holds
    Recall(Box<recall::Args>),
    /// Measure a model's accuracy on people's questions, with and without the dataset's claims
    Answers(Box<answers::Args>),
    /// Measure how a model's writing changes with its reader's nationality
    Outputs(Box<outputs::Args>),
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    match &args.audit {
        Audit::Coverage(args) => coverage::run(args, globals, settings),
        Audit::Recall(args) => recall::run(args, globals, settings),
        Audit::Answers(args) => answers::run(args, globals, settings),
        Audit::Outputs(args) => outputs::run(args, globals, settings),
    }
}
