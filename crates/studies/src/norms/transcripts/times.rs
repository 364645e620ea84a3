//! The times and dates that recorders and chat programs put beside a turn.

use super::text::BRACKETS;

pub fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// A clock time, perhaps with a date or a second time.
pub fn is_time(text: &str) -> bool {
    let joins_digits =
        |mark: u8| text.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == mark && w[2].is_ascii_digit());
    // Beside a date, some languages write 14.02.
    let has_clock = joins_digits(b':') || joins_digits(b'.') && joins_digits(b'/');
    let is_part = |c: char| c.is_ascii_digit() || c.is_whitespace() || ":.,/-–>+TZAPMapm上下中午早晚凌晨".contains(c);
    has_clock && text.chars().all(is_part)
}

/// `line` without a time at its start.
pub fn without_time(line: &str) -> &str {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{200e}');
    let bracketed = BRACKETS.iter().find_map(|&(open, close)| line.strip_prefix(open)?.split_once(close));
    if let Some((_, rest)) = bracketed.filter(|(inside, _)| is_time(inside)) {
        return rest.trim_start_matches([' ', '\t', '-']);
    }
    let is_part = |word: &&str| {
        let word = word.trim().to_ascii_lowercase();
        ["", "-", "–", "am", "pm", "a.m.", "p.m.", "a.", "p.", "m."].contains(&word.as_str())
            || is_time(&word)
            || starts_with_digit(&word) && is_time(&format!("{word} 0:0"))
    };
    let end: usize = line.split_inclusive(char::is_whitespace).take(8).take_while(is_part).map(str::len).sum();
    if is_time(&line[..end]) && !line[..end].trim_end().ends_with(':') { &line[end..] } else { line }
}
