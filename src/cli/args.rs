//! The commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use folkways_core::Id;

use super::common::{Globals, Job};
use super::flags::{ConsolidateFlags, CrawlFlags};
use super::{
    audit, cancel, dialogue, diff, doctor, export, import, mcp, merge, norms, refresh, review, search, serve, status,
    verify, worker,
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
  folkways run --model gpt-6-luna --theme hospitality --preview   a few real answers, before you pay for all
  folkways run --max-cost 5                                       goes on with the dataset's model and seeds
  folkways run --provider ollama --model qwen3                    a server on this machine";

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
    #[command(flatten)]
    pub globals: Globals,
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
        /// Hold back the embedded model's claims below this; it is remembered [default: 0.92 for the default model]
        #[arg(long, value_name = "SCORE", help_heading = "Consolidation")]
        min_confidence: Option<f64>,
        /// Ask six of the real questions, and print their assertions and the projected cost; the run reuses the replies
        #[arg(long, conflicts_with = "dry_run", help_heading = "Budget")]
        preview: bool,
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
    /// Add raw assertions from JSONL, CSV, Parquet or Excel, or claims in MANGO's format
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
    /// Try a model with a few requests: its key, schema, probabilities, limits and price
    Doctor(Box<doctor::Args>),
    /// Cancel the dataset's open batches, and keep the replies that they have finished
    Cancel(Box<cancel::Args>),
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
