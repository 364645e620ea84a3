//! The command line, and how it is laid over the environment and the settings file.

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand};
use folkways_core::{Error, Id};
use folkways_settings::{ModelOptions, Settings};

use super::flags::{BudgetFlags, ConsolidateFlags, CrawlFlags, FileFlags, ModelFlags};
use super::terminal::complain;
use super::{
    audit, dialogue, diff, export, import, mcp, merge, norms, refresh, review, search, serve, status, verify, worker,
};

const EXAMPLES: &str = "\
Examples:
  folkways run                                   a small sample, with no key and no server
  folkways run --model gpt-6-luna --dry-run      what the default seeds would cost
  folkways run --model gpt-6-luna --max-cost 2   stops at $2, and still writes a dataset
  folkways import raw.csv && folkways consolidate --summarizer medoid

Exit codes: 0 done, 1 failed, 2 bad flags or input, 3 stopped at a cap, 130 interrupted.";

const RUN_EXAMPLES: &str = "\
Examples:
  folkways run                                                    a small sample, with no key and no server
  folkways run --model gpt-6-luna --concepts mine.csv --dry-run   what your own seeds would cost
  folkways run --model gpt-6-luna --max-cost 2                    stops at $2, and resumes with a higher cap
  folkways run --max-cost 5                                       goes on with the dataset's model and seeds
  folkways run --model qwen3 --base-url http://localhost:8000/v1 --price-in 0 --price-out 0  your own server";

const CRAWL_EXAMPLES: &str = "\
Examples:
  folkways crawl --model gpt-6-luna --concepts mine.csv --rounds 1             the seeds only
  folkways crawl --model gpt-6-luna --concepts a.txt --cultures b.txt --pairs  each concept in each culture
  folkways crawl --model gpt-6-luna --fill-gaps --max-subjects 200             where the dataset is emptiest";

const CONSOLIDATE_EXAMPLES: &str = "\
Examples:
  folkways consolidate --model gpt-6-luna   a model judges and words the claims
  folkways consolidate --summarizer medoid  a member words each claim";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  folkways completions bash > ~/.local/share/bash-completion/completions/folkways
  folkways completions zsh > ~/.zfunc/_folkways
  folkways completions fish > ~/.config/fish/completions/folkways.fish";

