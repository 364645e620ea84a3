//! A worker's side of the queue: taking what its lanes have room for, delivering their replies, and staying alive.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use folkways_core::{Control, Result};
use serde::Serialize;
use tokio::sync::Notify;

use super::address::Address;
use super::link::{Link, fitting};
use super::meter::Meter;
use super::{HOST, Skill, Task, random_id, storable};

/// It renews all of the worker's leases.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// In case a notification is missed.
const POLL: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(40);
/// A worker that keeps finding the queue empty heeds notifications ever later, so that hundreds do not rush at each.
const SHYNESS: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];
/// The most requests, and the most replies, in one statement.
const BATCH: usize = 500;

/// Lanes ring it when they have finished something.
pub type Bell = Arc<Notify>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    run: i64,
    attempt: i64,
}

pub struct Lease {
    pub ticket: Ticket,
    pub body: String,
    /// When the coordinator's rate limit lets it go.
    pub due: Instant,
}

pub struct Done {
    pub ticket: Ticket,
    /// `None` gives the request back, as one that cost nothing.
    pub report: Option<String>,
    pub is_answer: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Condition {
    Sound,
    /// It is failing for this reason, and still tries now and then.
    Ailing(String),
    /// It takes no more work. The worker goes on with its other lanes.
    Closed,
    /// The whole worker must stop.
    Fatal,
}

/// One kind of work that a worker does. None of its methods may block.
pub trait Lane {
    fn skill(&self) -> &Skill;

    /// How many more requests it could start now.
    fn room(&mut self) -> usize;

    fn start(&mut self, lease: Lease);

    /// Each lease comes back from here once.
    fn finished(&mut self) -> Vec<Done>;

    fn condition(&self) -> Condition;
}

/// What a worker did.
#[derive(Serialize)]
pub struct Shift {
    pub name: String,
    pub answered: u64,
}

/// A row of `folkways.trade`: the run, the attempt, its body and its delay.
type TradeRow = (i64, Option<i64>, Option<String>, f64);

/// When a lane next asks for work.
#[derive(Clone, Copy)]
struct PollSchedule {
    due: Instant,
    asked: Instant,
    shyness: Duration,
}

struct Station<'a> {
    id: i64,
    name: String,
    link: Link,
    lanes: Vec<(&'a mut dyn Lane, PollSchedule)>,
    /// Until their replies are delivered.
    held: HashSet<Ticket>,
    undelivered: Vec<Done>,
    meter: Meter,
    /// The last heartbeat on this connection, and the lanes' conditions that it told of.
    beaten: Option<(Instant, Vec<Condition>)>,
    is_draining: bool,
}

/// Works until it is cancelled, has been idle for `max_idle` or cannot go on. Then it finishes what it has, and leaves.
pub fn serve(
    address: &Address,
    lanes: Vec<&mut dyn Lane>,
    bell: &Bell,
    max_idle: Option<Duration>,
    control: &Control,
) -> Result<Shift> {
    let link = Link::open(address, lanes.iter().map(|lane| lane.skill().channel()).collect(), control)?;
    let mut last_busy = Instant::now();
    let appetite = PollSchedule { due: last_busy, asked: last_busy, shyness: Duration::ZERO };
    let mut station = Station {
        id: random_id(),
        name: format!("{}:{}", *HOST, std::process::id()),
        link,
        lanes: lanes.into_iter().map(|lane| (lane, appetite)).collect(),
        held: HashSet::new(),
        undelivered: Vec::new(),
        meter: Meter::new(last_busy),
        beaten: None,
        is_draining: false,
    };
    station.beat()?;
    let skills = Vec::from_iter(station.lanes.iter().map(|(lane, _)| lane.skill().to_string())).join(", ");
    control.notice(format!("worker {} is ready at {} for: {skills}", station.name, address.shown()));
    loop {
        let answered = station.meter.answered();
        station.collect();
        let conditions = station.conditions();
        // Trying a dead server again and again is not work.
        let is_ailing = conditions.iter().any(|condition| matches!(condition, Condition::Ailing(_)));
        if station.meter.answered() > answered || !station.held.is_empty() && !is_ailing {
            last_busy = Instant::now();
        }
        station.is_draining |= control.check().is_err()
            || max_idle.is_some_and(|most| last_busy.elapsed() >= most && station.held.is_empty())
            || conditions.contains(&Condition::Fatal)
            || conditions.iter().all(|condition| *condition == Condition::Closed);
        if station.link.age().is_none() {
            station.beaten = None;
        }
        if station.beaten.as_ref().is_none_or(|(at, told)| at.elapsed() >= HEARTBEAT || *told != conditions) {
            station.beat()?;
        }
        if station.beaten.is_some() {
            station.trade()?;
        }
        if station.is_draining && station.held.is_empty() {
            return station.leave();
        }
        station.wait(bell);
    }
}

impl Station<'_> {
    fn conditions(&self) -> Vec<Condition> {
        self.lanes.iter().map(|(lane, _)| lane.condition()).collect()
    }

