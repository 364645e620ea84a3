//! What every backend shares: reserving an attempt's cost, paying for it, and storing what came of it.

mod retry;

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use folkways_core::{Control, Digest, Error, Result, Usd, counted};
use folkways_store::{Account, Asked, NewReply, Reasoning, ReservedSpend, SetupId, Store, Usage};
use tracing::debug;

use crate::cost::budget::{Budget, Stop};
use crate::cost::learned::Learned;
use crate::cost::traffic::Traffic;
use crate::model::Model;
use crate::model::price::Price;
use crate::rate_limit::backoff::Backoff;
use crate::reply::completion::{ParsedReply, Payload, parse_reply};
use crate::reply::fault::{Fault, FaultKind};
use crate::reply::outcome::Outcome;
use crate::request::params::ApiParams;
use crate::request::{Request, estimate_tokens};

/// The shortest prompt that a service caches.
const MIN_CACHED: u64 = 1024;
/// Stands in for the price of a model that was said to be free, to scale what its service reports.
const NOMINAL_PRICE: Price = Price::new(1.0, 4.0);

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
    /// The most that it may have, once the service has refused it more.
    most_tokens: u32,
    /// Replies to it that were billed and held no answer.
    empty_replies: u32,
    /// It has not failed before, in this run or an earlier one.
    pub is_new: bool,
}

impl Job {
    pub fn asked(&self) -> Asked<'_> {
        Asked { key: self.key, setup: self.setup, question: &self.request.question, sample: self.request.sample }
    }

    pub fn paid_for(&self) -> PaidFor<'_> {
        PaidFor { asked: self.asked(), input_bytes: self.request.bytes(), request: Some(&self.request) }
    }
}

/// The request that an attempt was for.
#[derive(Clone, Copy)]
pub struct PaidFor<'a> {
    pub asked: Asked<'a>,
    /// The prompt's size, for a reply with no usage.
    pub input_bytes: usize,
    /// `None` for an earlier run's.
    pub request: Option<&'a Request>,
}

/// What an attempt was sent with.
#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub params: ApiParams,
    pub price: Price,
    pub batched: bool,
    pub max_tokens: u32,
    /// Another attempt could have more than `max_tokens`.
    pub can_grow: bool,
    pub reserved: Usd,
}

/// What came of an attempt, once it is paid for and stored.
pub enum Settled {
    Done(Outcome),
    OutOfTokens,
    /// The model wrote something that was billed, and no answer can be found in the reply.
    Empty(Fault),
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
    pub learned: Learned,
    /// The same as the store has it.
    saved: Learned,
    /// The most that the service has reported to charge, as a multiple of the price.
    markup: f64,
    /// The reservations that were charged for each request's dropped connections.
    dropped: HashMap<Digest, Vec<Usd>>,
    /// The most output that the model has billed past an output token limit.
    most_output: u64,
    setup_ids: HashMap<Digest, SetupId>,
    /// The most input tokens billed for each setup, which bounds its fixed part.
    most_input: HashMap<SetupId, u64>,
    /// For each request that has failed, whether it was refused.
    failures: HashMap<Digest, bool>,
    unsaved: Account,
}

impl<'a> RequestLedger<'a> {
    pub fn open(store: &'a Store, model: &'a Model, budget: Budget, control: &'a Control) -> Result<Self> {
        let learned = Learned::load(model, store)?;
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
            saved: learned.clone(),
            learned,
            markup: 0.0,
            dropped: HashMap::new(),
            most_output: store.note(&overrun_note(model))?.unwrap_or(0),
            setup_ids: HashMap::new(),
            most_input: HashMap::new(),
            failures: store.replies().failures()?,
            unsaved: Account::default(),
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
            most_tokens: u32::MAX,
            empty_replies: 0,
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
        let (limit, prompt) = (&self.learned.output_limit, estimate_tokens(request.bytes()));
        let (wanted, most) = match self.model.max_output_tokens {
            Some(given) => (given, limit.left_in_context(prompt).max(request.max_tokens).min(given)),
            None => (limit.shared().max(job.max_tokens.unwrap_or(0)), limit.most(prompt).max(request.max_tokens)),
        };
        let most = most.min(job.most_tokens);
        let max_tokens = wanted.max(request.max_tokens).min(most);
        let billed = self.most_input.get(&job.setup).map(|billed| billed + request.question.len() as u64);
        let input = billed.unwrap_or_else(|| request.input_bound());
        // Bytes overstate tokens by far more than a write to the prompt cache adds.
        let cache_written = billed.filter(|&input| input >= MIN_CACHED).unwrap_or(0);
        let price = self.budget.price.unwrap_or(Price::FREE).halved_if(batched);
        let worst = Usage { input, cache_written, output: self.most_output.max(max_tokens.into()), ..Usage::default() };
        let reserved = price.of(worst).max(Usd::from_dollars(nominal(price, worst) * self.markup));
        self.budget.reserve(reserved)?;
        if !batched {
            self.unsaved.reserved += ReservedSpend::one(reserved);
        }
        Ok(Terms { params: self.learned.params, price, batched, max_tokens, can_grow: max_tokens < most, reserved })
    }