/// Distils cultural knowledge out of language models
#[derive(Parser)]
#[command(name = "folkways", version, after_help = EXAMPLES, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The dataset's folder
    #[arg(short, long, global = true, value_name = "DIR", default_value = "outputs/default", help_heading = "Common")]
    pub dataset: PathBuf,
    /// A TOML settings file; flags and the environment come before it, and the dataset's recipe after
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common")]
    pub config: Option<PathBuf>,
    /// Names that are the same or must stay apart [default: aliases.csv in the dataset, else its recipe's]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common")]
    aliases: Option<PathBuf>,
    /// Go on although this buys answered questions again, or replaces paid work or a file
    #[arg(long, global = true, help_heading = "Common")]
    pub yes: bool,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Common")]
    pub json: bool,
    /// Log each job and stage, and an error's causes; -vv logs each request too
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Common")]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Crawl, consolidate, and write assertions.jsonl; with no flags, go on as before
    #[command(after_help = RUN_EXAMPLES)]
    Run {
        #[command(flatten)]
        crawl: CrawlFlags,
        #[command(flatten)]
        consolidate: ConsolidateFlags,
        #[command(flatten)]
        job: Job,
    },
    /// Ask a model about concepts and cultures, and store the raw assertions
    #[command(after_help = CRAWL_EXAMPLES)]
    Crawl {
        #[command(flatten)]
        crawl: CrawlFlags,
        #[command(flatten)]
        job: Job,
    },
    /// Add raw assertions from JSONL, CSV or TSV, or claims in MANGO's format
    Import(import::Args),
    /// Turn the raw assertions into claims, and write assertions.jsonl
    #[command(after_help = CONSOLIDATE_EXAMPLES)]
    Consolidate {
        #[command(flatten)]
        consolidate: ConsolidateFlags,
        #[command(flatten)]
        job: Job,
    },
    /// Show what a dataset holds and what it has cost
    Status(status::Args),
    /// Show a claim's members, prompts, models and conflicts
    #[command(after_help = "Example:\n  folkways show 3f2a9c41d07be655 -d outputs/full")]
    Show {
        /// The claim's id
        claim: Id,
    },
    /// Ask an old dataset's questions of a new model, and keep the ids of claims that survive
    Refresh(Box<refresh::Args>),
    /// Say which claims were kept, added, dropped and contradicted between two datasets
    Diff(Box<diff::Args>),
    /// Join datasets, so that each claim shows which models support it
    Merge(Box<merge::Args>),
    /// Have a model score each claim, and flag stereotypes
    Verify(Box<verify::Args>),
    /// Find the claims that bear on a phrase or a situation
    Search(search::Args),
    /// Write dialogue that is grounded in claims, or measure what the claims add
    Dialogue(Box<dialogue::Args>),
    /// Discover social norms in conversations, check a conversation against them, or rate them
    Norms(Box<norms::Args>),
    /// Measure whom a dataset leaves out, what it holds, and how a model treats nationalities
    Audit(Box<audit::Args>),
    /// Answer the requests that other machines put on a queue
    Worker(Box<worker::Args>),
    /// Serve search to agents over standard input and output
    Mcp(mcp::Args),
    /// Browse and review the dataset in a browser
    Serve(serve::Args),
    /// Review claims through a spreadsheet, and see what review has found
    Review(review::Args),
    /// Write the dataset for publishing, training or another tool
    Export(export::Args),
    /// Write the default settings, seeds and prompts out for editing
    #[command(after_help = "Example:\n  folkways init mine && folkways run --config mine/folkways.toml --dry-run")]
    Init {
        /// Where to write them; files that are there already are kept
        #[arg(default_value = ".", value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print a script that makes a shell complete commands and flags
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The flags of every command that can ask a model.
#[derive(Args)]
pub struct Job {
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    budget: BudgetFlags,
    /// Estimate requests, tokens, cost and time, consolidation included, and send nothing
    #[arg(long, help_heading = "Budget")]
    pub dry_run: bool,
    #[command(flatten)]
    files: FileFlags,
}

impl Job {
    /// The flags over `file`. They come before the settings of the command's own role too, which `role` picks.
    pub fn over(&self, mut file: Settings, role: fn(&mut Settings) -> &mut ModelOptions) -> Settings {
        let (shared, mut flags) = (file.model.clone(), self.model.options());
        // A judge that sampled at the crawl's temperature would be worse, and would be paid for again without the flag.
        file.share(ModelOptions { temperature: None, ..self.model.options() });
        let role = role(&mut file);
        // The variable is a shared setting, which a role with a service of its own does not inherit.
        let is_elsewhere = flags.base_url.is_none() && role.is_elsewhere_than(&shared);
        flags.queue.take_if(|url| is_elsewhere && std::env::var(folkways_queue::VARIABLE).as_ref() == Ok(url));
        *role = flags.or(role.clone());
        file.budget = self.budget.options().or(file.budget);
        file.files = self.files.options().or(file.files);
        file
    }

    /// Whether the flags name all that they need. It complains if they do not.
    pub fn is_complete(&self, settings: &Settings) -> bool {
        let roles = [&settings.model, &settings.crawler, &settings.judge, &settings.verifier, &settings.speaker];
        let lacks_model = self.model.base_url.is_some() && roles.iter().all(|options| options.model.is_none());
        if lacks_model {
            complain("error: ", "--base-url needs --model, since a service is used only when its model is named");
        }
        !lacks_model
    }
}

impl Cli {
    pub fn settings_file(&self) -> Result<Settings, Error> {
        let mut settings = self.config.as_ref().map_or_else(|| Ok(Settings::default()), Settings::from_file)?;
        settings.files.aliases = self.aliases.clone().or(settings.files.aliases);
        settings.yes = self.yes;
        Ok(settings)
    }
}
