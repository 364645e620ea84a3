//! Tests of the readers and the writer, through what they export, on files as people save them.

mod any_bytes;
mod assertions;
mod atomic;
mod encodings;
mod name_rules;
mod seeds;
mod spreadsheets;

use std::fmt::Debug;
use std::path::Path;

use super::InputError;
use super::assertions::Assertions;
use super::source::Source;

fn source(bytes: impl AsRef<[u8]>) -> Source {
    Source::from_bytes(Path::new("in"), bytes.as_ref())
}

/// Each imported row as `concept|culture|assertion|freq`.
fn import(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, InputError> {
    let show = |row: super::assertions::ImportedRow| {
        format!("{}|{}|{}|{}", row.assertion.concept, row.assertion.culture, row.assertion.text, row.freq)
    };
    let records: Vec<_> = Assertions::new(source(bytes))?.collect::<Result<_, _>>()?;
    Ok(records.into_iter().flat_map(|record| record.rows).map(show).collect())
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, InputError>, start: &str) {
    let message = result.expect_err(start).to_string();
    assert!(message.starts_with(start), "expected {start:?}, got {message:?}");
}

fn utf16(text: &str, unit_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit_bytes).collect()
}
