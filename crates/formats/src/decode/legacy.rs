//! Tells which encoding from before Unicode a text is in, or says why that is in doubt.
//!
//! A spreadsheet saves plain "CSV" in the code page of its user's language, and does not say which.

use std::collections::BTreeSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, WINDOWS_1252};

use crate::error::quoted;

pub const MIXED: &str = "the text mixes UTF-8 with another encoding, or is damaged here. Save it all as UTF-8.";
const UNKNOWN: &str = "the text is not UTF-8, and its encoding cannot be told for sure. Save it as UTF-8.";
/// With fewer different letters beyond ASCII than these, the detector is sometimes wrong.
const TELLING_LETTERS: usize = 16;
const TELLING_EAST_ASIAN_LETTERS: usize = 8;
/// The letters that other code pages have in these places are much rarer.
const WESTERN: &str = "àÀåÅï£¿¡";
/// So many characters of UTF-8 in one line are no accident.
const TELLING_UTF8: usize = 8;

/// Text up to the first fault, and the fault if there is one.
pub type Decoded = (String, Option<String>);

/// The encoding of `bytes`, which may stop inside a character. Otherwise, the lines before the doubt, and the doubt.
pub fn identify(bytes: &[u8]) -> Result<&'static Encoding, Decoded> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    let (western, western_fault) = decode_western(bytes);
    let (guessed, is_valid) = decode_with(&mut guess.new_decoder_without_bom_handling(), bytes, false);
    if guess != WINDOWS_1252 && is_valid && is_telling(&guessed, guess) {
        return Ok(guess);
    }
    let differs = |(ours, theirs): (char, char)| ours != theirs && !(guess.is_single_byte() && WESTERN.contains(ours));
    let doubt = western.chars().zip(guessed.chars()).position(differs);
    let Some(doubt) = doubt.filter(|_| western_fault.is_none()) else { return Ok(WINDOWS_1252) };
    // The readings agree up to here, character for character.
    let before: String = western.chars().take(doubt).collect();
    let start = before.chars().rev().take_while(|c| c.is_alphabetic()).count();
    let word = |text: &str| {
        quoted(&String::from_iter(text.chars().skip(doubt - start).take_while(|c| !c.is_ascii() || c.is_alphabetic())))
    };
    let (ours, theirs) = (word(&western), word(&guessed));
    let problem = format!("the text is not UTF-8, and could say {ours} or {theirs}. Save it as UTF-8.");
    Err((before, Some(problem)))
}

fn is_telling(text: &str, encoding: &'static Encoding) -> bool {
    let is_foreign = |c: char| !c.is_ascii() && c.is_alphabetic();
    let pairs = || text.chars().zip(text.chars().skip(1));
    if !encoding.is_single_byte() {
        // A Western accent with the letter after it can pass for one such character, but not for a word of them.
        let in_words = pairs().filter(|&(a, b)| is_foreign(a) && is_foreign(b)).flat_map(|(a, b)| [a, b]);
        return BTreeSet::from_iter(in_words).len() >= TELLING_EAST_ASIAN_LETTERS;
    }
    let capital_in_word = pairs().any(|(a, b)| a.is_lowercase() && is_foreign(b) && b.is_uppercase());
    !capital_in_word && BTreeSet::from_iter(text.chars().filter(|&c| is_foreign(c))).len() >= TELLING_LETTERS
}

/// The text up to any bytes that are no character, and whether there were none.
pub fn decode_with(decoder: &mut encoding_rs::Decoder, bytes: &[u8], is_last: bool) -> (String, bool) {
    let mut text = String::with_capacity(3 * bytes.len() + 16);
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
    (text, result == DecoderResult::InputEmpty)
}

/// Where the first line starts that is plainly UTF-8, which most legacy encodings would turn into nonsense.
pub fn first_line_in_utf8(bytes: &[u8]) -> Option<usize> {
    let is_utf8 =
        |line| str::from_utf8(line).is_ok_and(|line| line.matches(|c: char| !c.is_ascii()).count() >= TELLING_UTF8);
    let mut start = 0;
    bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).find_map(|line| {
        start += line.len();
        is_utf8(line).then_some(start - line.len())
    })
}

/// Any bytes decode as Windows-1252, so this stops where the result is not like Western European writing.
pub fn decode_western(bytes: &[u8]) -> Decoded {
    let text = WINDOWS_1252.decode_without_bom_handling(bytes).0;
    let is_punctuation = |c: char| "\u{a0}\u{ad}‘’“”„«»–—…´·×".contains(c);
    let (mut earlier, mut previous, mut run) = (' ', ' ', 0);
    for (at, c) in text.char_indices() {
        run = if c.is_ascii() || is_punctuation(c) { 0 } else { run + 1 };
        // UTF-8 read this way gives pairs such as "Ã©" and "â€".
        let is_tail = !c.is_ascii() && !('\u{c0}'..='\u{ff}').contains(&c);
        if (matches!(previous, 'Â' | 'Ã') && is_tail) || (previous == 'â' && c == '€') {
            return (text[..at].to_owned(), Some(MIXED.into()));
        }
        let is_symbol = !previous.is_ascii() && !previous.is_alphabetic() && !is_punctuation(previous);
        let symbol_in_word = is_symbol && earlier.is_alphabetic() && c.is_alphabetic();
        let capital_in_word =
            run > 0 && c.is_uppercase() && previous.is_lowercase() && previous != 'ß' && !"ÂÃ".contains(c);
        if run > 3 || symbol_in_word || capital_in_word || c == 'ƒ' || (run > 0 && c.is_control()) {
            return (text[..at].to_owned(), Some(UNKNOWN.into()));
        }
        (earlier, previous) = (previous, c);
    }
    (text.into_owned(), None)
}
