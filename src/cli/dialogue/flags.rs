//! The flags that say what `folkways dialogue` writes.

use std::path::PathBuf;

use folkways_studies::dialogue::{DialogueOptions, DialogueTask, EvaluationOptions};

use crate::cli::flags::{FilterFlags, choice, flags};

flags! {
    #[command(next_help_heading = "Dialogue")]
    DialogueFlags => DialogueOptions {
        /// What to write [default: utterance after given turns and in eval, else dialogue]
        #[arg(long, value_parser = choice::<DialogueTask>())]
        task: Option<DialogueTask>,
        /// The turns in a dialogue [default: 6]
        #[arg(long, value_name = "N")]
        length: Option<usize>,
        /// The most claims to retrieve, besides those that dispute them [default: 2]
        #[arg(long, value_name = "N")]
        top: Option<usize>,
        /// Another seed buys new texts, and in eval new narratives [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<u32>,
        #[command(flatten)]
        filter: FilterFlags,
    }
}

flags! {
    #[command(next_help_heading = "Evaluation")]
    EvaluationFlags => EvaluationOptions {
        /// Narratives as text (one a line), JSONL, CSV or TSV [default: the speaker writes them]
        #[arg(long, value_name = "FILE")]
        narratives: Option<PathBuf>,
        /// How many narratives to write, or to take from the top of the file [default: 100, 12 in process; the whole file]
        #[arg(long, value_name = "N")]
        count: Option<usize>,
        /// Write the pairs but ask no judge, as when only people will rate them
        #[arg(long)]
        no_judge: bool,
        #[command(flatten)]
        dialogue: DialogueFlags,
    }
}
