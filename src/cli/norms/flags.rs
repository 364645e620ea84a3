//! The flags of `folkways norms`.

use std::path::PathBuf;

use folkways_settings::{NormThresholds, SampleSize};
use folkways_store::norms::NormForm;
use folkways_studies::norms::{CheckOptions, ContextOptions, DiscoverOptions, RateOptions};

use crate::cli::flags::{FilterFlags, choice, flags};

flags! {
    #[command(next_help_heading = "Conversation")]
    ContextFlags => ContextOptions {
        /// Who is where, doing what, as text or a file; a culture that it states for a speaker is taken from it
        #[arg(long, value_name = "TEXT|FILE")]
        background: Option<String>,
        /// A speaker's culture; repeat it for several
        #[arg(long, value_name = "NAME=CULTURE")]
        profile: Vec<String>,
        /// Speakers' cultures, as lines of "Name: culture", JSON, CSV or TSV
        #[arg(long, value_name = "FILE")]
        profiles: Option<PathBuf>,
        /// The culture of every speaker who has no profile [default: none; it is never guessed]
        #[arg(long, value_name = "NAME")]
        culture: Option<String>,
        /// The columns or fields that have other names, as in text=line,speaker=who
        #[arg(long, value_name = "FIELD=COLUMN,…", value_delimiter = ',')]
        map: Vec<folkways_formats::Mapping>,
    }
}

flags! {
    #[command(next_help_heading = "Discovery")]
    DiscoverFlags => DiscoverOptions {
        /// The forms to ask for [default: all]
        #[arg(long, value_name = "FORM,…", value_delimiter = ',', value_parser = choice::<NormForm>())]
        forms: Vec<NormForm>,
        /// The turns in a passage [default: 5]
        #[arg(long, value_name = "N")]
        turns: Option<usize>,
        /// The most norms to ask for in a passage, in each form [default: 3, or 2 in process]
        #[arg(long, value_name = "N")]
        top: Option<usize>,
        #[command(flatten)]
        context: ContextFlags,
    }
}

flags! {
    #[command(next_help_heading = "Checks")]
    ThresholdFlags => NormThresholds {
        /// Drop a norm if the verifier is less sure than this that it holds [default: 0.7]
        #[arg(long, value_name = "SCORE")]
        min_correctness: Option<f64>,
        /// Drop a norm if the verifier is less sure than this that its passage keeps or breaks it [default: 0.6]
        #[arg(long, value_name = "SCORE")]
        min_grounding: Option<f64>,
        /// Answers to take when the model gives no token probabilities [default: 5]
        #[arg(long, value_name = "N")]
        votes: Option<u32>,
    }
}

flags! {
    #[command(next_help_heading = "Check")]
    CheckFlags => CheckOptions {
        /// Check against this norm; repeat it for several
        #[arg(long, value_name = "TEXT")]
        norm: Vec<String>,
        /// Check against these norms: text (one a line), JSONL, CSV or TSV
        #[arg(long, value_name = "FILE")]
        norms: Option<PathBuf>,
        /// The most stored norms and claims to retrieve for a passage [default: 5, or none if norms are given]
        #[arg(long, value_name = "N")]
        top: Option<usize>,
        /// Judge only what this speaker says and does
        #[arg(long, value_name = "NAME")]
        speaker: Option<String>,
        /// The turns that are read together [default: 30, or 5 with --follow]
        #[arg(long, value_name = "N")]
        turns: Option<usize>,
        /// Read a live conversation from standard input, and answer each turn as it arrives
        #[arg(long, conflicts_with_all = ["dry_run", "batch"])]
        follow: bool,
        /// Store the prompts and replies, with the transcript, so that the same check buys nothing again
        #[arg(long)]
        keep: bool,
        #[command(flatten)]
        context: ContextFlags,
        #[command(flatten)]
        filter: FilterFlags,
    }
}

flags! {
    #[command(next_help_heading = "Rating")]
    RateFlags => RateOptions {
        /// Only the N most frequent norms
        #[arg(long, value_name = "N")]
        top: Option<std::num::NonZeroUsize>,
        /// Only a random sample: a number of norms, or a share such as 5%
        #[arg(long, value_name = "SIZE")]
        sample: Option<SampleSize>,
        /// Chooses the sample [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
    }
}
