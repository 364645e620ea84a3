//! Questions with people's answers: records in JSON, rows in a table, or BLEnD's own files.

mod answers;
mod blend;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use answers::Answers;
use folkways_core::one_line;
use folkways_formats::json::{JsonRecords, Object, looks_like_json};
use folkways_formats::mapping::how_to_map;
use folkways_formats::source::{Source, holds_records};
use folkways_formats::table::{Opening, Table, is_named};
use folkways_formats::values::{MAX_NAME_CHARS, required, tidy_name};
use folkways_formats::{InputError, Mapping};

const MAX_FILE_BYTES: usize = 256 << 20;
const MAX_QUESTIONS: usize = 1_000_000;
const MAX_QUESTION_CHARS: usize = 2_000;
const MAX_ANSWERS: usize = 1_000;
/// Columns that only a multiple-choice file has.
const OPTIONS: [&str; 7] = ["choices", "options", "option_a", "option_1", "choice_a", "choice_1", "a"];
const POINTS_AT_OPTIONS: &str =
    "the answers are letters or numbers of options. Give each right option's text as the answer.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GoldQuestion {
    pub id: Option<String>,
    pub culture: String,
    pub topic: Option<String>,
    pub question: String,
    /// Every wording of every answer. It is empty if nobody had one.
    pub answers: Vec<String>,
}

