//! Readers and writers of users' files.
//!
//! `decode` turns bytes into text and `source` hands it out by line. `table` and `json` cut it into records.
//! Each kind of file has a small reader on top of those.

mod assertions;
mod atomic;
mod decode;
mod draft;
mod error;
pub mod export;
mod fields;
pub mod gold;
mod json;
mod name_rules;
pub mod narratives;
mod prices;
mod prompt_folder;
pub mod published;
mod python_list;
pub mod ratings;
pub mod review_sheet;
mod seeds;
mod sheet;
mod source;
mod table;
#[cfg(test)]
mod tests;
pub mod topics;
pub mod transcripts;
pub mod value_table;
mod values;
pub mod written;

pub use assertions::{parse_assertions, read_assertions};
pub use atomic::{replaceable_file, write_atomically};
pub use error::InputError;
pub use name_rules::{NameKind, NameRelation, read_name_rules};
pub use prices::{PriceRow, parse_prices, read_prices};
pub use prompt_folder::check_prompt_folder;
pub use seeds::{SeedKind, parse_seeds, read_seeds};
pub use sheet::{Cell, SheetWriter, read_sheet};
pub use source::read_text;
