//! A worker's lane for embedding or for the local judge: one part at a time, on a thread of its own.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use folkways_core::{Control, Error, ErrorKind, to_json};

use super::inference::{Computed, Computer};
use super::station::{Bell, Condition, Done, Lane, Lease};
use super::{Skill, Task};

pub struct InferenceLane {
    skill: Skill,
    leases: Sender<Lease>,
    results: Receiver<(Done, Option<Error>)>,
    is_busy: bool,
    /// Why its model cannot be loaded here.
    pub failure: Option<Error>,
}

impl InferenceLane {
    pub fn start(task: Task, embedder: &str, bell: &Bell, control: &Control) -> Self {
        let mut computer = Computer::new(embedder);
        let ((leases, taken), (finished, results)) = (mpsc::channel::<Lease>(), mpsc::channel());
        let (skill, bell, control) = (computer.skill(task), bell.clone(), control.clone());
        thread::spawn(move || {
            for Lease { ticket, body, .. } in taken {
                let inputs = serde_json::from_str(&body).map_err(Error::service);
                let computed = inputs.and_then(|inputs| computer.compute(&inputs, &control));
                let (report, failure): (Option<Computed>, _) = match computed {
                    Ok(values) => (Some(Ok(values.iter().map(hex::encode).collect())), None),
                    Err(error) if error.kind() == ErrorKind::Interrupted => (None, None),
                    Err(error) if error.kind() == ErrorKind::LocalModel && !computer.has_loaded() => {
                        control.notice(format!("leaving the task `{task}` to others: {error}"));
                        (None, Some(error))
                    }
                    Err(error) => (Some(Err(error.to_string())), None),
                };
                let done =
                    Done { ticket, is_answer: matches!(report, Some(Ok(_))), report: report.as_ref().map(to_json) };
                if finished.send((done, failure)).is_ok() {
                    bell.notify_one();
                }
            }
        });
        Self { skill, leases, results, is_busy: false, failure: None }
    }
}

impl Lane for InferenceLane {
    fn skill(&self) -> &Skill {
        &self.skill
    }

    fn room(&mut self) -> usize {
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
            Err(mpsc::TryRecvError::Disconnected) => panic!("the thread of {} has died", self.skill.model),
        }
    }

    fn condition(&self) -> Condition {
        if self.failure.is_some() { Condition::Closed } else { Condition::Sound }
    }
}