    fn collect(&mut self) {
        let mut answered = 0;
        for (lane, appetite) in &mut self.lanes {
            for done in lane.finished() {
                answered += u64::from(done.is_answer);
                appetite.due = Instant::now();
                self.undelivered.push(done);
            }
        }
        self.meter.record(Instant::now(), answered, !self.held.is_empty());
    }

    fn beat(&mut self) -> Result<()> {
        let conditions = self.conditions();
        let offered =
            self.lanes.iter().zip(&conditions).filter(|lane| *lane.1 != Condition::Closed && !self.is_draining);
        let skills = Vec::from_iter(offered.map(|((lane, _), _)| lane.skill().to_string()));
        let trouble = conditions.iter().find_map(|condition| match condition {
            Condition::Ailing(trouble) => Some(storable(trouble)),
            _ => None,
        });
        let sql =
            "INSERT INTO folkways.workers VALUES ($1, $2, $3, pg_backend_pid(), clock_timestamp(), $4, $5, $6, $7)
                   ON CONFLICT (id) DO UPDATE SET (skills, backend, seen, answered, per_minute, speed, trouble)
                       = ($3, pg_backend_pid(), clock_timestamp(), $4, $5, $6, $7)";
        let beat =
            sqlx::query(sql).bind(self.id).bind(&self.name).bind(skills).bind(self.meter.answered().cast_signed());
        let beat = beat.bind(self.meter.per_minute()).bind(self.meter.speed()).bind(trouble);
        let (runs, attempts): (Vec<i64>, Vec<i64>) = self.held.iter().map(|held| (held.run, held.attempt)).unzip();
        let disown = sqlx::query("SELECT folkways.disown($1, $2, $3)").bind(self.id).bind(runs).bind(attempts);
        let beaten = self.link.call(async |connection| {
            beat.execute(&mut *connection).await?;
            disown.execute(connection).await
        })?;
        self.beaten = beaten.map(|_| (Instant::now(), conditions));
        Ok(())
    }

    /// Delivers replies and takes requests, in one statement where it can, so a slot is free only once its reply is safe.
    fn trade(&mut self) -> Result<()> {
        for at in 0..self.lanes.len() {
            let (lane, appetite) = &mut self.lanes[at];
            let delivered =
                fitting(BATCH, self.undelivered.iter().map(|done| done.report.as_deref().map_or(0, str::len)));
            let is_hungry = !self.is_draining && appetite.due <= Instant::now() && delivered == self.undelivered.len();
            let room = if is_hungry { lane.room().min(BATCH) } else { 0 };
            if room == 0 && self.undelivered.is_empty() {
                continue;
            }
            let replies = &self.undelivered[..delivered];
            let trade = sqlx::query_as("SELECT * FROM folkways.trade($1, $2, $3, $4, $5, $6)")
                .bind(self.id)
                .bind(Vec::from_iter(replies.iter().map(|done| done.ticket.run)))
                .bind(Vec::from_iter(replies.iter().map(|done| done.ticket.attempt)))
                .bind(Vec::from_iter(replies.iter().map(|done| done.report.as_deref())))
                .bind(lane.skill().to_string())
                .bind(room as i32);
            let rows: Option<Vec<TradeRow>> = self.link.call(async |connection| trade.fetch_all(connection).await)?;
            let Some(mut rows) = rows else { return Ok(()) };
            for done in self.undelivered.drain(..delivered) {
                self.held.remove(&done.ticket);
            }
            if room == 0 {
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
                let ticket = Ticket { run, attempt };
                self.held.insert(ticket);
                lane.start(Lease { ticket, body, due: now + delay });
                taken += 1;
            }
            let shyness = if taken > 0 { Duration::ZERO } else { (appetite.shyness * 2).clamp(SHYNESS[0], SHYNESS[1]) };
            *appetite = PollSchedule { due: if taken == room { now } else { now + next }, asked: now, shyness };
        }
        Ok(())
    }

    fn wait(&mut self, bell: &Bell) {
        let (now, mut most) = (Instant::now(), TICK);
        if self.link.age().is_some() {
            for (lane, appetite) in &mut self.lanes {
                if !self.is_draining && lane.room() > 0 {
                    most = most.min(appetite.due.saturating_duration_since(now));
                }
            }
        }
        let channels = self.link.wait(most, Some(bell));
        for (lane, appetite) in self.lanes.iter_mut().filter(|_| !channels.is_empty()) {
            if channels.contains(&lane.skill().channel()) {
                let shyness = if lane.skill().task == Task::Chat { appetite.shyness } else { Duration::ZERO };
                appetite.due = appetite.due.min(appetite.asked + shyness);
            }
        }
    }

    fn leave(mut self) -> Result<Shift> {
        let sql = "WITH gone AS (DELETE FROM folkways.workers WHERE id = $1) SELECT folkways.disown($1, '{}', '{}')";
        let leave = sqlx::query(sql).bind(self.id);
        self.link.call(async |connection| leave.execute(connection).await)?;
        Ok(Shift { name: self.name, answered: self.meter.answered() })
    }
}
