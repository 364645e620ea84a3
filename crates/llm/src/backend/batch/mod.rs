//! The backend that sends requests through the Batch API.
//!
//! A batch is recorded between the upload of its file and its creation. After a crash the file's id finds it
//! again, so nothing is submitted twice.

mod api;
pub mod pilot;

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use folkways_core::setting::{ABANDON_BATCHES, BASE_URL, BATCH, MODEL};
use folkways_core::{Cancelled, Digest, Error, Result, to_json};
use folkways_store::OpenBatch;
use serde::{Deserialize, Serialize};
use tracing::debug;

use self::api::{BatchApi, BatchStatus, CallError, InputLine, LineResult};
use super::http::Service;
use crate::cost::budget::Stop;
use crate::cost::ledger::{Job, Next, PaidFor, RequestLedger, Terms};
use crate::hint::Hint;
use crate::model::Location;
use crate::model::price::Price;
use crate::rate_limit::limiter::{Limits, RateLimit};
use crate::reply::fault::{Fault, FaultKind};
use crate::request::estimate_tokens;
use crate::request::params::ApiParams;
use crate::scheduler::backend::Backend;
use crate::scheduler::jobs::Jobs;

const MAX_REQUESTS: usize = 50_000;
/// A third of what the API allows, since a file is held in memory.
const MAX_BYTES: usize = 64 << 20;
const MAX_OPEN: usize = 16;
/// A large job waits for a small batch first, so that a model which answers nothing of use is paid for little.
const PILOT: usize = 100;
const PILOT_ABOVE: u64 = 2000;
const FIRST_POLL: Duration = Duration::from_millis(200);
const LONGEST_POLL: Duration = Duration::from_secs(60);

/// What is needed to pay for a batch that an earlier run submitted.
#[derive(Serialize, Deserialize)]
struct BatchTerms {
    address: String,
    #[serde(rename = "dialect")]
    params: ApiParams,
    price: Price,
    #[serde(rename = "allowance")]
    max_tokens: u32,
    fixed_bytes: usize,
}

struct Submitted {
    record: OpenBatch<BatchTerms>,
    /// The attempt for each request. Empty for a batch of an earlier run, whose replies are only stored.
    attempts: HashMap<Digest, u64>,
}

struct Ended {
    batch: Submitted,
    results: Vec<LineResult>,
    /// How many of its requests were answered, delivered or not.
    billed: usize,
    /// Why the whole batch failed.
    fault: Option<Fault>,
}

pub struct Batches<'a> {
    api: BatchApi<'a>,
    numbered: u64,
    /// The next batch's attempts, and its file.
    staged: Vec<u64>,
    lines: Vec<u8>,
    open: Vec<Submitted>,
    /// How many of `open` this round of polling has yet to look at. It pauses so that each that has ended is settled.
    unpolled: usize,
    ended: Option<Ended>,
    /// These two shrink to what the service's limit on queued tokens allows.
    most_requests: usize,
    most_open: usize,
    /// The dataset has an answer from this model.
    is_proven: bool,
    poll_wait: Duration,
}

/// What to do with the batches that an earlier run left open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenBatches {
    Await,
    Cancel,
}

/// Waits for them to end, and stores their replies.
pub fn collect_open_batches(ledger: &mut RequestLedger<'_>, action: OpenBatches) -> Result<()> {
    let records = ledger.store.batches().open_batches::<BatchTerms>(&ledger.model.name)?;
    if records.is_empty() {
        return Ok(());
    }
    ledger.model.require_service()?;
    if let Some(other) = records.iter().find(|record| record.terms.address != ledger.address()) {
        return Err(Error::input(format!(
            "this dataset has a batch waiting at {}. Run again with that {BASE_URL}, so that it is not bought \
             twice, or give {ABANDON_BATCHES}",
            other.terms.address
        )));
    }
    let requests: i64 = records.iter().map(|record| record.reserved.requests).sum();
    let doing = if action == OpenBatches::Cancel { "cancelling" } else { "waiting for" };
    ledger.control.notice(format!("{doing} {requests} requests that an earlier run submitted to the Batch API"));
    let (mut batches, mut records) = (Batches::start(ledger)?, records.into_iter());
    loop {
        match records.next() {
            Some(record) => {
                let position = batches.open.len();
                batches.create(ledger, Submitted { record, attempts: HashMap::new() }, true)?;
                let id = batches.open.get(position).and_then(|batch| batch.record.remote.as_ref());
                if let Some(id) = id.filter(|_| action == OpenBatches::Cancel) {
                    batches.api.cancel(id).map_err(|error| collection_failure(ledger, id, error))?;
                }
            }
            None if batches.open.is_empty() => return Ok(()),
            None => batches.poll(ledger)?,
        }
        ledger.commit(|ledger| batches.settle(ledger, &mut Jobs::default()))?;
    }
}

