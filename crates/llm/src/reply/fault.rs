//! What a failed attempt means: wait, adapt, give up on the request, or stop the run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::hint::Hint;
use crate::reply::completion::Lenient;
use crate::request::params::Feature;

const MESSAGE_CHARS: usize = 300;
const FILTERED: &[&str] = &[
    "content_filter",
    "content filter",
    "content_policy",
    "content policy",
    "content management",
    "moderation",
    "flagged",
    "refusal",
    "request blocked",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// The service's words, shortened.
    pub message: String,
    /// How long the service asked us to wait.
    pub wait: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    RateLimited,
    /// The service says that it failed, and another try may work.
    #[serde(rename = "passing")]
    Transient,
    /// No connection was made.
    Unreachable,
    /// The request went out and no whole reply came in time. It may have been billed.
    TimedOut,
    /// The connection broke or the reply holds nothing. It may have been billed.
    Lost,
    /// The output token limit ran out before the answer began. It may have been billed.
    #[serde(rename = "out_of_room")]
    OutOfTokens,
    Unsupported(Feature),
    /// A content filter turned this request away.
    Refused,
    /// This request is wrong for this service, and will be again.
    Invalid,
    EmptyAccount,
    /// No request can work. The hint says how to fix it.
    Fatal(#[serde(skip)] Hint),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    message: Lenient<String>,
    detail: Lenient<String>,
    code: Lenient<Code>,
    r#type: Lenient<String>,
    param: Lenient<String>,
    error: Lenient<Nested>,
    /// A router can put the error inside a choice, and its host's own words in `metadata`.
    choices: Lenient<Nested>,
    metadata: Lenient<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    error_type: Lenient<String>,
    limit_source: Lenient<String>,
    raw: Lenient<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Code {
    Status(u16),
    Name(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Nested {
    Text(String),
    Many(Vec<Nested>),
    One(Box<ErrorBody>),
}

impl Nested {
    fn innermost(self) -> ErrorBody {
        match self {
            Self::Text(text) => ErrorBody { message: Lenient(Some(text)), ..ErrorBody::default() },
            Self::Many(many) => many.into_iter().next().map(Self::innermost).unwrap_or_default(),
            Self::One(mut one) => {
                let inner = one.error.0.take().or(one.choices.0.take());
                inner.filter(|_| one.message.0.is_none()).map_or(*one, Self::innermost)
            }
        }
    }
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: shorten(message.as_ref()), wait: None }
    }

    /// Reads an error body of any form. Where the status says success, the error's own code stands in for it.
    pub fn from_reply(status: u16, body: &str, wait: Option<Duration>) -> Self {
        let error = serde_json::from_str(body).map(Nested::innermost);
        let (is_json, error) = (error.is_ok(), error.unwrap_or_default());
        let message = error.message.0.or(error.detail.0).unwrap_or_else(|| without_tags(body));
        let Metadata { error_type, limit_source, raw } = error.metadata.0.unwrap_or_default();
        let message = raw.0.into_iter().fold(message, |message, raw| format!("{message}: {raw}"));
        let (code, status_in_body) = match error.code.0 {
            Some(Code::Status(status)) => (String::new(), Some(status)),
            Some(Code::Name(name)) => (name.clone(), name.parse().ok()),
            None => (String::new(), None),
        };
        let labels = [Some(code), error.r#type.0, error_type.0, limit_source.0];
        let labels = Vec::from_iter(labels.into_iter().flatten()).join(" ").to_lowercase();
        let words = format!("{labels} {} {message}", error.param.0.unwrap_or_default()).to_lowercase();
        let meant = match status_in_body {
            _ if !(200..300).contains(&status) => status,
            Some(status @ 400..600) => status,
            _ if labels.contains("rate_limit") => 429,
            _ if labels.contains("invalid_") || labels.contains("content_") || labels.contains("model_not_found") => {
                400
            }
            _ => 500,
        };
        let message =
            if message.trim().is_empty() { format!("status {status}") } else { format!("status {status}: {message}") };
        // A refusal stands for good, so a proxy's "request blocked" or a flagged account must not pass for one.
        let may_refuse = !words.contains("account") && (is_json || meant != 403 && !body.trim_start().starts_with('<'));
        Self { wait, ..Self::new(classify(meant, &labels, &words, may_refuse || any(&labels, FILTERED)), message) }
    }

    pub fn holds_nothing(body: &str) -> Self {
        let shown = if body.trim().is_empty() { "a blank body" } else { body };
        Self::new(FaultKind::Lost, format!("status 200 with no answer in it: {shown}"))
    }

    /// What it means for a run when it happened on one of its workers: it can fail the request, and never the run.
    pub fn of_one_worker(self) -> Self {
        let kind = match self.kind {
            FaultKind::Unsupported(_) | FaultKind::Fatal(Hint::TooLarge) => FaultKind::Invalid,
            FaultKind::EmptyAccount | FaultKind::Fatal(_) => FaultKind::Transient,
            kind => kind,
        };
        Self { kind, ..self }
    }

    /// The wait that was asked for. A rate limit may last the minute, whatever it says.
    pub fn expected_to_last(&self) -> Duration {
        let least = Duration::from_secs(if self.kind == FaultKind::RateLimited { 60 } else { 0 });
        self.wait.unwrap_or_default().max(least)
    }

    pub fn may_be_billed(&self) -> bool {
        matches!(self.kind, FaultKind::TimedOut | FaultKind::Lost | FaultKind::OutOfTokens)
    }

    pub fn is_retryable(&self) -> bool {
        self.may_be_billed()
            || matches!(self.kind, FaultKind::RateLimited | FaultKind::Transient | FaultKind::Unreachable)
    }
}

fn any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}

fn classify(status: u16, labels: &str, words: &str, may_refuse: bool) -> FaultKind {
    const NO_CREDIT_LABELS: &[&str] = &["insufficient_quota", "credit", "billing", "spend", "budget", "usage_limit"];
    const NO_CREDIT: &[&str] =
        &["current quota", "credit", "spend limit", "spending limit", "insufficient balance", "hard limit"];
    const WILL_PASS: &[&str] = &["rate limit", "per minute", "per min", "perminute", "retry", "try again"];
    const NO_MODEL: &[&str] =
        &["model_not_found", "not a valid model", "model not exist", "invalid model", "unknown model"];
    match status {
        // The credit is there, but is reserved for our other requests.
        402 if any(words, &["in_flight", "in-flight"]) => FaultKind::RateLimited,
        // This one names max_tokens without objecting to the field.
        400 if words.contains("output limit was reached") => FaultKind::OutOfTokens,
        _ if status == 402 || any(labels, NO_CREDIT_LABELS) => FaultKind::EmptyAccount,
        // Some services word a limit by the minute as a quota, so words alone count only when no wait is mentioned.
        400 | 403 | 429 if any(words, NO_CREDIT) && !any(words, WILL_PASS) => FaultKind::EmptyAccount,
        400 | 403 | 422 if may_refuse && any(words, FILTERED) => FaultKind::Refused,
        // OpenAI words this refusal as a lack of permission, though the key is good.
        403 if words.contains("logprob") => FaultKind::Unsupported(Feature::Probabilities),
        401 | 403 | 407 => FaultKind::Fatal(Hint::BadKey),
        400 if any(words, &["invalid_api_key", "api key not valid", "incorrect api key"]) => {
            FaultKind::Fatal(Hint::BadKey)
        }
        300..400 => FaultKind::Fatal(Hint::Redirected),
        404 | 405 => FaultKind::Fatal(Hint::BadName),
        400 if any(words, NO_MODEL) => FaultKind::Fatal(Hint::BadName),
        413 | 429 if words.contains("request too large") && words.contains("token") => FaultKind::Fatal(Hint::TooLarge),
        429 => FaultKind::RateLimited,
        408 | 409 | 425 | 500.. => FaultKind::Transient,
        _ => Feature::named_in(words).map_or(FaultKind::Invalid, FaultKind::Unsupported),
    }
}

fn without_tags(body: &str) -> String {
    if !body.trim_start().starts_with('<') {
        return body.to_owned();
    }
    body.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect::<Vec<_>>().join(" ")
}

fn shorten(message: &str) -> String {
    let line = message.split_whitespace().take(MESSAGE_CHARS).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MESSAGE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(status: u16, body: &str) -> FaultKind {
        Fault::from_reply(status, body, None).kind
    }

    #[test]
    fn a_quota_by_the_minute_passes_and_an_empty_account_does_not() {
        let by_the_minute =
            r#"[{"error": {"code": 429, "message": "You exceeded your current quota. Please retry in 20s."}}]"#;
        assert_eq!(kind(429, by_the_minute), FaultKind::RateLimited);
        assert_eq!(
            kind(429, r#"{"error": {"type": "insufficient_quota", "message": "Retry later"}}"#),
            FaultKind::EmptyAccount
        );
        assert_eq!(kind(400, r#"{"error": {"message": "Your credit balance is too low"}}"#), FaultKind::EmptyAccount);
    }

    #[test]
    fn an_error_under_status_200_is_what_its_code_says() {
        assert_eq!(kind(200, r#"{"error": {"code": 429, "message": "slow down"}}"#), FaultKind::RateLimited);
        assert_eq!(kind(200, r#"{"error": {"code": 401}}"#), FaultKind::Fatal(Hint::BadKey));
        assert_eq!(kind(200, r#"{"error": "upstream failed"}"#), FaultKind::Transient);
    }

    #[test]
    fn a_routers_errors_are_read_through_their_metadata() {
        let routed = |status, metadata: &str| {
            kind(status, &format!(r#"{{"error": {{"message": "Provider error", "metadata": {metadata}}}}}"#))
        };
        assert_eq!(routed(403, r#"{"error_type": "refusal"}"#), FaultKind::Refused);
        assert_eq!(routed(400, r#"{"raw": "json_schema is not supported"}"#), FaultKind::Unsupported(Feature::Format));
        assert_eq!(routed(402, r#"{"limit_source": "openrouter_in_flight_budget"}"#), FaultKind::RateLimited);
        assert_eq!(routed(402, "{}"), FaultKind::EmptyAccount);
        let in_choice = r#"{"choices": [{"message": {"content": ""}, "error": {"code": 429, "message": "busy"}}]}"#;
        assert_eq!(kind(200, in_choice), FaultKind::RateLimited);
    }

    #[test]
    fn a_proxy_or_a_flagged_account_refuses_no_subject() {
        let payload = |message: &str| format!(r#"{{"error": {{"message": "{message}"}}}}"#);
        for body in ["<html><p>Request blocked.</p></html>", "Request blocked", &payload("Your account is flagged")] {
            assert_eq!(kind(403, body), FaultKind::Fatal(Hint::BadKey), "{body}");
        }
        assert_eq!(kind(400, "<html><p>Request blocked.</p></html>"), FaultKind::Invalid);
        assert_eq!(kind(403, &payload("Your input was flagged")), FaultKind::Refused);
        assert_eq!(kind(400, "content filter"), FaultKind::Refused);
    }

    #[test]
    fn a_page_is_shown_as_its_first_words() {
        let page = format!("<html><h1>Bad\ngateway</h1><p>{}</p></html>", "é".repeat(9000));
        let message = Fault::from_reply(502, &page, None).message;
        assert!(message.starts_with("status 502: Bad gateway éé") && message.chars().count() == 301, "{message}");
    }
}
