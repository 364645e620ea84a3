//! Progress reporting and cancellation for long jobs.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

/// Receives a job's progress and can cancel it. Clones share one job.
#[derive(Clone)]
pub struct Control {
    observer: Arc<dyn Fn(Progress<'_>) + Send + Sync>,
    cancellation: CancellationToken,
    tasks_begun: Arc<AtomicU64>,
    confirm: Option<Confirm>,
}

/// Asks the user for a yes or a no. It must return once the job is cancelled.
pub type Confirm = fn(&str, &Control) -> bool;

/// An event from a running job.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// A piece of work of known size began. Tasks can nest.
    Began {
        /// Identifies the task in later events.
        task: TaskId,
        /// What is being done, in a few words.
        label: &'a str,
        /// How much there is to do.
        total: u64,
        /// What `total` counts.
        unit: Unit,
    },
    /// More of a task is done.
    Advanced {
        /// The task.
        task: TaskId,
        /// How much more.
        by: u64,
    },
    /// A task's running figures changed, such as spend and retries.
    Detail {
        /// The task.
        task: TaskId,
        /// The figures, on one line.
        text: &'a str,
    },
    /// A task finished or was given up.
    Ended {
        /// The task.
        task: TaskId,
    },
    /// Something that the user should read. It may quote a service or a model.
    Notice(&'a str),
}

/// Identifies a task across its events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskId(u64);

/// What a task counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Requests, rows, sentences and the like.
    Items,
    /// Bytes of a download.
    Bytes,
}

/// The job was cancelled through its [`Control`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;

impl Control {
    /// Sends each event to `observer`, which may be called from any thread.
    pub fn new(observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        let (observer, cancellation) = (Arc::new(observer), CancellationToken::new());
        Self { observer, cancellation, tasks_begun: Arc::default(), confirm: None }
    }

    pub fn with_confirm(self, confirm: Option<Confirm>) -> Self {
        Self { confirm, ..self }
    }

    /// Asks the job to stop. What it has finished is kept, and running it again resumes.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancellation.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }

    pub fn notice(&self, text: impl AsRef<str>) {
        (self.observer)(Progress::Notice(text.as_ref()));
    }

    /// Asks the user a question. `None` if the job is not interactive.
    pub fn ask(&self, question: &str) -> Result<Option<bool>, Cancelled> {
        let answer = self.confirm.map(|ask| ask(question, self));
        self.check().map(|()| answer)
    }

    pub fn begin(&self, label: &str, total: u64, unit: Unit) -> Task {
        let task = TaskId(self.tasks_begun.fetch_add(1, Ordering::Relaxed));
        (self.observer)(Progress::Began { task, label, total, unit });
        Task { id: task, control: self.clone() }
    }
}

/// Discards all events.
impl Default for Control {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("cancelled", &self.cancellation.is_cancelled()).finish_non_exhaustive()
    }
}

/// A piece of work in progress. Dropping it ends it.
pub struct Task {
    id: TaskId,
    control: Control,
}

impl Task {
    pub fn advance(&self, by: u64) {
        (self.control.observer)(Progress::Advanced { task: self.id, by });
    }

    pub fn detail(&self, text: &str) {
        (self.control.observer)(Progress::Detail { task: self.id, text });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        (self.control.observer)(Progress::Ended { task: self.id });
    }
}
