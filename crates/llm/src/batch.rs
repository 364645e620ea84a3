//! Sends requests through the Batch API.
//!
//! A batch is recorded between the upload of its file and its creation. After a crash the file's id finds it
//! again, so nothing is submitted twice.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use folkways_core::{Cancelled, Digest, Error, Result, to_json};
use folkways_store::OpenBatch;
use serde::{Deserialize, Serialize};

use super::batch_api::{BatchApi, BatchStatus, CallError, InputLine, LineResult, Remote};
use super::books::{Job, Next, RequestLedger, Settled, Terms};
use super::budget::Stop;
use super::dialect::Dialect;
use super::fault::{BAD_NAME, Fault, FaultKind, NO_SERVER};
use super::feed::{Asker, Feed, Outcome};
use super::http::Service;
use super::model::{Model, Place};
use super::pace::{Limits, Pace};
use super::price::Price;

const MOST_REQUESTS: usize = 50_000;
/// A third of what the API allows, since a file is held in memory.
const MOST_BYTES: usize = 64 << 20;
const MOST_OPEN: usize = 16;
/// A large job waits for a small batch first, so that a model which answers nothing of use is paid for little.
const PILOT: usize = 100;
const PILOT_ABOVE: u64 = 2000;
/// So many requests of a batch must run out of room before later runs start with more.
const OFTEN_OUT_OF_ROOM: usize = 10;
const FIRST_POLL: Duration = Duration::from_millis(200);
const LONGEST_POLL: Duration = Duration::from_secs(60);

/// What is needed to pay for a batch that an earlier run submitted.
#[derive(Serialize, Deserialize)]
struct BatchTerms {
    address: String,
    dialect: Dialect,
    price: Price,
    allowance: u32,
    fixed_bytes: usize,
}

struct Submitted<T> {
    record: OpenBatch<BatchTerms>,
    /// Empty for a batch of an earlier run, whose replies are only stored.
    jobs: HashMap<Digest, (Job<T>, Terms)>,
}

pub struct Batches<'a, T> {
    api: BatchApi<'a>,
    open: Vec<Submitted<T>>,
    /// Requests to submit again.
    again: Vec<Job<T>>,
    outcomes: Vec<(T, Outcome)>,
    /// These two shrink to what the service's limit on queued tokens allows.
    most_requests: usize,
    most_open: usize,
    ending: Option<Result<Stop>>,
    poll: Duration,
}

impl Batches<'_, ()> {
    /// Waits for the batches that an earlier run left open, and stores their replies.
    pub fn collect_left_over(books: &mut RequestLedger<'_>) -> Result<()> {
        let records = books.store.open_batches::<BatchTerms>(&books.model.name)?;
        if !records.is_empty() {
            books.model.require_service()?;
        }
        if let Some(other) = records.iter().find(|record| record.terms.address != books.address()) {
            return Err(Error::input(format!(
                "this dataset has a batch waiting at {}. Run again with that --base-url, so that it is not bought \
                 twice, or give --abandon-batches",
                other.terms.address
            )));
        }
        if records.is_empty() {
            return Ok(());
        }
        let requests: i64 = records.iter().map(|record| record.reserved.requests).sum();
        books.control.notice(format!("waiting for {requests} requests that an earlier run submitted to the Batch API"));
        let mut batches = Batches::<()>::start(books)?;
        for record in records {
            batches.create(books, Submitted { record, jobs: HashMap::new() }, true)?;
        }
        while !batches.open.is_empty() {
            batches.collect(books)?;
        }
        Ok(())
    }
}

impl<'a, T> Batches<'a, T> {
    fn start(books: &mut RequestLedger<'a>) -> Result<Self> {
        let Place::Service(endpoint) = &books.model.place else {
            return Err(Error::input("--batch needs a service. Name its model with --model"));
        };
        let service = Service::start(books.model, endpoint, Arc::new(Pace::new(Limits::default())))?;
        books.room.share_at_least(books.store.note(&room_note(books.model))?.unwrap_or(0));
        Ok(Self {
            api: BatchApi::new(service, books.control),
            open: Vec::new(),
            again: Vec::new(),
            outcomes: Vec::new(),
            most_requests: MOST_REQUESTS,
            most_open: MOST_OPEN,
            ending: None,
            poll: FIRST_POLL,
        })
    }

