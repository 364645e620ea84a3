//! What travels between the coordinator and a worker. A change that another version would misread needs a new `FORMAT`
//! in the queue.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use folkways_core::Digest;
use folkways_inference::{Message, Shape};
use folkways_settings::credentials::take_credentials;
use folkways_store::Purpose;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Model, Sampling};
use crate::rate_limit::limiter::Limits;
use crate::reply::fault::Fault;
use crate::request::params::ApiParams;
use crate::request::{PromptPrefix, Request};

/// One attempt at a request. It holds all that is in the request's key, and no credential.
#[derive(Serialize, Deserialize)]
pub struct QueuedRequest<'a> {
    digest: [u8; 16],
    purpose: Purpose,
    messages: Cow<'a, [Message]>,
    sampling: Cow<'a, Sampling>,
    body: BTreeMap<String, Value>,
    question: Cow<'a, str>,
    sample: u32,
    shape: WireShape,
    #[serde(rename = "allowance")]
    max_tokens: u32,
    /// What the token limit was before it grew. A worker may go back to it, to keep within its own limit on tokens.
    #[serde(rename = "usual_allowance")]
    usual_max_tokens: u32,
    /// It has not failed before, so a failure may say something about the service.
    pub is_new: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// A body under status 200, and where and how it was asked for.
    Replied {
        address: String,
        #[serde(rename = "dialect")]
        params: ApiParams,
        body: String,
    },
    Failed(Fault),
    /// The service's answer has stopped the worker. If it `had_answered` others, this request may be the cause.
    Stopped {
        reason: String,
        had_answered: bool,
    },
}

impl<'a> QueuedRequest<'a> {
    pub fn new(request: &'a Request, max_tokens: u32, usual_max_tokens: u32, is_new: bool) -> Self {
        let (prefix, mut body) = (&*request.prefix, request.prefix.body.clone());
        take_credentials(&mut body);
        Self {
            digest: prefix.digest.0,
            purpose: prefix.purpose,
            messages: Cow::Borrowed(&prefix.messages),
            sampling: Cow::Borrowed(&prefix.sampling),
            body,
            question: Cow::Borrowed(&request.question),
            sample: request.sample,
            shape: WireShape::of(&request.shape),
            max_tokens,
            usual_max_tokens,
            is_new,
        }
    }

    /// A worker's `model` may add to how the request is routed, and never to what is asked.
    pub fn into_request(self, model: &Model, limits: Limits) -> Request {
        let limit = limits.tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(u32::MAX);
        let mut body = self.body;
        model.route(&mut body);
        let (messages, sampling) = (self.messages.into_owned(), self.sampling.into_owned());
        Request {
            prefix: Arc::new(PromptPrefix {
                messages,
                sampling,
                body,
                digest: Digest(self.digest),
                purpose: self.purpose,
            }),
            question: self.question.into_owned(),
            sample: self.sample,
            shape: Arc::new(self.shape.into_shape()),
            max_tokens: self.max_tokens.min(limit).max(self.usual_max_tokens),
        }
    }
}

/// A whole [`Shape`]. Its own JSON is a schema, which leaves out the bounds that the embedded model needs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WireShape {
    Text(usize),
    OneOf(Vec<String>),
    Integer(RangeInclusive<u32>),
    List(Box<WireShape>, RangeInclusive<usize>),
    Record(Vec<(String, WireShape)>),
}

impl WireShape {
    fn of(shape: &Shape) -> Self {
        match shape {
            Shape::Text { max_chars } => Self::Text(*max_chars),
            Shape::OneOf(choices) => Self::OneOf(choices.clone()),
            Shape::Integer(range) => Self::Integer(range.clone()),
            Shape::List { item, length } => Self::List(Self::of(item).into(), length.clone()),
            Shape::Record(fields) => {
                Self::Record(fields.iter().map(|(name, shape)| (name.to_string(), Self::of(shape))).collect())
            }
        }
    }

    fn into_shape(self) -> Shape {
        match self {
            Self::Text(max_chars) => Shape::Text { max_chars },
            Self::OneOf(choices) => Shape::OneOf(choices),
            Self::Integer(range) => Shape::Integer(range),
            Self::List(item, length) => Shape::list(item.into_shape(), length),
            Self::Record(fields) => {
                Shape::Record(fields.into_iter().map(|(name, shape)| (name.into(), shape.into_shape())).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use folkways_core::to_json;
    use folkways_settings::{ModelOptions, Settings};
    use serde_json::json;

    use super::*;
    use crate::reply::fault::FaultKind;
    use crate::request::feature::Feature;

    fn model(body: Value) -> Model {
        let options = ModelOptions { body: serde_json::from_value(body).unwrap(), ..ModelOptions::default() };
        Model::check(&options, &Settings::default()).unwrap()
    }

    #[test]
    fn faults_keep_the_names_of_the_queues_format() {
        let kinds = [FaultKind::Transient, FaultKind::OutOfTokens, FaultKind::Unsupported(Feature::MaxTokensField)];
        assert_eq!(to_json(&kinds), r#"["passing","out_of_room",{"unsupported":"allowance_field"}]"#);
    }

    #[test]
    fn a_request_arrives_whole_and_a_worker_changes_only_its_routing() {
        let (coordinator, worker) =
            (model(json!({"top_p": 0.9, "user": "a"})), model(json!({"top_p": 0.1, "user": "b"})));
        let fields = vec![("label", Shape::OneOf(vec!["yes".into()])), ("text", Shape::Text { max_chars: 9 })];
        let sent = Request {
            prefix: PromptPrefix::with_probabilities(&coordinator, Purpose::Verify, "fixed \0".into(), 0.7),
            question: "asked \0".into(),
            sample: 3,
            shape: Arc::new(Shape::record([("items", Shape::list(Shape::record(fields), 1..=4))])),
            max_tokens: 10,
        };
        let text = to_json(&QueuedRequest::new(&sent, 40, 10, true));
        assert!(!text.contains('\0'));
        assert!(text.contains(r#""allowance":40,"usual_allowance":10"#), "{text}");
        let under = |tokens| {
            serde_json::from_str::<QueuedRequest<'_>>(&text)
                .unwrap()
                .into_request(&worker, Limits { requests: None, tokens, counts_sum: false })
        };
        assert_eq!([Some(5), Some(25)].map(|limit| under(limit).max_tokens), [10, 25]);
        let got = under(None);
        assert_eq!((got.key(), &got.shape, got.max_tokens), (sent.key(), &sent.shape, 40));
        let body = |request| serde_json::to_value(ApiParams::default().body(&worker, request, 40)).unwrap();
        let mut expected = body(&sent);
        assert_eq!(expected["top_p"], 0.9);
        expected["user"] = "b".into();
        assert_eq!(body(&got), expected);
    }
}