    /// The terms of an attempt whose job is gone. One that was sent with no price takes today's.
    pub fn earlier_terms(
        &self,
        params: ApiParams,
        price: Price,
        batched: bool,
        max_tokens: u32,
        reserved: Usd,
    ) -> Terms {
        let price = self.budget.price.filter(|_| price == Price::FREE).map_or(price, |price| price.halved_if(batched));
        let can_grow = max_tokens < self.model.max_output_tokens.unwrap_or(self.learned.output_limit.most(0));
        Terms { params, price, batched, max_tokens, can_grow, reserved }
    }

    /// Gives back the reservation of an attempt that cost nothing, or whose true cost is known.
    pub fn release(&mut self, terms: &Terms) {
        self.budget.committed -= ReservedSpend::one(terms.reserved);
        if !terms.batched {
            self.unsaved.reserved -= ReservedSpend::one(terms.reserved);
        }
    }

    /// Turns the charge for an attempt of unknown cost back into its reservation, now that it can be settled.
    pub fn reopen(&mut self, terms: &Terms, is_this_stages: bool) -> Result<()> {
        *if is_this_stages { &mut self.traffic.cost_usd } else { &mut self.earlier_cost } -= terms.reserved;
        self.unsaved.reserved += ReservedSpend::one(terms.reserved);
        self.store.queued().refund(&self.model.name, terms.reserved)
    }

    fn charge(&mut self, cost: Usd) {
        self.budget.committed += ReservedSpend::one(cost);
        self.unsaved.spent += cost;
        self.traffic.cost_usd += cost;
    }

    /// Pays for an attempt and stores its reply.
    pub fn settle(&mut self, paid_for: PaidFor<'_>, terms: &Terms, result: Result<String, Fault>) -> Result<Settled> {
        self.settle_from(self.address(), paid_for, terms, result)
    }

    /// The same for an attempt that a worker sent to `address`.
    pub fn settle_from(
        &mut self,
        address: &str,
        PaidFor { asked, input_bytes, request }: PaidFor<'_>,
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
        let cost = self.pay(asked, terms, usage, parsed.cost)?;
        self.count_reasoning(&parsed, request);
        // A reply that reasoning has cut short is worth asking for again, if anything would be different.
        let is_asked_again =
            parsed.is_cut && parsed.reasoning_tokens > 0 && (terms.can_grow || self.reasons_less(request, terms));
        let payload = match parsed.payload {
            Payload::Text(_) if is_asked_again => Payload::OutOfTokens,
            payload => payload,
        };
        let origin = self.store.replies().origin_id(&origin(address, terms))?;
        let answers = matches!(payload, Payload::Text(_));
        let reply = self.store.replies().add_reply(&NewReply { asked, answers, origin, usage, cost, body: &body })?;
        Ok(match payload {
            Payload::Text(text) => {
                self.traffic.answered += 1;
                self.traffic.kept_cut += u64::from(parsed.is_cut);
                self.learned.answers += 1;
                self.learned.output_limit.answered();
                self.reprice_dropped(asked.key, cost);
                Settled::Done(Outcome::Answered { reply, text })
            }
            Payload::Refusal(words) => self.refuse(asked, &Fault::new(FaultKind::Refused, words))?,
            Payload::OutOfTokens => Settled::OutOfTokens,
            Payload::Error => self.unless_refused(asked, Fault::from_reply(200, &body, None))?,
            Payload::Nothing if usage.output > 0 => Settled::Empty(Fault::holds_nothing(&body)),
            Payload::Nothing => Settled::Failed(Fault::holds_nothing(&body)),
        })
    }

