//! Checks on single values, whichever format they came in. A complaint lacks only the file and line.

use unicode_normalization::UnicodeNormalization;

use super::error::quoted;

pub(super) const MAX_NAME_CHARS: usize = 1_000;
pub(super) const MAX_SENTENCE_CHARS: usize = 20_000;
const MAX_FREQ: u64 = 1_000_000_000;

/// `value` without its outer spaces, if it is neither blank nor too long.
pub(super) fn required<'a>(field: &str, value: &'a str, max_chars: usize) -> Result<&'a str, String> {
    let value = value.trim();
    if value.is_empty() {
        Err(format!("\"{field}\" is blank. Fill it in, or remove the row."))
    } else if value.len() > max_chars && value.chars().nth(max_chars).is_some() {
        Err(format!("\"{field}\" is over {max_chars} characters long. Shorten it, or split it into rows."))
    } else {
        Ok(value)
    }
}

/// The name of a concept or culture with single spaces, composed accents and no invisible marks from copying.
pub(super) fn tidy_name(field: &str, value: &str) -> Result<String, String> {
    let visible: String = required(field, value, MAX_NAME_CHARS)?
        .nfc()
        .filter(|c| !matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}'))
        .collect();
    let name = required(field, &visible, MAX_NAME_CHARS)?.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.contains(char::is_control) {
        return Err(format!("{} holds a control character. Remove it.", quoted(&name)));
    }
    Ok(name)
}

/// How often an assertion was seen; 1 if blank.
pub(super) fn frequency(value: &str) -> Result<u64, String> {
    let value = value.trim();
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
