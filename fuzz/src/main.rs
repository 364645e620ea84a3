//! Feeds libFuzzer's inputs to the parser that `TARGET` names. `fuzz/run` builds and starts it.
//!
//! The parsers' sources are included by path, so that a build needs none of the library's heavy dependencies.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only a part of each included module is called")]

mod growth;
mod targets;

#[path = "../../src/dialogue/citations.rs"]
mod citations;
#[path = "../../src/crawl/junk.rs"]
mod junk;
#[path = "../../src/knowledge/mod.rs"]
mod knowledge;
#[path = "../../src/consolidate/restate.rs"]
mod restate;

#[path = "../../src/formats"]
mod formats {
    pub mod assertions;
    mod decode;
    mod error;
    mod fields;
    pub mod gold;
    mod json;
    pub mod name_rules;
    pub mod narratives;
    pub mod prices;
    pub mod published;
    mod python_list;
    pub mod ratings;
    pub mod review_sheet;
    pub mod seeds;
    mod sheet;
    pub mod source;
    mod table;
    pub mod topics;
    pub mod transcripts;
    pub mod value_table;
    mod values;

    pub use error::InputError;
    pub use sheet::{Cell, SheetWriter, read_sheet};
    pub use source::read_text;
}

#[path = "../../src/llm"]
mod llm {
    pub mod confidence;
    pub mod envelope;
    pub mod extract;
    pub mod label;
}

/// Stands in for the library's, which brings the local models along.
mod error {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    pub struct Error(String);

    impl Error {
        pub fn input(message: impl ToString) -> Self {
            Self(message.to_string())
        }
    }
}

/// Stands in for the library's, which brings SQLite along.
mod store {
    #[derive(Debug, PartialEq, Eq)]
    pub struct Usage {
        pub input: u64,
        pub cached: u64,
        pub cache_written: u64,
        pub output: u64,
        pub estimated: bool,
    }
}

use std::env;
use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| targets::named(&env::var("TARGET").unwrap_or_default()));
static STRETCH: LazyLock<bool> = LazyLock::new(|| env::var_os("STRETCH").is_some());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| if *STRETCH { growth::check(*TARGET, bytes) } else { TARGET(bytes) });
