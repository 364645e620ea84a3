//! Finds the items of a reply's JSON, wherever the model put it and wherever it broke off.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Objects nested deeper than this are not looked at, which keeps the work linear.
const MAX_DEPTH: usize = 8;
const MAX_FIELD_BYTES: usize = 64;
/// What models put around their reasoning.
const THINKING: [(&str, &str); 4] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>"), ("[THINK]", "[/THINK]")];

/// What follows the last block of reasoning, or all of `text`. Some servers leave out the block's opening tag.
pub fn past_thinking(text: &str) -> &str {
    let ends = THINKING.iter().filter_map(|(_, close)| Some(text.rfind(close)? + close.len()));
    &text[ends.max().unwrap_or(0)..]
}

/// Whether `text` opens a block of reasoning.
pub fn is_thinking(text: &str) -> bool {
    THINKING.iter().any(|(open, _)| text.trim_start().starts_with(open))
}

/// Each complete object in `text` that has one of `fields`: read as `T`, or as its text if it has the wrong form.
///
/// `None` means that the reply holds neither items nor an empty list named `list`.
pub fn items<'a, T: DeserializeOwned>(text: &'a str, list: &str, fields: &[&str]) -> Option<Vec<Result<T, &'a str>>> {
    let text = after_thinking(text);
    let mut found = Vec::new();
    let mut last_item = None;
    let mut empty_list = text.trim() == "[]";
    for (start, end) in objects(text) {
        if last_item.is_some_and(|item| item > start) {
            continue;
        }
        let source = &text[start..end];
        let Some(object) = parse(source) else {
            if fields.iter().any(|field| source.contains(&format!("\"{field}\""))) {
                found.push(Err(source));
                last_item = Some(start);
            }
            continue;
        };
        if let Some(inner) = object.get(list).and_then(Value::as_array) {
            empty_list |= inner.is_empty();
        } else if fields.iter().any(|&field| object.contains_key(field)) {
            found.push(serde_json::from_value(Value::Object(object)).map_err(|_| source));
            last_item = Some(start);
        }
    }
    (empty_list || !found.is_empty()).then_some(found)
}

/// The last outermost object in `text`.
pub(crate) fn last_object(text: &str) -> Option<&str> {
    objects(text).pop().map(|(start, end)| &text[start..end])
}

/// A model may escape an accent twice, which would leave the escape in its text.
fn unescaped_once(source: &str) -> Cow<'_, str> {
    let mut parts = source.split(r"\\u");
    let first = Cow::Borrowed(parts.next().unwrap_or_default());
    parts.fold(first, |text, part| {
        let is_escape = part.get(..4).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        text + if is_escape { r"\u" } else { r"\\u" } + part
    })
}

fn parse(source: &str) -> Option<Map<String, Value>> {
    let source = &*unescaped_once(source);
    let without_last_comma = || source[..source.len() - 1].trim_end().trim_end_matches(',');
    let repaired = || format!("{}}}", without_last_comma().replace(['\n', '\r', '\t'], " "));
    let object: Map<_, _> = serde_json::from_str(source).or_else(|_| serde_json::from_str(&repaired())).ok()?;
    Some(object.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect())
}

/// Drafts in a reasoning block are not answers.
pub(crate) fn after_thinking(text: &str) -> &str {
    Some(past_thinking(text)).filter(|answer| !is_thinking(answer)).unwrap_or(&text[text.len()..])
}

/// Whether `text`, which follows a brace, starts with a field's name and its colon. No JSON string holds those.
fn names_field(text: &str) -> bool {
    let Some(rest) = text.trim_start().strip_prefix('"') else { return false };
    let length =
        rest.bytes().take(MAX_FIELD_BYTES).take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    length > 0 && rest[length..].strip_prefix('"').is_some_and(|rest| rest.trim_start().starts_with(':'))
}

