//! The client of the chat model: cache, budget, rate limit, backend, store, and only then the caller's parser.
//!
//! Stages call [`LlmClient`]. What misses the cache goes to the `scheduler`, which pays for it through the ledger in
//! `cost` and sends it through a `backend`.

// The ledger and the model have a few methods that only the queue's backend calls.
#![cfg_attr(not(feature = "queue"), allow(dead_code))]

mod backend;
mod client;
mod cost;
mod hint;
mod model;
mod rate_limit;
mod reply;
mod request;
mod scheduler;
mod session;

#[cfg(feature = "queue")]
pub use backend::queue::ChatHandler;
pub use client::{Findings, LlmClient};
pub use cost::budget::{Caps, Stop};
pub use cost::forecast::{Forecast, Workload};
pub use cost::stored_price::uncounted_spend;
pub use cost::traffic::Traffic;
pub use model::endpoint::{OPENAI_URL, base_url, names_secret, service_address};
pub use model::price::Price;
pub use model::{Model, is_local, sampling_fields};
pub use reply::completion::answer_text;
pub use reply::confidence::{Confidence, LabelAnswer, read_label};
pub use reply::json_items::{is_thinking, items, past_thinking};
pub use reply::outcome::{Outcome, ReplyState};
pub use reply::parse_breaker::ParseFailureBreaker;
pub use reply::voting::{Labels, Poll, Sample, Verdict, Voting};
pub use request::template::{Template, fill};
pub use request::{PromptPrefix, Request, estimate_tokens};
pub use scheduler::source::RequestSource;
pub use session::ModelSession;