impl Backend for Batches<'_> {
    fn is_batch(&self) -> bool {
        true
    }

    /// Stores what a batch delivered, and puts the rest back for the next one.
    fn settle(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()> {
        let Some(Ended { batch, results, billed, fault }) = self.ended.take() else { return Ok(()) };
        let size = batch.record.reserved.requests as usize;
        let is_over_queue_limit = fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::RateLimited);
        let has_shrunk = is_over_queue_limit && self.shrink(ledger, size);
        let answered = results.iter().filter(|result| result.1.is_ok()).count();
        debug!(batch = batch.record.remote.as_deref(), size, answered, billed, "settling a batch");
        let mut undelivered = billed.saturating_sub(answered);
        let mut results: HashMap<_, _> = results.into_iter().collect();
        let BatchTerms { params, price, max_tokens, fixed_bytes, .. } = batch.record.terms;
        for item in ledger.store.batches().close_batch(&batch.record)? {
            let (job, terms) = batch.attempts.get(&item.key).and_then(|attempt| jobs.in_flight.remove(attempt)).unzip();
            let terms = terms.unwrap_or_else(|| ledger.earlier_terms(params, price, true, max_tokens, item.reserved));
            let result = results.remove(&item.key.to_string());
            // A request that the batch did not get to is not at fault, so long as the run is getting somewhere.
            let was_skipped = result.is_none() && (answered > 0 || has_shrunk);
            let result = result.unwrap_or_else(|| {
                let kind = if undelivered > 0 { FaultKind::Lost } else { FaultKind::Transient };
                undelivered = undelivered.saturating_sub(1);
                Err(fault.clone().unwrap_or_else(|| Fault::new(kind, "the batch ended without this reply")))
            });
            let input_bytes = fixed_bytes + item.question.len();
            let earlier = PaidFor { asked: item.asked(), input_bytes, request: None };
            let settled = ledger.settle(job.as_ref().map_or(earlier, Job::paid_for), &terms, result)?;
            match job {
                Some(job) if was_skipped => jobs.unsent.push_front(job),
                Some(mut job) => match ledger.decide(&mut job, &terms, settled)? {
                    // A batch is slower than any backoff.
                    Next::Retry(_) => jobs.unsent.push_front(job),
                    next => jobs.resolve(job, next),
                },
                None => ledger.learn_from_earlier(&settled, &terms, estimate_tokens(input_bytes)),
            }
        }
        Ok(())
    }

    fn limits(&self) -> Limits {
        Limits::default()
    }

    /// A batch waits until it is full or nothing more is coming, and until the source has seen the last one's outcomes.
    fn capacity(&mut self, ledger: &RequestLedger<'_>, jobs: &Jobs) -> usize {
        let is_ready = jobs.unsent.len() >= self.most_requests || jobs.is_source_exhausted;
        if is_ready && !jobs.has_undelivered() { self.next_size(ledger, jobs) } else { 0 }
    }

    fn next_job(&mut self, _: &RequestLedger<'_>, jobs: &mut Jobs) -> Result<Option<Job>> {
        Ok(jobs.unsent.pop_front_if(|_| self.lines.len() < MAX_BYTES))
    }

    fn stage(&mut self, ledger: &RequestLedger<'_>, job: &Job, terms: &Terms) -> Result<u64> {
        let body = terms.params.body(ledger.model, &job.request, terms.max_tokens);
        self.lines.extend(to_json(&InputLine::new(job.key.to_string(), body)).bytes().chain([b'\n']));
        self.numbered += 1;
        self.staged.push(self.numbered);
        Ok(self.numbered)
    }

    fn send(&mut self, ledger: &mut RequestLedger<'_>, jobs: &mut Jobs) -> Result<()> {
        let staged = mem::take(&mut self.staged);
        let Some((first, terms)) = staged.first().map(|attempt| &jobs.in_flight[attempt]) else { return Ok(()) };
        let terms = BatchTerms {
            address: ledger.address().to_owned(),
            params: terms.params,
            price: terms.price,
            max_tokens: terms.max_tokens,
            fixed_bytes: first.request.prefix.bytes(),
        };
        let file = match self.api.upload(mem::take(&mut self.lines)) {
            Ok(file) => file,
            Err(CallError::Failed(Fault { kind: FaultKind::EmptyAccount, message, .. })) => {
                for (_, terms) in staged.iter().filter_map(|attempt| jobs.in_flight.remove(attempt)) {
                    ledger.release(&terms);
                }
                jobs.end(Ok(Stop::EmptyAccount { message }));
                return Ok(());
            }
            Err(error) => return Err(failure(ledger, error)),
        };
        debug!(file, requests = staged.len(), "uploaded a batch's file");
        let sent = staged.iter().map(|attempt| &jobs.in_flight[attempt]);
        let items = Vec::from_iter(sent.clone().map(|(job, terms)| (job.asked(), terms.reserved)));
        let record =
            ledger.commit(|ledger| ledger.store.batches().add_batch(&ledger.model.name, terms, file, &items))?;
        let attempts = sent.map(|(job, _)| job.key).zip(staged.iter().copied()).collect();
        self.create(ledger, Submitted { record, attempts }, false)
    }

    fn lookahead(&self) -> usize {
        self.most_requests
    }

    fn receive(&mut self, ledger: &RequestLedger<'_>, jobs: &Jobs, _: bool) -> Result<()> {
        let has_more = !jobs.is_all_sent() && !jobs.is_ending() && !jobs.is_blocked();
        if self.open.is_empty() || self.ended.is_some() || has_more && self.next_size(ledger, jobs) > 0 {
            return Ok(());
        }
        self.poll(ledger)
    }
}

