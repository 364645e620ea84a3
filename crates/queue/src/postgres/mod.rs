//! The queue on PostgreSQL and pgmq. It carries text, and knows nothing of money.
//!
//! A coordinator opens a [`Run`], which has a pgmq queue each way. A worker takes a request off it for good and holds
//! a lease on it. Nothing is delivered twice: when a lease ends without a reply, the coordinator is told, and decides.

mod abandoned_run;
mod address;
mod database;
mod inference_handler;
mod overview;
mod rate_meter;
mod remote_inference;
mod run;
mod worker;
mod worker_list;

use std::fmt;
use std::process::Command;
use std::sync::LazyLock;

pub use abandoned_run::AbandonedRun;
pub use address::Address;
pub use inference_handler::InferenceHandler;
pub use remote_inference::RemoteInference;
pub use run::{AttemptStatus, DatasetId, Reply, Run, RunId};
pub use worker::{Done, HandlerState, Lease, LeaseId, TaskHandler, Wakeup, serve};
pub use worker_list::WorkerId;

use crate::Task;

/// What a run wants and a worker offers. They meet only when both parts are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Capability {
    pub task: Task,
    pub model: String,
}

impl Capability {
    pub fn new(task: Task, model: &str) -> Self {
        Self { task, model: storable(model) }
    }

    fn parse(text: &str) -> Option<Self> {
        let (task, model) = text.split_once(' ')?;
        Some(Self::new(task.parse().ok()?, model))
    }

    /// Where workers hear of new requests.
    fn channel(&self) -> String {
        format!("folkways_{}", folkways_core::Digest::of([self.to_string()]))
    }
}

/// As the database holds it.
impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.task, self.model)
    }
}

/// PostgreSQL's text cannot hold NUL. Requests and replies are safe from that, since they travel as JSON text.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// An id that is positive, so that it can be part of a table's name.
fn random_id() -> i64 {
    (rand::random::<u64>() >> 1).cast_signed()
}

static HOST: LazyLock<String> = LazyLock::new(|| {
    let asked = || String::from_utf8(Command::new("hostname").output().ok()?.stdout).ok();
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").ok().or_else(asked);
    name.map_or_else(|| "unnamed".into(), |name| storable(name.trim()))
});
