//! Narratives, and the turns that have been spoken in them, from plain text, JSON, CSV or TSV.

mod prose;

use std::io::Read;
use std::path::Path;

use folkways_core::{Error, Id, one_line};
use folkways_formats::InputError;
use folkways_formats::json::{JsonRecords, Object, looks_like_json};
use folkways_formats::source::{MAX_RECORD_BYTES, Source, is_sheet};
use folkways_formats::table::{Opening, Table, is_named};
use serde::{Deserialize, Serialize};

/// The most that a narrative may hold with its turns. It fits the embedded model's context.
const MAX_CHARS: usize = 20_000;
const NARRATIVE: &str = "narrative";
const OPTIONAL: [&str; 3] = ["turns", "speaker", "cultures"];

/// A situation, and what has been said in it so far.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Narrative {
    /// Who is where, doing what.
    #[serde(rename = "narrative")]
    pub text: String,
    /// What has been said so far.
    pub turns: Vec<Turn>,
    /// Who speaks next. By default, the last person to have spoken before the latest speaker.
    pub speaker: Option<String>,
    /// The cultures whose claims are searched. By default, those that the text names.
    pub cultures: Vec<String>,
}

/// What one person says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Turn {
    /// Their name.
    pub speaker: String,
    /// Their words, without citation marks.
    pub text: String,
    /// The retrieved claims that the model says it used.
    pub cites: Vec<Id>,
}

impl Turn {
    /// A turn that cites nothing.
    pub fn new(speaker: &str, text: &str) -> Self {
        Self { speaker: one_line(speaker), text: one_line(text), cites: Vec::new() }
    }
}

/// Reads `Name: words`.
impl std::str::FromStr for Turn {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let turn = prose::spoken(line).filter(|turn| !turn.text.is_empty());
        turn.ok_or_else(|| Error::input(prose::not_a_turn(line)))
    }
}

impl Narrative {
    /// A narrative in which nobody has spoken yet.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Reads a file that holds one narrative: prose and then lines of `Name: words`, a JSON object or a table's row.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(read_one(Source::open(path.as_ref())?)?)
    }

    /// Reads what [`from_file`](Self::from_file) does from a stream, which errors call `name`.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        let read = reader.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::input(format!("cannot read {name}: {error}")).with_source(error))?;
        Ok(read_one(Source::from_bytes(Path::new(name), &bytes))?)
    }

    /// The narrative with each part on one line, if it is neither blank nor too long.
    pub fn checked(&self) -> Result<Self, String> {
        let filled = |name: &String| Some(one_line(name)).filter(|name| !name.is_empty());
        let tidy = Self {
            text: one_line(&self.text),
            turns: self.turns.iter().map(|turn| Turn::new(&turn.speaker, &turn.text)).collect(),
            speaker: self.speaker.as_ref().and_then(filled),
            cultures: self.cultures.iter().filter_map(filled).collect(),
        };
        let spoken = tidy.turns.iter().flat_map(|turn| [&turn.speaker, &turn.text]);
        let parts = spoken.chain([&tidy.text]).chain(&tidy.speaker).chain(&tidy.cultures);
        let chars: usize = parts.map(|part| part.chars().count()).sum();
        if tidy.text.is_empty() {
            Err("the narrative is blank. Say in a sentence or two who is where, doing what.".into())
        } else if tidy.turns.iter().any(|turn| turn.speaker.is_empty() || turn.text.is_empty()) {
            Err("a turn lacks its speaker or its text. Fill it in, or remove it.".into())
        } else if chars > MAX_CHARS {
            Err(format!("the narrative and its turns are over {MAX_CHARS} characters long. Keep the last part only."))
        } else {
            Ok(tidy)
        }
    }
}

/// Reads a file of narratives. In plain text each has a line, with its turns below it.
pub fn read_narratives(path: &Path) -> Result<Vec<Narrative>, InputError> {
    let narratives = read(Source::open(path)?, prose::one_a_line)?;
    if narratives.is_empty() {
        return Err(InputError::new(path, None, "the file has no narratives. Write one on each line."));
    }
    Ok(narratives)
}

fn read_one(source: Source) -> Result<Narrative, InputError> {
    let path = source.path().to_owned();
    let mut narratives = read(source, prose::whole)?;
    let problem = match narratives.len() {
        0 => "there is no narrative here. Say in a sentence or two who is where, doing what.".into(),
        1 => return Ok(narratives.remove(0)),
        many => format!("there are {many} narratives here. Keep one, or give them to `dialogue eval --narratives`."),
    };
    Err(InputError::new(&path, None, problem))
}

