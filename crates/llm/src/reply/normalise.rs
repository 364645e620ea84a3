//! Turns a reply's body into one JSON completion, where a service has sent something near that.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Joins an event stream's chunks, and mends the numbers that JSON lacks.
pub fn completion_json(body: &str) -> Cow<'_, str> {
    let is_stream = ["data:", "event:", ":"].iter().any(|start| body.trim_start().starts_with(start));
    match is_stream.then(|| joined(body)) {
        Some(joined) => joined.into(),
        None => finite(body),
    }
}

/// Python writes `-Infinity` and `NaN` for a log-probability. They become `null`.
pub fn finite(json: &str) -> Cow<'_, str> {
    const WORDS: [&str; 3] = ["-Infinity", "Infinity", "NaN"];
    if !WORDS.iter().any(|word| json.contains(word)) || serde_json::from_str::<IgnoredAny>(json).is_ok() {
        return json.into();
    }
    let (mut mended, mut copied) = (String::new(), 0);
    let (mut in_string, mut escaped) = (false, false);
    for (at, c) in json.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => in_string = !in_string,
            _ if in_string || at < copied => {}
            _ if let Some(word) = WORDS.iter().find(|word| json[at..].starts_with(**word)) => {
                mended.extend([&json[copied..at], "null"]);
                copied = at + word.len();
            }
            _ => {}
        }
    }
    (mended + &json[copied..]).into()
}

#[derive(Default, Serialize, Deserialize)]
struct Chunk {
    #[serde(default)]
    choices: Vec<Choice>,
    usage: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Choice {
    #[serde(default, alias = "delta")]
    message: Delta,
    finish_reason: Option<String>,
    logprobs: Option<Logprobs>,
}

#[derive(Default, Serialize, Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Serialize, Deserialize)]
pub struct ToolCall {
    pub function: Option<Function>,
}

#[derive(Serialize, Deserialize)]
pub struct Function {
    /// JSON in a string, though some gateways give the object itself.
    pub arguments: Option<serde_json::Value>,
}

#[derive(Default, Serialize, Deserialize)]
struct Logprobs {
    content: Option<Vec<Box<RawValue>>>,
}

fn joined(stream: &str) -> String {
    fn append<T: Default + Extend<I>, I>(whole: &mut Option<T>, part: Option<impl IntoIterator<Item = I>>) {
        part.into_iter().for_each(|part| whole.get_or_insert_default().extend(part));
    }
    let (mut whole, mut choice) = (Chunk::default(), Choice::default());
    let events = stream.lines().filter_map(|line| line.trim_start().strip_prefix("data:"));
    // OpenRouter keeps a connection alive with comments, and then sends a plain reply.
    let plain = stream.find("\n{").map(|at| &stream[at..]);
    for chunk in events.chain(plain).filter_map(|event| serde_json::from_str::<Chunk>(&finite(event)).ok()) {
        (whole.usage, whole.error) = (chunk.usage.or(whole.usage), chunk.error.or(whole.error));
        let Some(Choice { message: part, finish_reason, logprobs }) = chunk.choices.into_iter().next() else {
            continue;
        };
        let message = &mut choice.message;
        append(&mut message.content, part.content.map(|text| [text]));
        append(&mut message.refusal, part.refusal.map(|text| [text]));
        append(&mut message.reasoning, part.reasoning_content.or(part.reasoning).map(|text| [text]));
        append(&mut message.tool_calls, part.tool_calls);
        append(&mut choice.logprobs.get_or_insert_default().content, logprobs.and_then(|part| part.content));
        choice.finish_reason = finish_reason.or(choice.finish_reason);
    }
    folkways_core::to_json(&Chunk { choices: vec![choice], ..whole })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_outside_strings_are_mended() {
        let json = r#"{"a": "NaN \" -Infinity", "b": [-Infinity, NaN, Infinity]}"#;
        assert_eq!(finite(json), r#"{"a": "NaN \" -Infinity", "b": [null, null, null]}"#);
    }
}
