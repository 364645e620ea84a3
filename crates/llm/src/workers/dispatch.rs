//! The coordinator's loop. As for a service, each turn stores what came back and reserves what goes out in one transaction.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use folkways_core::{Result, to_json};
use folkways_queue::{Address, Fate, Home, Reply, Run, Skill, Task, WorkerId};

use super::blame::Blame;
use super::recovery::{QueuedTerms, settle_late};
use super::wire::{Order, Report};
use crate::books::{Job, Next, RequestLedger, Settled, Terms};
use crate::budget::Stop;
use crate::fault::{Fault, FaultKind};
use crate::feed::{Asker, Feed, Outcome};
use crate::flight::Flight;
use crate::pace::Limits;

const MOST_IN_FLIGHT: usize = 65_536;
/// On the queue beyond twice what workers hold: some in any case, some for each worker, and what they answer in a moment.
const SPARE: usize = 16;
const SPARE_A_WORKER: usize = 8;
const MOMENT: Duration = Duration::from_millis(200);
const TICK: Duration = Duration::from_millis(50);

pub struct Dispatch {
    run: Run,
    blame: Blame,
    /// The workers that could take a request.
    able: Vec<WorkerId>,
    /// Replies of about the last moment, and when that was reckoned.
    lately: (f64, Instant),
    /// The workers whose end the user has been told of.
    mourned: HashSet<WorkerId>,
}

impl Dispatch {
    pub fn start(books: &RequestLedger<'_>, address: &Address) -> Result<Self> {
        let (skill, home) = (Skill::new(Task::Chat, &books.model.name), Home::of(books.store.folder()));
        let run = Run::open(address, skill, home, books.model.limits != Limits::default(), books.control)?;
        books.store.set_last_queue(address.shown())?;
        let lately = (0.0, Instant::now());
        Ok(Self { run, blame: Blame::default(), able: Vec::new(), lately, mourned: HashSet::new() })
    }

    /// The run's queues go with it, so attempts that were lost can no longer be answered.
    pub fn close(self, books: &RequestLedger<'_>) {
        if !self.run.has_open() {
            // If this fails, the next run finds the queues gone and does the same.
            let _ = books.store.forget_queued(self.run.id.0);
        }
    }

    pub fn run<A: Asker>(&mut self, books: &mut RequestLedger<'_>, feed: &mut Feed<'_, A>) -> Result<Option<Stop>> {
        let (mut flight, mut replies) = (Flight::new(), Vec::new());
        books.room.keep_within(books.model.limits.tokens);
        loop {
            if let Err(cancelled) = books.control.check() {
                flight.end(Err(cancelled.into()));
            }
            self.able = self.run.roster.able(&self.run.skill).collect();
            books.workers = Some(self.able.len());
            let window = self.window(replies.len()).min(books.model.concurrency.unwrap_or(MOST_IN_FLIGHT));
            books.commit(|books| {
                replies.drain(..).try_for_each(|reply| self.land(books, &mut flight, reply))?;
                if flight.is_out_of_grace() {
                    abandon(books, &mut flight)?;
                }
                self.admit(books, &mut flight, feed, window)
            })?;
            self.run.confirm();

            let has_room = flight.flying.len() < window && flight.ending.is_none();
            let starved = has_room && feed.fresh.is_empty() && !feed.is_dry();
            let wanted = if flight.ending.is_some() { 0 } else { window.clamp(16, 1024) };
            let delivered = !flight.outcomes.is_empty();
            if let Err(error) = feed.exchange(books, std::mem::take(&mut flight.outcomes), wanted) {
                flight.end(Err(error));
            }
            if let Some(result) = flight.conclusion(feed.is_dry(), delivered) {
                return result;
            }
            if flight.ending.is_some() {
                self.run.withdraw();
            }
            match self.run.exchange(feed.remaining(), if starved { Duration::ZERO } else { TICK }) {
                Ok(came) => replies = came,
                Err(error) => return books.commit(|books| abandon(books, &mut flight)).and(Err(error)),
            }
        }
    }

