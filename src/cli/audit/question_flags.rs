//! The flags that `audit recall` and `audit answers` share.

use std::path::PathBuf;

use folkways_settings::SampleSize;
use folkways_studies::audit::questions::QuestionOptions;

use crate::cli::flags::{FilterFlags, flags};

flags! {
    #[command(next_help_heading = "Questions")]
    QuestionFlags => QuestionOptions {
        /// Questions with people's answers: JSONL, a table or BLEnD's own files, or a folder of them
        #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
        gold: Vec<PathBuf>,
        /// The columns or fields that have other names, as in culture=country
        #[arg(long, value_name = "FIELD=COLUMN,…", value_delimiter = ',')]
        map: Vec<folkways_formats::Mapping>,
        /// Only the questions for this culture and the groups within it; repeat it for several
        #[arg(long, value_name = "NAME")]
        culture: Vec<String>,
        /// Only a random sample: a number of questions, or a share such as 5% or 0.05
        #[arg(long, value_name = "SIZE")]
        sample: Option<SampleSize>,
        /// Chooses the sample, and recall's swapped cultures
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// The most claims to retrieve for a question
        #[arg(long, value_name = "N", default_value_t = 5)]
        top: usize,
        #[command(flatten)]
        filter: FilterFlags,
    }
}
