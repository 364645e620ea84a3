//! The small files that go with a transcript: speakers' profiles, and norms to check it against.

use std::collections::BTreeMap;
use std::path::Path;

use folkways_core::one_line;
use folkways_formats::InputError;
use folkways_formats::error::quoted;
use folkways_formats::json::{JsonRecords, Object, looks_like_json};
use folkways_formats::seeds::list::{list_entry, without_mark};
use folkways_formats::source::{Line, Source, is_filler, is_sheet};
use folkways_formats::table::{Opening, Table, is_named};
use folkways_formats::values::{MAX_NAME_CHARS, required};
use serde::Deserialize;

const MAX_NORM_CHARS: usize = 2000;
const NORM: [&str; 3] = ["norm", "assertion", "norms"];

/// A norm that the user gives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatedNorm {
    pub text: String,
    pub culture: Option<String>,
}

impl StatedNorm {
    pub fn new(text: &str, culture: &str) -> Result<Self, String> {
        let text = one_line(required("norm", text, MAX_NORM_CHARS)?);
        Ok(Self { text, culture: Some(one_line(culture)).filter(|culture| !culture.is_empty()) })
    }
}

/// Reads norms as text, one a line, or from the `norm` or `assertion` field of JSON, CSV or TSV.
pub fn read_norms(path: &Path) -> Result<Vec<StatedNorm>, InputError> {
    let (mut source, mut norms) = (Source::open(path)?.small(), Vec::new());
    if looks_like_json(&mut source)? {
        let mut records = JsonRecords::new(source);
        let norm = |object: &Object<'_>, _| {
            let text = object.text(NORM[0])?.or(object.text(NORM[1])?);
            let text = text.ok_or_else(|| format!("no \"norm\" field; found {}. Add or rename it.", object.names()))?;
            StatedNorm::new(&text, &object.text("culture")?.unwrap_or_default())
        };
        while let Some(norm) = records.next(norm)? {
            norms.push(norm);
        }
    } else if let Some(name) = header(&mut source, &NORM)?.or(has_columns(&mut source)?.then_some(NORM[0])) {
        let (mut table, [text]) = Table::with_columns(source, [name])?;
        let culture = table.column(&["culture"])?;
        while let Some(row) = table.next_row()? {
            let norm = StatedNorm::new(row.get(text), culture.map_or("", |column| row.get(column)));
            norms.push(norm.map_err(|problem| table.error(row.line, problem))?);
        }
    } else {
        norms = each_line(source, |line| StatedNorm::new(line, ""))?;
    }
    filled(norms, path, "the file has no norms. Write one on each line.")
}

/// A spreadsheet's file whose first line is no sentence, and has several cells.
fn has_columns(source: &mut Source) -> Result<bool, InputError> {
    let is_row =
        |line: &str| line.contains([',', ';', '\t']) && !line.contains(", ") && !line.ends_with([',', ';', '\t']);
    Ok(is_sheet(source.path()) && source.preview()?.first().is_some_and(|line| is_row(line.text.trim_end_matches(' '))))
}

/// Reads speakers and their cultures: lines of "Name: culture", JSON, or a table with `speaker` and `culture`.
pub fn read_profiles(path: &Path) -> Result<Vec<(String, String)>, InputError> {
    let (mut source, mut profiles) = (Source::open(path)?.small(), Vec::new());
    if looks_like_json(&mut source)? {
        profiles = profiles_in(&source.into_text()?).map_err(|problem| InputError::new(path, None, problem))?;
    } else if let Some(name) = header(&mut source, &["speaker", "name"])? {
        let (mut table, [speaker, culture]) = Table::with_columns(source, [name, "culture"])?;
        while let Some(row) = table.next_row()? {
            profiles
                .push(profile(row.get(speaker), row.get(culture)).map_err(|problem| table.error(row.line, problem))?);
        }
    } else {
        profiles = each_line(source, |line| match line.split_once([':', '：', '=', '\t']) {
            Some((speaker, culture)) => profile(speaker, culture),
            None => Err(format!("{} is not a profile. Write it as \"Name: culture\".", quoted(line))),
        })?;
    }
    filled(profiles, path, "the file has no profiles. Write one on each line, as \"Name: culture\".")
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Profiles {
    One {
        #[serde(alias = "name")]
        speaker: String,
        culture: String,
    },
    Several(Vec<Profiles>),
    ByName(BTreeMap<String, String>),
}

impl Profiles {
    fn pairs(self) -> Vec<(String, String)> {
        match self {
            Self::One { speaker, culture } => vec![(speaker, culture)],
            Self::Several(profiles) => profiles.into_iter().flat_map(Self::pairs).collect(),
            Self::ByName(cultures) => cultures.into_iter().collect(),
        }
    }
}

pub(super) fn profiles_in(json: &str) -> Result<Vec<(String, String)>, String> {
    let values: Result<Vec<Profiles>, _> = serde_json::Deserializer::from_str(json).into_iter().collect();
    let values = values.map_err(|_| "the profiles have the wrong form. Write them as {\"Name\": \"culture\"}.")?;
    Profiles::Several(values).pairs().iter().map(|(speaker, culture)| profile(speaker, culture)).collect()
}

fn profile(speaker: &str, culture: &str) -> Result<(String, String), String> {
    Ok((
        one_line(required("speaker", speaker, MAX_NAME_CHARS)?),
        one_line(required("culture", culture, MAX_NAME_CHARS)?),
    ))
}

fn header(source: &mut Source, names: &[&'static str]) -> Result<Option<&'static str>, InputError> {
    let opening = Opening::peek(source)?;
    let is_there =
        |name: &&str| opening.possible_headers().any(|(.., cells)| cells.iter().any(|it| is_named(it, name)));
    Ok(names.iter().copied().find(is_there))
}

fn each_line<T>(mut source: Source, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, InputError> {
    let mut items = Vec::new();
    while let Some(Line { number, text }) = source.next_line()? {
        let entry = list_entry(without_mark(&text).unwrap_or(&text), None).unwrap_or_else(|_| text.trim().into());
        let is_heading = items.is_empty() && entry.ends_with([':', '：']);
        if !is_filler(&text) && !entry.is_empty() && !is_heading {
            items.push(read(&entry).map_err(|problem| source.error(number, problem))?);
        }
    }
    Ok(items)
}

fn filled<T>(items: Vec<T>, path: &Path, problem: &str) -> Result<Vec<T>, InputError> {
    if items.is_empty() { Err(InputError::new(path, None, problem)) } else { Ok(items) }
}
