//! How long work reports its progress and learns that it should stop.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

/// Receives a job's progress and can cancel it. Clones share one job.
#[derive(Clone)]
pub struct Control {
    observer: Arc<dyn Fn(Progress<'_>) + Send + Sync>,
    cancellation: CancellationToken,
    tasks_begun: Arc<AtomicU64>,
    /// How long a caution waits for someone who is watching to cancel.
    grace: Duration,
}

/// One thing that a running job has to say.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A piece of work of known size began. Tasks can nest.
    #[non_exhaustive]
    Began {
        /// Names the task in later events.
        task: TaskId,
        /// What is being done, in a few words.
        label: &'a str,
        /// How much there is to do.
        total: u64,
        /// What `total` counts.
        unit: Unit,
    },
    /// More of a task is done.
    #[non_exhaustive]
    Advanced {
        /// The task.
        task: TaskId,
        /// How much more.
        by: u64,
    },
    /// A task's running figures changed, such as spend and retries.
    #[non_exhaustive]
    Detail {
        /// The task.
        task: TaskId,
        /// The figures, on one line.
        text: &'a str,
    },
    /// A task finished or was given up.
    #[non_exhaustive]
    Ended {
        /// The task.
        task: TaskId,
    },
    /// Something that the user should read. It may quote a service or a model.
    Notice(&'a str),
}

/// Tells one task's events from another's.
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
        Self { observer, cancellation, tasks_begun: Arc::default(), grace: Duration::ZERO }
    }

    pub(crate) fn with_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Asks the job to stop. What it has finished is kept, and running it again resumes.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub(crate) fn check(&self) -> Result<(), Cancelled> {
        if self.cancellation.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    pub(crate) async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }

    pub(crate) fn notice(&self, text: impl AsRef<str>) {
        (self.observer)(Progress::Notice(text.as_ref()));
    }

    /// A notice of a step that may be a mistake. It waits and does not ask, so that no script hangs.
    pub(crate) fn caution(&self, text: impl AsRef<str>) -> Result<(), Cancelled> {
        match self.grace.as_secs() {
            0 => self.notice(text),
            seconds => self.notice(format!("{}. This starts in {seconds} s, unless you press Ctrl-C", text.as_ref())),
        }
        let began = Instant::now();
        while began.elapsed() < self.grace && self.check().is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
        self.check()
    }

    pub(crate) fn begin(&self, label: &str, total: u64, unit: Unit) -> Task {
        let task = TaskId(self.tasks_begun.fetch_add(1, Ordering::Relaxed));
        (self.observer)(Progress::Began { task, label, total, unit });
        Task { id: task, control: self.clone() }
    }
}

/// Reports to nobody.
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
pub(crate) struct Task {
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_caution_can_be_cancelled_while_it_waits() {
        let (said, heard) = mpsc::channel();
        let control = Control::new(move |event| said.send(format!("{event:?}")).unwrap());
        assert_eq!(control.caution("careful"), Ok(()));
        assert_eq!(heard.recv().unwrap(), r#"Notice("careful")"#);

        let watched = control.clone().with_grace(Duration::from_secs(3600));
        let waiting = std::thread::spawn(move || watched.caution("careful"));
        assert!(heard.recv().unwrap().contains("careful. This starts in 3600 s"));
        control.cancel();
        assert_eq!(waiting.join().unwrap(), Err(Cancelled));
    }
}
