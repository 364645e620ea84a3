//! Splits and normalises text in any script.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// Scripts that put no spaces between words, or between a word and its particles: Thai, Lao, Burmese, Khmer and CJK.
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

/// The byte range of each run of letters and digits. A run also ends where an unspaced script begins or ends.
pub fn word_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = chars.find(|&(_, c)| is_in_word(c))?;
        let continues = |c: char| is_in_word(c) && (is_unspaced(c) == is_unspaced(first) || is_combining_mark(c));
        while chars.next_if(|&(_, c)| continues(c)).is_some() {}
        Some(start..chars.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// The words of `text`, as they are written.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    word_spans(text).map(|span| &text[span])
}

pub fn lowercase_words(text: &str) -> Vec<String> {
    words(text).map(str::to_lowercase).collect()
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
