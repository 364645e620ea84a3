//! The living workers as a coordinator sees them, and what it says while none can do its work.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use folkways_core::Control;
use sqlx::PgConnection;

use super::{Capability, Task};

/// Workers that were started with the coordinator have joined by then.
const QUIET: Duration = Duration::from_secs(2);
const REMIND_EVERY: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorkerId(pub(super) i64);

struct Worker {
    id: WorkerId,
    name: String,
    capabilities: Vec<Capability>,
    trouble: Option<String>,
}

#[derive(Default)]
pub struct WorkerList(Vec<Worker>);

impl WorkerList {
    pub(super) async fn read(connection: &mut PgConnection) -> sqlx::Result<Self> {
        let sql = "SELECT id, name, skills, trouble FROM folkways.workers w WHERE folkways.is_alive(w) ORDER BY id";
        let rows: Vec<(i64, String, Vec<String>, Option<String>)> = sqlx::query_as(sql).fetch_all(connection).await?;
        let workers = rows.into_iter().map(|(id, name, capabilities, trouble)| {
            let capabilities = capabilities.iter().filter_map(|capability| Capability::parse(capability)).collect();
            Worker { id: WorkerId(id), name, capabilities, trouble }
        });
        Ok(Self(workers.collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn name(&self, id: WorkerId) -> Option<&str> {
        self.0.iter().find(|worker| worker.id == id).map(|worker| worker.name.as_str())
    }

    /// Those that offer `capability` and are not failing at it.
    pub fn available<'a>(&'a self, capability: &'a Capability) -> impl Iterator<Item = WorkerId> + 'a {
        let is_healthy = move |worker: &&Worker| worker.trouble.is_none() || capability.task != Task::Chat;
        self.offering(capability).filter(is_healthy).map(|worker| worker.id)
    }

    fn offering<'a>(&'a self, capability: &'a Capability) -> impl Iterator<Item = &'a Worker> {
        self.0.iter().filter(move |worker| worker.capabilities.contains(capability))
    }

    /// Why `capability` has to wait, if it does.
    fn reason_to_wait(&self, capability: &Capability, place: &str) -> Option<String> {
        if self.available(capability).next().is_some() {
            return None;
        }
        let model = &capability.model;
        if let Some(Worker { name, trouble: Some(trouble), .. }) = self.offering(capability).next() {
            return Some(format!("waiting: every worker for {model} is failing. {name} says: {trouble}"));
        }
        let offered =
            self.0.iter().flat_map(|worker| &worker.capabilities).filter(|other| other.task == capability.task);
        let others = Vec::from_iter(BTreeSet::from_iter(offered.map(|other| other.model.as_str()))).join(", ");
        let others = if others.is_empty() { others } else { format!(" There are workers for {others}.") };
        let flag = if capability.task == Task::Chat { format!(" --model {model}") } else { String::new() };
        Some(format!(
            "waiting: there is no worker for {model} at {place}.{others} Start one with `folkways worker --queue URL{flag}`"
        ))
    }
}

/// Tells the user of a wait for workers, when its reason changes and now and then.
#[derive(Default)]
pub struct WaitNotifier {
    since: Option<Instant>,
    told: Option<(String, Instant)>,
}

impl WaitNotifier {
    pub fn update(&mut self, workers: &WorkerList, capability: &Capability, place: &str, control: &Control) {
        let Some(reason) = workers.reason_to_wait(capability, place) else {
            if std::mem::take(self).told.is_some() {
                control.notice(format!("a worker for {} is ready", capability.model));
            }
            return;
        };
        let is_news = self.told.as_ref().is_none_or(|(told, when)| *told != reason || when.elapsed() > REMIND_EVERY);
        if is_news && self.since.get_or_insert_with(Instant::now).elapsed() >= QUIET {
            control.notice(&reason);
            self.told = Some((reason, Instant::now()));
        }
    }
}
