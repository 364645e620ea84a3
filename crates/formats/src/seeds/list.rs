//! A list with one name a line, as people type it or paste it from a chat or a document.

use crate::InputError;
use crate::csv_fields::unquoted;
use crate::source::{Line, Source, is_filler};

const BULLETS: [char; 7] = ['-', '*', '+', '•', '·', '–', '◦'];

/// The entries, without comments, headings and the marks of a list. A table's header may be among them.
pub fn entries(source: &mut Source, declared: Option<char>) -> Result<Vec<Line>, InputError> {
    let mut lines = Vec::new();
    while let Some(mut line) = source.next_line()? {
        if line.text.matches("**").count() == 2 {
            line.text = line.text.replace("**", "");
        }
        let text = line.text.trim();
        let is_rule = text.len() >= 3 && text.chars().all(|c| "-=_*".contains(c));
        let is_heading = text.ends_with([':', '：']) && without_comment(text) == text;
        if !is_filler(text) && !text.starts_with('#') && !is_heading && !is_rule {
            lines.push(line);
        }
    }
    let most = |test: fn(&str) -> bool| lines.iter().filter(|line| test(&line.text)).count() * 2 > lines.len();
    if most(is_series)
        && let Some(line) = lines.iter().find(|line| is_series(&line.text))
    {
        let problem = "this line seems to hold several names. Write one a line, or put quotes around a single name.";
        return Err(source.error(line.number, problem));
    }
    let is_marked = most(|line| without_mark(line).is_some());
    for Line { number, text } in &mut lines {
        let unmarked = without_mark(text).filter(|_| is_marked).unwrap_or(text);
        *text = list_entry(unmarked, declared).map_err(|problem| source.error(*number, problem))?;
    }
    lines.retain(|line| !line.text.is_empty());
    Ok(lines)
}

/// What follows a bullet, or a number such as `12.` or `12)`.
pub fn without_mark(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits == line { line.strip_prefix(BULLETS) } else { after_digits.strip_prefix(['.', ')']) };
    rest.filter(|rest| {
        rest.starts_with(char::is_whitespace) || after_digits != line && rest.starts_with(char::is_alphabetic)
    })
}

/// "Japan, Peru, Chad", but not "Korea, South".
fn is_series(line: &str) -> bool {
    let line = without_comment(line).trim().trim_end_matches([',', ';', ' ']);
    let is_quoted = line.ends_with('"') && line.matches('"').count() == 2;
    !is_quoted && line.matches([',', ';', '，', '；', '、']).count() >= 2
}

pub fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices("# ").map(|(at, _)| &line[..at]);
    marks.find(|before| before.ends_with([' ', '\t'])).unwrap_or(line)
}

/// The name on one line of a list, without a comment, or the quotes and empty cells that a spreadsheet adds.
pub fn list_entry(line: &str, declared: Option<char>) -> Result<String, &'static str> {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, ',' | ';') || Some(c) == declared;
    let is_quoted = line.trim_start().starts_with('"') && line.trim_end().ends_with('"');
    let entry = if is_quoted { line } else { without_comment(line) }.trim_start().trim_end_matches(is_padding);
    if entry.starts_with('"') && entry.matches('"').count() == 1 {
        return Err("a quote opens on this line and is not closed on it. Close or remove it.");
    }
    Ok(unquoted(entry).unwrap_or_else(|| entry.to_owned()))
}
