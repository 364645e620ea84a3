//! SRT and WebVTT. A cue names its speaker with a voice tag or as "NAME:", or has none.

use std::collections::HashSet;

use folkways_formats::InputError;
use folkways_formats::source::{Line, Source};

use super::Conversation;
use super::text::{is_name, spoken};

const ENTITIES: [(&str, &str); 7] =
    [("&lt;", "<"), ("&gt;", ">"), ("&nbsp;", " "), ("&lrm;", ""), ("&rlm;", ""), ("&quot;", "\""), ("&amp;", "&")];

const ROLLED_LINES: usize = 2;

pub fn are_in(opening: &[Line]) -> bool {
    opening.iter().take(4).any(|line| line.text.starts_with("WEBVTT") || is_timing(&line.text))
}

fn is_timing(line: &str) -> bool {
    line.split_once("-->").is_some_and(|(start, _)| {
        start.contains(':') && start.trim().chars().all(|c| c.is_ascii_digit() || ":.,".contains(c))
    })
}

/// Meeting recorders put a bare name on each cue's first line. A short line of speech looks alike, but does not recur.
fn cues_open_with_names(opening: &[Line]) -> bool {
    let cues = Vec::from_iter(opening.windows(3).filter(|cue| is_timing(&cue[0].text)));
    let names = HashSet::<&str>::from_iter(cues.iter().map(|cue| cue[1].text.trim()));
    let is_bare = |name: &&str| {
        is_name(name) && !name.contains(['<', '{', '：']) && !name.ends_with(['.', '…']) && !name.starts_with('-')
    };
    let has_words = |cue: &&[Line]| !is_timing(&cue[2].text) && cue[2].number == cue[1].number + 1;
    // No subtitle is timed as "0:0:2.380".
    let is_recorded = cues.iter().any(|cue| cue[0].text.split(':').nth(1).is_some_and(|minutes| minutes.len() == 1));
    cues.iter().all(has_words) && names.iter().all(is_bare) && (is_recorded || names.len() < cues.len())
}

/// Automatic captions show each line again in the next cues, as it moves up the screen.
fn cues_roll(opening: &[Line]) -> bool {
    let is_words = |text: &String| {
        text.contains(char::is_alphabetic)
            && !is_timing(text)
            && spoken(text).is_none_or(|(_, words)| !words.is_empty())
    };
    let lines =
        Vec::from_iter(opening.iter().map(|line| without_markup(&line.text).trim().to_owned()).filter(is_words));
    let repeats =
        (1..lines.len()).filter(|&at| lines[at.saturating_sub(ROLLED_LINES)..at].contains(&lines[at])).count();
    let cues = opening.iter().filter(|line| is_timing(&line.text)).count();
    repeats >= 2 && 2 * repeats >= cues && lines.len() > cues
}

pub fn read(mut source: Source) -> Result<Conversation, InputError> {
    let (mut conversation, has_names) = (Conversation::default(), cues_open_with_names(&source.preview()?));
    let (mut is_speech, mut opens_block, mut opens_cue) = (false, true, false);
    let (rolls, mut shown) = (!has_names && cues_roll(&source.preview()?), Vec::<String>::new());
    let mut next = source.next_line()?;
    while let Some(Line { number, text }) = next {
        next = source.next_line()?;
        let text = text.trim();
        let is_id = next.as_ref().is_some_and(|next| is_timing(&next.text))
            && (opens_block || text.bytes().all(|byte| byte.is_ascii_digit()));
        if is_timing(text) {
            (is_speech, opens_cue) = (true, true);
        } else if opens_block && matches!(text.split_whitespace().next(), Some("NOTE" | "STYLE" | "REGION" | "WEBVTT"))
        {
            is_speech = false;
        } else if is_speech && !is_id && !text.is_empty() {
            let is_bare_name = has_names && opens_cue && is_name(text);
            // Captions for the deaf put a name and a colon on a line of their own.
            let is_named = is_bare_name || spoken(&without_markup(text)).is_some_and(|(_, words)| words.is_empty());
            let words = next.take_if(|next| is_named && !next.text.trim().is_empty() && !is_timing(&next.text));
            let line = match &words {
                Some(words) if is_bare_name => format!("<v {text}>{}", words.text),
                Some(words) => format!("{text} {}", words.text),
                None => text.into(),
            };
            if words.is_some() {
                next = source.next_line()?;
            }
            let plain = without_markup(&line).trim().to_owned();
            if !rolls || !shown.iter().rev().take(ROLLED_LINES).any(|earlier| *earlier == plain) {
                add(&mut conversation, number, &line, std::mem::take(&mut opens_cue));
                shown.extend(rolls.then_some(plain));
            }
        }
        opens_block = text.is_empty();
    }
    Ok(conversation)
}

fn add(conversation: &mut Conversation, number: u64, line: &str, opens_cue: bool) {
    let mut starts = Vec::from_iter(line.match_indices("<v").map(|found| found.0).filter(|&at| at > 0));
    starts.push(line.len());
    let mut start = 0;
    for end in starts {
        let part = &line[std::mem::replace(&mut start, end)..end];
        let plain = without_markup(part);
        let words = plain.trim().trim_start_matches(['-', '–', '>', ' ']);
        let is_new = words.len() < plain.trim().len();
        let (speaker, words) = match (voice(part), spoken(words).filter(|(_, words)| !words.is_empty())) {
            (Some(name), _) => (Some(name), words.to_owned()),
            (None, Some((name, words))) => (Some(name), words),
            (None, None) => (None, words.to_owned()),
        };
        // A sentence can run over several cues.
        let goes_on = conversation.turns.last().is_some_and(|last| {
            let is_unfinished = words.starts_with(char::is_lowercase) && !last.text.ends_with(['.', '?', '!']);
            !is_new && (speaker.is_none() || speaker == last.speaker) && (!opens_cue || is_unfinished)
        });
        if !goes_on {
            conversation.say(number, speaker.as_deref(), &words);
        } else if !words.is_empty() {
            conversation.continue_turn(number, &words);
        }
    }
}

/// The name in `<v Ana>` or `<v.loud Ana>`.
fn voice(part: &str) -> Option<String> {
    let tag = part.strip_prefix("<v").filter(|rest| rest.starts_with([' ', '.']))?.split_once('>')?.0;
    Some(without_markup(tag.split_once(' ')?.1.trim()))
}

fn without_markup(text: &str) -> String {
    let (mut plain, mut closer) = (String::new(), None);
    let (last_angle, last_brace) = (text.rfind('>'), text.rfind('}'));
    for (at, c) in text.char_indices() {
        match (closer, c) {
            (Some(awaited), _) => closer = closer.filter(|_| c != awaited),
            (None, '<') if last_angle > Some(at) && !text[at + 1..].starts_with(' ') => closer = Some('>'),
            (None, '{') if last_brace > Some(at) && text[at + 1..].starts_with('\\') => closer = Some('}'),
            _ => plain.push(c),
        }
    }
    ENTITIES.iter().fold(without_codes(&plain), |text, (entity, meant)| text.replace(entity, meant))
}

/// "J&#252;rgen" is "Jürgen".
fn without_codes(text: &str) -> String {
    let decoded = |piece: &str| {
        let (code, rest) = piece.split_once(';')?;
        let code = code.strip_prefix(['x', 'X']).map_or_else(|| code.parse(), |hex| u32::from_str_radix(hex, 16));
        Some(format!("{}{rest}", char::from_u32(code.ok()?).filter(|c| !c.is_control())?))
    };
    let mut pieces = text.split("&#");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + &decoded(piece).unwrap_or_else(|| format!("&#{piece}")))
}
