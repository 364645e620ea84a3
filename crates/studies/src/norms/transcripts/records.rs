//! JSON records and table rows. Each is one turn, or a whole conversation.

use std::collections::HashMap;

use folkways_core::one_line;
use folkways_core::setting::MAP;
use folkways_formats::InputError;
use folkways_formats::error::quoted;
use folkways_formats::json::{JsonRecords, Object};
use folkways_formats::mapping::how_to_map;
use folkways_formats::python_list::double_quoted;
use folkways_formats::source::{Source, is_sheet};
use folkways_formats::table::{Opening, Table, is_named};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Conversation;
use super::lists::profiles_in;
use super::text::{ConversationBuilder, marked_turns};

/// The accepted field names for each part, in order of preference.
const TEXT: &[&str] = &["text", "content", "utterance", "message", "value", "line"];
const SPEAKER: &[&str] = &[
    "speaker",
    "speaker_name",
    "name",
    "participant",
    "author",
    "sender",
    "from",
    "character",
    "speaker_id",
    "user",
    "role",
];
const TURNS: &[&str] = &[
    "messages",
    "turns",
    "dialogue",
    "dialog",
    "conversations",
    "conversation",
    "transcript",
    "utterances",
    "segments",
];
const GROUP: &[&str] = &["conversation_id", "dialogue_id", "dialog_id", "conv_id", "conversation", "dialogue"];
/// Their numbers may start again in each episode.
const SCENE: &[&str] = &["scene", "scene_id", "scene_number", "scene_no"];
const BACKGROUND: &[&str] = &["background", "narrative", "situation", "setting"];
const POSITIONS: &[&str] = &["turn", "index", "time", "timestamp", "date", "start", "end"];
const OTHERS: &[&str] = &["id", "culture", "profiles", "norm", "norms"];

enum Record<'a> {
    Json(&'a Object<'a>),
    Row(HashMap<&'static str, &'a str>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Person { name: String },
    Part { text: Option<String> },
    Parts(Vec<Content>),
}

impl Content {
    fn text(self) -> String {
        match self {
            Self::Text(text) | Self::Person { name: text } => text,
            Self::Part { text } => text.unwrap_or_default(),
            Self::Parts(parts) => Vec::from_iter(parts.into_iter().map(Self::text)).join("\n"),
        }
    }
}

