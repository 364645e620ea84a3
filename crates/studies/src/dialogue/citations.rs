//! Validates a model's citations, and removes citation marks from its text.

use std::collections::BTreeSet;

use folkways_core::english::tokens;
use folkways_core::text::lowercase_words;
use folkways_core::{Id, one_line};
use serde_json::Value;

const BRACKETS: [(char, char); 3] = [('[', ']'), ('【', '】'), ('(', ')')];
/// Words that may stand among the numbers in a mark, as in "(see notes 1 and 2)".
const MARK_WORDS: [&str; 10] = ["and", "cite", "cites", "claim", "claims", "note", "notes", "per", "see", "source"];
const MAX_MARK_BYTES: usize = 120;

/// What one turn cites.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Citations {
    /// Claims that the model was shown, in the order that it was shown them.
    pub found: Vec<Id>,
    /// How many other things it named.
    pub invented: u64,
}

/// Gives `text` without its marks, and what it and the `listed` field cite. Note 1 is the first of `shown`.
pub fn check(text: &str, listed: &Value, shown: &[Id]) -> (String, Citations) {
    let mut named = BTreeSet::new();
    collect(listed, &mut named);
    let text = strip_marks(text, shown.len(), &mut named);
    let position = |name: &String| match name.parse::<Id>() {
        Ok(id) => shown.iter().position(|&other| other == id),
        Err(_) => name.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < shown.len()),
    };
    let positions: BTreeSet<usize> = named.iter().filter_map(position).collect();
    let invented = named.iter().filter(|name| position(name).is_none()).count() as u64;
    (text, Citations { found: positions.into_iter().map(|at| shown[at]).collect(), invented })
}

fn collect(listed: &Value, named: &mut BTreeSet<String>) {
    match listed {
        Value::Null => {}
        Value::Array(values) => values.iter().for_each(|value| collect(value, named)),
        Value::String(text) if text.trim().is_empty() || text.eq_ignore_ascii_case("none") => {}
        Value::String(text) => named.extend(references(text).unwrap_or_else(|| vec![text.clone()])),
        other => named.extend([other.to_string()]),
    }
}

/// The numbers and ids in `text`, if it holds some and nothing else of substance.
fn references(text: &str) -> Option<Vec<String>> {
    let references: Vec<String> =
        lowercase_words(text).into_iter().filter(|word| !MARK_WORDS.contains(&word.as_str())).collect();
    let is_reference = |word: &String| word.parse::<u32>().is_ok() || word.parse::<Id>().is_ok();
    (!references.is_empty() && references.iter().all(is_reference)).then_some(references)
}

fn strip_marks(mut text: &str, notes: usize, named: &mut BTreeSet<String>) -> String {
    let mut kept = String::new();
    while let Some(first) = text.chars().next() {
        match mark_at_start(text, notes, &kept) {
            Some((references, after)) => {
                named.extend(references);
                if !after.starts_with(char::is_alphanumeric) {
                    kept.truncate(kept.trim_end().len());
                }
                text = after;
            }
            None => {
                kept.push(first);
                text = &text[first.len_utf8()..];
            }
        }
    }
    one_line(&kept)
}

/// What the mark that `text` starts with refers to, and the text after it.
fn mark_at_start<'a>(text: &'a str, notes: usize, before: &str) -> Option<(Vec<String>, &'a str)> {
    let (open, close) = BRACKETS.into_iter().find(|(open, _)| text.starts_with(*open))?;
    let rest = &text[open.len_utf8()..];
    let (end, _) = rest.char_indices().take_while(|(at, _)| *at < MAX_MARK_BYTES).find(|(_, c)| *c == close)?;
    let (inside, after) = (&rest[..end], &rest[end + close.len_utf8()..]);
    let references = references(inside).filter(|_| !inside.contains(['%', '$', '€', '£', '¥', '°']))?;
    // People put years, prices and ages in round brackets.
    let is_a_note = |number: &String| number.parse().is_ok_and(|number: usize| (1..=notes).contains(&number));
    let is_count = || match inside.contains(char::is_alphabetic) {
        true => inside.starts_with(char::is_numeric) && inside.ends_with("notes"),
        false => before.split_whitespace().next_back().is_some_and(|word| tokens(word) == references),
    };
    let is_mark =
        open != '(' || (inside.contains(char::is_alphabetic) || references.iter().all(is_a_note)) && !is_count();
    is_mark.then_some((references, after))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SHOWN: [Id; 2] = [Id(0xab), Id(0xcd)];

    #[test]
    fn marks_of_every_form_leave_the_text_and_count_as_citations() {
        for text in [
            "No tip [2], thanks.",
            "No tip[^2], thanks.",
            "No tip, thanks. (see note 2)",
            "【2】No tip, thanks.",
            "No tip (2), thanks. [00000000000000cd]",
        ] {
            let expected = ("No tip, thanks.".to_owned(), Citations { found: vec![Id(0xcd)], invented: 0 });
            assert_eq!(check(text, &Value::Null, &SHOWN), expected, "{text}");
        }
    }

    #[test]
    fn other_brackets_stay() {
        let text = "[laughs] Since (1999) we add a little (2%) (or so), two (2) cards and cash (2 notes) [";
        assert_eq!(check(text, &json!([]), &SHOWN), (text.to_owned(), Citations::default()));
    }

    #[test]
    fn what_was_not_shown_is_dropped_and_counted_once() {
        let (_, citations) = check("Yes [3].", &json!(["[2]", 1, 0, 3, "a guidebook", ""]), &SHOWN);
        assert_eq!(citations, Citations { found: SHOWN.to_vec(), invented: 3 });
    }
}
