//! The part of a request that a service's error objects to.

use serde::{Deserialize, Serialize};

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
    SystemRole,
    /// A router has no host for the parameters, and does not say which.
    Unnamed,
}

const NAMES: [(Feature, &[&str]); 6] = [
    (Feature::MaxTokensField, &["max_tokens", "max_completion_tokens"]),
    (Feature::Temperature, &["temperature"]),
    (Feature::ReasoningEffort, &["reasoning_effort"]),
    (Feature::Probabilities, &["logprob", "log prob"]),
    (
        Feature::Format,
        &["response_format", "response format", "json_schema", "json_object", "json mode", "structured output"],
    ),
    (
        Feature::SystemRole,
        &[
            "system role",
            "system message",
            "system prompt",
            "system instruction",
            "developer instruction",
            "'system'",
            "roles must alternate",
            "user and assistant roles",
        ],
    ),
];
/// An error about any parameter may call the model a reasoning one, so these count only where nothing else is named.
const OF_REASONING: [&str; 3] = ["reasoning", "think", "chat_template"];

impl Feature {
    /// The feature that a lower-cased error message objects to: the first that it names.
    pub fn named_in(words: &str) -> Option<Self> {
        let named = NAMES
            .iter()
            .filter_map(|(feature, names)| Some((names.iter().filter_map(|name| words.find(name)).min()?, *feature)));
        let first = named.min_by_key(|found| found.0).map(|found| found.1);
        first.or_else(|| OF_REASONING.iter().any(|name| words.contains(name)).then_some(Self::ReasoningEffort))
    }
}
