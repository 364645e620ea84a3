//! The parameters that a request is sent with, and how they change when a service rejects one.

use std::collections::BTreeMap;

use folkways_inference::{Message, Shape};
use folkways_settings::{Effort, ProviderRow, ReplyFormat};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::Model;
use crate::request::Request;
use crate::request::feature::Feature;

/// The most alternatives to a token that some services allow. Each more also swells the stored reply.
const TOP_LOGPROBS: u8 = 5;
/// With one of these in `body`, the user has said how much to reason.
const REASONING_FIELDS: [&str; 6] =
    ["reasoning", "thinking", "think", "enable_thinking", "chat_template_kwargs", "extra_body"];
/// What may be left out on a guess, the least loss first.
const SUSPECTS: [Feature; 4] =
    [Feature::Probabilities, Feature::Temperature, Feature::ReasoningEffort, Feature::Format];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiParams {
    /// Ollama ignores the newer field, so the older one is tried first wherever that may be the server.
    max_completion_tokens: bool,
    /// The token limit's field has been changed once. It is never left out, because the cap depends on it.
    field_changed: bool,
    temperature: bool,
    /// The user's own level is sent.
    reasoning_effort: bool,
    #[serde(default)]
    least_effort: LeastEffort,
    #[serde(default)]
    refuses_probabilities: bool,
    format: ReplyFormat,
    #[serde(default)]
    folds_system: bool,
    /// A bit for each of the `SUSPECTS` that is left out.
    #[serde(default)]
    guess: u8,
}

/// The reasoning effort that is asked for where the user has named none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LeastEffort {
    /// The model is not known to reason, and many that do not refuse the parameter.
    #[default]
    Untried,
    Level(Effort),
    Refused,
}

#[derive(Serialize)]
pub struct ChatBody<'a> {
    model: &'a str,
    messages: Vec<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<ResponseFormat<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    logprobs: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_logprobs: Option<u8>,
    #[serde(flatten)]
    no_reasoning: Option<&'a BTreeMap<String, Value>>,
    #[serde(flatten)]
    extra: &'a BTreeMap<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonSchema { json_schema: NamedSchema<'a> },
    JsonObject,
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'a str,
    strict: bool,
    schema: &'a Shape,
}

impl Default for ApiParams {
    fn default() -> Self {
        Self::at(ProviderRow::of(None), "")
    }
}

impl ApiParams {
    /// What `model` is first asked with.
    pub fn of(model: &Model) -> Self {
        Self::at(model.provider_row(), if model.in_process() { "" } else { &model.name })
    }

    fn at(provider: &ProviderRow, model: &str) -> Self {
        Self {
            max_completion_tokens: provider.max_completion_tokens,
            field_changed: false,
            temperature: true,
            reasoning_effort: true,
            least_effort: provider.least_effort(model).map_or(LeastEffort::Untried, LeastEffort::Level),
            refuses_probabilities: !provider.logprobs,
            format: provider.format,
            folds_system: false,
            guess: 0,
        }
    }

    /// What to send now that the model has been seen to reason on `request`, if that changes anything.
    pub fn after_reasoning(self, request: &Request) -> Option<Self> {
        let asking = Self { least_effort: LeastEffort::Level(Effort::None), ..self };
        (self.least_effort == LeastEffort::Untried && asking.effort(request) != self.effort(request)).then_some(asking)
    }

    /// The next thing to try now that `feature` of `request` is refused, and anything to tell the user.
    pub fn without(self, feature: Feature, request: &Request) -> Option<(Self, Option<&'static str>)> {
        let (params, change) = match feature {
            // Reasoning models take these two only while they do not reason.
            Feature::Temperature | Feature::Probabilities if let Some(params) = self.after_reasoning(request) => {
                return Some((params, None));
            }
            Feature::MaxTokensField if !self.field_changed => (
                Self { max_completion_tokens: !self.max_completion_tokens, field_changed: true, ..self },
                if self.max_completion_tokens {
                    "max_completion_tokens; sending max_tokens instead"
                } else {
                    "max_tokens; sending max_completion_tokens instead"
                },
            ),
            Feature::SystemRole if !self.folds_system => {
                (Self { folds_system: true, ..self }, "a system message; putting it before the question")
            }
            Feature::Unnamed => (self.next_guess(request)?, "all of the parameters; trying without some"),
            _ if !self.sends(feature, request) => return None,
            Feature::Temperature => (Self { temperature: false, ..self }, "temperature; leaving it out"),
            Feature::ReasoningEffort => return Some(self.next_effort(request)),
            Feature::Probabilities => {
                (Self { refuses_probabilities: true, ..self }, "token probabilities; leaving logprobs out")
            }
            Feature::Format if self.format == ReplyFormat::Schema => {
                (Self { format: ReplyFormat::JsonMode, ..self }, "json_schema; using JSON mode instead")
            }
            Feature::Format => (self.without_format()?, "JSON mode; asking for JSON in the prompt alone"),
            Feature::MaxTokensField | Feature::SystemRole => return None,
        };
        Some((params, Some(change).filter(|_| feature != Feature::Unnamed || self.guess == 0)))
    }

    pub fn without_format(self) -> Option<Self> {
        (self.format != ReplyFormat::PromptAlone).then_some(Self { format: ReplyFormat::PromptAlone, ..self })
    }

    pub fn without_guess(self) -> Self {
        Self { guess: 0, ..self }
    }