    /// How many attempts may be open. It follows what the workers take, so it grows as they join or speed up.
    fn window(&mut self, replies: usize) -> usize {
        let fading = (-self.lately.1.elapsed().div_duration_f64(MOMENT)).exp();
        self.lately = (self.lately.0 * fading + replies as f64, Instant::now());
        2 * self.run.working + SPARE + SPARE_A_WORKER * self.able.len() + self.lately.0 as usize
    }

    /// Reserves and posts attempts until the window is full.
    fn admit<A: Asker>(
        &mut self,
        books: &mut RequestLedger<'_>,
        flight: &mut Flight<A::Tag>,
        feed: &mut Feed<'_, A>,
        window: usize,
    ) -> Result<()> {
        let now = Instant::now();
        flight.blocked = None;
        while flight.flying.len() < window && flight.ending.is_none() {
            let due =
                flight.waiting.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove_entry());
            let job = match due {
                Some(((_, last), job)) if !self.blame.may_send(job.key) => {
                    flight.waiting.insert((now + MOMENT, last), job);
                    continue;
                }
                Some((_, job)) => job,
                None => match feed.fresh.pop_front_if(|_| flight.waiting.len() < MOST_IN_FLIGHT) {
                    Some(job) => job,
                    None => break,
                },
            };
            if let Some(outcome) = self.answered_late(books, &job)? {
                self.deliver(flight, job, outcome);
                continue;
            }
            let terms = match books.reserve(&job, false) {
                Ok(terms) => terms,
                Err(stop) => {
                    flight.blocked = Some(stop);
                    feed.fresh.push_front(job);
                    break;
                }
            };
            let (limits, weight) = (books.model.limits, job.request.weight(terms.allowance));
            if let Some(objection) = limits.objection(weight) {
                books.release(&terms);
                flight.end(Err(books.too_large(&objection)));
                break;
            }
            let order =
                to_json(&Order::new(&job.request, terms.allowance, books.usual_allowance(&job.request), job.is_new));
            let attempt = self.run.post(order, limits.interval(weight));
            let kept = QueuedTerms { price: terms.price, allowance: terms.allowance, input_bytes: job.request.bytes() };
            books.store.add_queued(books.address(), (self.run.id.0, attempt), job.asked(), &kept, terms.reserved)?;
            self.blame.sent(job.key);
            flight.flying.insert(attempt, (job, terms));
        }
        Ok(())
    }

    fn answered_late<T>(&self, books: &RequestLedger<'_>, job: &Job<T>) -> Result<Option<Outcome>> {
        if self.blame.was_lost(job.key) { books.stored(job.key) } else { Ok(None) }
    }

    fn deliver<T>(&mut self, flight: &mut Flight<T>, job: Job<T>, outcome: Outcome) {
        self.blame.settled(job.key);
        flight.outcomes.push((job.tag, outcome));
    }

    /// Pays for a finished attempt, and decides what becomes of its request.
    fn land<T>(&mut self, books: &mut RequestLedger<'_>, flight: &mut Flight<T>, reply: Reply) -> Result<()> {
        let Reply { attempt, worker, fate } = reply;
        let Some((mut job, terms)) = flight.flying.remove(&attempt) else {
            return settle_late(books, self.run.id, attempt, fate, true);
        };
        if !matches!(fate, Fate::Lost) {
            books.store.remove_queued(self.run.id.0, attempt)?;
        }
        let earlier = self.answered_late(books, &job)?;
        let paid = self.pay(books, &job, &terms, worker, fate, earlier.is_some())?;
        let conviction = paid.as_ref().filter(|paid| paid.1).and_then(|_| self.blame.died(job.key));
        self.blame.landed(job.key);
        let next = match (earlier, paid) {
            (Some(outcome), _) => Next::Deliver(outcome),
            (_, None) => Next::Retry(Duration::ZERO),
            (_, Some((Settled::Failed(_), _))) if flight.ending.is_some() => return Ok(()),
            (_, Some((Settled::Failed(fault), _))) if let Some(deaths) = conviction => {
                let message = format!("{deaths} workers ended while they had this request; at last, {}", fault.message);
                books.decide(&mut job, &terms, Settled::Failed(Fault::new(FaultKind::Invalid, message)))?
            }
            (_, Some((Settled::Failed(fault), has_died))) => {
                let blamed = worker.filter(|_| !has_died);
                match blamed.and_then(|worker| self.blame.pardon(job.key, worker, fault.may_be_billed(), &self.able)) {
                    Some(wait) => books.retry(wait),
                    None => books.decide(&mut job, &terms, Settled::Failed(fault.of_one_worker()))?,
                }
            }
            (_, Some((settled, _))) => books.decide(&mut job, &terms, settled)?,
        };
        match next {
            Next::Deliver(outcome) => self.deliver(flight, job, outcome),
            Next::Retry(wait) => drop(flight.waiting.insert((Instant::now() + wait, attempt), job)),
            Next::Stop(stop) => flight.end(Ok(stop)),
            Next::Abort(error) => flight.end(Err(error)),
        }
        Ok(())
    }

    /// What came of an attempt, and whether its worker ended over it. `None` if it was given back.
    fn pay<T>(
        &mut self,
        books: &mut RequestLedger<'_>,
        job: &Job<T>,
        terms: &Terms,
        worker: Option<WorkerId>,
        fate: Fate,
        is_answered: bool,
    ) -> Result<Option<(Settled, bool)>> {
        let lost = |why: &str| Fault::new(FaultKind::Lost, why);
        let (fault, has_died) = match fate {
            Fate::Unsent => (None, false),
            Fate::Lost => {
                self.mourn(books, worker, "has died, or lost the database");
                (Some(lost("its worker died")), true)
            }
            Fate::Reported(text) => match serde_json::from_str(&text) {
                Ok(Report::Replied { .. }) if is_answered => (Some(lost("it was answered twice")), false),
                Ok(Report::Replied { address, dialect, body }) => {
                    let terms = Terms { dialect, ..*terms };
                    let settled = books.settle_from(&address, job.asked(), job.request.bytes(), &terms, Ok(body))?;
                    return Ok(Some((settled, false)));
                }
                Ok(Report::Failed(fault)) => (Some(fault), false),
                Ok(Report::Stopped { reason, had_answered }) => {
                    self.mourn(books, worker, &format!("has stopped ({reason})"));
                    (had_answered.then(|| Fault::new(FaultKind::Passing, reason)), true)
                }
                Err(error) => (Some(lost(&format!("its worker's report cannot be read: {error}"))), false),
            },
        };
        let Some(fault) = fault else {
            books.release(terms);
            return Ok(None);
        };
        Ok(Some((books.settle(job.asked(), job.request.bytes(), terms, Err(fault))?, has_died)))
    }

    fn mourn(&mut self, books: &RequestLedger<'_>, worker: Option<WorkerId>, how: &str) {
        if let Some(worker) = worker.filter(|&worker| self.mourned.insert(worker)) {
            let name = self.run.roster.name(worker).map_or("a worker".into(), |name| format!("worker {name}"));
            books.control.notice(format!("{name} {how}; its requests go to the others"));
        }
    }
}

/// Charges what is in flight at its worst case. The next run collects it, and corrects that.
fn abandon<T>(books: &mut RequestLedger<'_>, flight: &mut Flight<T>) -> Result<()> {
    flight.flying.drain().try_for_each(|(_, (job, terms))| {
        let fault = Fault::new(FaultKind::Lost, "abandoned in flight");
        books.settle(job.asked(), job.request.bytes(), &terms, Err(fault)).map(drop)
    })
}