/// Narratives as they were written, each with the line on which it starts.
type Unchecked = Vec<(u64, Narrative)>;

fn read(source: Source, prose: fn(Source) -> Result<Unchecked, InputError>) -> Result<Vec<Narrative>, InputError> {
    let (path, mut source) = (source.path().to_owned(), source.small());
    let found = if looks_like_json(&mut source)? {
        let mut records = JsonRecords::new(source);
        let next = || records.next(|object, line| Ok((line, of_object(object)?))).transpose();
        std::iter::from_fn(next).collect::<Result<_, _>>()?
    } else if is_table(&mut source)? {
        of_table(source)?
    } else {
        prose(source)?
    };
    let check = |(line, narrative): &(u64, Narrative)| {
        narrative.checked().map_err(|problem| InputError::new(&path, Some(*line), problem))
    };
    found.iter().map(check).collect()
}

fn is_table(source: &mut Source) -> Result<bool, InputError> {
    // Built by hand, since reading an opening takes Excel's `sep=` line out of the source.
    let opening = Opening::peek(source)?;
    let has_header = opening.possible_headers().any(|(.., cells)| cells.iter().any(|cell| is_named(cell, NARRATIVE)));
    Ok(has_header || is_sheet(source.path()))
}

fn of_table(source: Source) -> Result<Unchecked, InputError> {
    let (mut table, [text]) = Table::with_columns(source, [NARRATIVE])?;
    let [turns, speaker, cultures] = OPTIONAL.map(|name| table.column(&[name]));
    let columns = [turns?, speaker?, cultures?];
    let mut narratives = Vec::new();
    while let Some(row) = table.next_row()? {
        let [turns, speaker, cultures] = columns.map(|column| column.map_or("", |column| row.get(column)));
        let turns = serde_json::from_str(turns).unwrap_or_else(|_| Turns::Text(turns.into()));
        let narrative = assemble(row.get(text), turns, speaker, Names::Text(cultures.into()));
        narratives.push((row.line, narrative.map_err(|problem| table.error(row.line, problem))?));
    }
    Ok(narratives)
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Turns {
    Text(String),
    Lines(Vec<String>),
    Records(Vec<TurnRecord>),
}

#[derive(Deserialize)]
struct TurnRecord {
    #[serde(alias = "role", alias = "name", alias = "Speaker", alias = "SPEAKER")]
    speaker: String,
    #[serde(alias = "content", alias = "utterance", alias = "Text", alias = "TEXT")]
    text: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    Text(String),
    List(Vec<String>),
}

fn of_object(object: &Object) -> Result<Narrative, String> {
    if !object.has(NARRATIVE) {
        return Err(format!("no \"{NARRATIVE}\" field; found {}. Add or rename it.", object.names()));
    }
    let turns = serde_json::from_str(object.raw("turns")?.unwrap_or("[]"))
        .map_err(|_| "\"turns\" has the wrong form. Give a list of \"Name: words\", or of {\"speaker\", \"text\"}.")?;
    let cultures = serde_json::from_str(object.raw("cultures")?.unwrap_or("[]"))
        .map_err(|_| "\"cultures\" has the wrong form. Give a list of names.")?;
    let [text, speaker] = [object.text(NARRATIVE)?, object.text("speaker")?].map(Option::unwrap_or_default);
    assemble(&text, turns, &speaker, cultures)
}

fn assemble(text: &str, turns: Turns, speaker: &str, cultures: Names) -> Result<Narrative, String> {
    let mut narrative = Narrative::new(text);
    match turns {
        // Files that have been through two tools often hold the two characters of an escaped line break.
        Turns::Text(text) => prose::add_turns(&mut narrative, &text.replace("\\n", "\n"))?,
        Turns::Lines(lines) => {
            let turn = |line: &String| prose::spoken(line).ok_or_else(|| prose::not_a_turn(line));
            narrative.turns = lines.iter().map(turn).collect::<Result<_, _>>()?;
        }
        Turns::Records(turns) => narrative.turns = turns.iter().map(|it| Turn::new(&it.speaker, &it.text)).collect(),
    }
    prose::take_cue(&mut narrative);
    if !speaker.is_empty() {
        narrative.speaker = Some(speaker.into());
    }
    narrative.cultures = match cultures {
        Names::Text(names) => names.split([';', '\n']).map(String::from).collect(),
        Names::List(names) => names,
    };
    Ok(narrative)
}