impl Record<'_> {
    fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| match self {
            Self::Json(object) => object.has(name),
            Self::Row(cells) => cells.contains_key(name),
        })
    }

    /// The first of these fields that is filled, unparsed.
    fn raw(&self, names: &[&'static str]) -> Result<Option<(&'static str, &str)>, String> {
        for &name in names {
            let value = match self {
                Self::Json(object) => object.raw(name)?,
                Self::Row(cells) => cells.get(name).copied(),
            };
            if let Some(value) = value.filter(|value| !matches!(*value, "" | "\"\"")) {
                return Ok(Some((name, value)));
            }
        }
        Ok(None)
    }

    fn text(&self, names: &[&'static str]) -> Result<Option<String>, String> {
        let Some((name, raw)) = self.raw(names)? else { return Ok(None) };
        if matches!(self, Self::Row(_)) || !raw.starts_with(['"', '[', '{']) {
            return Ok(Some(raw.into()));
        }
        let content: Content =
            serde_json::from_str(raw).map_err(|_| format!("\"{name}\" is {}. Give it as text.", quoted(raw)))?;
        Ok(Some(content.text()))
    }

    fn background(&self) -> Result<String, String> {
        Ok(self.text(BACKGROUND)?.filter(|text| text.parse::<f64>().is_err()).unwrap_or_default())
    }

    /// A "setting" that is a number tells scenes apart too.
    fn scene(&self) -> Result<Option<String>, String> {
        let scene = self.text(SCENE)?.or(self.text(BACKGROUND)?.filter(|text| text.parse::<f64>().is_ok()));
        let episode = self.text(&["episode"])?.unwrap_or_default();
        Ok(scene.map(|scene| format!("{episode} {scene}")))
    }

    fn has_list(&self) -> Result<bool, String> {
        Ok(self.raw(TURNS)?.is_some_and(|(_, raw)| raw.starts_with('[') && raw.ends_with(']')))
    }

    fn is_turn(&self) -> Result<bool, String> {
        Ok(!self.has_list()? && (self.has(TEXT) || self.has(&["tool_calls"])) && self.has(SPEAKER))
    }

    /// The cells of a turn whose words stand under a name for a whole conversation, as in a script's "dialogue".
    fn as_scripted_turn(&self) -> Result<Option<Vec<(&'static str, String)>>, String> {
        if self.raw(TURNS)?.is_none() || self.has_list()? || self.has(TEXT) || self.has(&["norm", "norms"]) {
            return Ok(None);
        }
        let Some((speaker, words)) = self.text(SPEAKER)?.zip(self.text(TURNS)?) else { return Ok(None) };
        let mut builder = ConversationBuilder::default();
        builder.add(0, &words)?;
        let named = builder.conversation.speakers();
        if named.len() > 1 || named.iter().any(|name| name.eq_ignore_ascii_case(&speaker)) {
            return Ok(None);
        }
        let mut cells = vec![(SPEAKER[0], speaker), (TEXT[0], words)];
        for name in [GROUP, SCENE, BACKGROUND, &["culture", "episode"]]
            .concat()
            .into_iter()
            .filter(|name| !TURNS.contains(name))
        {
            cells.extend(self.text(&[name])?.map(|text| (name, text)));
        }
        Ok(Some(cells))
    }

    fn names(&self) -> String {
        if let Self::Json(object) = self { object.names() } else { "only blank cells".into() }
    }
}

/// Gathers records into conversations, in the order in which each first appears.
#[derive(Default)]
struct RecordGrouper {
    builders: Vec<ConversationBuilder>,
    by_id: HashMap<String, usize>,
    last_id: String,
    last_scene: String,
}

impl RecordGrouper {
    fn add(&mut self, record: &Record<'_>, line: u64) -> Result<(), String> {
        if let Some(cells) = record.as_scripted_turn()? {
            return self.add(&Record::Row(cells.iter().map(|(name, text)| (*name, text.as_str())).collect()), line);
        }
        if !record.is_turn()? && (record.has(TURNS) && !record.has(TEXT) || holds_several(record, line)?) {
            let mut builder = ConversationBuilder::default();
            builder.conversation.id = record.text(&["id", "conversation_id", "dialogue_id"])?.unwrap_or_default();
            add_whole(&mut builder, record, line)?;
            self.builders.push(builder);
            return Ok(());
        }
        // A spreadsheet's merged cells give an id in a conversation's first row only.
        let id = match (record.text(GROUP)?, record.scene()?) {
            (Some(id), _) => one_line(&id),
            (None, Some(scene)) if scene != self.last_scene => {
                self.last_scene = scene;
                (self.builders.len() + 1).to_string()
            }
            _ => self.last_id.clone(),
        };
        self.last_id.clone_from(&id);
        let at = *self.by_id.entry(id.clone()).or_insert(self.builders.len());
        if at == self.builders.len() {
            self.builders.push(ConversationBuilder::default());
            self.builders[at].conversation.id = id;
        }
        add_turn(&mut self.builders[at], record, line)
    }

    fn finish(self) -> Vec<Conversation> {
        self.builders.into_iter().map(|builder| builder.conversation).collect()
    }
}

fn holds_several(record: &Record<'_>, line: u64) -> Result<bool, String> {
    if record.raw(TURNS)?.is_some_and(|(_, raw)| raw.starts_with('[')) {
        return Ok(true);
    }
    let (mut builder, text) = (ConversationBuilder::default(), record.text(TEXT)?.unwrap_or_default());
    builder.add(line, &text)?;
    Ok(marked_turns(&text).is_some_and(|turns| turns.len() > 1) || builder.conversation.speakers().len() > 1)
}

fn add_whole(builder: &mut ConversationBuilder, record: &Record<'_>, line: u64) -> Result<(), String> {
    let names = [TURNS, TEXT].concat();
    let raw = record.raw(&names)?.map_or("", |(_, raw)| raw);
    let from_python = ["['", "[{'", "[\""].iter().any(|start| raw.starts_with(start)).then(|| double_quoted(raw));
    let list = |text| serde_json::from_str::<Vec<&RawValue>>(text).ok();
    match list(raw).or_else(|| list(from_python.as_deref()?)) {
        None => builder.add(line, &record.text(&names)?.unwrap_or_default())?,
        Some(turns) => turns.iter().map(|turn| turn.get()).try_for_each(|turn| {
            match (serde_json::from_str::<String>(turn), serde_json::from_str::<Object<'_>>(turn)) {
                (Ok(text), _) => add_unattributed(builder, &text, line),
                (_, Ok(object)) => add_turn(builder, &Record::Json(&object), line),
                _ => {
                    Err(format!("{} is not a turn. Write \"Name: words\", or {{\"speaker\", \"text\"}}.", quoted(turn)))
                }
            }
        })?,
    }
    let conversation = &mut builder.conversation;
    conversation.describe(&record.background()?)?;
    let filled = |text: Option<String>| text.map(|text| one_line(&text)).filter(|text| !text.is_empty());
    conversation.culture = filled(record.text(&["culture"])?);
    conversation.speaker = filled(record.text(&["speaker"])?);
    conversation.norms.extend(filled(record.text(&["norm"])?));
    conversation
        .norms
        .extend(record.text(&["norms"])?.unwrap_or_default().lines().filter_map(|it| filled(Some(it.into()))));
    if let Some((_, profiles)) = record.raw(&["profiles"])? {
        profiles_in(profiles)?.iter().for_each(|(speaker, culture)| conversation.set_profile(speaker, culture));
    }
    Ok(())
}

pub(super) fn add_object(builder: &mut ConversationBuilder, object: &Object<'_>, line: u64) -> Result<(), String> {
    add_turn(builder, &Record::Json(object), line)
}

fn add_turn(builder: &mut ConversationBuilder, record: &Record<'_>, line: u64) -> Result<(), String> {
    let conversation = &mut builder.conversation;
    conversation.describe(&record.background()?)?;
    if let Some((_, profiles)) = record.raw(&["profiles"])? {
        profiles_in(profiles)?.iter().for_each(|(speaker, culture)| conversation.set_profile(speaker, culture));
    }
    if !record.has(TEXT) && !record.has(&["tool_calls", "profiles"]) && !record.has(BACKGROUND) {
        return Err(format!("no \"text\" or \"messages\" field; found {}. {}", record.names(), how_to_map("text")));
    }
    let (speaker, text) = (record.text(SPEAKER)?, record.text(TEXT)?.unwrap_or_default());
    match (&speaker, record.text(&["culture"])?.filter(|culture| !culture.trim().is_empty())) {
        (Some(speaker), Some(culture)) => conversation.set_profile(speaker, &culture),
        (None, Some(culture)) => conversation.culture = Some(one_line(&culture)),
        (_, None) => {}
    }
    let role = record.text(&["role", "from"])?.unwrap_or_default().to_lowercase();
    match (role.as_str(), speaker) {
        // Instructions to an assistant and the output of its tools are nobody's words.
        ("system" | "developer" | "tool" | "function", _) => {}
        (_, None) => add_unattributed(builder, &text, line)?,
        (_, speaker) => conversation.say(line, speaker.as_deref(), &text),
    }
    Ok(())
}

/// Text that is a turn of its own, and may start with its speaker.
pub(super) fn add_unattributed(builder: &mut ConversationBuilder, text: &str, line: u64) -> Result<(), String> {
    let mut alone = ConversationBuilder::default();
    alone.add(line, text)?;
    alone
        .conversation
        .turns
        .iter()
        .for_each(|turn| builder.conversation.say(line, turn.speaker.as_deref(), &turn.text));
    builder.conversation.describe(&alone.conversation.background)
}

pub fn of_json(source: Source) -> Result<Vec<Conversation>, InputError> {
    let (mut records, mut grouper) = (JsonRecords::new(source), RecordGrouper::default());
    while records.next(|object, line| grouper.add(&Record::Json(object), line))?.is_some() {}
    Ok(grouper.finish())
}

/// A table's column of words, and a column that is not read and might hold the speakers.
pub struct Layout {
    words: &'static str,
    unread: Option<String>,
}

/// `None` if this is not a table.
pub fn layout(source: &mut Source) -> Result<Option<Layout>, InputError> {
    let is_table = is_sheet(source.path());
    let opening = Opening::peek(source)?;
    let among = |names: &[&'static str], cells: &[String]| {
        names.iter().copied().find(|name| cells.iter().any(|cell| is_named(cell, name)))
    };
    let found = opening.possible_headers().find_map(|(.., cells)| {
        let column = among(TEXT, &cells).or_else(|| among(TURNS, &cells))?;
        let is_header = among(&[SPEAKER, OTHERS].concat(), &cells).is_some() && !cells[0].contains([':', '：']);
        let known = [TEXT, SPEAKER, TURNS, GROUP, SCENE, &["episode"], BACKGROUND, OTHERS, POSITIONS].concat();
        let unread = cells.iter().find(|cell| !cell.is_empty() && !known.iter().any(|name| is_named(cell, name)));
        (is_table || is_header).then(|| Layout { words: column, unread: unread.cloned() })
    });
    Ok(found.or((is_table && !opening.lines.is_empty()).then_some(Layout { words: TEXT[0], unread: None })))
}

pub fn of_table(source: Source, Layout { words, unread }: Layout) -> Result<Vec<Conversation>, InputError> {
    let path = source.path().to_owned();
    let (mut table, _) = Table::with_columns(source, [words])?;
    let mut columns = Vec::new();
    for name in [TEXT, SPEAKER, TURNS, GROUP, SCENE, &["episode"], BACKGROUND, OTHERS].concat() {
        // Beside the words, "line" is a number.
        let is_wanted = !TEXT.contains(&name) || name == words;
        columns.extend(table.column(&[name])?.filter(|_| is_wanted).map(|column| (name, column)));
    }
    let mut grouper = RecordGrouper::default();
    while let Some(row) = table.next_row()? {
        let record = Record::Row(columns.iter().map(|&(name, column)| (name, row.get(column))).collect());
        grouper.add(&record, row.line).map_err(|problem| table.error(row.line, problem))?;
    }
    let conversations = grouper.finish();
    if let Some(column) = unread.filter(|_| conversations.iter().all(|it| it.speakers().is_empty())) {
        let fix =
            format!("If {} holds the speakers, name it with {MAP} speaker=NAME; if not, remove it.", quoted(&column));
        return Err(InputError::new(&path, None, format!("no speaker is named. {fix}")));
    }
    Ok(conversations)
}
