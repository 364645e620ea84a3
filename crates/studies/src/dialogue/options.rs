//! What to write, and about which narratives.

use std::path::PathBuf;

use folkways_settings::ClaimFilter;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// What the model writes.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DialogueTask {
    /// The next utterance
    Utterance,
    /// A whole dialogue, or the rest of one
    Dialogue,
}

/// What to write, and from which claims. `None` means the default.
#[derive(Debug, Clone, Default)]
pub struct DialogueOptions {
    /// What to write. Default: utterance after given turns and in eval, else dialogue.
    pub task: Option<DialogueTask>,
    /// The turns in a dialogue. Default: 6.
    pub length: Option<usize>,
    /// The most claims to retrieve, besides those that dispute them. Default: 2.
    pub top: Option<usize>,
    /// Another seed buys new texts, and in eval new narratives. Default: 0.
    pub seed: Option<u32>,
    /// Which claims may be used.
    pub filter: ClaimFilter,
}

/// What an evaluation compares. `None` means the default.
#[derive(Debug, Clone, Default)]
pub struct EvaluationOptions {
    /// Narratives as text (one a line), JSONL, CSV or TSV. Default: the speaker writes them.
    pub narratives: Option<PathBuf>,
    /// How many narratives to write, or to take from the top of the file. Default: 100, 12 in process; the whole file.
    pub count: Option<usize>,
    /// Write the pairs but ask no judge, as when only people will rate them.
    pub no_judge: bool,
    /// What is written for each narrative.
    pub dialogue: DialogueOptions,
}
