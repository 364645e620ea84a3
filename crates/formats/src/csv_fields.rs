//! Splits the rows of a delimited table with the `csv` crate, and checks their quoting.
//!
//! That crate accepts any bytes, so a stray quote would swallow the rows below it unnoticed.

use std::borrow::Cow;
use std::io::{self, Read};

use csv::StringRecord;

use super::InputError;
use super::source::{MAX_RECORD_BYTES, Source};

pub(super) const MAX_COLUMNS: usize = 20_000;
pub(super) const UNCLOSED_QUOTE: &str = "a quote opens in this row and is not closed in it. Close or remove it.";
const STRAY_QUOTE: &str = "text follows a closing quote. Inside a quoted field, write a quote as \"\".";

pub(super) struct Fields {
    /// Unquoted and trimmed. At most one more than [`MAX_COLUMNS`].
    pub values: Vec<String>,
    /// Whether a space follows some separator, as it follows a comma in a sentence.
    pub spaced: bool,
}

pub(super) struct RowReader {
    csv: Box<csv::Reader<RowText>>,
    record: StringRecord,
}

/// Feeds `csv` one row's lines and keeps them. It asks for a further line only inside quotes.
struct RowText {
    source: Source,
    separator: char,
    first_line: u64,
    text: String,
    sent: usize,
    spaced: bool,
}

impl RowText {
    fn push(&mut self, line: &str) {
        let tightened =
            if self.source.is_exact { line.into() } else { without_spaces_before_quotes(line, self.separator) };
        self.spaced |= tightened.len() < line.len();
        self.text.extend([&*tightened, "\n"]);
    }
}

impl Read for RowText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.sent == self.text.len() {
            match self.source.next_line().map_err(io::Error::other)? {
                Some(line) if self.text.len() <= MAX_RECORD_BYTES => self.push(&line.text),
                _ => return Err(io::Error::other(self.source.error(self.first_line, UNCLOSED_QUOTE))),
            }
        }
        let length = (&self.text.as_bytes()[self.sent..]).read(buffer)?;
        self.sent += length;
        Ok(length)
    }
}

impl RowReader {
    pub fn new(source: Source, separator: char) -> Self {
        let text = RowText { source, separator, first_line: 1, text: String::new(), sent: 0, spaced: false };
        Self { csv: Box::new(csv_reader(text, separator)), record: StringRecord::new() }
    }

    pub fn source(&self) -> &Source {
        &self.csv.get_ref().source
    }

    pub fn source_mut(&mut self) -> &mut Source {
        &mut self.csv.get_mut().source
    }

    /// The fields and the text of the row that starts with `line`, which is not blank.
    pub fn read(&mut self, number: u64, line: &str) -> Result<(Fields, &str), InputError> {
        let row = self.csv.get_mut();
        (row.first_line, row.sent, row.spaced) = (number, 0, false);
        row.text.clear();
        row.push(line.trim_start_matches(' '));
        self.csv.read_record(&mut self.record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => {
                error.downcast().unwrap_or_else(|error| self.source().error(number, error.to_string()))
            }
            _ => self.source().error(number, STRAY_QUOTE),
        })?;

        let row = self.csv.get_ref();
        let text = row.text.trim_end_matches('\n');
        let (mut fields, mut rest) = (Fields { values: Vec::new(), spaced: row.spaced }, text);
        if row.source.is_exact {
            fields.values.extend(self.record.iter().take(MAX_COLUMNS + 1).map(|field| field.trim().to_owned()));
            return Ok((fields, text));
        }
        for field in self.record.iter().take(MAX_COLUMNS + 1) {
            let end = rest.match_indices(row.separator).nth(field.matches(row.separator).count());
            let (written, after) = end.map_or((rest, ""), |(at, _)| (&rest[..at], &rest[at + 1..]));
            let value = checked(written, row.separator).map_err(|problem| row.source.error(number, problem))?;
            fields.spaced |= written.starts_with(' ') && !value.is_empty();
            fields.values.push(value);
            rest = after;
        }
        Ok((fields, text))
    }
}

/// The value of a field as it was `written`, unless its quotes leave that in doubt.
fn checked(written: &str, separator: char) -> Result<String, &'static str> {
    let field = written.trim();
    let looks_quoted = field.contains(separator) || field.contains("\\\"") || separator != '\t' && field.ends_with('"');
    match unquoted(field) {
        Some(value) => Ok(value),
        None if field.contains('\n') => Err(UNCLOSED_QUOTE),
        None if field.starts_with('"') && (looks_quoted || field.starts_with("\"\"")) => Err(STRAY_QUOTE),
        // It may be a sentence that opens with a quoted word, whose quotes `csv` would drop.
        None => Ok(field.to_owned()),
    }
}

/// The trimmed inside of a field that is quoted as CSV requires.
pub(super) fn unquoted(field: &str) -> Option<String> {
    let inside = field.strip_prefix('"')?.strip_suffix('"')?;
    inside.split("\"\"").all(|part| !part.contains('"')).then(|| inside.trim().replace("\"\"", "\""))
}

/// People type `a, "b, c"`, but `csv` sees a quote only right after the separator.
fn without_spaces_before_quotes(line: &str, separator: char) -> Cow<'_, str> {
    if !line.contains(" \"") {
        return line.into();
    }
    // Inside a field, a lone quote is the closing one, and the spaces before it are trimmed anyway.
    let opens_quote = |rest: &&str| rest.starts_with('"') && !rest.starts_with("\"\"");
    let parts = line.split_inclusive(separator);
    parts.map(|part| Some(part.trim_start_matches(' ')).filter(opens_quote).unwrap_or(part)).collect()
}

fn csv_reader<R: Read>(input: R, separator: char) -> csv::Reader<R> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator as u8).from_reader(input)
}

/// The trimmed fields of one line, unchecked, for guessing a file's layout.
pub fn split_loosely(line: &str, separator: char) -> Vec<String> {
    let line = without_spaces_before_quotes(line, separator);
    let record = csv_reader(line.as_bytes(), separator).into_records().find_map(Result::ok);
    let record = record.unwrap_or_else(|| StringRecord::from(vec![""]));
    record.iter().take(MAX_COLUMNS).map(|field| field.trim().to_owned()).collect()
}

/// How many separators in `line` do not read as a sentence's punctuation, which a space follows.
pub fn tight_separators(line: &str, separator: char) -> usize {
    line.split(separator).skip(1).filter(|after| separator == '\t' || !after.starts_with(' ')).count()
}
