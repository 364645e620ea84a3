//! The coordinator's side of the queue: posting numbered attempts, and learning what became of each.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use folkways_core::{Control, Digest, Result};
use sqlx::Executor;
use tracing::debug;

use super::address::Address;
use super::database::{CALL_BYTES, Database, fitting};
use super::worker_list::{WaitNotifier, WorkerId, WorkerList};
use super::{Capability, HOST, random_id, storable};

/// The most requests, and the most replies, in one statement.
pub(super) const BATCH: usize = 1000;
const WATCH_EVERY: Duration = Duration::from_secs(1);
/// Replies that come this close together share a turn, and so a write to each disk.
const MIN_TURN: Duration = Duration::from_millis(5);
/// Autovacuum comes once a minute, and a fast run would slow down between its visits.
const VACUUM_EVERY: usize = 20_000;

static PROCESS: LazyLock<i64> = LazyLock::new(random_id);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunId(pub i64);

/// Identifies a dataset by its host and folder. A copy of its folder has another id, and so leaves the original's runs
/// alone.
#[derive(Clone)]
pub struct DatasetId {
    name: String,
    pub(super) digest: String,
}

impl DatasetId {
    /// With no folder, it is nobody else's.
    pub fn of(folder: Option<&Path>) -> Self {
        let Some(folder) = folder.and_then(|folder| folder.canonicalize().ok()) else {
            return Self { name: HOST.clone(), digest: random_id().to_string() };
        };
        let name = storable(&format!("{}:{}", *HOST, folder.display()));
        // Containers can agree in both name and path.
        let made = folder.metadata().and_then(|metadata| metadata.created()).ok();
        Self { digest: Digest::of([&name, &format!("{made:?}")]).to_string(), name }
    }
}

pub struct Reply {
    pub attempt: u64,
    pub worker: Option<WorkerId>,
    pub status: AttemptStatus,
}

pub enum AttemptStatus {
    Reported(String),
    /// It reached no model.
    Unsent,
    /// Its worker died. If it only seemed to, a report may follow.
    Lost,
}

/// A row of `folkways.read`.
pub(super) type ReplyRow = (i64, i64, Option<i64>, bool, Option<String>);

impl From<ReplyRow> for Reply {
    fn from((_, attempt, worker, lost, body): ReplyRow) -> Self {
        let status =
            body.map_or(if lost { AttemptStatus::Lost } else { AttemptStatus::Unsent }, AttemptStatus::Reported);
        debug!(attempt, worker, lost, unsent = matches!(status, AttemptStatus::Unsent), "lease ended");
        Self { attempt: attempt.cast_unsigned(), worker: worker.map(WorkerId), status }
    }
}

struct PendingRequest {
    attempt: i64,
    body: String,
    interval: Duration,
}

/// Dropping it removes its queues, unless a reply may still come.
pub struct Run {
    pub id: RunId,
    pub capability: Capability,
    pub workers: WorkerList,
    /// Requests that workers held at the last look.
    pub working: usize,
    database: Database,
    place: String,
    dataset: DatasetId,
    is_paced: bool,
    control: Control,
    wait_notifier: WaitNotifier,
    numbered: u64,
    outbox: VecDeque<PendingRequest>,
    /// Attempts whose status the caller has not stored.
    open: BTreeSet<u64>,
    /// The last exchange's attempts, and their messages.
    unconfirmed: (Vec<u64>, Vec<i64>),
    /// Messages to delete.
    stored: Vec<i64>,
    unvacuumed: usize,
    is_withdrawing: bool,
    needs_turn: bool,
    /// Workers may be taking requests, which they do not announce. The coordinator's concurrency follows them, so it is
    /// worth another look.
    workers_are_taking: bool,
    turned: Instant,
    /// `None` until the run is known to be in the database that this connection reaches.
    watched: Option<Instant>,
}

