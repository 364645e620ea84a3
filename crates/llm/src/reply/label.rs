//! Finds which of a few labels a reply gives, and where in its text.

use crate::reply::json_items::after_thinking;

/// What may stand between a field's colon and its label.
const OPENERS: [char; 4] = ['"', '\'', '*', '`'];
/// No label is this long. Looking further would make a reply that repeats itself take quadratic time.
pub const MAX_VALUE_BYTES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Found {
    /// Its place among the labels.
    pub label: usize,
    /// The byte after the field's colon, or the start of a reply that is not JSON.
    pub value_start: usize,
}

/// Each value of `field` that follows any reasoning: `None` for one that is no label.
///
/// A reply without the field counts if it opens with a label that stands alone, as in "Yes, it is."
pub fn find(text: &str, field: &str, labels: &[&str]) -> Vec<Option<Found>> {
    let answer = after_thinking(text);
    let skipped = text.len() - answer.len();
    let name = format!("\"{}\"", field.to_ascii_lowercase());
    let found = |start: usize, ends: &[char]| {
        let rest = unopened(&answer[start..]);
        let value = rest[..rest.floor_char_boundary(MAX_VALUE_BYTES)].split(ends).next().unwrap_or_default();
        let value = value.trim_end_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let label = labels.iter().position(|label| *label == value)?;
        Some(Found { label, value_start: skipped + start })
    };
    let lowered = answer.to_ascii_lowercase();
    let values = lowered.match_indices(&name).filter_map(|(at, _)| {
        let value = answer[at + name.len()..].trim_start().strip_prefix(':')?;
        // Inside quotes a comma ends nothing, so that "yes, no" is no label.
        let ends: &[char] = if value.trim_start().starts_with('"') { &['"', '\n'] } else { &[',', '}', '\n'] };
        Some(found(answer.len() - value.len(), ends))
    });
    let values: Vec<_> = values.collect();
    if values.is_empty() { vec![found(0, &['.', ',', ':', ';', '!', '\n'])] } else { values }
}

/// `value` from where its label would begin.
pub fn unopened(value: &str) -> &str {
    value.trim_start_matches(|c: char| c.is_whitespace() || OPENERS.contains(&c))
}
