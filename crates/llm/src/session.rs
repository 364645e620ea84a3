//! Asks one model through the client or, in a dry run, only looks in the cache.

use folkways_core::{Control, Error, Result};
use folkways_store::Store;

use super::{Caps, LlmClient, Model, Outcome, Request, Stop, Traffic, Workload, answer_text, estimate_tokens};
use crate::reply::outcome::ReplyState;

pub struct ModelSession<'a> {
    store: &'a Store,
    client: Option<LlmClient<'a>>,
    /// What a dry run would have had to buy.
    uncached: Workload,
}

impl<'a> ModelSession<'a> {
    /// A client counts spend from when it opens, so close one session before opening the next.
    pub fn open(store: &'a Store, model: &'a Model, caps: Caps, control: &'a Control) -> Result<Self> {
        Ok(Self { client: Some(LlmClient::open(store, model, caps, control)?), ..Self::dry(store) })
    }

    pub fn dry(store: &'a Store) -> Self {
        Self { store, client: None, uncached: Workload::default() }
    }

    /// The text of each reply, in order.
    pub fn ask(&mut self, label: &str, requests: Vec<Request>) -> Result<Vec<ReplyState<String>>> {
        self.ask_for(label, requests, &|_| true)
    }

    /// The same, but it fails once many replies are bought and none `is_readable`.
    pub fn ask_for(
        &mut self,
        label: &str,
        requests: Vec<Request>,
        is_readable: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<ReplyState<String>>> {
        let Some(client) = &mut self.client else { return self.look_up(&requests) };
        let heard = |outcome| match outcome {
            Some(Outcome::Answered { text, .. }) => ReplyState::Usable(text),
            Some(Outcome::Refused) => ReplyState::Unusable,
            Some(Outcome::SetAside) => ReplyState::SetAside,
            None => ReplyState::Pending,
        };
        let outcomes = client.ask_while_parsable(label, requests.into_iter(), is_readable)?;
        if client.has_given_up() {
            return Err(Error::service(
                "the replies are not in the form that was asked for. Change the model or the prompt",
            ));
        }
        Ok(outcomes.into_iter().map(heard).collect())
    }

    fn look_up(&mut self, requests: &[Request]) -> Result<Vec<ReplyState<String>>> {
        let was_refused = self.store.replies().failures()?;
        let look_up = |request: &Request| {
            Ok(match self.store.replies().reply(request.key())? {
                Some((_, body)) => ReplyState::Usable(answer_text(&body)),
                None if was_refused.get(&request.key()) == Some(&true) => ReplyState::Unusable,
                None => {
                    self.add_estimate(1, request, 0);
                    ReplyState::Pending
                }
            })
        };
        requests.iter().map(look_up).collect()
    }

    /// Counts requests that cannot be worded yet. Each will be like `request`, with `more_bytes` in its question.
    pub fn add_estimate(&mut self, count: u64, request: &Request, more_bytes: usize) {
        self.uncached.requests += count;
        self.uncached.input_tokens += count * estimate_tokens(request.bytes() + more_bytes);
        // An output token limit is about twice the usual reply.
        self.uncached.output_tokens += count * u64::from(request.max_tokens / 2);
    }

    pub fn uncached(&self) -> Workload {
        self.uncached
    }

    pub fn close(self) -> (Traffic, Option<Stop>) {
        self.client.map(LlmClient::close).unwrap_or_default()
    }
}
