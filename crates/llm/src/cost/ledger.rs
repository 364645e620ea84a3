//! What every backend shares: pricing an attempt, storing what came of it, and deciding what happens next.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use folkways_core::setting::{MAX_OUTPUT_TOKENS, REASONING_EFFORT};
use folkways_core::{Control, Digest, Error, Result, Usd, counted};
use folkways_store::{Account, Asked, NewReply, ReservedSpend, SetupId, Store, Usage};
use tracing::debug;

use crate::cost::budget::{Budget, Stop};
use crate::cost::traffic::Traffic;
use crate::model::Model;
use crate::model::price::Price;
use crate::rate_limit::backoff::Backoff;
use crate::reply::completion::{Payload, parse_reply};
use crate::reply::fault::{Fault, FaultKind};
use crate::reply::outcome::Outcome;
use crate::request::Request;
use crate::request::output_limit::OutputTokenLimit;
use crate::request::params::ApiParams;

/// The shortest prompt that a service caches.
const MIN_CACHED: u64 = 1024;
/// New requests that can never work, before a stage that has had no answer gives up.
const MAX_PERMANENT_FAILURES: u32 = 12;

/// A request that has no answer yet.
pub struct Job {
    /// Tells the source which of its requests this is.
    pub id: u64,
    pub request: Arc<Request>,
    pub key: Digest,
    setup: SetupId,
    backoff: Backoff,
    /// Its own output token limit, once it has hit the usual one.
    max_tokens: Option<u32>,
    /// It has not failed before, in this run or an earlier one.
    pub is_new: bool,
}

impl Job {
    pub fn asked(&self) -> Asked<'_> {
        Asked { key: self.key, setup: self.setup, question: &self.request.question, sample: self.request.sample }
    }
}

/// What an attempt was sent with.
#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub params: ApiParams,
    pub price: Price,
    pub batched: bool,
    pub max_tokens: u32,
    pub reserved: Usd,
}

/// What came of an attempt, once it is paid for and stored.
pub enum Settled {
    Done(Outcome),
    OutOfTokens,
    Failed(Fault),
}

pub enum Next {
    Deliver(Outcome),
    Retry(Duration),
    Stop(Stop),
    Abort(Error),
}

pub struct RequestLedger<'a> {
    pub store: &'a Store,
    pub model: &'a Model,
    pub control: &'a Control,
    pub budget: Budget,
    pub traffic: Traffic,
    /// How many are at work, where there is a queue.
    pub workers: Option<usize>,
    timeouts: u64,
    /// New requests that were set aside for a cause that cannot pass.
    permanent_failures: u32,
    /// What the dataset had cost before this stage.
    earlier_cost: Usd,
    params: ApiParams,
    pub output_limit: OutputTokenLimit,
    /// The most output that the model has billed past an output token limit.
    most_output: u64,
    setup_ids: HashMap<Digest, SetupId>,
    /// The most input tokens billed for each setup, which bounds its fixed part.
    most_input: HashMap<SetupId, u64>,
    /// For each request that has failed, whether it was refused.
    failures: HashMap<Digest, bool>,
    write_error: Account,
}

impl<'a> RequestLedger<'a> {
    pub fn open(store: &'a Store, model: &'a Model, budget: Budget, control: &'a Control) -> Result<Self> {
        Ok(Self {
            store,
            model,
            control,
            earlier_cost: budget.committed.cost,
            budget,
            traffic: Traffic::default(),
            workers: None,
            timeouts: 0,
            permanent_failures: 0,
            params: ApiParams::of(model),
            output_limit: OutputTokenLimit::new(),
            most_output: store.note(&overrun_note(model))?.unwrap_or(0),
            setup_ids: HashMap::new(),
            most_input: HashMap::new(),
            failures: store.replies().failures()?,
            write_error: Account::default(),
        })
    }