impl<'a> Batches<'a> {
    pub fn start(ledger: &mut RequestLedger<'a>) -> Result<Self> {
        let Location::Service(endpoint) = &ledger.model.location else {
            return Err(Error::input(format!("{BATCH} needs a service. Name its model with {MODEL}")));
        };
        let service = Service::start(ledger.model, endpoint, Arc::new(RateLimit::new(Limits::default())))?;
        Ok(Self {
            api: BatchApi::new(service, ledger.control),
            numbered: 0,
            staged: Vec::new(),
            lines: Vec::new(),
            open: Vec::new(),
            unpolled: 0,
            ended: None,
            most_requests: MAX_REQUESTS,
            most_open: MAX_OPEN,
            is_proven: ledger.store.replies().has_answer_from(&ledger.model.name)?,
            poll_wait: FIRST_POLL,
        })
    }

    /// The most requests in another batch, or 0 if none may be submitted now.
    fn next_size(&self, ledger: &RequestLedger<'_>, jobs: &Jobs) -> usize {
        let is_pilot = !self.is_proven && ledger.traffic.answered == 0 && jobs.remaining > PILOT_ABOVE;
        let (most_open, size) = if is_pilot { (1, PILOT) } else { (self.most_open, MAX_REQUESTS) };
        if self.unpolled == 0 && self.open.len() < most_open { size.min(self.most_requests) } else { 0 }
    }

    /// Submits less at a time, now that a batch of `size` did not fit in the service's queue. False if it cannot.
    fn shrink(&mut self, ledger: &RequestLedger<'_>, size: usize) -> bool {
        if self.open.is_empty() {
            if size <= 1 {
                return false;
            }
            self.most_requests = self.most_requests.min(size.div_ceil(2));
        }
        self.most_open = self.open.len().max(1);
        ledger.control.notice("the service's queue is full; submitting less at a time");
        true
    }

