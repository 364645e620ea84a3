//! Streams the objects of a JSON file, whether they stand one a line, spread over lines, or in an array.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::decode::count_lines;
use super::error::{quoted, quoted_list};
use super::mapping::renamed;
use super::source::{MAX_RECORD_BYTES, Source, is_filler};
use super::table::is_named;
use super::values::is_invisible;
use super::{InputError, Mapping};

/// Whether the file opens like JSON. A title such as `[draft] notes` does not.
pub fn looks_like_json(source: &mut Source) -> Result<bool, InputError> {
    let mut lines = source.available()?.lines().map(str::trim);
    let first = lines.find(|line| !is_filler(line) && !line.starts_with("//") && !is_hash_note(line)).unwrap_or("");
    let inside = first.strip_prefix('[').map(str::trim_start);
    Ok(first.starts_with('{') || inside.is_some_and(|rest| rest.is_empty() || rest.starts_with(['{', '[', ']', '"'])))
}

fn is_hash_note(line: &str) -> bool {
    line.starts_with('#') && !line.contains([',', ';', '\t'])
}

pub struct JsonRecords {
    source: Source,
    /// The line of the `[` that is still open.
    open_array: Option<u64>,
    /// The mappings that no record has had a field for.
    unmatched: Vec<Mapping>,
}

impl JsonRecords {
    pub fn new(source: Source) -> Self {
        Self { unmatched: source.map().to_vec(), source, open_array: None }
    }

    /// Hands the next object and its first line to `read`, whose error is reported at that line.
    pub fn next<T>(&mut self, read: impl FnOnce(&Object, u64) -> Result<T, String>) -> Result<Option<T>, InputError> {
        if !self.seek_object()? {
            return self
                .unmatched
                .first()
                .map_or(Ok(None), |it| Err(InputError::new(self.source.path(), None, it.unmatched())));
        }
        let (line, map) = (self.source.line(), self.source.map().to_vec());
        let too_long =
            || format!("the record is over {} MiB long. Close it, or split it into several.", MAX_RECORD_BYTES >> 20);
        loop {
            let text = self.source.available()?;
            let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object>();
            let error = match objects.next() {
                None => return Ok(None),
                Some(Err(error)) => error,
                Some(Ok(mut object)) => {
                    self.unmatched.retain(|it| !object.0.iter().any(|(name, _)| it.names(&name.0)));
                    object.rename(&map);
                    let length = objects.byte_offset();
                    let result = if length > MAX_RECORD_BYTES { Err(too_long()) } else { read(&object, line) };
                    self.source.consume(length);
                    return result.map(Some).map_err(|problem| self.source.error(line, problem));
                }
            };
            // The buffer may end inside the record. In a number, serde reports that as a syntax error.
            let (is_on_last_line, is_full) = (error.line() as u64 > count_lines(text), text.len() > MAX_RECORD_BYTES);
            if is_full && error.is_eof() {
                return Err(self.source.error(line, too_long()));
            }
            if is_full || !is_on_last_line || !self.source.read_more()? {
                return Err(self.syntax_error(line, &error));
            }
        }
    }

    fn syntax_error(&self, first_line: u64, error: &serde_json::Error) -> InputError {
        if error.is_eof() {
            let problem = "the record that starts here is cut short. Close its quotes and brackets, or remove it.";
            return self.source.error(first_line, problem);
        }
        let line = first_line + (error.line() as u64).saturating_sub(1);
        let start = if line == first_line { String::new() } else { format!(" that starts on line {first_line}") };
        let cause = cause(error);
        let hint = if cause == "expected value" { " A missing value is written null, not NaN or None." } else { "" };
        self.source.error(line, format!("invalid JSON: {cause}. Fix or remove the record{start}.{hint}"))
    }

    /// Moves to the next `{`, past the punctuation and comments between records.
    fn seek_object(&mut self) -> Result<bool, InputError> {
        loop {
            let line = self.source.line();
            let rest = self.source.available()?;
            let gap =
                rest.len() - rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || is_invisible(c)).len();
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
}

/// serde's message without its position, which counts from the record and not from the file.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
}

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A JSON object whose values are parsed only when asked for. Names match in any letter case.
pub struct Object<'a>(Vec<(Text<'a>, &'a RawValue)>);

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
            Err(error) => Err(format!("\"{name}\" is invalid JSON: {}. Fix its \\u escapes.", cause(&error))),
        }
    }

    pub(super) fn rename(&mut self, map: &[Mapping]) {
        for (Text(name), _) in &mut self.0 {
            renamed(map, name).into_iter().for_each(|new| *name = new.into());
        }
    }

    /// Each field that is not null: a string as text, and anything else as JSON.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&str, Cow<'a, str>)> {
        let text = |raw: &'a str| serde_json::from_str(raw).map_or(raw.into(), |Text(text)| text);
        self.0.iter().filter(|it| it.1.get() != "null").map(move |(name, value)| (&*name.0, text(value.get())))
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
