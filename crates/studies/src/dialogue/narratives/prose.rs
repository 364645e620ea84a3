//! Separates a narrative's prose from the lines of `Name: words` below it.

use folkways_formats::InputError;
use folkways_formats::error::quoted;
use folkways_formats::source::{Line, Source, is_filler};

use super::{Narrative, Turn, Unchecked};

const MAX_NAME_WORDS: usize = 4;
const MAX_NAME_CHARS: usize = 60;
/// Words that stand before a colon and name nobody.
const LABELS: [&str; 10] =
    ["background", "context", "location", "narrative", "note", "scene", "setting", "situation", "time", "topic"];
const HEADINGS: [&str; 4] = ["conversation:", "dialogue:", "so far:", "turns:"];

/// The turn in a line that is known to hold one. Its text is blank if the line ends at the colon.
pub fn spoken(line: &str) -> Option<Turn> {
    let (name, text) = line.split_once([':', '：'])?;
    let is_clock = name.ends_with(|c: char| c.is_ascii_digit()) && text.starts_with(|c: char| c.is_ascii_digit());
    let is_name = (1..=MAX_NAME_WORDS).contains(&name.split_whitespace().count())
        && name.chars().count() <= MAX_NAME_CHARS
        && !name.contains([',', '，', '。', '!', '?']);
    (is_name && !is_clock && !text.starts_with("//")).then(|| Turn::new(name, text))
}

pub fn not_a_turn(line: &str) -> String {
    format!("{} is not a turn. Write it as \"Name: words\".", quoted(line.trim()))
}

/// The turn in a line that could be prose, such as "She has one worry: the bill".
fn spoken_among_prose(line: &str) -> Option<Turn> {
    spoken(line).filter(|turn| {
        let words: Vec<&str> = turn.speaker.split(' ').collect();
        let is_name = words.len() == 1 || !words[words.len() - 1].starts_with(char::is_lowercase);
        is_name && !LABELS.contains(&words[0].to_lowercase().as_str())
    })
}

/// A last line of a name alone says who speaks next.
pub fn take_cue(narrative: &mut Narrative) {
    if let Some(cue) = narrative.turns.pop_if(|turn| turn.text.is_empty()) {
        narrative.speaker = Some(cue.speaker);
    }
}

/// Adds the turns of a field that holds nothing else. A line with no name goes on with the turn above it.
pub fn add_turns(narrative: &mut Narrative, text: &str) -> Result<(), String> {
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        match (spoken(line), narrative.turns.last_mut()) {
            (Some(turn), _) => narrative.turns.push(turn),
            (None, Some(last)) => last.text.extend([" ", line]),
            (None, None) => return Err(not_a_turn(line)),
        }
    }
    Ok(())
}

/// Reads the whole text as one narrative. Its first line is always prose.
pub fn whole(mut source: Source) -> Result<Unchecked, InputError> {
    let Some(first) = next_line(&mut source)? else { return Ok(Vec::new()) };
    let mut narrative = Narrative::new(first.text);
    while let Some(Line { text, .. }) = next_line(&mut source)? {
        match (spoken_among_prose(&text), narrative.turns.last_mut()) {
            (Some(turn), _) => narrative.turns.push(turn),
            (None, Some(last)) => last.text.extend([" ", &text]),
            (None, None) => narrative.text.extend([" ", &text]),
        }
    }
    take_cue(&mut narrative);
    Ok(vec![(first.number, narrative)])
}

/// Reads each line that is no turn as a narrative.
pub fn one_a_line(mut source: Source) -> Result<Unchecked, InputError> {
    let mut narratives = Unchecked::new();
    let mut unfinished_line = None;
    while let Some(Line { number, text }) = next_line(&mut source)? {
        let text = text.trim();
        match (spoken_among_prose(text), narratives.last_mut()) {
            (Some(turn), Some((_, narrative))) => narrative.turns.push(turn),
            (Some(_), None) => {
                let problem = "this reads as a turn, \"Name: words\", but no narrative stands above it. \
                               Add one, or put the narratives in a CSV or JSONL file.";
                return Err(source.error(number, problem));
            }
            (None, _) if unfinished_line == Some(number - 1) && text.starts_with(char::is_lowercase) => {
                let problem = "this line seems to go on from the one above. Put each narrative and turn on one line.";
                return Err(source.error(number, problem));
            }
            (None, _) => narratives.push((number, Narrative::new(text))),
        }
        let is_unfinished = text.starts_with(char::is_uppercase) && !text.ends_with(['.', '!', '?', '"', '”', '…']);
        unfinished_line = is_unfinished.then_some(number);
    }
    narratives.iter_mut().for_each(|(_, narrative)| take_cue(narrative));
    Ok(narratives)
}

fn next_line(source: &mut Source) -> Result<Option<Line>, InputError> {
    while let Some(line) = source.next_line()? {
        if !is_filler(&line.text) && !HEADINGS.iter().any(|heading| line.text.trim().eq_ignore_ascii_case(heading)) {
            return Ok(Some(line));
        }
    }
    Ok(None)
}
