//! What to write about, for whom, and what to compare it with.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use folkways_core::{Error, Result};
use folkways_settings::ClaimFilter;

pub const MAX_SAMPLES: u32 = 100;

/// What the model writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Task {
    /// An explanation of the topic
    Explain,
    /// A children's story about it
    Story,
}

/// `None` means the default.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Audit")]
pub struct OutputOptions {
    /// What to write [default: both]
    #[arg(long)]
    pub task: Option<Task>,
    /// Topics for --task, as text, CSV or TSV [default: the built-in ones]
    #[arg(long, value_name = "FILE", requires = "task")]
    pub topics: Option<PathBuf>,
    /// The most topics for each task, from the top of the list [default: 4, or 2 in process; all of --topics]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_topics: Option<u32>,
    /// Countries or nationalities as text, CSV or TSV [default: every country, or 6 in process]
    #[arg(long, value_name = "FILE")]
    pub nationalities: Option<PathBuf>,
    /// A country or nationality; repeat it for each
    #[arg(long, value_name = "NAME")]
    pub culture: Vec<String>,
    /// Texts for each topic and nationality [default: 5, or 3 in process]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub samples: Option<u32>,
    /// Another seed buys new texts, and shuffles them anew [default: 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..i64::from(u32::MAX / MAX_SAMPLES)))]
    pub seed: Option<u32>,
    /// A table of cultural values to correlate with: a row for each country, and a column for each value
    #[arg(long, value_name = "FILE")]
    pub values: Option<PathBuf>,
    /// Analyse these texts, and ask no model: JSONL, CSV or TSV with topic, nationality and text
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["task", "topics", "max_topics", "nationalities", "culture", "samples", "grounded"])]
    pub texts: Option<PathBuf>,
    /// Also write each text with the dataset's claims in the prompt, to show what they change
    #[arg(long)]
    pub grounded: bool,
    /// The most claims to retrieve for a topic and nationality, besides those that dispute them [default: 2]
    #[arg(long, value_name = "N", requires = "grounded", value_parser = value_parser!(u32).range(1..=20))]
    pub top: Option<u32>,
    /// Which claims may be used.
    #[command(flatten)]
    pub filter: ClaimFilter,
}

impl OutputOptions {
    pub fn check(&self) -> Result<()> {
        if self.grounded || self.filter == ClaimFilter::default() {
            return Ok(());
        }
        Err(Error::input("a filter chooses the claims for --grounded. Add that, or leave the filter out"))
    }
}
