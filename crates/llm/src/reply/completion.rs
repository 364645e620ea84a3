//! Reads a chat completion's body, taking only what is needed so that any vendor's reply will do.

use folkways_core::Usd;
use folkways_store::Usage;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::reply::json_items::after_thinking;

#[derive(Debug, PartialEq, Eq)]
pub struct ParsedReply {
    pub payload: Payload,
    pub usage: Option<Usage>,
    /// What the service says that it charged.
    pub cost: Option<Usd>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Payload {
    Text(String),
    Refusal(String),
    /// The output token limit ran out before the answer began.
    OutOfTokens,
    /// The body holds an error object.
    Error,
    /// No choices, no content, or not JSON.
    Nothing,
}

/// A field that counts as missing when it has an unexpected type.
pub(crate) struct Lenient<T>(pub Option<T>);

impl<T> Default for Lenient<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::from_value(Value::deserialize(deserializer)?).ok()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Completion {
    /// Not through `Value`, which refuses half a character even in a field that nobody reads.
    choices: Option<Box<RawValue>>,
    usage: Lenient<ReportedUsage>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    message: Lenient<ChoiceMessage>,
    finish_reason: Lenient<String>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChoiceMessage {
    content: Lenient<Content>,
    refusal: Lenient<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportedUsage {
    prompt_tokens: Lenient<f64>,
    completion_tokens: Lenient<f64>,
    total_tokens: Lenient<f64>,
    cost: Lenient<f64>,
    prompt_tokens_details: Lenient<TokenDetails>,
    completion_tokens_details: Lenient<TokenDetails>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenDetails {
    cached_tokens: Lenient<f64>,
    cache_write_tokens: Lenient<f64>,
    reasoning_tokens: Lenient<f64>,
}

impl ReportedUsage {
    fn usage(self) -> Option<Usage> {
        let count = |field: Lenient<f64>| u64::from(field.0.unwrap_or(0.0) as u32);
        let (input, completion, total) =
            (count(self.prompt_tokens), count(self.completion_tokens), count(self.total_tokens));
        let reasoning = count(self.completion_tokens_details.0.unwrap_or_default().reasoning_tokens);
        // Some services leave reasoning out of `completion_tokens`, and bill it all the same.
        let with_reasoning = if reasoning > completion { completion + reasoning } else { completion };
        let output = with_reasoning.max(total.saturating_sub(input));
        let details = self.prompt_tokens_details.0.unwrap_or_default();
        let (cached, cache_written) = (count(details.cached_tokens), count(details.cache_write_tokens));
        (input + output > 0).then_some(Usage { input, cached, cache_written, output, estimated: false })
    }
}

pub fn parse_reply(body: &str) -> ParsedReply {
    let completion: Completion = serde_json::from_str(body).unwrap_or_default();
    let cost = completion.usage.0.as_ref().and_then(|usage| usage.cost.0).map(Usd::from_dollars);
    let usage = completion.usage.0.and_then(ReportedUsage::usage);
    let choices = completion.choices.and_then(|choices| serde_json::from_str::<Vec<Choice>>(choices.get()).ok());
    let choice = choices.unwrap_or_default().into_iter().next().unwrap_or_default();
    let message = choice.message.0.unwrap_or_default();
    let text = match message.content.0 {
        Some(Content::Text(text)) => text,
        Some(Content::Parts(parts)) => parts.into_iter().filter_map(|part| part.text).collect(),
        None => String::new(),
    };
    let answer = after_thinking(&text);
    // With no closing brace there is not one complete item to keep.
    let is_bare = !answer.contains('}');
    let payload =
        match (message.refusal.0.filter(|refusal| !refusal.trim().is_empty()), choice.finish_reason.0.as_deref()) {
            (Some(refusal), _) => Payload::Refusal(refusal),
            (_, Some("length" | "max_tokens")) if is_bare => Payload::OutOfTokens,
            (_, Some("content_filter" | "refusal")) if is_bare => {
                Payload::Refusal("a content filter withheld the reply".into())
            }
            _ if is_bare && (completion.error.is_some() || choice.error.is_some()) => Payload::Error,
            (_, Some("error")) if is_bare => Payload::Nothing,
            _ if !answer.trim().is_empty() => Payload::Text(text),
            _ => Payload::Nothing,
        };
    ParsedReply { payload, usage, cost }
}

/// What the model said in a stored reply.
pub fn answer_text(body: &str) -> String {
    match parse_reply(body).payload {
        Payload::Text(text) => text,
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_the_largest_figure_that_the_usage_implies() {
        let output = |usage: &str| {
            parse_reply(&format!(r#"{{"usage": {{"prompt_tokens": 10, {usage}}}}}"#)).usage.unwrap().output
        };
        assert_eq!(output(r#""completion_tokens": 20, "total_tokens": 30"#), 20);
        assert_eq!(output(r#""completion_tokens": 20, "total_tokens": 530"#), 520);
        assert_eq!(output(r#""completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 500}"#), 520);
        assert_eq!(output(r#""completion_tokens": 520, "completion_tokens_details": {"reasoning_tokens": 500}"#), 520);
    }

    #[test]
    fn what_cannot_be_parsed_beside_the_content_costs_neither_it_nor_the_usage() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        for odd in [r#""\ud83d""#, "-1e999", &deep] {
            let choice =
                format!(r#"{{"message": {{"content": "a"}}, "logprobs": {{"content": [{{"token": {odd}}}]}}}}"#);
            let parsed = parse_reply(&format!(r#"{{"choices": [{choice}], "usage": {{"prompt_tokens": 7}}}}"#));
            assert_eq!((parsed.payload, parsed.usage.map(|usage| usage.input)), (Payload::Text("a".into()), Some(7)));
        }
    }

    #[test]
    fn odd_fields_do_not_hide_the_content() {
        let body = r#"{"error": null, "usage": "none",
            "choices": [{"finish_reason": 7, "message": {"content": [{"text": "a"}, {"text": "b"}]}}]}"#;
        assert_eq!(parse_reply(body), ParsedReply { payload: Payload::Text("ab".into()), usage: None, cost: None });
    }
}
