//! Reads a chat completion's body, taking only what is needed so that any vendor's reply will do.

use folkways_core::Usd;
use folkways_store::Usage;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::reply::json_items::{after_thinking, last_object};
use crate::reply::normalise::{Function, ToolCall, completion_json};
use crate::request::estimate_tokens;

const EMPTY_THOUGHT_BYTES: usize = 32;
/// How services say that a filter ended a reply. Gemini adds the category after a colon.
const FILTERED: [&str; 8] =
    ["content_filter", "refusal", "safety", "prohibited_content", "recitation", "blocklist", "spii", "sensitive"];

#[derive(Debug, PartialEq, Eq)]
pub struct ParsedReply {
    pub payload: Payload,
    pub usage: Option<Usage>,
    /// What the service says that it charged.
    pub cost: Option<Usd>,
    /// The part of the output that was reasoning, as reported or else estimated.
    pub reasoning_tokens: u64,
    /// The output token limit ran out before the answer ended.
    pub is_cut: bool,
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
    text: Lenient<String>,
    finish_reason: Lenient<String>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChoiceMessage {
    content: Lenient<Content>,
    refusal: Lenient<String>,
    reasoning_content: Lenient<String>,
    reasoning: Lenient<String>,
    tool_calls: Lenient<Vec<ToolCall>>,
    function_call: Lenient<Function>,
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
    is_byok: Lenient<bool>,
    cost_details: Lenient<CostDetails>,
    /// DeepSeek's name for the cached tokens.
    prompt_cache_hit_tokens: Lenient<f64>,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct CostDetails {
    upstream_inference_cost: Lenient<f64>,
}

impl ReportedUsage {
    /// A gateway that does not know the price reports 0, so that counts as no report.
    fn cost(&self) -> Option<Usd> {
        // With the user's own key for the host, a router's `cost` is only its fee.
        let upstream = self.cost_details.0.as_ref().filter(|_| self.is_byok.0 == Some(true));
        let cost = self.cost.0? + upstream.and_then(|details| details.upstream_inference_cost.0).unwrap_or(0.0);
        (cost > 0.0).then(|| Usd::from_dollars(cost))
    }

    /// With the reasoning tokens that it shows.
    fn usage(self) -> Option<(Usage, u64)> {
        let count = |field: Lenient<f64>| u64::from(field.0.unwrap_or(0.0) as u32);
        let (input, completion, total) =
            (count(self.prompt_tokens), count(self.completion_tokens), count(self.total_tokens));
        let reasoning = count(self.completion_tokens_details.0.unwrap_or_default().reasoning_tokens);
        // Some services leave reasoning out of `completion_tokens`, and bill it all the same.
        let with_reasoning = if reasoning > completion { completion + reasoning } else { completion };
        let output = with_reasoning.max(total.saturating_sub(input));
        let details = self.prompt_tokens_details.0.unwrap_or_default();
        let (cached, cache_written) = (count(details.cached_tokens), count(details.cache_write_tokens));
        let cached = cached.max(count(self.prompt_cache_hit_tokens));
        let usage = Usage { input, cached, cache_written, output, estimated: false };
        let unlisted = if completion > 0 { output - completion } else { 0 };
        (input + output > 0).then_some((usage, reasoning.max(unlisted)))
    }
}

impl ChoiceMessage {
    /// The text that holds the answer, and the bytes of reasoning beside it. A cut reply's reasoning has only drafts.
    fn answer(self, ran_out: bool) -> (String, usize) {
        let content = match self.content.0 {
            Some(Content::Text(text)) => text,
            Some(Content::Parts(parts)) => parts.into_iter().filter_map(|part| part.text).collect(),
            None => String::new(),
        };
        let functions = self.tool_calls.0.into_iter().flatten().map(|call| call.function).chain([self.function_call.0]);
        let called = String::from_iter(functions.filter_map(|function| match function?.arguments? {
            Value::String(text) => Some(text),
            object => Some(object.to_string()),
        }));
        let reasoning = self.reasoning_content.0.or(self.reasoning.0).unwrap_or_default();
        let text = if content.contains('}') || called.is_empty() { content } else { called };
        if let Some(object) = (text.trim().is_empty() && !ran_out).then(|| last_object(&reasoning)).flatten() {
            return (object.into(), reasoning.trim().len() - object.len());
        }
        // A model that is told not to think still writes the tags.
        let thought = Some(text.len() - after_thinking(&text).len()).filter(|&bytes| bytes > EMPTY_THOUGHT_BYTES);
        (text, reasoning.trim().len() + thought.unwrap_or(0))
    }
}

pub fn parse_reply(body: &str) -> ParsedReply {
    let completion: Completion = serde_json::from_str(&completion_json(body)).unwrap_or_default();
    let cost = completion.usage.0.as_ref().and_then(ReportedUsage::cost);
    let (usage, reported) = completion.usage.0.and_then(ReportedUsage::usage).unzip();
    let choices = completion.choices.and_then(|choices| serde_json::from_str::<Vec<Choice>>(choices.get()).ok());
    let choice = choices.unwrap_or_default().into_iter().next().unwrap_or_default();
    let reason = choice.finish_reason.0.unwrap_or_default().to_lowercase();
    let ran_out = matches!(&*reason, "length" | "max_tokens" | "model_length" | "max_output_tokens");

    let legacy = || ChoiceMessage { content: Lenient(choice.text.0.map(Content::Text)), ..ChoiceMessage::default() };
    let mut message = choice.message.0.unwrap_or_else(legacy);
    let refusal = message.refusal.0.take().filter(|refusal| !refusal.trim().is_empty());
    let (text, reasoning_bytes) = message.answer(ran_out);
    let answer = after_thinking(&text);
    let is_cut = ran_out && serde_json::from_str::<serde::de::IgnoredAny>(answer).is_err();
    // No text takes more tokens than it has bytes, so the rest were hidden.
    let hidden = usage.map(|usage| usage.output).filter(|&output| is_cut && output > answer.len() as u64);
    let hidden = hidden.map_or(0, |output| output - estimate_tokens(answer.len()));
    let reasoning_tokens =
        reported.filter(|&tokens| tokens > 0).unwrap_or(hidden.max(estimate_tokens(reasoning_bytes)));

    // With no closing brace there is not one complete item to keep.
    let is_bare = !answer.contains('}');
    let payload = match refusal {
        Some(refusal) => Payload::Refusal(refusal),
        _ if is_bare && ran_out => Payload::OutOfTokens,
        _ if is_bare && FILTERED.iter().any(|sign| reason.contains(sign)) => {
            Payload::Refusal("a content filter withheld the reply".into())
        }
        _ if is_bare && (completion.error.is_some() || choice.error.is_some()) => Payload::Error,
        _ if is_bare && matches!(&*reason, "error" | "insufficient_system_resource") => Payload::Nothing,
        _ if !answer.trim().is_empty() => Payload::Text(text),
        _ => Payload::Nothing,
    };
    ParsedReply { payload, usage, cost, reasoning_tokens, is_cut }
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
    use serde_json::json;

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
        assert_eq!(answer_text(body), "ab");
    }

    #[test]
    fn an_answer_is_found_outside_the_content() {
        const ANSWER: &str = r#"{"a":1}"#;
        let call = |arguments: Value| json!({"function": {"name": "reply", "arguments": arguments}});
        for message in [
            json!({"content": null, "reasoning_content": ANSWER}),
            json!({"content": "", "reasoning": format!(r#"Perhaps {{"a":0}}. No: {ANSWER}"#)}),
            json!({"content": "Here it is.", "tool_calls": [call(ANSWER.into())]}),
            json!({"tool_calls": [call(json!({"a": 1}))]}),
            json!({"function_call": {"arguments": ANSWER}}),
        ] {
            let body = |reason| json!({"choices": [{"message": message, "finish_reason": reason}]}).to_string();
            assert_eq!(answer_text(&body("stop")), ANSWER, "{message}");
        }
        let draft = json!({"choices": [{"message": {"reasoning": ANSWER}, "finish_reason": "length"}]});
        assert_eq!(parse_reply(&draft.to_string()).payload, Payload::OutOfTokens);
    }

    #[test]
    fn an_event_stream_is_read_whole_or_in_pieces() {
        let usage = json!({"prompt_tokens": 7, "completion_tokens": 2});
        let whole = json!({"choices": [{"message": {"content": "ab"}}], "usage": usage});
        let piece = |text| format!("data: {}\r\n\r\n", json!({"choices": [{"delta": {"content": text}}]}));
        for stream in [
            format!("data: {whole}\n\ndata: [DONE]\n\n"),
            format!(": waiting\n\n{whole}"),
            format!(": waiting\n\n{}{}data:{}\n", piece("a"), piece("b"), json!({"choices": [], "usage": usage})),
        ] {
            assert_eq!(parse_reply(&stream), parse_reply(&whole.to_string()), "{stream}");
        }
    }

    #[test]
    fn reasoning_is_noticed_where_the_usage_does_not_list_it() {
        let reasoning = |content: &str, reason: &str| {
            let choice = json!({"message": {"content": content}, "finish_reason": reason});
            parse_reply(&json!({"choices": [choice], "usage": {"completion_tokens": 100}}).to_string()).reasoning_tokens
        };
        assert_eq!(reasoning(&format!("<think>{}</think>{{}}", "hm. ".repeat(20)), "stop"), 24);
        assert_eq!(reasoning(r#"[{"a": 1}, {"#, "length"), 97);
        assert_eq!([reasoning("{}", "stop"), reasoning("<think>\n\n</think>{}", "stop")], [0, 0]);
    }
}
