//! The gate as stages see it. It picks the backend, and starts it only when a request misses the store.

use folkways_core::{Control, Error, Result, Unit, Usd};
use folkways_store::{ReplyId, Store};
use serde::Serialize;

use super::batch::Batches;
use super::books::RequestLedger;
use super::budget::{Budget, Caps, Stop};
use super::direct::Direct;
use super::feed::{Asker, Feed, Outcome};
use super::legibility::ParseFailureBreaker;
use super::model::Model;
use super::request::Request;
use super::workers::{self, Dispatch};

/// What one stage asked of its model in this run.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// Requests that were sent and answered.
    pub answered: u64,
    /// Requests whose reply was found in the store.
    pub reused: u64,
    /// Requests that the model or a content filter declined.
    pub refused: u64,
    /// Requests that kept failing. The next run asks them again.
    pub set_aside: u64,
    /// Attempts that were sent again.
    pub retries: u64,
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// What it cost.
    pub cost_usd: Usd,
    /// What the last attempt that failed was told.
    pub last_failure: Option<String>,
}

impl Traffic {
    /// A job that sent requests and got no usable answer to any has failed, whatever it had stored before.
    pub fn unless_all_failed<'a>(stages: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let stages = Vec::from_iter(stages);
        let failed: u64 = stages.iter().map(|traffic| traffic.set_aside + traffic.refused).sum();
        if failed == 0 || stages.iter().any(|traffic| traffic.answered > 0) {
            return Ok(());
        }
        let cause = stages.iter().find_map(|traffic| traffic.last_failure.as_deref()).unwrap_or("a refusal");
        Err(Error::service(format!(
            "no request succeeded; {failed} failed, the last with: {}. `folkways status` lists them",
            cause.trim_end_matches('.')
        )))
    }
}

pub struct LlmClient<'a> {
    books: RequestLedger<'a>,
    direct: Option<Direct>,
    dispatch: Option<Dispatch>,
    stop: Option<Stop>,
    has_asked: bool,
    has_bought: bool,
    /// How the replies of the last asking have read, and its label. An asking of that label goes on from there.
    legibility: (String, ParseFailureBreaker),
}

impl<'a> LlmClient<'a> {
    pub fn open(store: &'a Store, model: &'a Model, caps: Caps, control: &'a Control) -> Result<Self> {
        let books = RequestLedger::open(store, model, Budget::open(caps, model, store)?, control)?;
        let legibility = Default::default();
        Ok(Self { books, direct: None, dispatch: None, stop: None, has_asked: false, has_bought: false, legibility })
    }

    /// Gets an outcome for each of the asker's `total` requests, unless it is stopped first: see [`Self::stop`].
    pub fn ask<A: Asker>(&mut self, label: &str, total: u64, asker: &mut A) -> Result<()> {
        if total == 0 {
            return Ok(());
        }
        // Whatever the mode now, what an earlier run submitted must not be bought again.
        Batches::collect_left_over(&mut self.books)?;
        if !std::mem::replace(&mut self.has_asked, true) {
            workers::collect_left_over(&mut self.books)?;
        }
        let control = self.books.control;
        let mut feed = Feed::new(asker, control.begin(label, total, Unit::Items), total);
        while !feed.is_dry() && (self.stop.is_none() || A::WANTS_ALL_STORED) {
            control.check()?;
            if feed.fresh.is_empty() || self.stop.is_some() {
                feed.fresh.clear();
                feed.exchange(&mut self.books, Vec::new(), if self.stop.is_some() { 1000 } else { 1 })?;
            } else {
                self.stop = self.buy(&mut feed)?;
            }
        }
        Ok(())
    }

    /// The outcome of each request, in order. `None` is one that a stop left unanswered.
    pub fn ask_all(
        &mut self,
        label: &str,
        requests: impl ExactSizeIterator<Item = Request>,
    ) -> Result<Vec<Option<Outcome>>> {
        self.ask_while_legible(label, requests, &|_| true)
    }

    /// The same, but it leaves the rest unanswered once many replies are bought and none `is_readable`.
    pub fn ask_while_legible(
        &mut self,
        label: &str,
        requests: impl ExactSizeIterator<Item = Request>,
        is_readable: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Option<Outcome>>> {
        if self.legibility.0 != label {
            self.legibility = (label.into(), ParseFailureBreaker::default());
        }
        let (total, was_hopeless) = (requests.len(), self.has_given_up());
        let mut asker = Listed {
            requests: requests.enumerate(),
            outcomes: vec![None; total],
            last_stored: self.books.store.last_reply()?,
            legibility: std::mem::take(&mut self.legibility.1),
            is_readable,
        };
        self.ask(label, total as u64, &mut asker)?;
        self.legibility.1 = asker.legibility;
        if self.has_given_up() && !was_hopeless {
            let model = &self.books.model.name;
            self.books
                .control
                .notice(format!("no reply of {model} holds the JSON that was asked for, so it is asked no more"));
        }
        Ok(asker.outcomes)
    }

    /// Whether the last asking ended for want of a readable reply.
    pub fn has_given_up(&self) -> bool {
        self.legibility.1.is_hopeless()
    }

    fn buy(&mut self, feed: &mut Feed<'_, impl Asker>) -> Result<Option<Stop>> {
        let books = &mut self.books;
        books.model.require_service()?;
        books.budget.require_bound()?;
        if let (None, Some(limit), false) = (books.budget.price, books.budget.max_requests, self.has_bought) {
            books.control.notice(format!(
                "the price of {} is not known, so the limit is {limit} requests. \
                 They are counted as spend once --price-in and --price-out are given",
                books.model.name
            ));
        }
        self.has_bought = true;
        if books.model.batch {
            return Batches::run(books, feed);
        }
        if let Some(address) = books.model.queue() {
            let dispatch = match &mut self.dispatch {
                Some(dispatch) => dispatch,
                none => none.insert(Dispatch::start(books, address)?),
            };
            return dispatch.run(books, feed);
        }
        let direct = match &mut self.direct {
            Some(direct) => direct,
            none => none.insert(Direct::start(books)?),
        };
        direct.run(books, feed)
    }

    /// Why the gate buys nothing more, if it does not.
    pub fn stop(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    pub fn close(self) -> (Traffic, Option<Stop>) {
        if let Some(dispatch) = self.dispatch {
            dispatch.close(&self.books);
        }
        (self.books.traffic, self.stop)
    }
}

struct Listed<'a, I> {
    requests: I,
    outcomes: Vec<Option<Outcome>>,
    /// Requests that are due again because their stored replies were unreadable say nothing about the others.
    last_stored: ReplyId,
    legibility: ParseFailureBreaker,
    is_readable: &'a dyn Fn(&str) -> bool,
}

impl<I: Iterator<Item = (usize, Request)>> Asker for Listed<'_, I> {
    type Tag = usize;

    fn next(&mut self) -> Result<Option<(usize, Request)>> {
        Ok(self.requests.next())
    }

    fn has_given_up(&self) -> bool {
        self.legibility.is_hopeless()
    }

    fn take(&mut self, position: usize, outcome: Outcome) -> Result<()> {
        if let Outcome::Answered { reply, text } = &outcome {
            let is_readable = (self.is_readable)(text);
            if is_readable || *reply > self.last_stored {
                self.legibility.count(is_readable);
            }
        }
        self.outcomes[position] = Some(outcome);
        Ok(())
    }
}
