//! Hands each attempt to the backend at its time, from a thread of its own, which the database cannot hold up.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use folkways_core::{Control, ErrorKind, Result};

use crate::attempt::{Attempt, Backend, Receipt};
use crate::fault::{Fault, FaultKind};

const CANNOT_LOAD: &str = "With `--tasks embed,judge` a worker needs no chat model";

pub struct Sender(mpsc::Sender<(Instant, Attempt, Receipt)>);

impl Sender {
    /// `start` is called at the first attempt. Once `control` is cancelled, attempts come back as unsent.
    pub fn start(start: impl FnOnce() -> Result<Box<dyn Backend>> + Send + 'static, control: &Control) -> Self {
        let (queue, attempts) = mpsc::channel::<(Instant, Attempt, Receipt)>();
        let control = control.clone();
        thread::spawn(move || {
            let backend = std::cell::LazyCell::new(start);
            for (at, attempt, receipt) in attempts {
                thread::sleep(at.saturating_duration_since(Instant::now()));
                if control.check().is_err() {
                    continue;
                }
                match &*backend {
                    Ok(backend) => backend.send(attempt, receipt),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => receipt.finish(Err(Fault::new(FaultKind::Fatal(CANNOT_LOAD), error.to_string()))),
                }
            }
        });
        Self(queue)
    }

    pub fn send(&self, at: Instant, attempt: Attempt, receipt: Receipt) {
        // A worker that lived on would take every request and give it back.
        self.0.send((at, attempt, receipt)).expect("the thread that sends requests is alive");
    }
}
