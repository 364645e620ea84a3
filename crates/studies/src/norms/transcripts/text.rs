//! Lines of "Speaker: words", with the times, bullets and stage directions that transcripts have.

use std::collections::HashSet;

use folkways_core::english::LEXICON;
use folkways_formats::InputError;
use folkways_formats::source::{Line, Source, is_filler};

use super::Conversation;
use super::times::{is_time, starts_with_digit, without_time};

const MAX_NAME_WORDS: usize = 4;
const MAX_NAME_CHARS: usize = 60;
/// In a script without spaces, anything longer is a clause.
const MAX_UNSPACED_NAME_CHARS: usize = 10;
/// Words that stand before a colon and give the background.
const BACKGROUNDS: [&str; 8] = ["background", "context", "scene", "setting", "situation", "背景", "场景", "情境"];
/// Words that open a paragraph of someone's turn, in a transcript whose names stand above the turns.
const LEADS: [&str; 12] = [
    "agenda", "answer", "example", "first", "note", "ps", "question", "reminder", "second", "step", "summary", "update",
];
const TURN_MARKERS: [&str; 7] = ["__eot__", "__eou__", "<EOU>", "<eou>", "<EOS>", "</s>", "[SEP]"];
pub const BRACKETS: [(char, char); 4] = [('[', ']'), ('(', ')'), ('（', '）'), ('【', '】')];

pub fn read(mut source: Source) -> Result<Vec<Conversation>, InputError> {
    let (mut conversations, mut builder) = (Vec::new(), ConversationBuilder::default());
    while let Some(Line { number, text }) = source.next_line()? {
        // A line with several marked turns is a conversation of its own.
        if is_divider(text.trim()) || marked_turns(&text).is_some_and(|turns| turns.len() > 1) {
            let ended = (!builder.conversation.turns.is_empty()).then(|| std::mem::take(&mut builder));
            conversations.extend(ended.map(|builder| builder.conversation));
        }
        builder.add(number, &text).map_err(|problem| source.error(number, problem))?;
    }
    conversations.extend((!builder.conversation.turns.is_empty()).then_some(builder.conversation));
    Ok(conversations)
}

/// The turns of a line that has a corpus's markers. Where turns have their own, those of utterances lie within them.
pub fn marked_turns(line: &str) -> Option<Vec<String>> {
    let marker = TURN_MARKERS.iter().find(|&marker| line.contains(marker))?;
    let bare = |turn: &str| TURN_MARKERS.iter().fold(turn.to_owned(), |turn, marker| turn.replace(marker, " "));
    Some(line.split(marker).map(bare).filter(|turn| !turn.trim().is_empty()).collect())
}

fn is_divider(line: &str) -> bool {
    line.len() >= 3 && ['-', '='].iter().any(|&mark| line.chars().all(|c| c == mark))
}

/// Builds a conversation line by line.
#[derive(Default)]
pub struct ConversationBuilder {
    pub conversation: Conversation,
    /// A name that stood alone on its line, whose words follow.
    announced: Option<(u64, String)>,
    /// How many names have stood above their turns with a time.
    headings: usize,
    named: HashSet<String>,
}

impl ConversationBuilder {
    pub fn add(&mut self, number: u64, text: &str) -> Result<(), String> {
        // Files that have been through two tools often hold the two characters of an escaped line break.
        let is_escaped = text.split("\\n").skip(1).any(|piece| spoken(without_time(piece)).is_some() || is_end(piece));
        let text = if is_escaped { text.replace("\\r", "").replace("\\n", "\n") } else { text.to_owned() };
        text.lines().try_for_each(|line| self.add_line(number, line.trim()))
    }

    fn add_line(&mut self, number: u64, line: &str) -> Result<(), String> {
        if let Some(turns) = marked_turns(line) {
            for turn in turns {
                let (speaker, words) = spoken(&turn).map_or((None, turn), |(name, words)| (Some(name), words));
                self.conversation.say(number, speaker.as_deref(), &words);
            }
            return Ok(());
        }
        if is_filler(line) || is_end(line) || !line.contains(|c: char| c.is_alphanumeric() || !c.is_ascii()) {
            return Ok(());
        }
        let (untimed, last) = (without_time(line), self.conversation.turns.last());
        let (is_going_on, headed) = (last.is_some_and(|last| last.speaker.is_some()), heading(untimed));
        self.headings += usize::from(headed.is_some());
        let said = headed.or_else(|| spoken(untimed).or_else(|| tabbed(untimed)).filter(|said| self.speaks(&said.0)));
        self.named.extend(said.iter().map(|said| said.0.clone()));
        let (conversation, stamp) = (&mut self.conversation, line[..line.len() - untimed.len()].trim_end());
        let is_notice = stamp.contains('/') || stamp.ends_with('-');
        match said {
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
                None if is_going_on && !is_notice => conversation.continue_turn(number, line),
                None => conversation.say(number, None, untimed),
            },
        }
        Ok(())
    }

    /// Whether what stands before a colon is a speaker. Where names stand above the turns, it may be punctuation.
    fn speaks(&self, name: &str) -> bool {
        let mut words = name.split_whitespace();
        let is_clear = !words.clone().any(|word| word.starts_with(char::is_lowercase))
            && !words.next().is_some_and(|word| LEADS.contains(&word.to_lowercase().as_str()));
        // A single such name may be a title. Below more, a turn's first line is its speaker's.
        self.headings == 0 || self.named.contains(name) || is_clear && (self.headings == 1 || self.announced.is_none())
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
    let addressed = name.strip_prefix("From ").and_then(|rest| rest.split_once(" to ").or(rest.split_once(" To ")));
    name = addressed.map(|(from, _)| from).or(name.strip_prefix("From  ")).unwrap_or(name).trim();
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

/// "Ana Reis (Guest)  0:42" or "[Ana Reis] 14:02:11", as meeting recorders write above a turn.
fn heading(line: &str) -> Option<(String, String)> {
    let bracketed = || line.strip_prefix('[')?.split_once("] ");
    let set_off = || line.rsplit_once("  ").or_else(|| line.rsplit_once('\t'));
    let (name, time) = bracketed().or_else(set_off).or_else(|| before_stamp(line))?;
    let name = name.split(['(', '（']).next()?;
    (is_time(time) && is_name(name.trim())).then(|| (name.trim().into(), String::new()))
}

/// "Speaker 1 00:03" or "小明 2025-03-01 14:02:11". With one space, only a time that nobody would say counts.
fn before_stamp(line: &str) -> Option<(&str, &str)> {
    let (before, time) = line.rsplit_once(' ')?;
    let is_date = |word: &str| starts_with_digit(word) && word.matches(['-', '/']).count() == 2;
    let name = before.rsplit_once(' ').filter(|(_, last)| is_date(last)).map_or(before, |(name, _)| name);
    let is_stamp = name != before || time.starts_with("00:") || time.matches(':').count() == 2;
    (is_stamp && !name.split(' ').any(|word| word.starts_with(char::is_lowercase))).then_some((name, time))
}

fn tabbed(line: &str) -> Option<(String, String)> {
    line.split_once('\t').filter(|(name, _)| is_name(name)).map(|(name, words)| (name.into(), words.trim().into()))
}

/// Whether this looks like a speaker: "Dr. Ana Reis" and "tour guide" do, and "She has one worry" does not.
pub fn is_name(name: &str) -> bool {
    let number = name.trim_matches(['\u{202a}', '\u{202c}']).strip_prefix('+');
    if number.is_some_and(|it| it.matches(char::is_numeric).count() >= 7 && !it.contains(char::is_alphabetic)) {
        return true;
    }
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
