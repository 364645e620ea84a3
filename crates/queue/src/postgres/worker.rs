//! A worker's side of the queue: taking what its handlers have capacity for, delivering their replies, and staying alive.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use folkways_core::{Control, Result};
use serde::Serialize;
use tokio::sync::Notify;
use tracing::debug;

use super::address::Address;
use super::database::{Database, fitting};
use super::rate_meter::RateMeter;
use super::{Capability, HOST, Task, random_id, storable};

/// It renews all of the worker's leases.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// In case a notification is missed.
const POLL: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(40);
/// A worker that keeps finding the queue empty acts on notifications ever later, so that hundreds do not rush at each.
const EMPTY_POLL_BACKOFF: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];
/// The most requests, and the most replies, in one statement.
const BATCH: usize = 500;

/// Handlers notify it when they have finished something.
pub type Wakeup = Arc<Notify>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LeaseId {
    run: i64,
    attempt: i64,
}

pub struct Lease {
    pub lease_id: LeaseId,
    pub body: String,
    /// When the coordinator's rate limit lets it go.
    pub due: Instant,
}

pub struct Done {
    pub lease_id: LeaseId,
    /// `None` gives the request back, as one that cost nothing.
    pub report: Option<String>,
    pub is_answer: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum HandlerState {
    Healthy,
    /// It is failing for this reason, and still tries now and then.
    Failing(String),
    /// It takes no more work. The worker goes on with its other handlers.
    Closed,
    /// The whole worker must stop.
    Fatal,
}

/// One kind of work that a worker does. None of its methods may block.
pub trait TaskHandler {
    fn capability(&self) -> &Capability;

    /// How many more requests it could start now.
    fn capacity(&mut self) -> usize;

    fn start(&mut self, lease: Lease);

    /// Each lease comes back from here once.
    fn finished(&mut self) -> Vec<Done>;

    fn state(&self) -> HandlerState;
}

/// What a worker did.
#[derive(Serialize)]
pub struct WorkerSummary {
    pub name: String,
    pub answered: u64,
}

/// A row of `folkways.trade`: the run, the attempt, its body and its delay.
type ExchangeRow = (i64, Option<i64>, Option<String>, f64);

/// When a handler next asks for work.
#[derive(Clone, Copy)]
struct PollSchedule {
    due: Instant,
    asked: Instant,
    backoff: Duration,
}

struct Worker<'a> {
    id: i64,
    name: String,
    database: Database,
    handlers: Vec<(&'a mut dyn TaskHandler, PollSchedule)>,
    /// Until their replies are delivered.
    held: HashSet<LeaseId>,
    undelivered: Vec<Done>,
    meter: RateMeter,
    /// The last heartbeat on this connection, and the handlers' states that it told of.
    last_heartbeat: Option<(Instant, Vec<HandlerState>)>,
    is_draining: bool,
}

/// Works until it is cancelled, has been idle for `max_idle` or cannot go on. Then it finishes what it has, and leaves.
pub fn serve(
    address: &Address,
    handlers: Vec<&mut dyn TaskHandler>,
    wakeup: &Wakeup,
    max_idle: Option<Duration>,
    control: &Control,
) -> Result<WorkerSummary> {
    let database =
        Database::open(address, handlers.iter().map(|handler| handler.capability().channel()).collect(), control)?;
    let mut last_busy = Instant::now();
    let schedule = PollSchedule { due: last_busy, asked: last_busy, backoff: Duration::ZERO };
    let mut worker = Worker {
        id: random_id(),
        name: format!("{}:{}", *HOST, std::process::id()),
        database,
        handlers: handlers.into_iter().map(|handler| (handler, schedule)).collect(),
        held: HashSet::new(),
        undelivered: Vec::new(),
        meter: RateMeter::new(last_busy),
        last_heartbeat: None,
        is_draining: false,
    };
    worker.heartbeat()?;
    let capabilities =
        Vec::from_iter(worker.handlers.iter().map(|(handler, _)| handler.capability().to_string())).join(", ");
    control.notice(format!("worker {} is ready at {} for: {capabilities}", worker.name, address.shown()));
    loop {
        let answered = worker.meter.answered();
        worker.collect();
        let states = worker.states();
        // Trying a dead server again and again is not work.
        let is_failing = states.iter().any(|state| matches!(state, HandlerState::Failing(_)));
        if worker.meter.answered() > answered || !worker.held.is_empty() && !is_failing {
            last_busy = Instant::now();
        }
        worker.is_draining |= control.check().is_err()
            || max_idle.is_some_and(|most| last_busy.elapsed() >= most && worker.held.is_empty())
            || states.contains(&HandlerState::Fatal)
            || states.iter().all(|state| *state == HandlerState::Closed);
        if worker.database.age().is_none() {
            worker.last_heartbeat = None;
        }
        if worker.last_heartbeat.as_ref().is_none_or(|(at, told)| at.elapsed() >= HEARTBEAT || *told != states) {
            worker.heartbeat()?;
        }
        if worker.last_heartbeat.is_some() {
            worker.exchange()?;
        }
        if worker.is_draining && worker.held.is_empty() {
            return worker.leave();
        }
        worker.wait(wakeup);
    }
}

impl Worker<'_> {
    fn states(&self) -> Vec<HandlerState> {
        self.handlers.iter().map(|(handler, _)| handler.state()).collect()
    }

    fn collect(&mut self) {
        let mut answered = 0;
        for (handler, schedule) in &mut self.handlers {
            for done in handler.finished() {
                answered += u64::from(done.is_answer);
                schedule.due = Instant::now();
                self.undelivered.push(done);
            }
        }
        self.meter.record(Instant::now(), answered, !self.held.is_empty());
    }

