//! A worker's handler for embedding or for NLI: one part at a time, on a thread of its own.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use folkways_core::{Control, Error, ErrorKind, to_json};

use super::Capability;
use super::remote_inference::Computed;
use super::worker::{Done, HandlerState, Lease, TaskHandler, Wakeup};
use crate::{LocalInference, Task};

pub struct InferenceHandler {
    capability: Capability,
    leases: Sender<Lease>,
    results: Receiver<(Done, Option<Error>)>,
    is_busy: bool,
    /// Why its model cannot be loaded here.
    pub failure: Option<Error>,
}

impl InferenceHandler {
    pub fn start(task: Task, embedder: &str, wakeup: &Wakeup, control: &Control) -> Self {
        let mut models = LocalInference::new(embedder);
        let ((leases, taken), (finished, results)) = (mpsc::channel::<Lease>(), mpsc::channel());
        let (capability, wakeup, control) = (models.capability(task), wakeup.clone(), control.clone());
        thread::spawn(move || {
            for Lease { lease_id, body, .. } in taken {
                let inputs = serde_json::from_str(&body).map_err(Error::service);
                let computed = inputs.and_then(|inputs| models.compute(&inputs, &control));
                let (report, failure): (Option<Computed>, _) = match computed {
                    Ok(values) => (Some(Ok(values.iter().map(hex::encode).collect())), None),
                    Err(error) if error.kind() == ErrorKind::Interrupted => (None, None),
                    Err(error) if error.kind() == ErrorKind::LocalModel && !models.has_loaded() => {
                        control.notice(format!("leaving the task `{task}` to others: {error}"));
                        (None, Some(error))
                    }
                    Err(error) => (Some(Err(error.to_string())), None),
                };
                let done =
                    Done { lease_id, is_answer: matches!(report, Some(Ok(_))), report: report.as_ref().map(to_json) };
                if finished.send((done, failure)).is_ok() {
                    wakeup.notify_one();
                }
            }
        });
        Self { capability, leases, results, is_busy: false, failure: None }
    }
}

impl TaskHandler for InferenceHandler {
    fn capability(&self) -> &Capability {
        &self.capability
    }

    fn capacity(&mut self) -> usize {
        usize::from(!self.is_busy && self.failure.is_none())
    }

    fn start(&mut self, lease: Lease) {
        self.is_busy = self.leases.send(lease).is_ok();
    }

    fn finished(&mut self) -> Vec<Done> {
        match self.results.try_recv() {
            Ok((done, failure)) => {
                (self.is_busy, self.failure) = (false, failure);
                vec![done]
            }
            Err(mpsc::TryRecvError::Empty) => Vec::new(),
            // A worker that lived on would keep its lease for ever.
            Err(mpsc::TryRecvError::Disconnected) => panic!("the thread of {} has died", self.capability.model),
        }
    }

    fn state(&self) -> HandlerState {
        if self.failure.is_some() { HandlerState::Closed } else { HandlerState::Healthy }
    }
}
