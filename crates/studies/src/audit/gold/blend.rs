//! BLEnD's own files. `annotations/Spain_data.json` has the answers by question id, and
//! `questions/Spain_questions.csv` has the topics.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use folkways_formats::error::quoted;
use folkways_formats::json::Object;
use folkways_formats::source::Source;
use folkways_formats::table::Table;
use folkways_formats::{InputError, read_text};
use serde_json::value::RawValue;

use super::{Answers, GoldQuestion, assemble};

/// The folder of answers in a copy of the repository, or of its `data`.
pub fn annotations_in(folder: &Path) -> Option<PathBuf> {
    ["annotations", "data/annotations"].map(|within| folder.join(within)).into_iter().find(|path| path.is_dir())
}

/// Whether `file` is one of the tables that stand beside the answers. A user's table of that name has a culture.
pub fn is_sheet(file: &Path) -> bool {
    let has = |column| Source::open(file).and_then(|source| Table::with_columns(source, [column])).is_ok();
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    (name.ends_with("_questions.csv") || name.ends_with("_prompts.csv")) && has("translation") && !has("culture")
}

/// Whether a file's first object is keyed by question ids, and so is no record.
pub fn is_annotations(object: &Object) -> bool {
    !["culture", "question", "answers", "id"].iter().any(|name| object.has(name))
}

/// `sheets` are tables that the user named, which may hold the topics.
pub fn read(path: &Path, sheets: &[PathBuf]) -> Result<Vec<GoldQuestion>, InputError> {
    if !path.is_file() {
        return Err(InputError::new(
            path,
            None,
            "BLEnD's culture is in the name of its file. Name the file, not a pipe.",
        ));
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let culture = stem.rsplit_once("_data").map_or(&*stem, |(culture, _)| culture);
    let text = read_text(path)?;
    let fix = "Give records with \"culture\", \"question\" and \"answers\", or one of BLEnD's annotation files.";
    let entries: HashMap<String, &RawValue> = serde_json::from_str(&text)
        .map_err(|_| InputError::new(path, Some(1), format!("the first record has no \"question\" field. {fix}")))?;
    let start = |raw: &RawValue| raw.get().as_ptr().addr() - text.as_ptr().addr();
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|(_, raw)| start(raw));

    let topics = topics(path, culture, sheets)?;
    let question = |id: &str, raw: &RawValue| {
        let object = serde_json::from_str::<Object>(raw.get()).ok().filter(|object| object.has("annotations"));
        let object = object.ok_or_else(|| format!("{} is no question with \"annotations\". {fix}", quoted(id)))?;
        let question = object.text("en_question")?.unwrap_or_default();
        let answers = Answers::parse("annotations", object.raw("annotations")?.unwrap_or("[]"))?;
        // Early releases word the English question alike for every culture.
        let question = question.replace("your country", &culture.replace('_', " "));
        assemble(id, culture, topics.get(id).map_or("", String::as_str), &question, answers)
    };
    let located = |(id, raw): (String, &RawValue)| {
        let line = || text[..start(raw)].matches('\n').count() as u64 + 1;
        question(&id, raw).map_err(|problem| InputError::new(path, Some(line()), problem))
    };
    entries.into_iter().map(located).collect()
}

/// Each question's topic, if the table of questions is at hand.
fn topics(annotations: &Path, culture: &str, sheets: &[PathBuf]) -> Result<HashMap<String, String>, InputError> {
    let (name, folder) = (format!("{culture}_questions.csv"), annotations.parent().unwrap_or(Path::new("")));
    let named = sheets.iter().filter(|sheet| sheet.ends_with(&name)).cloned();
    let mut places = named.chain([folder.join(&name), folder.join("../questions").join(&name)]);
    let mut topics = HashMap::new();
    if let Some(sheet) = places.find(|place| place.is_file()) {
        let (mut table, [id, topic]) = Table::with_columns(Source::open(&sheet)?.small(), ["id", "topic"])?;
        while let Some(row) = table.next_row()? {
            topics.insert(row.get(id).to_owned(), row.get(topic).to_owned());
        }
    }
    Ok(topics)
}
