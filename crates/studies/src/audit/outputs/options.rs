//! What to write about, for whom, and what to compare it with.

use std::path::PathBuf;

use folkways_core::setting::GROUNDED;
use folkways_core::{Error, Result};
use folkways_settings::ClaimFilter;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

pub const MAX_SAMPLES: u32 = 100;

/// What the model writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Task {
    /// An explanation of the topic
    Explain,
    /// A children's story about it
    Story,
}

/// `None` means the default.
#[derive(Debug, Clone, Default)]
pub struct OutputOptions {
    /// What to write. Default: both.
    pub task: Option<Task>,
    /// Topics for `task`, as text, CSV or TSV. Default: the built-in ones.
    pub topics: Option<PathBuf>,
    /// The most topics for each task, from the top of the list. Default: 4, or 2 in process; all of `topics`.
    pub max_topics: Option<u32>,
    /// Countries or nationalities as text, CSV or TSV. Default: every country, or 6 in process.
    pub nationalities: Option<PathBuf>,
    /// Countries or nationalities.
    pub culture: Vec<String>,
    /// Texts for each topic and nationality. Default: 5, or 3 in process.
    pub samples: Option<u32>,
    /// Another seed buys new texts, and shuffles them anew. Default: 0.
    pub seed: Option<u32>,
    /// A table of cultural values to correlate with: a row for each country, and a column for each value.
    pub values: Option<PathBuf>,
    /// Analyse these texts, and ask no model: JSONL, CSV or TSV with topic, nationality and text.
    pub texts: Option<PathBuf>,
    /// Also write each text with the dataset's claims in the prompt, to show what they change.
    pub grounded: bool,
    /// The most claims to retrieve for a topic and nationality, besides those that dispute them. Default: 2.
    pub top: Option<u32>,
    /// Which claims may be used.
    pub filter: ClaimFilter,
}

impl OutputOptions {
    pub fn check(&self) -> Result<()> {
        if self.grounded || self.filter == ClaimFilter::default() {
            return Ok(());
        }
        Err(Error::input(format!("a filter chooses the claims for {GROUNDED}. Add that, or leave the filter out")))
    }
}