    pub fn address(&self) -> &'a str {
        self.model.address()
    }

    /// What the store already knows of a request.
    pub fn stored(&self, key: Digest) -> Result<Option<Outcome>> {
        Ok(match self.store.replies().reply(key)? {
            Some((reply, body)) => Some(Outcome::Answered { reply, text: crate::answer_text(&body) }),
            None => (self.failures.get(&key) == Some(&true)).then_some(Outcome::Refused),
        })
    }

    pub fn job(&mut self, id: u64, request: Request, key: Digest) -> Result<Job> {
        let setup = match self.setup_ids.get(&request.prefix.digest) {
            Some(&setup) => setup,
            None => request.prefix.register(&self.model.name, self.store)?,
        };
        self.setup_ids.insert(request.prefix.digest, setup);
        Ok(Job {
            id,
            request: Arc::new(request),
            key,
            setup,
            backoff: Backoff::default(),
            max_tokens: None,
            is_new: !self.failures.contains_key(&key),
        })
    }

    /// Before the limit is raised.
    pub fn usual_max_tokens(&self, request: &Request) -> u32 {
        self.model.max_output_tokens.unwrap_or(request.max_tokens)
    }

    /// Reserves the worst case of one attempt, or names the cap that is in the way.
    pub fn reserve(&mut self, job: &Job, batched: bool) -> Result<Terms, Stop> {
        let request = &job.request;
        let grown = request.max_tokens.max(self.output_limit.shared()).max(job.max_tokens.unwrap_or(0));
        let max_tokens = self.model.max_output_tokens.unwrap_or(grown);
        let billed = self.most_input.get(&job.setup).map(|billed| billed + request.question.len() as u64);
        let input = billed.unwrap_or_else(|| request.input_bound());
        // Bytes overstate tokens by far more than a write to the prompt cache adds.
        let cache_written = billed.filter(|&input| input >= MIN_CACHED).unwrap_or(0);
        let price = self.budget.price.unwrap_or(Price::FREE).halved_if(batched);
        let reserved = price.of(Usage {
            input,
            cache_written,
            output: self.most_output.max(max_tokens.into()),
            ..Usage::default()
        });
        self.budget.reserve(reserved)?;
        if !batched {
            self.write_error.reserved += ReservedSpend::one(reserved);
        }
        Ok(Terms { params: self.params, price, batched, max_tokens, reserved })
    }

    /// The price to settle an earlier run's attempt at. One that was sent with no price takes today's.
    pub fn price_since(&self, sent_at: Price, batched: bool) -> Price {
        self.budget.price.filter(|_| sent_at == Price::FREE).map_or(sent_at, |price| price.halved_if(batched))
    }

    /// Gives back the reservation of an attempt that cost nothing, or whose true cost is known.
    pub fn release(&mut self, terms: &Terms) {
        self.budget.committed -= ReservedSpend::one(terms.reserved);
        if !terms.batched {
            self.write_error.reserved -= ReservedSpend::one(terms.reserved);
        }
    }

    /// Turns the charge for an attempt of unknown cost back into its reservation, now that it can be settled.
    pub fn reopen(&mut self, terms: &Terms, is_this_stages: bool) -> Result<()> {
        *if is_this_stages { &mut self.traffic.cost_usd } else { &mut self.earlier_cost } -= terms.reserved;
        self.write_error.reserved += ReservedSpend::one(terms.reserved);
        self.store.queued().refund(&self.model.name, terms.reserved)
    }

    fn charge(&mut self, cost: Usd) {
        self.budget.committed += ReservedSpend::one(cost);
        self.write_error.spent += cost;
        self.traffic.cost_usd += cost;
    }

    /// Pays for an attempt and stores its reply. `input_bytes` is the prompt's size, for a reply with no usage.
    pub fn settle(
        &mut self,
        asked: Asked<'_>,
        input_bytes: usize,
        terms: &Terms,
        result: Result<String, Fault>,
    ) -> Result<Settled> {
        self.settle_from(self.address(), asked, input_bytes, terms, result)
    }

    /// The same for an attempt that a worker sent to `address`.
    pub fn settle_from(
        &mut self,
        address: &str,
        asked: Asked<'_>,
        input_bytes: usize,
        terms: &Terms,
        result: Result<String, Fault>,
    ) -> Result<Settled> {
        self.release(terms);
        let body = match result {
            Ok(body) => body,
            Err(fault) => return self.settle_fault(asked, terms, fault),
        };
        let parsed = parse_reply(&body);
        let usage = match (parsed.usage, &parsed.payload) {
            (Some(usage), _) => usage,
            (None, Payload::Error) => return self.settle_fault(asked, terms, Fault::from_reply(200, &body, None)),
            (None, Payload::Nothing) => return self.settle_fault(asked, terms, Fault::holds_nothing(&body)),
            (None, payload) => {
                // Three bytes a token overestimates for English.
                let output = match payload {
                    Payload::Text(text) | Payload::Refusal(text) => text.len().div_ceil(3) as u64,
                    _ => terms.max_tokens.into(),
                };
                Usage { input: input_bytes.div_ceil(3) as u64, output, estimated: true, ..Usage::default() }
            }
        };
        // A router picks among hosts whose prices differ, and says what it charged.
        let cost = terms.price.of(usage).max(parsed.cost.filter(|_| terms.price != Price::FREE).unwrap_or_default());
        self.charge(cost);
        self.count(asked.setup, usage);
        debug!(request = %asked.key, input_tokens = usage.input, output_tokens = usage.output, %cost, "reply");
        if usage.output > self.most_output.max(terms.max_tokens.into()) {
            // A service that bills past the token limit once will again, and later reservations must cover that.
            self.most_output = usage.output;
            self.store.set_note(&overrun_note(self.model), &usage.output)?;
        }
        let origin = self.store.replies().origin_id(&origin(address, terms))?;
        let answers = matches!(parsed.payload, Payload::Text(_));
        let reply = self.store.replies().add_reply(&NewReply { asked, answers, origin, usage, cost, body: &body })?;
        Ok(match parsed.payload {
            Payload::Text(text) => {
                self.traffic.answered += 1;
                self.output_limit.answered();
                Settled::Done(Outcome::Answered { reply, text })
            }
            Payload::Refusal(words) => self.refuse(asked, &Fault::new(FaultKind::Refused, words))?,
            Payload::OutOfTokens => Settled::OutOfTokens,
            Payload::Error => self.unless_refused(asked, Fault::from_reply(200, &body, None))?,
            Payload::Nothing => Settled::Failed(Fault::holds_nothing(&body)),
        })
    }

    fn settle_fault(&mut self, asked: Asked<'_>, terms: &Terms, fault: Fault) -> Result<Settled> {
        // The message stays out, since a service may quote the request in it.
        debug!(request = %asked.key, kind = ?fault.kind, "attempt failed");
        if fault.may_be_billed() {
            self.charge(terms.reserved);
            self.write_error.unknown += 1;
        }
        self.timeouts += u64::from(fault.kind == FaultKind::TimedOut);
        self.unless_refused(asked, fault)
    }

    fn unless_refused(&mut self, asked: Asked<'_>, fault: Fault) -> Result<Settled> {
        match fault.kind {
            FaultKind::Refused => self.refuse(asked, &fault),
            FaultKind::OutOfTokens => Ok(Settled::OutOfTokens),
            _ => Ok(Settled::Failed(fault)),
        }
    }

    fn refuse(&mut self, asked: Asked<'_>, fault: &Fault) -> Result<Settled> {
        self.store.replies().add_failure(asked, true, &fault.message)?;
        self.failures.insert(asked.key, true);
        self.traffic.refused += 1;
        self.traffic.last_failure = Some(fault.message.clone());
        Ok(Settled::Done(Outcome::Refused))
    }

    fn count(&mut self, setup: SetupId, usage: Usage) {
        self.write_error.replies += 1;
        self.write_error.estimated += u64::from(usage.estimated);
        self.write_error.input_tokens += usage.input;
        self.write_error.output_tokens += usage.output;
        self.traffic.input_tokens += usage.input;
        self.traffic.output_tokens += usage.output;
        if !usage.estimated && usage.input > 0 {
            let most = self.most_input.entry(setup).or_default();
            *most = usage.input.max(*most);
        }
    }

    /// What to do with a job after an attempt.
    pub fn decide(&mut self, job: &mut Job, terms: &Terms, settled: Settled) -> Result<Next> {
        let fault = match settled {
            Settled::Done(outcome) => return Ok(Next::Deliver(outcome)),
            Settled::OutOfTokens
                if let Some(raised) = self.raise_max_tokens(terms.max_tokens, job.max_tokens.is_none()) =>
            {
                job.max_tokens = Some(raised);
                return Ok(self.retry(job, Duration::ZERO));
            }
            Settled::OutOfTokens => Fault::new(
                FaultKind::Invalid,
                format!(
                    "the model used all {} output tokens, probably on reasoning, and gave no answer. \
                     Lower {REASONING_EFFORT} or raise {MAX_OUTPUT_TOKENS}",
                    terms.max_tokens
                ),
            ),
            Settled::Failed(fault) => fault,
        };
        match fault.kind {
            FaultKind::EmptyAccount => return Ok(Next::Stop(Stop::EmptyAccount { message: fault.message })),
            FaultKind::Fatal(hint) => return Ok(Next::Abort(self.unusable(&fault.message, self.model.hint(hint)))),
            FaultKind::Unsupported(_) if terms.params != self.params => return Ok(self.retry(job, Duration::ZERO)),
            FaultKind::Unsupported(feature) => {
                if let Some((params, change)) = self.params.without(feature) {
                    debug!(?feature, change, "adapted the request");
                    self.params = params;
                    self.control.notice(format!("{} does not support {change}", self.model.name));
                    return Ok(self.retry(job, Duration::ZERO));
                }
            }
            _ if !fault.is_retryable() => {}
            _ => {
                job.is_new = false;
                let backoff =
                    if fault.kind == FaultKind::RateLimited { job.backoff.refused() } else { job.backoff.failed() };
                if let Some(backoff) = backoff {
                    if self.traffic.last_failure.replace(fault.message.clone()).is_none() {
                        self.control.notice(format!("retrying a request: {}", fault.message));
                    }
                    return Ok(self.retry(job, fault.wait.unwrap_or(backoff)));
                }
            }
        }
        self.store.replies().add_failure(job.asked(), false, &fault.message)?;
        self.failures.insert(job.key, false);
        debug!(request = %job.key, kind = ?fault.kind, "set aside until the next run");
        self.traffic.set_aside += 1;
        self.permanent_failures += u32::from(job.is_new);
        let fault = self.traffic.last_failure.insert(fault.message).clone();
        // The direct backend probes a failing service. A batch or workers would go through the whole job.
        if (terms.batched || self.workers.is_some())
            && self.traffic.answered == 0
            && self.permanent_failures >= MAX_PERMANENT_FAILURES
        {
            return Ok(Next::Abort(self.every_request_fails(&fault)));
        }
        Ok(Next::Deliver(Outcome::SetAside))
    }

    /// What to allow a request that used all of `token limit`, if there is more to give.
    pub fn raise_max_tokens(&mut self, max_tokens: u32, is_first_time: bool) -> Option<u32> {
        let raised = self
            .output_limit
            .after(max_tokens)
            .filter(|_| !self.model.in_process() && self.model.max_output_tokens.is_none())?;
        if is_first_time && self.output_limit.share(raised) {
            self.control.notice(format!(
                "{} used all {max_tokens} output tokens before it answered, probably on reasoning; allowing {raised}. \
                 A lower {REASONING_EFFORT} would be cheaper",
                self.model.name
            ));
        }
        Some(raised)
    }

    pub fn every_request_fails(&self, cause: &str) -> Error {
        self.unusable(&format!("every request fails: {cause}"), "Once that is fixed, the same command resumes")
    }

    pub fn retry(&mut self, job: &Job, wait: Duration) -> Next {
        debug!(request = %job.key, ?wait, "retrying");
        self.traffic.retries += 1;
        self.write_error.retries += 1;
        Next::Retry(wait)
    }

    pub fn unusable(&self, cause: &str, hint: impl std::fmt::Display) -> Error {
        self.model.unusable(cause, hint)
    }

    /// Runs `work` and writes the accounts with it, so that the two survive or fail together.
    pub fn commit<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let store = self.store;
        store.durable_transaction(|| {
            let value = work(self)?;
            let change = mem::take(&mut self.write_error);
            if change != Account::default() {
                store.accounts().add_to_account(&self.model.name, &change)?;
            }
            Ok(value)
        })
    }

    /// The figures for the progress line.
    pub fn summary(&self, gain: &str) -> String {
        let spend = self.budget.max_cost.map(|cap| format!("{} of {cap}", self.earlier_cost + self.traffic.cost_usd));
        let counts = [
            (self.traffic.retries, "retries"),
            (self.timeouts, "timed out"),
            (self.traffic.set_aside + self.traffic.refused, "failed"),
        ];
        let counts = counts.into_iter().filter(|count| count.0 > 0).map(|(count, name)| format!("{count} {name}"));
        spend
            .into_iter()
            .chain(self.workers.map(|workers| counted(workers, "worker")))
            .chain(counts)
            .chain((!gain.is_empty()).then(|| gain.to_owned()))
            .collect::<Vec<_>>()
            .join(" · ")
    }
}

fn overrun_note(model: &Model) -> String {
    format!("most output of {}", model.name)
}

fn origin(address: &str, terms: &Terms) -> String {
    let notes = terms.batched.then_some("batch").into_iter().chain(terms.params.adaptations());
    notes.fold(address.to_owned(), |origin, note| format!("{origin}; {note}"))
}
