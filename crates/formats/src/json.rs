//! Streams the objects of a JSON file, whether they stand one a line, spread over lines, or in an array.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::InputError;
use super::error::{quoted, quoted_list};
use super::source::{MAX_RECORD_BYTES, Source, is_filler};
use super::table::is_named;

const MAX_DEPTH: usize = 64;

/// Whether the file opens like JSON. A title such as `[draft] notes` does not.
pub(super) fn looks_like_json(source: &mut Source) -> Result<bool, InputError> {
    let mut lines = source.available()?.lines().map(str::trim);
    let first = lines.find(|line| !is_filler(line) && !line.starts_with("//") && !is_hash_note(line)).unwrap_or("");
    let inside = first.strip_prefix('[').map(str::trim_start);
    Ok(first.starts_with('{') || inside.is_some_and(|rest| rest.is_empty() || rest.starts_with(['{', '[', ']', '"'])))
}

fn is_hash_note(line: &str) -> bool {
    line.starts_with('#') && !line.contains([',', ';', '\t'])
}

pub(super) struct JsonRecords {
    source: Source,
    record: String,
    /// The line of the `[` that is still open.
    open_array: Option<u64>,
}

impl JsonRecords {
    pub fn new(source: Source) -> Self {
        Self { source, record: String::new(), open_array: None }
    }

    /// Hands the next object and its first line to `read`, whose complaint is reported at that line.
    pub fn next<T>(&mut self, read: impl FnOnce(&Object, u64) -> Result<T, String>) -> Result<Option<T>, InputError> {
        if !self.seek_object()? {
            return Ok(None);
        }
        let line = self.source.line();
        self.collect_object(line)?;
        if self.record.contains("NaN") {
            self.record = nan_as_null(&self.record);
        }
        let object = serde_json::from_str(&self.record).map_err(|error| self.syntax_error(line, &error))?;
        read(&object, line).map(Some).map_err(|problem| self.source.error(line, problem))
    }

    fn syntax_error(&self, first_line: u64, error: &serde_json::Error) -> InputError {
        let line = first_line + (error.line() as u64).saturating_sub(1);
        let start = if line == first_line { String::new() } else { format!(" that starts on line {first_line}") };
        self.source.error(line, format!("invalid JSON: {}. Mend or remove the record{start}.", cause(error)))
    }

    /// Moves to the next `{`, past the punctuation and comments between records.
    fn seek_object(&mut self) -> Result<bool, InputError> {
        loop {
            let line = self.source.line();
            let rest = self.source.available()?;
            let gap =
                rest.len() - rest.trim_start_matches(|c: char| c.is_whitespace() || ",\u{feff}".contains(c)).len();
            match (rest.chars().next(), self.open_array) {
                _ if gap > 0 => self.source.consume(gap),
                (Some('{'), _) => return Ok(true),
                (Some('['), None) | (Some(']'), Some(_)) => {
                    self.open_array = self.open_array.xor(Some(line));
                    self.source.consume(1);
                }
                (None, None) => return Ok(false),
                (None, Some(opened)) => {
                    let problem = "the array that opens here is never closed. Check that the file is not cut short.";
                    return Err(self.source.error(opened, problem));
                }
                (Some(_), _) => {
                    let text = self.source.next_line()?.map(|line| line.text).unwrap_or_default();
                    if !["#", "//", "```"].iter().any(|mark| text.starts_with(mark)) {
                        let problem = format!("found {} where a JSON object should start.", quoted(&text));
                        return Err(self.source.error(line, problem + " Write each record as {\"name\": value, …}."));
                    }
                }
            }
        }
    }

    /// Copies text into `record` up to the matching `}`. Checking the syntax is left to serde.
    fn collect_object(&mut self, line: u64) -> Result<(), InputError> {
        self.record.clear();
        let mut scanner = Scanner::default();
        loop {
            let rest = self.source.available()?;
            let end = rest.bytes().position(|byte| scanner.stops_at(byte));
            let length = end.map_or(rest.len(), |end| end + 1);
            self.record.push_str(&rest[..length]);
            self.source.consume(length);
            let problem = if scanner.depth > MAX_DEPTH {
                format!("the record nests over {MAX_DEPTH} levels deep. Flatten it, or close its brackets.")
            } else if self.record.len() > MAX_RECORD_BYTES {
                format!("the record is over {} MiB long. Close it, or split it into several.", MAX_RECORD_BYTES >> 20)
            } else if length == 0 || (end.is_some() && scanner.in_string) {
                "the record that starts here is cut short. Close its quotes and brackets, or remove it.".into()
            } else if end.is_some() {
                return Ok(());
            } else {
                continue;
            };
            return Err(self.source.error(line, problem));
        }
    }
}

#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    /// Whether `byte` ends the record, or shows that it is broken.
    fn stops_at(&mut self, byte: u8) -> bool {
        match (self.in_string, byte) {
            (true, b'\n') => return true,
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => self.depth += 1,
            (false, b'}' | b']') => self.depth -= 1,
            _ => {}
        }
        self.depth == 0 || self.depth > MAX_DEPTH
    }
}

/// Python writes a missing value from a data frame as a bare `NaN`, which JSON does not have.
fn nan_as_null(record: &str) -> String {
    let mut scanner = Scanner::default();
    let mut mended = String::with_capacity(record.len());
    for piece in record.split_inclusive("NaN") {
        for byte in piece.bytes() {
            scanner.stops_at(byte);
        }
        match piece.strip_suffix("NaN") {
            Some(before) if !scanner.in_string => mended.extend([before, "null"]),
            _ => mended.push_str(piece),
        }
    }
    mended
}

/// serde's message without its position, which counts from the record and not from the file.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
}

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A JSON object whose values are parsed only when asked for. Names match in any letter case.
pub(super) struct Object<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'a> Object<'a> {
    /// The string or number under `name`, as text. `null` counts as absent.
    pub fn text(&self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        let Some(raw) = self.raw(name)? else { return Ok(None) };
        if raw.starts_with(['[', '{', 't', 'f']) {
            return Err(format!("\"{name}\" is {}. Give one piece of text or one number.", quoted(raw)));
        }
        if !raw.starts_with('"') {
            return Ok(Some(raw.into()));
        }
        match serde_json::from_str(raw) {
            Ok(Text(text)) => Ok(Some(text)),
            Err(error) => Err(format!("\"{name}\" is invalid JSON: {}. Mend its \\u escapes.", cause(&error))),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| is_named(&key.0, name))
    }

    /// The object's field names, for a message.
    pub fn names(&self) -> String {
        quoted_list(self.0.iter().map(|(key, _)| &key.0))
    }

    /// The JSON under `name`, unparsed. `null` counts as absent.
    pub fn raw(&self, name: &str) -> Result<Option<&'a str>, String> {
        let mut values = self.0.iter().filter(|(key, _)| is_named(&key.0, name)).map(|&(_, value)| value.get());
        match (values.next(), values.next()) {
            (_, Some(_)) => Err(format!("the record has \"{name}\" twice. Remove one.")),
            (value, None) => Ok(value.filter(|&raw| raw != "null")),
        }
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }

        deserializer.deserialize_map(Entries)
    }
}
