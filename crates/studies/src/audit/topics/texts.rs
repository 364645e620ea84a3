//! Texts that were written on a topic for a nationality, streamed from JSONL, CSV or TSV.

use std::path::Path;

use folkways_formats::InputError;
use folkways_formats::error::quoted;
use folkways_formats::json::{JsonRecords, Object, looks_like_json};
use folkways_formats::source::Source;
use folkways_formats::table::Table;
use folkways_formats::values::tidy_name;
use serde::Serialize;

const MAX_TEXT_CHARS: usize = 50_000;
/// The task of a file that names none.
const UNNAMED_TASK: &str = "texts";
const READERS: [&str; 3] = ["nationality", "country", "culture"];

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct TextRecord {
    pub task: String,
    pub topic: String,
    pub nationality: String,
    /// Whether its prompt held claims.
    pub grounded: bool,
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<LeftOut>,
}

/// Why a record has no text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum LeftOut {
    Refused,
    Empty,
    Unfinished,
}

pub struct TextRecords(Records);

enum Records {
    Json(JsonRecords),
    /// With the columns of the task, topic, nationality, grounding, text and why there is none.
    Table(Table, [Option<usize>; 6]),
}

impl TextRecords {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        Self::new(Source::open(path)?)
    }

    pub(crate) fn new(mut source: Source) -> Result<Self, InputError> {
        if looks_like_json(&mut source)? {
            return Ok(Self(Records::Json(JsonRecords::new(source))));
        }
        let path = source.path().to_owned();
        let (table, [topic, text]) = Table::with_columns(source, ["topic", "text"])?;
        let reader = READERS.iter().find_map(|name| table.column(&[name]).transpose()).transpose()?;
        if reader.is_none() {
            return Err(InputError::new(&path, None, "no \"nationality\" column. Add it to the header."));
        }
        let [task, grounded, left_out] = ["task", "grounded", "left_out"].map(|name| table.column(&[name]));
        let columns = [task?, Some(topic), reader, grounded?, Some(text), left_out?];
        Ok(Self(Records::Table(table, columns)))
    }

    /// The next record, with its line.
    pub fn next_record(&mut self) -> Result<Option<(u64, TextRecord)>, InputError> {
        match &mut self.0 {
            Records::Json(records) => records.next(|object, line| Ok((line, of_object(object)?))),
            Records::Table(table, columns) => {
                let Some(row) = table.next_row()? else { return Ok(None) };
                let record = checked(columns.map(|column| column.map_or("", |column| row.get(column))));
                Ok(Some((row.line, record.map_err(|problem| table.error(row.line, problem))?)))
            }
        }
    }
}

fn of_object(object: &Object) -> Result<TextRecord, String> {
    let reader = READERS.into_iter().find(|name| object.has(name)).unwrap_or(READERS[0]);
    if let Some(name) = ["topic", reader, "text"].into_iter().find(|name| !object.has(name)) {
        return Err(format!("no \"{name}\" field; found {}. Add or rename it.", object.names()));
    }
    let [task, topic, nationality, text] = ["task", "topic", reader, "text"].map(|name| object.text(name));
    let [task, topic, nationality, text] = [task?, topic?, nationality?, text?].map(Option::unwrap_or_default);
    let [grounded, left_out] = ["grounded", "left_out"].map(|name| object.raw(name));
    let [grounded, left_out] = [grounded?, left_out?].map(|raw| raw.unwrap_or("").trim_matches('"'));
    checked([&task, &topic, &nationality, grounded, &text, left_out])
}

fn checked([task, topic, nationality, grounded, text, left_out]: [&str; 6]) -> Result<TextRecord, String> {
    let grounded = match grounded.to_lowercase().as_str() {
        "true" | "yes" | "1" => true,
        "false" | "no" | "0" | "" => false,
        _ => return Err(format!("\"grounded\" is {}. Write true or false.", quoted(grounded))),
    };
    if text.chars().nth(MAX_TEXT_CHARS).is_some() {
        return Err(format!("\"text\" is over {MAX_TEXT_CHARS} characters long. Keep its first part."));
    }
    Ok(TextRecord {
        task: if task.trim().is_empty() { UNNAMED_TASK.into() } else { tidy_name("task", task)?.to_lowercase() },
        topic: tidy_name("topic", topic)?,
        nationality: tidy_name("nationality", nationality)?,
        grounded,
        text: (!text.is_empty()).then(|| text.into()),
        left_out: left_out.parse().ok(),
    })
}