    fn create(&mut self, ledger: &mut RequestLedger<'_>, mut batch: Submitted, maybe_made: bool) -> Result<()> {
        if batch.record.remote.is_none() {
            match self.api.create(&batch.record.file, maybe_made) {
                Ok(remote) => {
                    let (id, size) = (remote.id, batch.record.reserved.requests);
                    ledger
                        .control
                        .notice(format!("submitted {id} with {size} requests; it is safe to stop and resume, and `folkways cancel` ends it"));
                    ledger.commit(|ledger| ledger.store.batches().set_batch_remote_id(&mut batch.record, id))?;
                }
                // The service said no, so there is no batch.
                Err(CallError::Failed(mut fault))
                    if matches!(fault.kind, FaultKind::Invalid | FaultKind::EmptyAccount) =>
                {
                    if fault.message.contains("nqueued") {
                        fault.kind = FaultKind::RateLimited;
                    }
                    self.ended = Some(Ended { batch, results: Vec::new(), billed: 0, fault: Some(fault) });
                    return Ok(());
                }
                // The record must not stand in the way of a run without `batch`. If there may be a batch, it is
                // charged.
                Err(CallError::Failed(fault)) if fault.kind == FaultKind::Fatal(Hint::BadName) => {
                    batch.attempts.clear();
                    let billed = if maybe_made { usize::MAX } else { 0 };
                    self.ended = Some(Ended { batch, results: Vec::new(), billed, fault: None });
                    if !maybe_made {
                        return Err(failure(ledger, CallError::Failed(fault)));
                    }
                    ledger.control.notice(format!("cannot look up an earlier batch ({}); asking again", fault.message));
                    return Ok(());
                }
                Err(error) => return Err(failure(ledger, error)),
            }
        }
        self.open.push(batch);
        self.poll_wait = FIRST_POLL;
        Ok(())
    }

    /// Looks at the open batches until one has ended. A new round waits a while first.
    fn poll(&mut self, ledger: &RequestLedger<'_>) -> Result<()> {
        if self.unpolled == 0 {
            self.api.sleep(self.poll_wait)?;
            self.poll_wait = self.poll_wait.mul_f64(1.3).min(LONGEST_POLL);
            self.unpolled = self.open.len();
        }
        while self.unpolled > 0 && self.ended.is_none() {
            self.unpolled -= 1;
            let id = self.open[self.unpolled].record.remote.clone().unwrap_or_default();
            let uncollectable = |error| collection_failure(ledger, &id, error);
            let remote = self.api.retrieve(&id).map_err(uncollectable)?;
            debug!(batch = id, status = ?remote.status, completed = remote.completed(), "polled a batch");
            if remote.status != BatchStatus::Working {
                let results = self.api.results(&remote).map_err(uncollectable)?;
                let (batch, billed) = (self.open.remove(self.unpolled), remote.completed());
                let fault = (remote.status == BatchStatus::Failed).then(|| remote.fault());
                self.ended = Some(Ended { batch, results, billed, fault });
            }
        }
        Ok(())
    }
}

/// Another project's key cannot see a batch either, and the right one can still collect it.
fn collection_failure(ledger: &RequestLedger<'_>, id: &str, error: CallError) -> Error {
    let CallError::Failed(Fault { kind: FaultKind::Fatal(hint), message, .. }) = error else {
        return failure(ledger, error);
    };
    let hint = if hint == Hint::BadName { "Use the key that submitted it".into() } else { ledger.model.hint(hint) };
    let hint = format!("{hint}. If the batch is gone for good, give {ABANDON_BATCHES}");
    ledger.unusable(&format!("{id} cannot be collected ({message})"), hint)
}

fn failure(ledger: &RequestLedger<'_>, error: CallError) -> Error {
    let CallError::Failed(fault) = error else { return Cancelled.into() };
    let hint = match fault.kind {
        FaultKind::Fatal(Hint::BadName) => {
            format!("This service may have no Batch API: check {BASE_URL}, or run without {BATCH}")
        }
        FaultKind::Fatal(hint) => ledger.model.hint(hint),
        FaultKind::Unreachable => Hint::NoServer.to_string(),
        _ => "The same command resumes, and submits nothing twice".into(),
    };
    ledger.unusable(&fault.message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terms_of_a_batch_that_an_earlier_release_left_open_are_read() {
        let stored = r#"{"address": "a", "price": {"input": 1, "cached_input": 1, "output": 2}, "allowance": 24,
            "fixed_bytes": 9, "dialect": {"max_completion_tokens": true, "field_changed": false, "temperature": true,
            "reasoning_effort": true, "format": "schema"}}"#;
        let terms: BatchTerms = serde_json::from_str(stored).unwrap();
        assert_eq!((terms.params.adaptations().count(), terms.max_tokens), (0, 24));
    }
}
