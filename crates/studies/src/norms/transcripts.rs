//! Conversations, from "Speaker: line" text, JSON, CSV, TSV, SRT and WebVTT.

mod lists;
mod live;
mod records;
mod subtitles;
#[cfg(test)]
mod tests;
mod text;
mod times;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};
use std::path::Path;

use folkways_core::{one_line, spelling_key};
use folkways_formats::InputError;
use folkways_formats::json::looks_like_json;
use folkways_formats::source::Source;
pub use folkways_store::norms::Turn;
pub use lists::{StatedNorm, read_norms, read_profiles};
pub use live::LiveReader;

/// About 200,000 turns. Reading that much with a model is a million requests.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// A longer turn is cut into several, so that any passage fits a small model's context.
const MAX_TURN_BYTES: usize = 2000;
pub const MAX_BACKGROUND_BYTES: usize = 4000;
const MAX_SPEAKER_CHARS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Conversation {
    /// The file's name. It has its folder only if another file has the same name.
    pub file: String,
    /// Its id in the file, or else its place there, from 1.
    pub id: String,
    pub background: String,
    /// The culture of each speaker who has no profile.
    pub culture: Option<String>,
    /// Each speaker's culture, by the [`spelling_key`] of the name.
    pub profiles: BTreeMap<String, String>,
    /// Norms that the file gives to check it against, and the speaker to check.
    pub norms: Vec<String>,
    pub speaker: Option<String>,
    pub turns: Vec<Turn>,
}

impl Conversation {
    /// Adds a turn, unless it is blank.
    fn say(&mut self, line: u64, speaker: Option<&str>, text: &str) {
        let speaker = speaker.map(|name| String::from_iter(one_line(name).chars().take(MAX_SPEAKER_CHARS)));
        let (speaker, text) = (speaker.filter(|name| !name.is_empty()), one_line(text));
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (text, after) = rest.split_at(cut(rest));
            let turn = self.turns.len() + 1;
            self.turns.push(Turn { turn, line, speaker: speaker.clone(), text: text.trim_end().into() });
            rest = after;
        }
    }

    /// Appends a line to the last turn, or starts a new turn for that speaker if it would grow too long.
    fn continue_turn(&mut self, line: u64, text: &str) {
        match self.turns.last_mut() {
            Some(last) if last.text.len() + text.len() < MAX_TURN_BYTES => last.text.extend([" ", &one_line(text)]),
            last => {
                let speaker = last.and_then(|last| last.speaker.clone());
                self.say(line, speaker.as_deref(), text);
            }
        }
    }

    fn describe(&mut self, background: &str) -> Result<(), String> {
        let background = one_line(background);
        if !self.background.contains(&background) {
            self.background = one_line(&format!("{} {background}", self.background));
        }
        if self.background.len() > MAX_BACKGROUND_BYTES {
            return Err(format!("the background is over {MAX_BACKGROUND_BYTES} bytes long. Shorten it to a summary."));
        }
        Ok(())
    }

    pub fn set_profile(&mut self, speaker: &str, culture: &str) {
        self.profiles.insert(spelling_key(speaker), one_line(culture));
    }

    /// The culture that was stated for a speaker, or for everyone.
    pub fn culture_of(&self, speaker: Option<&str>) -> Option<&str> {
        speaker.and_then(|name| self.profiles.get(&spelling_key(name))).or(self.culture.as_ref()).map(String::as_str)
    }

    /// The same conversation with only these turns.
    pub fn with_turns(&self, turns: std::ops::Range<usize>) -> Self {
        Self {
            file: self.file.clone(),
            id: self.id.clone(),
            background: self.background.clone(),
            culture: self.culture.clone(),
            profiles: self.profiles.clone(),
            turns: self.turns[turns].to_vec(),
            ..Self::default()
        }
    }

    /// Each speaker once, in the order in which they first speak.
    pub fn speakers(&self) -> Vec<&str> {
        speakers(&self.turns)
    }
}

pub fn speakers(turns: &[Turn]) -> Vec<&str> {
    let mut seen = HashSet::new();
    turns.iter().filter_map(|turn| turn.speaker.as_deref()).filter(|&name| seen.insert(name)).collect()
}

/// The length of the first turn in `text`. A long one is cut after a sentence, or else after a word.
fn cut(text: &str) -> usize {
    if text.len() <= MAX_TURN_BYTES {
        return text.len();
    }
    let most = (0..=MAX_TURN_BYTES).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let after = |marks: &[&str]| {
        let ends = marks.iter().filter_map(|mark| Some(text[..most].rfind(mark)? + mark.len()));
        ends.max().filter(|&end| end > most / 2)
    };
    after(&[". ", "? ", "! ", "。", "？", "！"]).or_else(|| after(&[" "])).unwrap_or(most)
}

/// Reads a file's conversations, detecting the format from its contents. `-` is standard input.
pub fn read_transcript(path: &Path, map: &[folkways_formats::Mapping]) -> Result<Vec<Conversation>, InputError> {
    if path == Path::new("-") {
        let (name, mut bytes) = (Path::new("standard input"), Vec::new());
        let taken = io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
        taken.map_err(|error| InputError::new(name, None, format!("cannot be read: {error}")))?;
        check_size(name, bytes.len() as u64)?;
        return read(Source::from_bytes(name, &bytes).mapped(map));
    }
    let source = Source::open(path)?.mapped(map);
    check_size(path, path.metadata().map_or(0, |file| file.len()))?;
    read(source)
}

fn check_size(path: &Path, bytes: u64) -> Result<(), InputError> {
    if bytes <= MAX_FILE_BYTES {
        return Ok(());
    }
    let problem = format!(
        "the transcript is over the limit of {} MiB, which already takes about a million requests to read. \
         Take a part, or cut it up with `split -C 15m` and give the pieces in turn.",
        MAX_FILE_BYTES >> 20
    );
    Err(InputError::new(path, None, problem))
}

fn read(source: Source) -> Result<Vec<Conversation>, InputError> {
    let (path, mut source) = (source.path().to_owned(), source.small());
    let mut conversations = if looks_like_json(&mut source)? {
        records::of_json(source)?
    } else if subtitles::are_in(&source.preview()?) {
        vec![subtitles::read(source)?]
    } else if let Some(layout) = records::layout(&mut source)? {
        records::of_table(source, layout)?
    } else {
        text::read(source)?
    };
    for (conversation, place) in conversations.iter_mut().zip(1..) {
        conversation.file = path.file_name().unwrap_or_default().to_string_lossy().into();
        if conversation.id.is_empty() {
            conversation.id = u64::to_string(&place);
        }
    }
    if conversations.iter().all(|conversation| conversation.turns.is_empty()) {
        return Err(InputError::new(&path, None, "nothing is said in it. Write one turn a line, as \"Name: words\"."));
    }
    Ok(conversations)
}
