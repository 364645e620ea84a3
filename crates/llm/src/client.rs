//! The client that stages call. It starts a backend only when a request misses the cache.

use folkways_core::setting::{PRICE_IN, PRICE_OUT};
use folkways_core::{Control, Result, Unit};
use folkways_settings::ReplyFormat;
use folkways_store::{ReplyId, Store};

use crate::backend::OpenBatches;
use crate::cost::budget::{Budget, Caps, Stop};
use crate::cost::ledger::RequestLedger;
use crate::cost::traffic::Traffic;
use crate::model::Model;
use crate::model::price::Price;
use crate::reply::outcome::Outcome;
use crate::reply::parse_breaker::ParseFailureBreaker;
use crate::request::Request;
use crate::scheduler::backend::Backend;
use crate::scheduler::jobs::Jobs;
use crate::scheduler::source::{CachedSource, RequestSource};
use crate::{backend, scheduler};

pub struct LlmClient<'a> {
    ledger: RequestLedger<'a>,
    backend: Option<Box<dyn Backend + 'a>>,
    stop: Option<Stop>,
    has_asked: bool,
    has_bought: bool,
    /// The last call's label and breaker. A call with that label goes on from there.
    parse_breaker: (String, ParseFailureBreaker),
}

pub struct Findings<'a> {
    pub format: ReplyFormat,
    pub reasoning_effort: Option<&'a str>,
    pub rpm: Option<u64>,
    pub tpm: Option<u64>,
    pub price: Option<Price>,
}

impl<'a> LlmClient<'a> {
    pub fn open(store: &'a Store, model: &'a Model, caps: Caps, control: &'a Control) -> Result<Self> {
        let ledger = RequestLedger::open(store, model, Budget::open(caps, model, store)?, control)?;
        let parse_breaker = Default::default();
        Ok(Self { ledger, backend: None, stop: None, has_asked: false, has_bought: false, parse_breaker })
    }