/// The span of each balanced object, inner ones first.
fn objects(text: &str) -> Vec<(usize, usize)> {
    let (mut spans, mut open) = (Vec::new(), Vec::new());
    let (mut in_string, mut escaped) = (false, false);
    // Just after the last closing brace, if a stray quote or a line break may have hidden it.
    let mut hidden_end = None;
    for (at, byte) in text.bytes().enumerate() {
        if byte == b'{' && names_field(&text[at + 1..]) {
            let last = text[..at].trim_end_matches(|c: char| c == ',' || c.is_whitespace()).len();
            if hidden_end.take() == Some(last) {
                spans.extend(open.pop().filter(|_| open.len() < MAX_DEPTH).map(|start| (start, last)));
            }
            (in_string, escaped) = (false, false);
        }
        match byte {
            // No JSON string spans lines, so a stray quote in prose does no harm past its own.
            b'\n' => (in_string, escaped) = (false, false),
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' if !open.is_empty() => in_string = !in_string,
            b'}' if in_string && text[..at].trim_end().ends_with('"') => hidden_end = Some(at + 1),
            _ if in_string => {}
            b'{' if text[at + 1..].trim_start().starts_with(['"', '}']) => open.push(at),
            b'}' => spans.extend(open.pop().filter(|_| open.len() < MAX_DEPTH).map(|start| (start, at + 1))),
            _ => {}
        }
    }
    spans.extend(open.pop().zip(hidden_end).filter(|(start, end)| start < end));
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Item {
        word: String,
    }

    fn words(text: &str) -> Option<Vec<String>> {
        let word = |item: Result<Item, &str>| item.map_or_else(|source| format!("bad {source}"), |item| item.word);
        Some(items(text, "words", &["word"])?.into_iter().map(word).collect())
    }

    const REPLY: &str = r#"{"words": [{"word": "a } \" {"}, {"word": "é"}]}"#;

    #[test]
    fn json_is_found_wherever_it_is() {
        for text in [
            REPLY.to_owned(),
            format!("Here is \"the {{list}}:\n```json\n{REPLY}\n```\nEnjoy :-}}"),
            format!(r#"<think>{{"word": "draft"}}</think>{REPLY}"#),
            format!(r#"maybe {{"word": "draft"}}</think>{REPLY}"#),
            format!("{}{}", REPLY.trim_end_matches("]}"), " \n".repeat(5000)),
            format!(r#"[THINK]maybe {{"word": "draft"}}[/THINK]{REPLY}"#),
            REPLY.replace("]}", r#", {"word": "cut o"#),
            REPLY.replace("\"word\"", "\"Word\"").replace("\"}", "\",}"),
        ] {
            assert_eq!(words(&text).unwrap(), ["a } \" {", "é"], "{text}");
        }
    }

    #[test]
    fn an_accent_that_is_escaped_twice_is_read_as_the_letter() {
        let text = r#"[{"word": "M\\u0101ori \\ud83c\\udf75"}, {"word": "caf\u00e9 a\\user"}]"#;
        assert_eq!(words(text).unwrap(), ["Māori 🍵", r"café a\user"]);
    }

    #[test]
    fn an_empty_list_is_an_answer_and_prose_is_not() {
        assert_eq!(words(r#"{"words": []}"#), Some(vec![]));
        assert_eq!(words("I know of none."), None);
        assert_eq!(words(r#"<think>{"word": "draft"}"#), None);
    }

    #[test]
    fn an_item_of_the_wrong_form_is_reported() {
        assert_eq!(words(r#"[{"word": 5}, {"word": oops}]"#).unwrap(), [r#"bad {"word": 5}"#, r#"bad {"word": oops}"#]);
    }

    #[test]
    fn a_stray_quote_or_line_break_costs_no_other_item() {
        for (broken, read) in
            [(r#"{"word": "50" wide"}"#, r#"bad {"word": "50" wide"}"#), ("{\"word\": \"a\nb\"}", "a b")]
        {
            for (at, joint) in [0, 1, 2].into_iter().flat_map(|at| [(at, ", "), (at, ",\n")]) {
                let (mut given, mut expected) = ([r#"{"word": "x"}"#; 3], ["x"; 3]);
                (given[at], expected[at]) = (broken, read);
                let text = format!(r#"{{"words": [{}]}}"#, given.join(joint));
                assert_eq!(words(&text).unwrap(), expected, "{text}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_panics(text in r#"([{}\[\]":,\\\n é]|word|words|</think>){0,60}"#) {
            prop_assert!(words(&text).unwrap_or_default().len() <= text.len());
        }
    }
}
