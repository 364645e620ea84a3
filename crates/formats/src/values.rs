//! Checks on single values, whichever format they came in. The caller adds the file and line to an error.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::error::quoted;

pub const MAX_NAME_CHARS: usize = 1_000;
pub const MAX_SENTENCE_CHARS: usize = 20_000;
const MAX_FREQ: u64 = 1_000_000_000;
/// What a spreadsheet leaves of text that it took for a formula, or of a formula that failed.
const CELL_ERRORS: [&str; 8] = ["#NAME?", "#REF!", "#VALUE!", "#N/A", "#ERROR!", "#DIV/0!", "#¿NOMBRE?", "#NOM?"];

/// `value` without its outer spaces, if it is neither blank nor too long.
pub fn required<'a>(field: &str, value: &'a str, max_chars: usize) -> Result<&'a str, String> {
    let value = value.trim();
    if value.is_empty() {
        Err(format!("\"{field}\" is blank. Fill it in, or remove the row."))
    } else if CELL_ERRORS.contains(&value) {
        Err(format!("\"{field}\" is {value}, a spreadsheet's error. Type the text again, after a ' mark."))
    } else if value.len() > max_chars && value.chars().nth(max_chars).is_some() {
        Err(format!("\"{field}\" is over {max_chars} characters long. Shorten it, or split it into rows."))
    } else {
        Ok(value)
    }
}

/// The name of a concept or culture with single spaces, composed accents and no invisible marks from copying.
pub fn tidy_name(field: &str, value: &str) -> Result<String, String> {
    let visible: String = required(field, value, MAX_NAME_CHARS)?.nfc().filter(|&c| !is_invisible(c)).collect();
    let name = required(field, &visible, MAX_NAME_CHARS)?.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.contains(char::is_control) {
        return Err(format!("{} holds a control character. Remove it.", quoted(&name)));
    }
    Ok(name)
}

/// Characters of no width, which come along with copied text.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
}

/// Refuses an id that a spreadsheet took for a number and rounded, such as `1.23457E+15`.
pub(super) fn check_unrounded(id: &str) -> Result<(), String> {
    if id.contains("E+") && id.replacen(',', ".", 1).parse::<f64>().is_ok() {
        let fix = "Take it from the original file, and open that with the id column as text.";
        return Err(format!("the id is {}: a spreadsheet has rounded it. {fix}", quoted(id)));
    }
    Ok(())
}

/// A number without full-width digits, and without the spaces or apostrophes that set off its thousands.
pub fn plain_digits(value: &str) -> Cow<'_, str> {
    let value = value.trim();
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return value.into();
    }
    let value: String = value.nfkc().collect();
    let groups: Vec<&str> = value.split([' ', '\'', '’']).collect();
    let is_thousands = |group: &&str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    if groups[1..].iter().all(is_thousands) { groups.concat().into() } else { value.into() }
}

/// How often an assertion was seen; 1 if blank.
pub(super) fn frequency(value: &str) -> Result<u64, String> {
    let value = &*plain_digits(value);
    if value.is_empty() {
        return Ok(1);
    }
    let complain = |why: &str| Err(format!("\"freq\" is {}, {why}", quoted(value)));
    if let Some((whole, rest)) = value.split_once(['.', ','])
        && (1..=3).contains(&whole.len())
        && rest.len() == 3
        && !whole.starts_with('0')
        && whole.bytes().chain(rest.bytes()).all(|byte| byte.is_ascii_digit())
    {
        return complain("which could be thousands or a fraction. Write it with digits only.");
    }
    match value.replacen(',', ".", 1).parse::<f64>() {
        Ok(number) if number.fract() == 0.0 && (1.0..=MAX_FREQ as f64).contains(&number) => Ok(number as u64),
        _ => complain(&format!("but it counts occurrences. Write a whole number from 1 to {MAX_FREQ}, digits only.")),
    }
}