    fn heartbeat(&mut self) -> Result<()> {
        let states = self.states();
        let offered =
            self.handlers.iter().zip(&states).filter(|handler| *handler.1 != HandlerState::Closed && !self.is_draining);
        let capabilities = Vec::from_iter(offered.map(|((handler, _), _)| handler.capability().to_string()));
        let trouble = states.iter().find_map(|state| match state {
            HandlerState::Failing(trouble) => Some(storable(trouble)),
            _ => None,
        });
        let sql =
            "INSERT INTO folkways.workers VALUES ($1, $2, $3, pg_backend_pid(), clock_timestamp(), $4, $5, $6, $7)
                   ON CONFLICT (id) DO UPDATE SET (skills, backend, seen, answered, per_minute, speed, trouble)
                       = ($3, pg_backend_pid(), clock_timestamp(), $4, $5, $6, $7)";
        let heartbeat = sqlx::query(sql)
            .bind(self.id)
            .bind(&self.name)
            .bind(capabilities)
            .bind(self.meter.answered().cast_signed());
        let heartbeat = heartbeat.bind(self.meter.per_minute()).bind(self.meter.speed()).bind(trouble);
        let (runs, attempts): (Vec<i64>, Vec<i64>) = self.held.iter().map(|held| (held.run, held.attempt)).unzip();
        let disown = sqlx::query("SELECT folkways.disown($1, $2, $3)").bind(self.id).bind(runs).bind(attempts);
        let last_heartbeat = self.database.call(async |connection| {
            heartbeat.execute(&mut *connection).await?;
            disown.execute(connection).await
        })?;
        self.last_heartbeat = last_heartbeat.map(|_| (Instant::now(), states));
        Ok(())
    }

    /// Delivers replies and takes requests, in one statement where it can, so a slot is free only once its reply is safe.
    fn exchange(&mut self) -> Result<()> {
        for at in 0..self.handlers.len() {
            let (handler, schedule) = &mut self.handlers[at];
            let delivered =
                fitting(BATCH, self.undelivered.iter().map(|done| done.report.as_deref().map_or(0, str::len)));
            let wants_work = !self.is_draining && schedule.due <= Instant::now() && delivered == self.undelivered.len();
            let capacity = if wants_work { handler.capacity().min(BATCH) } else { 0 };
            if capacity == 0 && self.undelivered.is_empty() {
                continue;
            }
            let replies = &self.undelivered[..delivered];
            let exchange = sqlx::query_as("SELECT * FROM folkways.trade($1, $2, $3, $4, $5, $6)")
                .bind(self.id)
                .bind(Vec::from_iter(replies.iter().map(|done| done.lease_id.run)))
                .bind(Vec::from_iter(replies.iter().map(|done| done.lease_id.attempt)))
                .bind(Vec::from_iter(replies.iter().map(|done| done.report.as_deref())))
                .bind(handler.capability().to_string())
                .bind(capacity as i32);
            let rows: Option<Vec<ExchangeRow>> =
                self.database.call(async |connection| exchange.fetch_all(connection).await)?;
            let Some(mut rows) = rows else { return Ok(()) };
            for done in self.undelivered.drain(..delivered) {
                debug!(lease = ?done.lease_id, given_back = done.report.is_none(), "delivered a lease");
                self.held.remove(&done.lease_id);
            }
            if capacity == 0 {
                continue;
            }
            let (now, mut taken, mut next) = (Instant::now(), 0, POLL);
            rows.sort_by(|a, b| a.3.total_cmp(&b.3));
            for (run, attempt, body, delay) in rows {
                let delay = Duration::try_from_secs_f64(delay).unwrap_or_default();
                let Some((attempt, body)) = attempt.zip(body) else {
                    next = next.min(delay);
                    continue;
                };
                let lease_id = LeaseId { run, attempt };
                debug!(lease = ?lease_id, ?delay, "took a lease");
                self.held.insert(lease_id);
                handler.start(Lease { lease_id, body, due: now + delay });
                taken += 1;
            }
            let backoff = if taken > 0 {
                Duration::ZERO
            } else {
                (schedule.backoff * 2).clamp(EMPTY_POLL_BACKOFF[0], EMPTY_POLL_BACKOFF[1])
            };
            *schedule = PollSchedule { due: if taken == capacity { now } else { now + next }, asked: now, backoff };
        }
        Ok(())
    }

    fn wait(&mut self, wakeup: &Wakeup) {
        let (now, mut most) = (Instant::now(), TICK);
        if self.database.age().is_some() {
            for (handler, schedule) in &mut self.handlers {
                if !self.is_draining && handler.capacity() > 0 {
                    most = most.min(schedule.due.saturating_duration_since(now));
                }
            }
        }
        let channels = self.database.wait(most, Some(wakeup));
        for (handler, schedule) in self.handlers.iter_mut().filter(|_| !channels.is_empty()) {
            if channels.contains(&handler.capability().channel()) {
                let backoff = if handler.capability().task == Task::Chat { schedule.backoff } else { Duration::ZERO };
                schedule.due = schedule.due.min(schedule.asked + backoff);
            }
        }
    }

    fn leave(mut self) -> Result<WorkerSummary> {
        let sql = "WITH gone AS (DELETE FROM folkways.workers WHERE id = $1) SELECT folkways.disown($1, '{}', '{}')";
        let leave = sqlx::query(sql).bind(self.id);
        self.database.call(async |connection| leave.execute(connection).await)?;
        Ok(WorkerSummary { name: self.name, answered: self.meter.answered() })
    }
}
