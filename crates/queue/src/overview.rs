//! What `status` shows of a queue.

use serde::Serialize;

use crate::Task;

#[derive(Serialize)]
pub struct Overview {
    pub address: String,
    /// Requests that no worker has taken, over all runs.
    pub depth: u64,
    pub in_flight: u64,
    pub workers: Vec<WorkerState>,
    pub runs: Vec<RunState>,
}

#[derive(Serialize)]
pub struct WorkerState {
    pub name: String,
    /// Its chat model.
    pub model: Option<String>,
    /// Empty while it drains.
    pub tasks: Vec<Task>,
    pub in_flight: u64,
    pub answered: u64,
    pub requests_per_minute: f64,
    pub trouble: Option<String>,
}

#[derive(Serialize)]
pub struct RunState {
    pub dataset: String,
    pub task: Task,
    pub model: String,
    /// Whether its coordinator has been heard from lately.
    pub active: bool,
    pub depth: u64,
    pub in_flight: u64,
    /// Replies that its coordinator has yet to store.
    pub uncollected: u64,
}
