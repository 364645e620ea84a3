//! Readers and writers of users' files.
//!
//! `unpack` and `binary_tables` open a file, `decode` turns bytes into text and `source` hands it out by line.
//! `table` and `json` split it into records. Each kind of file has a small reader on top of those.

mod assertions;
mod atomic;
mod binary_tables;
pub mod claim_record;
pub mod csv_fields;
mod decode;
pub mod documents;
pub mod error;
pub mod export;
pub mod json;
pub mod mapping;
mod name_rules;
pub mod output_checksums;
mod prices;
mod prompt_folder;
pub mod python_list;
pub mod review_sheet;
pub mod seeds;
mod sheet;
pub mod source;
pub mod table;
mod temp_file;
#[cfg(test)]
mod tests;
mod unpack;
pub mod values;

pub use assertions::{ImportedRow, Record, parse_assertions, read_assertions};
pub use atomic::{replaceable_file, write_atomically};
pub use error::InputError;
pub use mapping::Mapping;
pub use name_rules::{NameKind, NameRelation, read_name_rules};
pub use prices::{PriceRow, parse_prices, read_prices};
pub use prompt_folder::check_prompt_folder;
pub use seeds::{SeedKind, parse_seeds, read_seeds};
pub use sheet::{Cell, SheetWriter, is_workbook, read_sheet, write_workbook};
pub use source::read_text;
