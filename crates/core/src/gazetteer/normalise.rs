//! Splits a culture's name into normalised words, ignoring case, accents, punctuation, plurals and filler.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// Nouns that add nothing to the name beside them: "Thai society", "people of Peru".
const FILLERS: &[&str] = &[
    "citizens",
    "communities",
    "community",
    "culture",
    "cultures",
    "customs",
    "inhabitants",
    "locals",
    "nationals",
    "people",
    "peoples",
    "person",
    "residents",
    "societies",
    "society",
    "tradition",
    "traditions",
];

/// One normalised word, and its byte range in the text.
#[derive(Debug)]
pub(super) struct Word {
    pub text: String,
    pub span: Range<usize>,
}

/// The words of `text`. "U.S." is one word, "St" is "saint", "&" is "and", and a possessive ending is dropped.
pub(super) fn split(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut after_initial = false;
    for span in spans(text) {
        let folded = fold(&text[span.clone()]);
        if folded.is_empty() {
            continue;
        }
        let is_initial = folded.len() == 1 && folded.as_bytes()[0].is_ascii_alphabetic();
        match words.last_mut() {
            Some(last) if after_initial && is_initial && text[last.span.end..span.start].trim_end() == "." => {
                last.text.push_str(&folded);
                last.span.end = span.end;
            }
            _ => {
                let text = match folded.as_str() {
                    "&" => "and".to_owned(),
                    "st" => "saint".to_owned(),
                    _ => folded,
                };
                words.push(Word { text, span });
            }
        }
        after_initial = is_initial;
    }
    words
}

fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut close = |start: usize, end: usize| {
        let word = text[start..end].trim_start_matches(is_apostrophe);
        let start = end - word.len();
        let word = word.trim_end_matches(is_apostrophe);
        let word = word.strip_suffix(['s', 'S']).and_then(|rest| rest.strip_suffix(['\'', '’'])).unwrap_or(word);
        spans.push(start..start + word.len());
    };
    let mut start = None;
    for (at, c) in text.char_indices() {
        // "C++" and "C#" are not "C".
        if !is_separator(c) || (start.is_some() && matches!(c, '+' | '#')) {
            start.get_or_insert(at);
            continue;
        }
        if let Some(start) = start.take() {
            close(start, at);
        }
        if c == '&' {
            close(at, at + 1);
        }
    }
    if let Some(start) = start {
        close(start, text.len());
    }
    spans
}

fn is_apostrophe(c: char) -> bool {
    matches!(c, '\'' | '`' | '´' | '‘' | '’' | 'ʻ' | 'ʼ' | 'ʾ' | 'ʿ')
}

fn is_separator(c: char) -> bool {
    let is_punctuation = c.is_ascii_punctuation()
        || matches!(c, '¡' | '«' | '·' | '»' | '¿' | '\u{2010}'..='\u{205e}' | '、' | '。' | '〈'..='】')
        || matches!(c, '（' | '）' | '，' | '．' | '－');
    !is_apostrophe(c) && (is_punctuation || c.is_whitespace() || c.is_control())
}

/// Lower case, without accents on Latin letters. In other scripts a mark often makes another word, so it stays.
fn fold(word: &str) -> String {
    let mut folded = String::with_capacity(word.len());
    let is_invisible = |c| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    for c in word.chars().filter(|&c| !is_apostrophe(c) && !is_invisible(c)) {
        decompose_compatible(c, |part| {
            for lower in part.to_lowercase() {
                match lower {
                    'ß' => folded.push_str("ss"),
                    'æ' => folded.push_str("ae"),
                    'œ' => folded.push_str("oe"),
                    'þ' => folded.push_str("th"),
                    'ø' => folded.push('o'),
                    'ł' => folded.push('l'),
                    'đ' | 'ð' => folded.push('d'),
                    'ħ' => folded.push('h'),
                    'ı' => folded.push('i'),
                    'ς' => folded.push('σ'),
                    mark if is_combining_mark(mark) && folded.ends_with(|last: char| last.is_ascii()) => {}
                    other => folded.push(other),
                }
            }
        });
    }
    folded
}

pub(super) fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// A form that `phrase` shares with its English plural or singular. It need not be a word.
pub(super) fn stem(phrase: &str) -> String {
    let last = phrase.rsplit(' ').next().unwrap_or(phrase);
    if last == "men" || last == "women" || ["smen", "shmen", "chmen", "ermen"].iter().any(|end| last.ends_with(end)) {
        return format!("{}an", &phrase[..phrase.len() - 2]);
    }
    if last.len() <= 3 {
        return phrase.to_owned();
    }
    let ending = if last == "children" {
        "ren"
    } else if ["sses", "shes", "xes", "rches", "oaches"].iter().any(|end| last.ends_with(end)) {
        "es"
    } else if last.ends_with('s') && !last.ends_with("ss") {
        "s"
    } else {
        ""
    };
    let singular = &phrase[..phrase.len() - ending.len()];
    // Gives "families" the stem of "family", and "hippies" that of "hippie".
    singular.strip_suffix("ie").map_or_else(|| singular.to_owned(), |root| format!("{root}y"))
}

pub(super) fn is_filler(word: &Word) -> bool {
    FILLERS.contains(&word.text.as_str())
}

pub(super) fn is_preposition(word: &Word) -> bool {
    matches!(word.text.as_str(), "of" | "in" | "from")
}

/// Strips one layer of filler ("the", "people of", "culture"). `None` if there is none, or if nothing would be left.
pub(super) fn unwrap_once(words: &[Word]) -> Option<&[Word]> {
    let rest = match words {
        [first, rest @ ..] if first.text == "the" || first.text == "in" => rest,
        [noun, link, rest @ ..] if is_filler(noun) && is_preposition(link) => rest,
        [noun, verb, link, rest @ ..] if is_filler(noun) && verb.text == "living" && link.text == "in" => rest,
        [rest @ .., first, and, second] if is_filler(first) && and.text == "and" && is_filler(second) => rest,
        [rest @ .., last] if is_filler(last) => rest,
        _ => return None,
    };
    (!rest.is_empty()).then_some(rest)
}

/// `name` for display: single spaces, and no quotes or stray punctuation around it.
pub(super) fn tidy(name: &str) -> String {
    let spaced = name.split_whitespace().collect::<Vec<_>>().join(" ");
    let trimmed = spaced.trim_matches(['"', '“', '”', '*', ',', ';', ':', ' ']);
    if trimmed.is_empty() { spaced } else { trimmed.to_owned() }
}
