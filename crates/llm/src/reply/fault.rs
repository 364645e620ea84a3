//! What a failed attempt means: wait, adapt, give up on the request, or stop the run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::hint::Hint;
use crate::reply::completion::Lenient;
use crate::reply::normalise::completion_json;
use crate::request::feature::Feature;

/// A longer wait is a daily limit or a mistake. Asking again sooner costs one refused request.
pub const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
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
    "content exists risk",
    "inappropriate content",
    "prohibited_content",
    "safety reasons",
    "safety system",
    "cyber_policy",
    "bio_policy",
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
    /// The reply holds nothing, or nobody knows what became of it. It may have been billed.
    Lost,
    /// The connection broke while the service was at work. It may have been billed.
    Dropped,
    /// The output token limit is more than the model or its context allows.
    LimitTooHigh,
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
    /// What Groq's model wrote before the service's own check refused it.
    failed_generation: Lenient<String>,
    details: Lenient<Vec<Detail>>,
}

/// Google's account of an error.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    violations: Vec<Violation>,
    retry_delay: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Violation {
    quota_id: String,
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
        let error = serde_json::from_str(&completion_json(body)).map(Nested::innermost);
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
        let details = error.details.0.unwrap_or_default();
        let delay = details.iter().find_map(|detail| humantime::parse_duration(detail.retry_delay.as_ref()?).ok());
        let wait = wait.or(delay.filter(|&delay| delay <= LONGEST_WAIT));
        let quotas = details.into_iter().flat_map(|detail| detail.violations).map(|violation| violation.quota_id);
        let labels = Vec::from_iter(labels.into_iter().flatten().chain(quotas)).join(" ").to_lowercase();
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
        let kind = match error.failed_generation.0 {
            Some(text) if text.trim().is_empty() || text.starts_with("max completion tokens") => FaultKind::OutOfTokens,
            // The model wrote something that was not JSON, which says nothing against the response format.
            Some(_) => FaultKind::Lost,
            None if labels.contains("json_validate_failed") => FaultKind::Lost,
            None => classify(meant, &labels, &words, may_refuse || any(&labels, FILTERED)),
        };
        Self { wait, ..Self::new(kind, message) }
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
        matches!(self.kind, FaultKind::TimedOut | FaultKind::Lost | FaultKind::Dropped | FaultKind::OutOfTokens)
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
    const NO_CREDIT: &[&str] = &[
        "current quota",
        "credit",
        "spend limit",
        "spending limit",
        "insufficient balance",
        "hard limit",
        "usage limit",
        "budget has been exceeded",
    ];
    const DAILY: &[&str] = &["perday", "per day", "per-day", "daily"];
    const OUTPUT_LIMIT: &[&str] =
        &["max_tokens", "max_completion_tokens", "max_new_tokens", "outputtokens", "output tokens"];
    const TOO_HIGH: &[&str] =
        &["too large", "at most", "exceed", "less than", "greater than", " > ", "<=", "range", "maximum"];
    const CONTEXT: &[&str] = &["context length", "context_length", "context window", "context size"];
    const WILL_PASS: &[&str] = &["rate limit", "per minute", "per min", "perminute", "retry", "try again"];
    const NO_MODEL: &[&str] = &[
        "model_not_found",
        "not a valid model",
        "model not exist",
        "invalid model",
        "unknown model",
        "supported api model",
        "model_decommissioned",
    ];
    match status {
        // The credit is there, but is reserved for our other requests.
        402 if any(words, &["in_flight", "in-flight"]) => FaultKind::RateLimited,
        // This one names max_tokens without objecting to the field.
        400 if words.contains("output limit was reached") => FaultKind::OutOfTokens,
        _ if status == 402 || any(labels, NO_CREDIT_LABELS) => FaultKind::EmptyAccount,
        // A daily quota's message can ask for a short wait too.
        429 if any(words, DAILY) && !any(words, &["per min", "perminute"]) || labels.contains("perday") => {
            FaultKind::EmptyAccount
        }
        // Some services word a limit by the minute as a quota, so words alone count only when no wait is mentioned.
        400 | 403 | 429 if any(words, NO_CREDIT) && !any(words, WILL_PASS) => FaultKind::EmptyAccount,
        400 | 403 | 422 if may_refuse && any(words, FILTERED) => FaultKind::Refused,
        // OpenAI words this refusal as a lack of permission, though the key is good.
        403 if words.contains("logprob") => FaultKind::Unsupported(Feature::Probabilities),
        401 | 403 | 407 => FaultKind::Fatal(Hint::BadKey),
        400 if any(words, &["api_key", "api key", "location is not supported", "workspace-id"]) => {
            FaultKind::Fatal(Hint::BadKey)
        }
        300..400 => FaultKind::Fatal(Hint::Redirected),
        404 if any(words, &["requested parameters", "require_parameters"]) => {
            FaultKind::Unsupported(Feature::named_in(words).unwrap_or(Feature::Unnamed))
        }
        404 if words.contains("no endpoints")
            && let Some(feature) = Feature::named_in(words).filter(|_| words.contains("support")) =>
        {
            FaultKind::Unsupported(feature)
        }
        404 | 405 => FaultKind::Fatal(Hint::BadName),
        400 if any(words, NO_MODEL) => FaultKind::Fatal(Hint::BadName),
        413 | 429 if words.contains("request too large") && words.contains("token") => FaultKind::Fatal(Hint::TooLarge),
        429 => FaultKind::RateLimited,
        // A chat template's refusal can come as the server's own failure.
        500 if Feature::named_in(words) == Some(Feature::SystemRole) => FaultKind::Unsupported(Feature::SystemRole),
        408 | 409 | 425 | 500.. => FaultKind::Transient,
        _ if any(words, CONTEXT) || any(words, OUTPUT_LIMIT) && any(words, TOO_HIGH) => FaultKind::LimitTooHigh,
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

    fn saying(status: u16, message: &str) -> FaultKind {
        kind(status, &serde_json::json!({"error": {"message": message}}).to_string())
    }

    #[test]
    fn a_spent_day_or_usage_limit_stops_the_run_whatever_wait_it_names() {
        let quota = |id: &str| {
            let details = format!(r#"[{{"violations": [{{"quotaId": "{id}"}}]}}, {{"retryDelay": "12s"}}]"#);
            let body =
                format!(r#"[{{"error": {{"message": "Over quota. Please retry in 12s.", "details": {details}}}}}]"#);
            Fault::from_reply(429, &body, None)
        };
        assert_eq!(quota("RequestsPerDayPerProject").kind, FaultKind::EmptyAccount);
        let passing = quota("RequestsPerMinutePerProject");
        assert_eq!((passing.kind, passing.wait), (FaultKind::RateLimited, Some(Duration::from_secs(12))));
        assert_eq!(saying(429, "Rate limit reached on tokens per day. Try again in 9m."), FaultKind::EmptyAccount);
        assert_eq!(saying(400, "You have reached your workspace's usage limits."), FaultKind::EmptyAccount);
    }

    #[test]
    fn a_limit_that_is_too_high_is_told_from_a_field_that_is_unknown() {
        for message in [
            "max_tokens=9000 cannot be greater than max_model_len=4096",
            "The maximum context length is 4096 tokens.",
            "max_tokens: 32000 > 8192",
            "the valid range of max_tokens is [1, 8192]",
        ] {
            assert_eq!(saying(400, message), FaultKind::LimitTooHigh, "{message}");
        }
        assert_eq!(saying(400, "max_tokens is not supported"), FaultKind::Unsupported(Feature::MaxTokensField));
    }

    #[test]
    fn the_refused_part_of_a_request_is_named() {
        for (status, message, feature) in [
            (400, "Reasoning models do not support temperature", Feature::Temperature),
            (400, "Thinking level MINIMAL is not supported", Feature::ReasoningEffort),
            (500, "System role not supported", Feature::SystemRole),
            (400, "Conversation roles must alternate user/assistant", Feature::SystemRole),
            (404, "No endpoints found that can handle the requested parameters.", Feature::Unnamed),
        ] {
            assert_eq!(saying(status, message), FaultKind::Unsupported(feature), "{message}");
        }
        assert_eq!(saying(400, "Please pass a valid API key"), FaultKind::Fatal(Hint::BadKey));
        assert_eq!(saying(404, "No endpoints found for big-thinking."), FaultKind::Fatal(Hint::BadName));
    }

    #[test]
    fn a_services_own_check_of_the_json_does_not_cost_the_schema() {
        let failed = |text: &str| {
            let error = serde_json::json!({"message": "It does not match json_schema", "failed_generation": text});
            kind(400, &serde_json::json!({"error": error}).to_string())
        };
        assert_eq!(failed("{oops"), FaultKind::Lost);
        assert_eq!([failed(""), failed("max completion tokens reached")], [FaultKind::OutOfTokens; 2]);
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