impl Run {
    /// With `is_paced`, workers keep to the interval that each request is posted with.
    pub fn open(
        address: &Address,
        capability: Capability,
        dataset: DatasetId,
        is_paced: bool,
        control: &Control,
    ) -> Result<Self> {
        let id = RunId(random_id());
        let mut run = Self {
            id,
            capability,
            workers: WorkerList::default(),
            working: 0,
            database: Database::open(address, vec![format!("folkways_{}_replies", id.0)], control)?,
            place: address.shown().into(),
            dataset,
            is_paced,
            control: control.clone(),
            wait_notifier: WaitNotifier::default(),
            numbered: 0,
            outbox: VecDeque::new(),
            open: BTreeSet::new(),
            unconfirmed: Default::default(),
            stored: Vec::new(),
            unvacuumed: 0,
            is_withdrawing: false,
            needs_turn: false,
            workers_are_taking: false,
            turned: Instant::now(),
            watched: None,
        };
        run.watch()?;
        debug!(run = id.0, capability = %run.capability, "opened a run");
        Ok(run)
    }

    /// Gives the attempt's number. Nothing leaves before the next [`exchange`](Self::exchange).
    pub fn post(&mut self, body: String, interval: Duration) -> u64 {
        self.numbered += 1;
        self.open.insert(self.numbered);
        self.outbox.push_back(PendingRequest { attempt: self.numbered.cast_signed(), body, interval });
        self.numbered
    }

    /// From now on, requests that no worker has taken come back unsent.
    pub fn withdraw(&mut self) {
        self.needs_turn |= !std::mem::replace(&mut self.is_withdrawing, true);
    }

    /// The last exchange's replies are safe, and the database may forget them.
    pub fn confirm(&mut self) {
        let (attempts, messages) = std::mem::take(&mut self.unconfirmed);
        for attempt in attempts {
            self.open.remove(&attempt);
        }
        self.stored.extend(messages);
    }

    /// Whether any attempt's status is yet to be stored.
    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Sends what is posted and gives the replies that have come, waiting up to `max_wait` if there is nothing to do.
    /// A reply can be given twice. `remaining` is how many requests the stage still needs, which workers share out.
    pub fn exchange(&mut self, remaining: u64, max_wait: Duration) -> Result<Vec<Reply>> {
        let is_idle = (self.outbox.is_empty() && !self.needs_turn) || self.database.age().is_none();
        if is_idle {
            self.needs_turn |= !self.database.wait(max_wait, None).is_empty() || self.workers_are_taking;
        }
        if self.database.age().is_none() {
            self.watched = None;
        }
        if self.watched.is_none_or(|watched| watched.elapsed() >= WATCH_EVERY) {
            let vanished = self.watch()?;
            if !vanished.is_empty() || self.watched.is_none() {
                self.unconfirmed.0.extend(&vanished);
                return Ok(vanished
                    .into_iter()
                    .map(|attempt| Reply { attempt, worker: None, status: AttemptStatus::Lost })
                    .collect());
            }
            self.needs_turn = true;
        }
        if self.outbox.is_empty() && !self.needs_turn {
            return Ok(Vec::new());
        }
        std::thread::sleep(MIN_TURN.saturating_sub(self.turned.elapsed()));
        self.turn(remaining)
    }

