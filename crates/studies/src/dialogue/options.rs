//! What to write, and about which narratives.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use folkways_settings::ClaimFilter;
use serde::{Deserialize, Serialize};

/// What the model writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DialogueTask {
    /// The next utterance
    Utterance,
    /// A whole dialogue, or the rest of one
    Dialogue,
}

/// What to write, and from which claims. `None` means the default.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Dialogue")]
#[non_exhaustive]
pub struct DialogueOptions {
    /// What to write [default: utterance after given turns and in eval, else dialogue]
    #[arg(long)]
    pub task: Option<DialogueTask>,
    /// The turns in a dialogue [default: 6]
    #[arg(long, value_name = "N")]
    pub length: Option<usize>,
    /// The most claims to retrieve, besides those that dispute them [default: 2]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Another seed buys new texts, and in eval new narratives [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u32>,
    /// Which claims may be used.
    #[command(flatten)]
    pub filter: ClaimFilter,
}

/// What an evaluation compares. `None` means the default.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Evaluation")]
#[non_exhaustive]
pub struct EvaluationOptions {
    /// Narratives as text (one a line), JSONL, CSV or TSV [default: the speaker writes them]
    #[arg(long, value_name = "FILE")]
    pub narratives: Option<PathBuf>,
    /// How many narratives to write, or to take from the top of the file [default: 100, 12 in process; the whole file]
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    /// Write the pairs but ask no judge, as when only people will rate them
    #[arg(long)]
    pub no_judge: bool,
    /// What is written for each narrative.
    #[command(flatten)]
    pub dialogue: DialogueOptions,
}
