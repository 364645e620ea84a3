//! Lines of "Speaker: words", with the times, bullets and stage directions that transcripts have.

use super::Conversation;
use crate::formats::InputError;
use crate::formats::source::{Line, Source, is_filler};
use crate::knowledge::words::LEXICON;

const MAX_NAME_WORDS: usize = 4;
const MAX_NAME_CHARS: usize = 60;
/// In a script without spaces, anything longer is a clause.
const MAX_UNSPACED_NAME_CHARS: usize = 10;
/// Words that stand before a colon and give the background.
const BACKGROUNDS: [&str; 8] = ["background", "context", "scene", "setting", "situation", "背景", "场景", "情境"];
const BRACKETS: [(char, char); 4] = [('[', ']'), ('(', ')'), ('（', '）'), ('【', '】')];

pub fn read(mut source: Source) -> Result<Vec<Conversation>, InputError> {
    let (mut conversations, mut script) = (Vec::new(), Script::default());
    while let Some(Line { number, text }) = source.next_line()? {
        if is_divider(text.trim()) {
            let ended = (!script.conversation.turns.is_empty()).then(|| std::mem::take(&mut script));
            conversations.extend(ended.map(|script| script.conversation));
        } else {
            script.add(number, &text).map_err(|problem| source.error(number, problem))?;
        }
    }
    conversations.extend((!script.conversation.turns.is_empty()).then_some(script.conversation));
    Ok(conversations)
}

fn is_divider(line: &str) -> bool {
    line.len() >= 3 && ['-', '='].iter().any(|&mark| line.chars().all(|c| c == mark))
}

/// A conversation that is being read line by line.
#[derive(Default)]
pub struct Script {
    pub conversation: Conversation,
    /// A name that stood alone on its line, whose words are to come.
    announced: Option<(u64, String)>,
}

impl Script {
    pub fn add(&mut self, number: u64, text: &str) -> Result<(), String> {
        // Files that have been through two tools often hold the two characters of an escaped line break.
        let is_escaped = text.split("\\n").skip(1).any(|piece| spoken(without_time(piece)).is_some() || is_end(piece));
        let text = if is_escaped { text.replace("\\r", "").replace("\\n", "\n") } else { text.to_owned() };
        text.lines().try_for_each(|line| self.add_line(number, line.trim()))
    }

    fn add_line(&mut self, number: u64, line: &str) -> Result<(), String> {
        let (conversation, untimed) = (&mut self.conversation, without_time(line));
        if is_filler(line) || is_end(line) || !line.contains(|c: char| c.is_alphanumeric() || !c.is_ascii()) {
            return Ok(());
        }
        let is_going_on = conversation.turns.last().is_some_and(|last| last.speaker.is_some());
        match heading(untimed).or_else(|| spoken(untimed)).or_else(|| tabbed(untimed)) {
            Some((name, words)) if BACKGROUNDS.contains(&name.to_lowercase().as_str()) && !is_going_on => {
                conversation.describe(&words)?;
            }
            Some((name, words)) if words.is_empty() => self.announced = Some((number, name)),
            Some((name, words)) => {
                self.announced = None;
                conversation.say(number, Some(&name), &words);
            }
            None if is_direction(untimed) => conversation.say(number, None, untimed),
            None if untimed.is_empty() => {}
            None => match self.announced.take() {
                Some((start, name)) => conversation.say(start, Some(&name), untimed),
                None if is_going_on => conversation.go_on(number, line),
                None => conversation.say(number, None, untimed),
            },
        }
        Ok(())
    }
}

fn is_end(line: &str) -> bool {
    line.trim().eq_ignore_ascii_case("[end]")
}

/// A line that is wholly in brackets.
fn is_direction(line: &str) -> bool {
    let line = line.trim_matches(['*', '_']);
    BRACKETS.iter().any(|&(open, close)| {
        line.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(|inside| !inside.contains(close))
    })
}

