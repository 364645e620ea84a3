//! Cuts text in any script into the terms by which it is found.

use std::ops::Range;

use folkways_core::words::{is_content, stem};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::vocabulary::VOCABULARY;

const ARABIC_ARTICLES: [&str; 6] = ["وال", "بال", "كال", "فال", "لل", "ال"];
const ARABIC_ENDINGS: [&str; 8] = ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"];

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// Scripts in which spaces do not part words, or not from their particles: Thai, Lao, Burmese, Khmer and CJK.
pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1100}'..='\u{11ff}' | '\u{1780}'..='\u{17ff}'
        | '\u{3005}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}')
}

/// Whether most letters of `text` are Latin.
pub fn is_latin(text: &str) -> bool {
    let is_latin = |c: &char| matches!(c, 'A'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}' | 'Ａ'..='ｚ');
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    2 * letters().filter(is_latin).count() >= letters().count()
}

/// The bytes of each run of letters and digits. A run also ends where an unspaced script begins or ends.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = chars.find(|&(_, c)| is_in_word(c))?;
        let continues = |c: char| is_in_word(c) && (is_unspaced(c) == is_unspaced(first) || is_combining_mark(c));
        while chars.next_if(|&(_, c)| continues(c)).is_some() {}
        Some(start..chars.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// Lower case, without Latin accents and without the marks that Arabic and Hebrew writers mostly leave out.
pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let is_optional = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{670}');
    let plain = word.nfkd().filter(|c| !is_optional(c)).flat_map(char::to_lowercase).map(|c| match c {
        'ى' | 'ی' => 'ي',
        'ة' => 'ه',
        'ک' => 'ك',
        'ı' => 'i',
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ς' => 'σ',
        other => other,
    });
    plain.nfc().collect::<String>().replace('ß', "ss")
}

/// The terms of one of [`words`]: its stem, or none if it says nothing, or its letters and their pairs if unspaced.
pub fn of_word(word: &str) -> Vec<String> {
    let word = fold(word);
    match word.chars().next() {
        None => Vec::new(),
        Some(first) if is_unspaced(first) => {
            let letters: Vec<char> = word.chars().collect();
            letters.windows(1).chain(letters.windows(2)).map(String::from_iter).collect()
        }
        Some(_) if !is_content(&word) || VOCABULARY.idle.has(&word) => Vec::new(),
        Some('\u{600}'..='\u{6ff}') => vec![arabic_stem(&word).to_owned()],
        Some('\u{400}'..='\u{4ff}') => vec![Stemmer::create(Algorithm::Russian).stem(&word).into_owned()],
        Some(_) => vec![stem(&word)],
    }
}

/// The distinct terms of `text`.
pub fn of_text(text: &str) -> Vec<String> {
    let mut terms: Vec<String> = words(text).flat_map(|word| of_word(&text[word])).collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// How much of a word a term is. A word of two unspaced letters has three terms, which add up to one.
pub fn size(term: &str) -> f32 {
    match term.chars().filter(|&c| is_unspaced(c)).count() {
        0 => 1.0,
        1 => 0.15,
        _ => 0.7,
    }
}

fn arabic_stem(word: &str) -> &str {
    let is_long = |rest: &&str, least: usize| rest.chars().count() >= least;
    let bare = ARABIC_ARTICLES.iter().find_map(|article| word.strip_prefix(article).filter(|rest| is_long(rest, 2)));
    let shorten = |word, ending| str::strip_suffix(word, ending).filter(|rest| is_long(rest, 3)).unwrap_or(word);
    ARABIC_ENDINGS.into_iter().fold(bare.unwrap_or(word), shorten)
}