    pub fn run<A: Asker<Tag = T>>(books: &mut RequestLedger<'a>, feed: &mut Feed<'_, A>) -> Result<Option<Stop>> {
        let mut batches = Self::start(books)?;
        let is_unproven = !books.store.has_answer_from(&books.model.name)?;
        loop {
            books.control.check()?;
            batches.again.drain(..).for_each(|job| feed.fresh.push_front(job));
            feed.exchange(books, std::mem::take(&mut batches.outcomes), batches.most_requests)?;
            let is_pilot = books.traffic.answered == 0 && is_unproven && feed.remaining() > PILOT_ABOVE;
            let may_submit =
                batches.ending.is_none() && batches.open.len() < if is_pilot { 1 } else { batches.most_open };
            let mut blocked = None;
            if may_submit && !feed.is_dry() {
                if feed.fresh.len() < batches.most_requests && !feed.is_exhausted() {
                    continue;
                }
                blocked = batches.submit(books, feed, if is_pilot { PILOT } else { MOST_REQUESTS })?;
                if blocked.is_none() {
                    continue;
                }
            }
            // An empty account still waits for what is submitted, which may be paid for already.
            if batches.open.is_empty() || matches!(batches.ending, Some(Err(_))) {
                return batches.ending.transpose().map(|stop| stop.or(blocked));
            }
            batches.collect(books)?;
        }
    }

    /// Submits at most `most` of the fresh requests, or names the cap under which not even one fits.
    fn submit<A: Asker<Tag = T>>(
        &mut self,
        books: &mut RequestLedger<'_>,
        feed: &mut Feed<'_, A>,
        most: usize,
    ) -> Result<Option<Stop>> {
        let (mut lines, mut jobs) = (Vec::new(), Vec::new());
        let mut blocked = None;
        while jobs.len() < self.most_requests.min(most) && lines.len() < MOST_BYTES {
            let Some(job) = feed.fresh.pop_front() else { break };
            match books.reserve(&job, true) {
                Ok(terms) => {
                    let body = terms.dialect.body(books.model, &job.request, terms.allowance);
                    lines.extend(to_json(&InputLine::new(job.key.to_string(), body)).bytes().chain([b'\n']));
                    jobs.push((job, terms));
                }
                Err(stop) => {
                    feed.fresh.push_front(job);
                    blocked = Some(stop);
                    break;
                }
            }
        }
        let Some((first, terms)) = jobs.first() else { return Ok(blocked) };
        let terms = BatchTerms {
            address: books.address().to_owned(),
            dialect: terms.dialect,
            price: terms.price,
            allowance: terms.allowance,
            fixed_bytes: first.request.form.bytes(),
        };
        let file = match self.api.upload(lines) {
            Ok(file) => file,
            Err(CallError::Failed(Fault { kind: FaultKind::EmptyAccount, message, .. })) => {
                jobs.iter().for_each(|(_, terms)| books.release(terms));
                return Ok(Some(Stop::EmptyAccount { message }));
            }
            Err(error) => return Err(failure(books, error)),
        };
        let items: Vec<_> = jobs.iter().map(|(job, terms)| (job.asked(), terms.reserved)).collect();
        let record = books.commit(|books| books.store.add_batch(&books.model.name, terms, file, &items))?;
        let jobs = jobs.into_iter().map(|(job, terms)| (job.key, (job, terms))).collect();
        self.create(books, Submitted { record, jobs }, false)?;
        Ok(None)
    }

    fn create(&mut self, books: &mut RequestLedger<'_>, mut batch: Submitted<T>, maybe_made: bool) -> Result<()> {
        if batch.record.remote.is_none() {
            match self.api.create(&batch.record.file, maybe_made) {
                Ok(remote) => {
                    let size = batch.record.reserved.requests;
                    books
                        .control
                        .notice(format!("submitted {} with {size} requests; it is safe to stop and resume", remote.id));
                    books.commit(|books| books.store.name_batch(&mut batch.record, remote.id))?;
                }
                // The service said no, so there is no batch.
                Err(CallError::Failed(fault)) if matches!(fault.kind, FaultKind::Invalid | FaultKind::EmptyAccount) => {
                    let fault = if fault.message.contains("nqueued") {
                        Fault { kind: FaultKind::RateLimited, ..fault }
                    } else {
                        fault
                    };
                    return self.settle(books, batch, Vec::new(), 0, Some(fault));
                }
                // The record must not stand in the way of a run without --batch. If there may be a batch, it is charged.
                Err(CallError::Failed(fault)) if fault.kind == FaultKind::Fatal(BAD_NAME) => {
                    batch.jobs.clear();
                    self.settle(books, batch, Vec::new(), if maybe_made { usize::MAX } else { 0 }, None)?;
                    if !maybe_made {
                        return Err(failure(books, CallError::Failed(fault)));
                    }
                    books.control.notice(format!("cannot look up an earlier batch ({}); asking again", fault.message));
                    return Ok(());
                }
                Err(error) => return Err(failure(books, error)),
            }
        }
        self.open.push(batch);
        self.poll = FIRST_POLL;
        Ok(())
    }