    /// Gets an outcome for each of the source's `total` requests, unless it is stopped first: see [`Self::stop`].
    pub fn ask<A: RequestSource>(&mut self, label: &str, total: u64, source: &mut A) -> Result<()> {
        if total == 0 {
            return Ok(());
        }
        let _span = tracing::info_span!("ask", label, total, model = %self.ledger.model.name).entered();
        // Whatever the mode now, what an earlier run submitted must not be bought again.
        backend::collect_open_batches(&mut self.ledger, OpenBatches::Await)?;
        if !std::mem::replace(&mut self.has_asked, true) {
            backend::collect_queued(&mut self.ledger)?;
        }
        let control = self.ledger.control;
        let mut source = CachedSource::new(source, control.begin(label, total, Unit::Items));
        let mut jobs = Jobs::new(total);
        while !jobs.is_all_sent() && (self.stop.is_none() || A::WANTS_ALL_STORED) {
            control.check()?;
            if jobs.unsent.is_empty() || self.stop.is_some() {
                source.discard_unsent(&mut jobs);
                source.exchange(&mut self.ledger, &mut jobs, if self.stop.is_some() { 1000 } else { 1 })?;
            } else {
                self.stop = self.buy(&mut source, &mut jobs)?;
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
        self.ask_while_parsable(label, requests, &|_| true)
    }

    /// The same, but it leaves the rest unanswered once many replies are bought and none `is_readable`.
    pub fn ask_while_parsable(
        &mut self,
        label: &str,
        requests: impl ExactSizeIterator<Item = Request>,
        is_readable: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Option<Outcome>>> {
        if self.parse_breaker.0 != label {
            self.parse_breaker = (label.into(), ParseFailureBreaker::default());
        }
        let (total, had_tripped) = (requests.len(), self.has_given_up());
        let mut source = RequestList {
            requests: requests.enumerate(),
            outcomes: vec![None; total],
            last_stored: self.ledger.store.replies().last_reply()?,
            parse_breaker: std::mem::take(&mut self.parse_breaker.1),
            is_readable,
        };
        self.ask(label, total as u64, &mut source)?;
        self.parse_breaker.1 = source.parse_breaker;
        if self.has_given_up() && !had_tripped {
            let model = &self.ledger.model.name;
            self.ledger
                .control
                .notice(format!("no reply of {model} holds the JSON that was asked for, so it is asked no more"));
        }
        Ok(source.outcomes)
    }

    /// Whether the last call ended for want of a readable reply.
    pub fn has_given_up(&self) -> bool {
        self.parse_breaker.1.has_tripped()
    }

    fn buy(&mut self, source: &mut CachedSource<'_, impl RequestSource>, jobs: &mut Jobs) -> Result<Option<Stop>> {
        let ledger = &mut self.ledger;
        ledger.model.require_service()?;
        ledger.budget.require_bound()?;
        if let (None, Some(limit), false) = (ledger.budget.price, ledger.budget.max_requests, self.has_bought) {
            ledger.control.notice(format!(
                "the price of {} is not known, so the limit is {limit} requests. \
                 They are counted as spend once {PRICE_IN} and {PRICE_OUT} are given",
                ledger.model.name
            ));
        }
        self.has_bought = true;
        if ledger.model.batch
            && let Some(stop) = backend::pilot::run(ledger, source, jobs)?
        {
            return Ok(Some(stop));
        }
        let mut backend = self.backend.take().map_or_else(|| backend::start(ledger), Ok)?;
        let result = scheduler::run(&mut *backend, ledger, source, jobs);
        // The store has the batches that are still open, and the next call collects them from there.
        self.backend = (!backend.is_batch()).then_some(backend);
        result
    }

    /// Stops the model's open batches, and stores what they had finished.
    pub fn cancel_batches(&mut self) -> Result<()> {
        backend::collect_open_batches(&mut self.ledger, OpenBatches::Cancel)
    }

    /// How `request` would now be sent, and what the service has shown of itself.
    pub fn findings<'r>(&self, request: &'r Request) -> Findings<'r> {
        let (params, limits) = (self.ledger.learned.params, self.backend.as_ref().map(|backend| backend.limits()));
        Findings {
            format: params.format(),
            reasoning_effort: params.effort(request),
            rpm: limits.and_then(|limits| limits.requests),
            tpm: limits.and_then(|limits| limits.tokens),
            price: self.ledger.budget.price,
        }
    }

    pub fn traffic(&self) -> &Traffic {
        &self.ledger.traffic
    }

    /// Why the client buys nothing more, if it does not.
    pub fn stop(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    pub fn close(self) -> (Traffic, Option<Stop>) {
        if let Some(backend) = self.backend {
            backend.close(&self.ledger);
        }
        (self.ledger.traffic, self.stop)
    }
}

struct RequestList<'a, I> {
    requests: I,
    outcomes: Vec<Option<Outcome>>,
    /// Requests that are due again because their stored replies were unreadable say nothing about the others.
    last_stored: ReplyId,
    parse_breaker: ParseFailureBreaker,
    is_readable: &'a dyn Fn(&str) -> bool,
}

impl<I: Iterator<Item = (usize, Request)>> RequestSource for RequestList<'_, I> {
    type Tag = usize;

    fn next(&mut self) -> Result<Option<(usize, Request)>> {
        Ok(self.requests.next())
    }

    fn has_given_up(&self) -> bool {
        self.parse_breaker.has_tripped()
    }

    fn take(&mut self, position: usize, outcome: Outcome) -> Result<()> {
        if let Outcome::Answered { reply, text } = &outcome {
            let is_readable = (self.is_readable)(text);
            if is_readable || *reply > self.last_stored {
                self.parse_breaker.count(is_readable);
            }
        }
        self.outcomes[position] = Some(outcome);
        Ok(())
    }
}
