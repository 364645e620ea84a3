//! Cuts a text into the tokens that edit distance and BLEU count.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use folkways_core::text::is_unspaced;
use unicode_segmentation::UnicodeSegmentation;

/// A token's number among those of one topic, from 1.
pub type Token = u32;

const ENTITIES: [(&str, &str); 4] = [("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];

/// Chinese, Japanese, Thai, Lao, Burmese and Khmer. Korean has spaces.
pub fn lacks_spaces(c: char) -> bool {
    is_unspaced(c) && !matches!(c, '\u{1100}'..='\u{11ff}' | '\u{3130}'..='\u{318f}' | '\u{ac00}'..='\u{d7af}')
}

/// `text` with spaces around its tokens, by the rules of sacreBLEU's 13a.
///
/// Those would take a whole sentence of an unspaced script for one token, so there each letter is one.
pub fn spaced(text: &str) -> String {
    let mut text = text.trim_end_matches(is_gap).replace("<skipped>", "").replace("-\n", "");
    if text.contains('&') {
        text = ENTITIES.iter().fold(text, |text, (entity, plain)| text.replace(entity, plain));
    }
    if text.contains(lacks_spaces) {
        let stands_alone =
            |c| lacks_spaces(c) || matches!(c, '、'..='〿' | '！' | '（' | '）' | '，' | '：' | '；' | '？');
        let gap = |letter: &str| if letter.starts_with(stands_alone) { " " } else { "" };
        text = text.graphemes(true).flat_map(|letter| [gap(letter), letter, gap(letter)]).collect();
    }
    let mut padded = String::from(' ');
    for c in text.chars() {
        match c.is_ascii_punctuation() && !matches!(c, '\'' | ',' | '-' | '.') {
            true => padded.extend([' ', c, ' ']),
            false => padded.push(c),
        }
    }
    padded.push(' ');
    let is_stop = |c| matches!(c, '.' | ',');
    let text = rewrite_pairs(&padded, |a, b| (!a.is_ascii_digit() && is_stop(b)).then_some([a, ' ', b, ' ']));
    let text = rewrite_pairs(&text, |a, b| (is_stop(a) && !b.is_ascii_digit()).then_some([' ', a, ' ', b]));
    rewrite_pairs(&text, |a, b| (a.is_ascii_digit() && b == '-').then_some([a, ' ', b, ' ']))
}

/// As a regular expression would: from the left, and no character in two pairs.
fn rewrite_pairs(text: &str, rule: impl Fn(char, char) -> Option<[char; 4]>) -> String {
    let (mut rewritten, mut chars) = (String::with_capacity(text.len() + text.len() / 8), text.chars().peekable());
    while let Some(first) = chars.next() {
        match chars.peek().and_then(|&second| rule(first, second)) {
            Some(pair) => {
                rewritten.extend(pair);
                chars.next();
            }
            None => rewritten.push(first),
        }
    }
    rewritten
}

/// What Python splits at.
fn is_gap(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{1c}'..='\u{1f}')
}

pub struct Vocabulary(HashMap<Box<str>, Token, RandomState>);

impl Vocabulary {
    pub fn new() -> Self {
        Self(HashMap::default())
    }

    pub fn number(&mut self, word: &str) -> Token {
        let next = self.0.len() as Token + 1;
        self.0.get(word).copied().unwrap_or_else(|| *self.0.entry(word.into()).or_insert(next))
    }

    /// The tokens of a text that is [`spaced`].
    pub fn tokens(&mut self, spaced: &str) -> Vec<Token> {
        spaced.split(is_gap).filter(|token| !token.is_empty()).map(|token| self.number(token)).collect()
    }

    /// Each word at its number.
    pub fn words(&self) -> Vec<&str> {
        let mut words = vec![""; self.0.len() + 1];
        self.0.iter().for_each(|(word, &number)| words[number as usize] = word);
        words
    }
}

/// Non-empty texts in groups: a topic's by nationality, or one nationality's with and without claims.
pub type Groups<'a> = [Vec<&'a [Token]>];