/// The speaker and the words, which are blank if the line ends at the colon.
pub fn spoken(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    if let Some((name, words)) = line.strip_prefix('<').and_then(|rest| rest.split_once("> ")) {
        return is_name(name).then(|| (name.into(), words.trim().into()));
    }
    let colon = line.char_indices().take(2 * MAX_NAME_CHARS).find(|&(at, c)| {
        let is_clock =
            line[..at].ends_with(|c: char| c.is_ascii_digit()) && starts_with_digit(&line[at + c.len_utf8()..]);
        c == '：' || c == ':' && !is_clock
    });
    let (at, colon) = colon?;
    let (label, mut words) = (line[..at].trim_start_matches(['-', '•', '>', ' ']), &line[at + colon.len_utf8()..]);
    if label.starts_with("**") {
        words = words.strip_prefix("**").unwrap_or(words);
    }
    let mut name = label.trim_matches(['*', ' ']);
    name = name.split_once(". ").filter(|(number, _)| number.parse::<u32>().is_ok()).map_or(name, |listed| listed.1);
    name = name.strip_prefix("From ").and_then(|rest| rest.split_once(" to ")).map_or(name, |(from, _)| from.trim());
    let mut aside = "";
    for (open, close) in BRACKETS {
        if let Some((before, inside)) = name.strip_suffix(close).and_then(|rest| rest.rsplit_once(open)) {
            let whole = &name[before.len()..];
            (name, aside) = if before.is_empty() { (inside, "") } else { (before.trim_end(), whole) };
            aside = if is_time(inside) { "" } else { aside };
        }
    }
    let words = if words.trim().is_empty() { String::new() } else { format!("{aside} {}", words.trim()).trim().into() };
    (is_name(name) && !words.starts_with("//")).then(|| (name.into(), words))
}

/// "Ana Reis  0:42", as meeting recorders write above a turn.
fn heading(line: &str) -> Option<(String, String)> {
    let (name, time) = line.rsplit_once("  ").or_else(|| line.rsplit_once('\t'))?;
    (is_time(time) && is_name(name.trim())).then(|| (name.trim().into(), String::new()))
}

fn tabbed(line: &str) -> Option<(String, String)> {
    line.split_once('\t').filter(|(name, _)| is_name(name)).map(|(name, words)| (name.into(), words.trim().into()))
}

/// It tells "Dr. Ana Reis" and "tour guide" from "She has one worry".
fn is_name(name: &str) -> bool {
    let words: Vec<&str> = name.split_whitespace().collect();
    let is_unspaced = name.starts_with(|c: char| ('\u{3040}'..='\u{9fff}').contains(&c));
    // "Lee, Min-jun", as meeting recorders write a name.
    let is_inverted = name.matches(',').count() == 1 && words.iter().all(|word| word.starts_with(char::is_uppercase));
    // "Customer service agent", but not "He said this".
    let is_role = words.len() == 3 && !words.iter().any(|word| LEXICON.grammar.has(&word.to_lowercase()));
    name.contains(char::is_alphanumeric)
        && words.len() <= MAX_NAME_WORDS
        && (words.len() <= 2 || is_role || !words[words.len() - 1].starts_with(char::is_lowercase))
        && name.chars().count() <= if is_unspaced { MAX_UNSPACED_NAME_CHARS } else { MAX_NAME_CHARS }
        && (!name.contains(',') || is_inverted)
        && !name.contains(['，', '。', '!', '?', '！', '？', '"', '“', ':'])
        && !BRACKETS.iter().any(|&(open, _)| name.contains(open))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// A clock time, perhaps with a date or a second time.
fn is_time(text: &str) -> bool {
    let has_clock = text.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b':' && w[2].is_ascii_digit());
    has_clock && text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || ":.,/-–>+TZAPMapm".contains(c))
}

/// `line` without a time at its start.
fn without_time(line: &str) -> &str {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{200e}');
    let bracketed = BRACKETS.iter().find_map(|&(open, close)| line.strip_prefix(open)?.split_once(close));
    if let Some((_, rest)) = bracketed.filter(|(inside, _)| is_time(inside)) {
        return rest.trim_start_matches([' ', '\t', '-']);
    }
    let is_part = |word: &&str| {
        let word = word.trim().to_ascii_lowercase();
        ["", "-", "–", "am", "pm"].contains(&word.as_str())
            || starts_with_digit(&word) && is_time(&format!("{word} 0:0"))
    };
    let end: usize = line.split_inclusive(char::is_whitespace).take(8).take_while(is_part).map(str::len).sum();
    if is_time(&line[..end]) && !line[..end].trim_end().ends_with(':') { &line[end..] } else { line }
}