    /// Waits a while, then settles each batch that has ended.
    fn collect(&mut self, books: &mut RequestLedger<'_>) -> Result<()> {
        self.api.sleep(self.poll)?;
        self.poll = self.poll.mul_f64(1.3).min(LONGEST_POLL);
        for index in (0..self.open.len()).rev() {
            let id = self.open[index].record.remote.clone().unwrap_or_default();
            let ended = self.api.retrieve(&id).and_then(|remote| match remote.status {
                BatchStatus::Working => Ok(None),
                _ => Ok(Some((self.api.results(&remote)?, remote))),
            });
            match ended {
                Ok(None) => {}
                Ok(Some((results, remote))) => {
                    let batch = self.open.remove(index);
                    let fault = (remote.status == BatchStatus::Failed).then(|| Remote::fault(&remote));
                    self.settle(books, batch, results, remote.completed(), fault)?;
                }
                // Another project's key cannot see a batch either, and the right one can still collect it.
                Err(CallError::Failed(Fault { kind: FaultKind::Fatal(cure), message, .. })) => {
                    let cure =
                        if cure == BAD_NAME { "Use the key that submitted it".into() } else { books.model.cure(cure) };
                    let cure = format!("{cure}. If the batch is gone for good, give --abandon-batches");
                    return Err(books.unusable(&format!("{id} cannot be collected ({message})"), &cure));
                }
                Err(error) => return Err(failure(books, error)),
            }
        }
        Ok(())
    }

    /// Stores what a batch delivered and queues the rest again. `billed` of its requests were answered, delivered or not.
    fn settle(
        &mut self,
        books: &mut RequestLedger<'_>,
        mut batch: Submitted<T>,
        results: Vec<LineResult>,
        billed: usize,
        whole_fault: Option<Fault>,
    ) -> Result<()> {
        let size = batch.record.reserved.requests as usize;
        let over_queue_limit = whole_fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::RateLimited);
        let can_shrink = over_queue_limit && (size > 1 || !self.open.is_empty());
        if can_shrink {
            if self.open.is_empty() {
                self.most_requests = self.most_requests.min(size.div_ceil(2));
            }
            self.most_open = self.open.len().max(1);
            books.control.notice("the service's queue is full; submitting less at a time");
        }
        let answered = results.iter().filter(|result| result.1.is_ok()).count();
        let mut undelivered = billed.saturating_sub(answered);
        let mut results: HashMap<_, _> = results.into_iter().collect();
        books.commit(|books| {
            let BatchTerms { dialect, price, allowance, fixed_bytes, .. } = batch.record.terms;
            let price = books.price_since(price, true);
            let mut ran_out = 0;
            for item in books.store.close_batch(&batch.record)? {
                let (job, terms) = batch.jobs.remove(&item.key).unzip();
                let terms =
                    terms.unwrap_or(Terms { dialect, price, batched: true, allowance, reserved: item.reserved });
                let result = results.remove(&item.key.to_string());
                // A request that the batch did not get to is not at fault, so long as the run is getting somewhere.
                let blameless = result.is_none() && (answered > 0 || can_shrink);
                let result = result.unwrap_or_else(|| {
                    let kind = if undelivered > 0 { FaultKind::Lost } else { FaultKind::Passing };
                    undelivered = undelivered.saturating_sub(1);
                    Err(whole_fault.clone().unwrap_or_else(|| Fault::new(kind, "the batch ended without this reply")))
                });
                let settled = books.settle(item.asked(), fixed_bytes + item.question.len(), &terms, result)?;
                ran_out += usize::from(matches!(settled, Settled::OutOfRoom));
                match job {
                    Some(job) if blameless => self.again.push(job),
                    Some(job) => self.decide(books, job, &terms, settled)?,
                    None if matches!(settled, Settled::OutOfRoom) => _ = books.more_room(allowance, true),
                    None => {}
                }
            }
            if ran_out >= OFTEN_OUT_OF_ROOM.max(size / 10) {
                // A batch takes a day, so a later run must not learn this again with a whole job.
                books.store.set_note(&room_note(books.model), &books.room.shared())?;
            }
            Ok(())
        })
    }

    fn decide(
        &mut self,
        books: &mut RequestLedger<'_>,
        mut job: Job<T>,
        terms: &Terms,
        settled: Settled,
    ) -> Result<()> {
        match books.decide(&mut job, terms, settled)? {
            Next::Deliver(outcome) => self.outcomes.push((job.tag, outcome)),
            Next::Retry(_) => self.again.push(job),
            Next::Stop(stop) => self.ending = self.ending.take().or(Some(Ok(stop))),
            Next::Abort(error) => self.ending = Some(Err(error)),
        }
        Ok(())
    }
}

fn room_note(model: &Model) -> String {
    let effort = model.sampling(0.0).reasoning_effort.unwrap_or_default();
    format!("room of {} at effort {effort} from {}", model.name, model.max_output_tokens.unwrap_or(0))
}

fn failure(books: &RequestLedger<'_>, error: CallError) -> Error {
    let CallError::Failed(fault) = error else { return Cancelled.into() };
    let cure = match fault.kind {
        FaultKind::Fatal(BAD_NAME) => "This service may have no Batch API: check --base-url, or run without --batch",
        FaultKind::Fatal(cure) => cure,
        FaultKind::Unreachable => NO_SERVER,
        _ => "The same command resumes, and submits nothing twice",
    };
    books.unusable(&fault.message, cure)
}