    fn turn(&mut self, remaining: u64) -> Result<Vec<Reply>> {
        self.turned = Instant::now();
        let requests = Vec::from_iter(
            self.outbox.iter().take(fitting(BATCH, self.outbox.iter().map(|request| request.body.len()))),
        );
        let turn = sqlx::query_as::<_, ReplyRow>("SELECT * FROM folkways.turn($1, $2, $3, $4, $5, $6, $7, $8)")
            .bind(self.id.0)
            .bind(self.capability.channel())
            .bind(remaining.max(self.open.len() as u64).cast_signed())
            .bind(&self.stored)
            .bind(Vec::from_iter(requests.iter().map(|request| request.attempt)))
            .bind(Vec::from_iter(requests.iter().map(|request| request.body.as_str())))
            .bind(Vec::from_iter(requests.iter().map(|request| request.interval.as_secs_f64())))
            .bind(BATCH as i32);
        let (id, is_withdrawing, posted) = (self.id.0, self.is_withdrawing, requests.len());
        let turned = self.database.call(async |connection| {
            let rows = turn.fetch_all(&mut *connection).await?;
            if is_withdrawing {
                sqlx::query("SELECT folkways.withdraw($1)").bind(id).execute(&mut *connection).await?;
            }
            let count = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM folkways.leases WHERE run = $1").bind(id);
            Ok((rows, count.fetch_one(connection).await?))
        })?;
        let Some((rows, working)) = turned else { return Ok(Vec::new()) };
        self.outbox.drain(..posted);
        self.unvacuumed += std::mem::take(&mut self.stored).len();
        self.workers_are_taking = posted > 0 || working as usize > self.working;
        let bytes: usize = rows.iter().flat_map(|row| &row.4).map(String::len).sum();
        (self.working, self.needs_turn) = (working as usize, rows.len() == BATCH || bytes >= CALL_BYTES);
        self.unconfirmed = rows.iter().map(|row| (row.1.cast_unsigned(), row.0)).unzip();
        Ok(rows.into_iter().map(Reply::from).collect())
    }

    /// Ends dead workers' leases and reads the list of workers. Gives the attempts that the database has no trace of.
    fn watch(&mut self) -> Result<Vec<u64>> {
        let (id, heard) = (self.id.0, self.database.age().unwrap_or_default().as_secs_f64());
        let open = self.watched.is_none().then(|| {
            let open =
                sqlx::query("SELECT folkways.open($1, $2, $3, $4, $5, $6)").bind(id).bind(self.capability.to_string());
            open.bind(&self.dataset.name).bind(&self.dataset.digest).bind(*PROCESS).bind(self.is_paced)
        });
        let vacuum = (self.unvacuumed >= VACUUM_EVERY).then(|| {
            self.unvacuumed = 0;
            let tables = format!("folkways.leases, pgmq.q_folkways_{id}_requests, pgmq.q_folkways_{id}_replies");
            format!("VACUUM (SKIP_LOCKED, TRUNCATE false) {tables}")
        });
        let seen = self.database.call(async |connection| {
            if let Some(open) = open {
                open.execute(&mut *connection).await?;
            }
            if let Some(vacuum) = vacuum {
                connection.execute(vacuum.as_str()).await?;
            }
            sqlx::query("SELECT folkways.expire($1, $2)").bind(id).bind(heard).execute(&mut *connection).await?;
            let held = sqlx::query_scalar::<_, i64>("SELECT waiting + working + uncollected FROM folkways.depth($1)");
            Ok((held.bind(id).fetch_one(&mut *connection).await?, WorkerList::read(connection).await?))
        })?;
        self.watched = seen.is_some().then(Instant::now);
        let Some((held, workers)) = seen else { return Ok(Vec::new()) };
        self.workers = workers;
        if self.has_open() && !self.is_withdrawing {
            self.wait_notifier.update(&self.workers, &self.capability, &self.place, &self.control);
        }
        let unposted = self.outbox.front().map_or(u64::MAX, |request| request.attempt.cast_unsigned());
        Ok(if held == 0 { self.open.range(..unposted).copied().collect() } else { Vec::new() })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let is_wanted = self.has_open() && self.capability.task == super::Task::Chat;
        let sql = if is_wanted { "SELECT folkways.withdraw($1)" } else { "SELECT folkways.close($1)" };
        debug!(run = self.id.0, kept = is_wanted, "leaving a run");
        let last = sqlx::query(sql).bind(self.id.0);
        // If this fails, a later run clears it away.
        let _ = self.database.call(async |connection| last.execute(connection).await);
    }
}