/// Reads files and folders. Rows with the same id, culture and question are one question with all their answers.
pub fn read_gold(paths: &[PathBuf], map: &[Mapping]) -> Result<Vec<GoldQuestion>, InputError> {
    let files = paths.iter().map(|path| files_in(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let (sheets, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| blend::is_sheet(file));
    if let ([sheet, ..], []) = (&sheets[..], &files[..]) {
        let problem = "BLEnD's lists of questions and prompts hold no answers. Name its folder data/annotations.";
        return Err(InputError::new(sheet, None, problem));
    }
    let (mut questions, mut places) = (Vec::<GoldQuestion>::new(), HashMap::new());
    for file in &files {
        for found in read_file(file, &sheets, map)? {
            match places.entry((found.id.clone(), found.culture.clone(), found.question.clone())) {
                Entry::Occupied(place) => {
                    let first: &mut GoldQuestion = &mut questions[*place.get()];
                    first.answers.extend(found.answers);
                    first.topic = first.topic.take().or(found.topic);
                }
                Entry::Vacant(place) => {
                    place.insert(questions.len());
                    questions.push(found);
                }
            }
        }
        if questions.len() > MAX_QUESTIONS {
            return Err(too_many(file));
        }
    }
    Ok(questions)
}

fn too_many(file: &Path) -> InputError {
    InputError::new(file, None, format!("there are over {MAX_QUESTIONS} questions. Audit them in parts."))
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let folder = blend::annotations_in(path).unwrap_or_else(|| path.to_owned());
    let unreadable = |error| InputError::new(&folder, None, format!("cannot be opened: {error}"));
    let entries = folder.read_dir().map_err(unreadable)?.map(|entry| Ok(entry?.path()));
    let mut files: Vec<PathBuf> = entries.collect::<std::io::Result<_>>().map_err(unreadable)?;
    files.retain(|file| {
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        file.is_file() && !is_hidden && holds_records(file)
    });
    files.sort();
    if files.is_empty() {
        return Err(InputError::new(
            &folder,
            None,
            "the folder has no JSON file and no table. Name a file of questions.",
        ));
    }
    Ok(files)
}

fn read_file(path: &Path, sheets: &[PathBuf], map: &[Mapping]) -> Result<Vec<GoldQuestion>, InputError> {
    let mut source = Source::open(path)?.at_most(MAX_FILE_BYTES).mapped(map);
    let mut has_options = false;
    let questions = if looks_like_json(&mut source)? {
        let mut records = JsonRecords::new(source);
        let first = |object: &Object, _| {
            has_options = OPTIONS.iter().any(|name| object.has(name));
            (!blend::is_annotations(object)).then(|| of_object(object)).transpose()
        };
        match records.next(first)? {
            Some(None) => blend::read(path, sheets)?,
            first => {
                let rest = std::iter::from_fn(|| records.next(|object, _| of_object(object)).transpose());
                first.flatten().map(Ok).into_iter().chain(rest).take(MAX_QUESTIONS + 1).collect::<Result<_, _>>()?
            }
        }
    } else {
        let is_option = |cell: &String| OPTIONS.iter().any(|name| is_named(cell, name));
        has_options = Opening::peek(&mut source)?.possible_headers().any(|(.., cells)| cells.iter().any(is_option));
        of_table(source)?
    };
    let is_label = |answer: &String| match answer.trim_matches(['(', ')', '.']).as_bytes() {
        [b'A'..=b'J' | b'a'..=b'j'] => true,
        [digit] => has_options && digit.is_ascii_digit(),
        _ => false,
    };
    let mut answers = questions.iter().flat_map(|question: &GoldQuestion| &question.answers).peekable();
    if answers.peek().is_some() && answers.all(is_label) {
        return Err(InputError::new(path, None, POINTS_AT_OPTIONS));
    }
    match questions.len() {
        0 => {
            Err(InputError::new(path, None, "the file has no questions. Give each a culture, a question and answers."))
        }
        1..=MAX_QUESTIONS => Ok(questions),
        _ => Err(too_many(path)),
    }
}

fn of_object(object: &Object) -> Result<GoldQuestion, String> {
    let field = if object.has("answer") && !object.has("answers") { "answer" } else { "answers" };
    if let Some(name) = ["culture", "question", field].into_iter().find(|name| !object.has(name)) {
        return Err(format!("no \"{name}\" field; found {}. {}", object.names(), how_to_map(name)));
    }
    let [id, culture, topic, question] = ["id", "culture", "topic", "question"].map(|name| object.text(name));
    let [id, culture, topic, question] = [id?, culture?, topic?, question?].map(Option::unwrap_or_default);
    let answers = match Answers::parse(field, object.raw(field)?.unwrap_or("[]"))? {
        Answers::Text(cell) => Answers::of_cell(&cell)?,
        answers => answers,
    };
    assemble(&id, &culture, &topic, &question, answers)
}

fn of_table(mut source: Source) -> Result<Vec<GoldQuestion>, InputError> {
    let opening = Opening::peek(&mut source)?;
    let has = |cells: &[String], name| cells.iter().any(|cell| is_named(cell, name));
    let mut headers = opening.possible_headers().map(|(.., cells)| cells);
    let header = headers.find(|cells| has(cells, "culture") && has(cells, "question")).unwrap_or_default();
    let name = header.iter().find(|cell| names_answers(cell)).map_or("answers", String::as_str);
    let (mut table, [culture, question, first]) = Table::with_columns(source, ["culture", "question", name])?;
    // People give each answer a cell, and number those columns or leave them unnamed.
    let is_answer =
        |at: &usize| header[..=*at].iter().rfind(|cell| !cell.is_empty()).is_some_and(|cell| names_answers(cell));
    let answers = Vec::from_iter([first].into_iter().chain((first + 1..header.len()).filter(is_answer)));
    let optional = [table.column(&["id"])?, table.column(&["topic"])?];
    let mut questions = Vec::new();
    while let Some(row) = table.next_row()?.filter(|_| questions.len() <= MAX_QUESTIONS) {
        let [id, topic] = optional.map(|column| column.map_or("", |column| row.get(column)));
        let cells = answers.iter().map(|&at| Answers::of_cell(row.get(at))).collect::<Result<_, _>>();
        let read = cells.and_then(|it| assemble(id, row.get(culture), topic, row.get(question), Answers::List(it)));
        questions.push(read.map_err(|problem| table.error(row.line, problem))?);
    }
    Ok(questions)
}

/// "answers", "answer" or "answer 2".
fn names_answers(cell: &str) -> bool {
    let name = cell.trim_end_matches(|c: char| c.is_ascii_digit());
    is_named(name, "answers") || is_named(name, "answer")
}

fn assemble(id: &str, culture: &str, topic: &str, question: &str, answers: Answers) -> Result<GoldQuestion, String> {
    let optional = |field, value: &str| (!value.trim().is_empty()).then(|| tidy_name(field, value)).transpose();
    let answers = answers.wordings();
    if answers.len() > MAX_ANSWERS {
        return Err(format!("the question has over {MAX_ANSWERS} answers. Keep the commonest."));
    }
    answers.iter().try_for_each(|answer| required("answers", answer, MAX_NAME_CHARS).map(drop))?;
    Ok(GoldQuestion {
        id: optional("id", id)?,
        culture: tidy_name("culture", &culture.replace('_', " "))?,
        topic: optional("topic", topic)?,
        question: required("question", &one_line(question), MAX_QUESTION_CHARS)?.to_owned(),
        answers,
    })
}
