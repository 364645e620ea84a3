//! The parameters that a request is sent with, and how they change when a service rejects one.

use std::collections::BTreeMap;

use folkways_inference::{Message, Shape};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Location, Model};
use crate::request::Request;

/// The most alternatives to a token that some services allow. Each more also swells the stored reply.
const TOP_LOGPROBS: u8 = 5;

/// A part of a request that some services do not take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    #[serde(rename = "allowance_field")]
    MaxTokensField,
    Temperature,
    Format,
    ReasoningEffort,
    Probabilities,
}

impl Feature {
    /// The feature that a lower-cased error message objects to: the first that it names.
    pub fn named_in(words: &str) -> Option<Self> {
        const NAMES: [(&str, Feature); 13] = [
            ("max_tokens", Feature::MaxTokensField),
            ("max_completion_tokens", Feature::MaxTokensField),
            ("temperature", Feature::Temperature),
            ("reasoning_effort", Feature::ReasoningEffort),
            ("does not support thinking", Feature::ReasoningEffort),
            ("logprob", Feature::Probabilities),
            ("log prob", Feature::Probabilities),
            ("response_format", Feature::Format),
            ("response format", Feature::Format),
            ("json_schema", Feature::Format),
            ("json_object", Feature::Format),
            ("json mode", Feature::Format),
            ("structured output", Feature::Format),
        ];
        let named = NAMES.iter().filter_map(|&(name, feature)| Some((words.find(name)?, feature)));
        let (_, feature) = named.min_by_key(|found| found.0)?;
        let about_size = ["too large", "context length", "context window", "at most", "exceed", "less than"];
        (feature != Self::MaxTokensField || !about_size.iter().any(|sign| words.contains(sign))).then_some(feature)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Schema,
    JsonMode,
    PromptAlone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiParams {
    /// Ollama ignores the newer field, so the older one is tried first wherever that may be the server.
    max_completion_tokens: bool,
    /// The token limit's field has been changed once. It is never left out, because the cap depends on it.
    field_changed: bool,
    temperature: bool,
    reasoning_effort: bool,
    #[serde(default)]
    refuses_probabilities: bool,
    format: Format,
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

impl ApiParams {
    /// What `model` is first asked with.
    pub fn of(model: &Model) -> Self {
        Self::new(matches!(&model.location, Location::Service(endpoint) if endpoint.is_openai()))
    }

    pub fn new(is_openai: bool) -> Self {
        Self {
            max_completion_tokens: is_openai,
            field_changed: false,
            temperature: true,
            reasoning_effort: true,
            refuses_probabilities: false,
            format: Format::Schema,
        }
    }

    /// The next thing to try without `feature`, and what to tell the user.
    pub fn without(self, feature: Feature) -> Option<(Self, &'static str)> {
        Some(match feature {
            Feature::MaxTokensField if !self.field_changed => (
                Self { max_completion_tokens: !self.max_completion_tokens, field_changed: true, ..self },
                if self.max_completion_tokens {
                    "max_completion_tokens; sending max_tokens instead"
                } else {
                    "max_tokens; sending max_completion_tokens instead"
                },
            ),
            Feature::Temperature if self.temperature => {
                (Self { temperature: false, ..self }, "temperature; leaving it out")
            }
            Feature::ReasoningEffort if self.reasoning_effort => {
                (Self { reasoning_effort: false, ..self }, "this reasoning_effort; leaving it out")
            }
            Feature::Probabilities if !self.refuses_probabilities => {
                (Self { refuses_probabilities: true, ..self }, "token probabilities; leaving logprobs out")
            }
            Feature::Format if self.format == Format::Schema => {
                (Self { format: Format::JsonMode, ..self }, "json_schema; using JSON mode instead")
            }
            Feature::Format if self.format == Format::JsonMode => {
                (Self { format: Format::PromptAlone, ..self }, "JSON mode; asking for JSON in the prompt alone")
            }
            _ => return None,
        })
    }

    pub fn body<'a>(self, model: &'a Model, request: &'a Request, max_tokens: u32) -> ChatBody<'a> {
        let sampling = &request.prefix.sampling;
        let json_schema = NamedSchema { name: request.schema_name(), strict: true, schema: &request.shape };
        let logprobs = sampling.logprobs && !self.refuses_probabilities;
        ChatBody {
            model: &model.name,
            messages: request.messages(),
            max_tokens: (!self.max_completion_tokens).then_some(max_tokens),
            max_completion_tokens: self.max_completion_tokens.then_some(max_tokens),
            temperature: self.temperature.then_some(sampling.temperature),
            reasoning_effort: sampling.reasoning_effort.as_deref().filter(|_| self.reasoning_effort),
            response_format: match self.format {
                Format::Schema => Some(ResponseFormat::JsonSchema { json_schema }),
                Format::JsonMode => Some(ResponseFormat::JsonObject),
                Format::PromptAlone => None,
            },
            logprobs: logprobs.then_some(true),
            top_logprobs: logprobs.then_some(TOP_LOGPROBS),
            extra: &request.prefix.body,
        }
    }

    /// For provenance: what was left out of the request.
    pub fn adaptations(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (!self.temperature, "no temperature"),
            (!self.reasoning_effort, "no reasoning effort"),
            (self.refuses_probabilities, "no token probabilities"),
            (self.format == Format::JsonMode, "JSON mode"),
            (self.format == Format::PromptAlone, "no response format"),
        ];
        all.into_iter().filter_map(|(applies, name)| applies.then_some(name))
    }
}