    /// Charges a reply. A service that bills more than was reserved once will again, so later reservations cover that.
    fn pay(&mut self, asked: Asked<'_>, terms: &Terms, usage: Usage, reported: Option<Usd>) -> Result<Usd> {
        if let Some(reported) = reported {
            self.markup = self.markup.max(reported.dollars() / nominal(terms.price, usage).max(f64::EPSILON));
            self.budget.enforce_cap();
        }
        let cost = reported.unwrap_or_else(|| terms.price.of(usage));
        self.charge(cost);
        self.count(asked.setup, usage);
        debug!(request = %asked.key, input_tokens = usage.input, output_tokens = usage.output, %cost, "reply");
        if usage.output > self.most_output.max(terms.max_tokens.into()) {
            self.most_output = usage.output;
            self.store.set_note(&overrun_note(self.model), &usage.output)?;
        }
        Ok(cost)
    }

    /// A dropped attempt cost about what the same request's answer did, if it cost anything.
    fn reprice_dropped(&mut self, key: Digest, answer_cost: Usd) {
        let held = self.dropped.remove(&key).into_iter().flatten();
        let refund = held.map(|reserved| reserved - reserved.min(answer_cost)).sum();
        self.budget.committed.cost -= refund;
        self.unsaved.spent -= refund;
        self.traffic.cost_usd -= refund;
    }

    fn count_reasoning(&mut self, reply: &ParsedReply, request: Option<&Request>) {
        let (tokens, cut) = (reply.reasoning_tokens, u64::from(reply.is_cut));
        self.traffic.reasoning_tokens += tokens;
        self.unsaved.reasoning += Reasoning { tokens, cut_replies: cut };
        self.learned.reasoning_tokens += tokens;
        self.learned.cut_replies += cut;
        if let Some(params) = request.filter(|_| tokens > 0).and_then(|it| self.learned.params.after_reasoning(it)) {
            debug!("the model reasons, so it is asked not to");
            self.learned.params = params;
        }
    }

    /// Whether `request` would now be sent with another reasoning effort than it was.
    fn reasons_less(&self, request: Option<&Request>, terms: &Terms) -> bool {
        request.is_some_and(|request| terms.params.effort(request) != self.learned.params.effort(request))
    }

    fn settle_fault(&mut self, asked: Asked<'_>, terms: &Terms, fault: Fault) -> Result<Settled> {
        // The message stays out, since a service may quote the request in it.
        debug!(request = %asked.key, kind = ?fault.kind, "attempt failed");
        if fault.may_be_billed() {
            self.charge(terms.reserved);
            self.unsaved.unknown += 1;
        }
        if fault.kind == FaultKind::Dropped {
            self.dropped.entry(asked.key).or_default().push(terms.reserved);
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
        self.unsaved.replies += 1;
        self.unsaved.estimated += u64::from(usage.estimated);
        self.unsaved.input_tokens += usage.input;
        self.unsaved.output_tokens += usage.output;
        self.traffic.input_tokens += usage.input;
        self.traffic.output_tokens += usage.output;
        if !usage.estimated && usage.input > 0 {
            let most = self.most_input.entry(setup).or_default();
            *most = usage.input.max(*most);
        }
    }

    pub fn unusable(&self, cause: &str, hint: impl std::fmt::Display) -> Error {
        self.model.unusable(cause, hint)
    }

    /// Runs `work` and writes the accounts with it, so that the two survive or fail together.
    pub fn commit<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let store = self.store;
        store.durable_transaction(|| {
            let value = work(self)?;
            let change = mem::take(&mut self.unsaved);
            if change != Account::default() {
                store.accounts().add_to_account(&self.model.name, &change)?;
            }
            if self.learned != self.saved {
                self.learned.save(self.model, store)?;
                self.saved = self.learned.clone();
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

fn nominal(price: Price, usage: Usage) -> f64 {
    if price == Price::FREE { NOMINAL_PRICE } else { price }.of(usage).dollars()
}

fn overrun_note(model: &Model) -> String {
    format!("most output of {}", model.name)
}

fn origin(address: &str, terms: &Terms) -> String {
    let notes = terms.batched.then_some("batch").into_iter().chain(terms.params.adaptations());
    notes.fold(address.to_owned(), |origin, note| format!("{origin}; {note}"))
}
