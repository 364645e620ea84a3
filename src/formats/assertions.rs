//! Streams raw assertions out of JSONL, a JSON array, CSV or TSV.

use std::path::Path;

use super::InputError;
use super::json::{JsonRecords, Object, looks_like_json};
use super::source::Source;
use super::table::Table;
use super::values::{MAX_NAME_CHARS, MAX_SENTENCE_CHARS, frequency, required};
use crate::knowledge::Assertion;

const REQUIRED: [&str; 3] = ["concept", "culture", "assertion"];

/// One raw assertion from a user's file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImportedRow {
    /// The wording as given, without outer spaces.
    pub assertion: Assertion,
    /// How often it was seen; at least 1.
    pub freq: u64,
    /// The line on which its row or record starts.
    pub line: u64,
}

/// Reads assertions one at a time, in flat memory. The iterator ends after its first error.
///
/// A record with a `cluster` list yields its members instead of its summary.
pub fn read_assertions(
    path: &Path,
) -> Result<impl Iterator<Item = Result<ImportedRow, InputError>> + Send + use<>, InputError> {
    Assertions::new(Source::open(path)?)
}

/// Reads assertions from text that is already in memory. `label` names it in errors.
pub fn parse_assertions(label: &Path, text: &str) -> Result<Vec<ImportedRow>, InputError> {
    Assertions::new(Source::from_bytes(label, text.as_bytes()))?.collect()
}

enum Records {
    Json(JsonRecords),
    Table { table: Table, columns: [usize; 3], freq: Option<usize> },
}

pub(super) struct Assertions {
    /// `None` once the file has ended or failed.
    records: Option<Records>,
    pending: std::vec::IntoIter<ImportedRow>,
}

impl Assertions {
    pub fn new(mut source: Source) -> Result<Self, InputError> {
        let path = source.path().to_owned();
        let mut records = if looks_like_json(&mut source)? {
            Records::Json(JsonRecords::new(source))
        } else {
            let (table, columns) = Table::with_columns(source, REQUIRED)?;
            Records::Table { freq: table.column(&["freq"])?, table, columns }
        };
        // Reading one record now refuses a wrong or empty file before the caller changes anything.
        let Some(first) = records.next_rows()? else {
            let problem = "the file has no rows. Add some, each with a concept, a culture and an assertion.";
            return Err(InputError::new(&path, None, problem));
        };
        Ok(Self { records: Some(records), pending: first.into_iter() })
    }
}

impl Iterator for Assertions {
    type Item = Result<ImportedRow, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(row) = self.pending.next() {
                return Some(Ok(row));
            }
            match self.records.as_mut()?.next_rows() {
                Ok(Some(rows)) => self.pending = rows.into_iter(),
                ending => {
                    self.records = None;
                    return ending.err().map(Err);
                }
            }
        }
    }
}

impl Records {
    fn next_rows(&mut self) -> Result<Option<Vec<ImportedRow>>, InputError> {
        match self {
            Self::Json(records) => records.next(rows_of_record),
            Self::Table { table, columns, freq } => {
                let Some(row) = table.next_row()? else { return Ok(None) };
                let freq = freq.map_or("", |column| row.get(column));
                let imported = checked_row(columns.map(|column| row.get(column)), freq, row.line);
                Ok(Some(vec![imported.map_err(|problem| table.error(row.line, problem))?]))
            }
        }
    }
}

fn rows_of_record(record: &Object, line: u64) -> Result<Vec<ImportedRow>, String> {
    let members = record.objects("cluster")?;
    if members.is_empty() {
        return Ok(vec![row_of_object(record, line)?]);
    }
    let read = |(member, number): (&Object, usize)| {
        row_of_object(member, line).map_err(|problem| format!("in member {number} of \"cluster\", {problem}"))
    };
    members.iter().zip(1..).map(read).collect()
}

fn row_of_object(object: &Object, line: u64) -> Result<ImportedRow, String> {
    let [concept, culture, text] = REQUIRED.map(|name| match object.text(name)? {
        None if !object.has(name) => Err(format!("no \"{name}\" field; found {}. Add or rename it.", object.names())),
        value => Ok(value.unwrap_or_default()),
    });
    checked_row([&concept?, &culture?, &text?], &object.text("freq")?.unwrap_or_default(), line)
}

fn checked_row([concept, culture, text]: [&str; 3], freq: &str, line: u64) -> Result<ImportedRow, String> {
    let assertion = Assertion {
        concept: required("concept", concept, MAX_NAME_CHARS)?.to_owned(),
        culture: required("culture", culture, MAX_NAME_CHARS)?.to_owned(),
        text: required("assertion", text, MAX_SENTENCE_CHARS)?.to_owned(),
    };
    Ok(ImportedRow { assertion, freq: frequency(freq)?, line })
}