    fn next_effort(self, request: &Request) -> (Self, Option<&'static str>) {
        let is_users = self.reasoning_effort && request.prefix.sampling.reasoning_effort.is_some();
        let mut next = Self { reasoning_effort: self.reasoning_effort && !is_users, ..self };
        while next.effort(request) == self.effort(request) || next.least_effort == LeastEffort::Untried {
            next.least_effort = match next.least_effort {
                LeastEffort::Untried => LeastEffort::Level(Effort::None),
                LeastEffort::Level(Effort::None) => LeastEffort::Level(Effort::Minimal),
                LeastEffort::Level(Effort::Minimal) => LeastEffort::Level(Effort::Low),
                LeastEffort::Level(Effort::Low) | LeastEffort::Refused => LeastEffort::Refused,
            };
        }
        let change = match next.effort(request) {
            Some(_) => "this reasoning_effort; asking for the least that it does",
            None => "this reasoning_effort; leaving it out",
        };
        (next, is_users.then_some(change))
    }

    /// Each suspect alone, then each two, and so on, so that no more is lost than must be.
    fn next_guess(self, request: &Request) -> Option<Self> {
        let sent = (0..SUSPECTS.len()).filter(|&at| self.without_guess().sends(SUSPECTS[at], request));
        let possible = self.guess | sent.map(|at| 1 << at).sum::<u8>();
        let rank = |guess: &u8| (guess.count_ones(), *guess);
        let later = (1..=possible).filter(|guess| guess & !possible == 0 && rank(guess) > rank(&self.guess));
        later.min_by_key(rank).map(|guess| Self { guess, ..self })
    }

    fn is_suspected(self, feature: Feature) -> bool {
        SUSPECTS.iter().position(|&suspect| suspect == feature).is_some_and(|at| self.guess & (1 << at) != 0)
    }

    fn sends(self, feature: Feature, request: &Request) -> bool {
        !self.is_suspected(feature)
            && match feature {
                Feature::Temperature => self.temperature,
                Feature::Probabilities => request.prefix.sampling.logprobs && !self.refuses_probabilities,
                Feature::ReasoningEffort => self.effort(request).is_some(),
                Feature::Format => self.format != ReplyFormat::PromptAlone,
                Feature::MaxTokensField | Feature::SystemRole | Feature::Unnamed => true,
            }
    }

    /// The reasoning effort that `request` is sent with.
    pub fn effort(self, request: &Request) -> Option<&str> {
        match (request.prefix.sampling.reasoning_effort.as_deref(), self.least_effort) {
            _ if self.is_suspected(Feature::ReasoningEffort) => None,
            (Some(level), _) if self.reasoning_effort => Some(level),
            _ if REASONING_FIELDS.iter().any(|&field| request.prefix.body.contains_key(field)) => None,
            // Whoever asked for next to no reasoning would rather have the least than the model's default.
            (None | Some("none" | "minimal"), LeastEffort::Level(least)) => Some(least.into()),
            _ => None,
        }
    }

    pub fn format(self) -> ReplyFormat {
        if self.is_suspected(Feature::Format) { ReplyFormat::PromptAlone } else { self.format }
    }

    pub fn body<'a>(self, model: &'a Model, request: &'a Request, max_tokens: u32) -> ChatBody<'a> {
        let json_schema = NamedSchema { name: request.schema_name(), strict: true, schema: &request.shape };
        let (logprobs, effort, extra) =
            (self.sends(Feature::Probabilities, request), self.effort(request), &request.prefix.body);
        let no_reasoning = (model.provider_row().no_reasoning.as_ref())
            .filter(|fields| effort == Some("none") && !fields.keys().any(|field| extra.contains_key(field)));
        ChatBody {
            model: &model.name,
            messages: request.messages_for_service(self.folds_system),
            max_tokens: (!self.max_completion_tokens).then_some(max_tokens),
            max_completion_tokens: self.max_completion_tokens.then_some(max_tokens),
            temperature: self.sends(Feature::Temperature, request).then_some(request.prefix.sampling.temperature),
            reasoning_effort: effort.filter(|_| no_reasoning.is_none()),
            response_format: match self.format() {
                ReplyFormat::Schema => Some(ResponseFormat::JsonSchema { json_schema }),
                ReplyFormat::JsonMode => Some(ResponseFormat::JsonObject),
                ReplyFormat::PromptAlone => None,
            },
            logprobs: logprobs.then_some(true),
            top_logprobs: logprobs.then_some(TOP_LOGPROBS),
            no_reasoning,
            extra,
        }
    }

    /// For provenance: how the request differed from what the dataset records of it.
    pub fn adaptations(self) -> impl Iterator<Item = &'static str> {
        let least = if self.is_suspected(Feature::ReasoningEffort) { LeastEffort::Refused } else { self.least_effort };
        let all = [
            (!self.temperature || self.is_suspected(Feature::Temperature), "no temperature"),
            (!self.reasoning_effort, "no reasoning effort"),
            (least == LeastEffort::Level(Effort::None), "default effort none"),
            (least == LeastEffort::Level(Effort::Minimal), "default effort minimal"),
            (least == LeastEffort::Level(Effort::Low), "default effort low"),
            (self.refuses_probabilities || self.is_suspected(Feature::Probabilities), "no token probabilities"),
            (self.format() == ReplyFormat::JsonMode, "JSON mode"),
            (self.format() == ReplyFormat::PromptAlone, "no response format"),
            (self.folds_system, "no system role"),
        ];
        all.into_iter().filter_map(|(applies, name)| applies.then_some(name))
    }
}
