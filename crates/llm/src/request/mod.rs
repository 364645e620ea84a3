//! A request, and the key under which its answer is stored.

pub mod feature;
mod form;
pub mod output_limit;
pub mod params;
pub mod template;

use std::collections::BTreeMap;
use std::sync::Arc;

use folkways_core::{Digest, Result, to_json};
use folkways_inference::{Message, Role, Shape};
use folkways_store::{Purpose, Setup, SetupId, Store};
use serde_json::Value;

use crate::model::{Model, Sampling};
use crate::rate_limit::limiter::Limits;

/// Roles, separators and the like, which a service adds around each message.
const FRAMING_TOKENS: u64 = 16;

/// What many requests share: the model, the prompt's fixed messages and the sampling settings.
#[derive(Debug)]
pub struct PromptPrefix {
    pub(crate) messages: Vec<Message>,
    pub(crate) sampling: Sampling,
    /// The user's extra fields, those that only route the request included.
    pub(crate) body: BTreeMap<String, Value>,
    pub digest: Digest,
    pub(crate) purpose: Purpose,
}

impl PromptPrefix {
    /// `temperature` applies unless the user set one.
    pub fn new(model: &Model, purpose: Purpose, fixed: String, temperature: f64) -> Arc<Self> {
        Self::sampled(model, purpose, fixed, model.sampling(temperature))
    }

    /// The same, asking for token probabilities too. A service may give none: see [`read_label`](crate::read_label).
    pub fn with_probabilities(model: &Model, purpose: Purpose, fixed: String, temperature: f64) -> Arc<Self> {
        let mut sampling = model.sampling(temperature);
        sampling.logprobs = true;
        Self::sampled(model, purpose, fixed, sampling)
    }

    fn sampled(model: &Model, purpose: Purpose, fixed: String, sampling: Sampling) -> Arc<Self> {
        let messages = Vec::from_iter((!fixed.is_empty()).then_some(Message { role: Role::System, content: fixed }));
        let digest = Digest::of([&model.name, &to_json(&messages), &to_json(&sampling)]);
        Arc::new(Self { messages, sampling, body: model.body.clone(), digest, purpose })
    }

    /// The URL, the backend, the output token limit and any adaptation are not part of it.
    pub fn key(&self, question: &str, sample: u32) -> Digest {
        Digest::of([&self.digest.0[..], question.as_bytes(), &sample.to_le_bytes()])
    }

    pub(crate) fn register(&self, model: &str, store: &Store) -> Result<SetupId> {
        let (messages, sampling) = (&to_json(&self.messages), &to_json(&self.sampling));
        store.replies().setup_id(&Setup { digest: self.digest, purpose: self.purpose, model, messages, sampling })
    }

    pub fn temperature(&self) -> f64 {
        self.sampling.temperature
    }

    pub fn bytes(&self) -> usize {
        self.messages.iter().map(|message| message.content.len()).sum()
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    pub prefix: Arc<PromptPrefix>,
    /// The prompt's last message.
    pub question: String,
    /// Tells repeated samples of one question apart.
    pub sample: u32,
    /// A record of one field, after which the schema is named.
    pub shape: Arc<Shape>,
    /// The output tokens that a full answer can need. More would cost throughput under a token limit.
    pub max_tokens: u32,
}

impl Request {
    pub fn key(&self) -> Digest {
        self.prefix.key(&self.question, self.sample)
    }

    pub(crate) fn messages(&self) -> Vec<Message> {
        let question = Message { role: Role::User, content: self.question.clone() };
        self.prefix.messages.iter().cloned().chain([question]).collect()
    }

    /// What a service is sent. Some ignore the schema, so the question ends with the reply's form.
    pub(crate) fn messages_for_service(&self, folds_system: bool) -> Vec<Message> {
        let (folded, kept) = self.prefix.messages.split_at(if folds_system { self.prefix.messages.len() } else { 0 });
        let parts = folded.iter().map(|message| message.content.as_str()).chain([self.question.as_str()]);
        let content = Vec::from_iter(parts).join("\n\n") + &form::statement(&self.shape);
        kept.iter().cloned().chain([Message { role: Role::User, content }]).collect()
    }

    /// Requests of one kind have the same parameters, so a service that takes one takes them all.
    pub(crate) fn kind(&self) -> u64 {
        Digest::of([self.schema_name(), &to_json(&self.prefix.sampling)]).short()
    }

    pub(crate) fn schema_name(&self) -> &str {
        match &*self.shape {
            Shape::Record(fields) => fields.first().map_or("reply", |field| &field.0),
            _ => "reply",
        }
    }

    pub fn bytes(&self) -> usize {
        self.prefix.bytes() + self.question.len() + form::statement(&self.shape).len()
    }

    /// No tokenizer makes more tokens than there are bytes.
    pub(crate) fn input_bound(&self) -> u64 {
        (self.bytes() + to_json(&self.shape).len()) as u64 + FRAMING_TOKENS * (self.prefix.messages.len() as u64 + 2)
    }

    /// What it counts for against a limit on tokens.
    pub(crate) fn weight(&self, max_tokens: u32, limits: Limits) -> u64 {
        limits.weight(estimate_tokens(self.bytes()), max_tokens.into())
    }
}

/// The rule of thumb that services use for their limits.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}
