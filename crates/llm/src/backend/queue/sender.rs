//! Hands each attempt to the transport at its time, from a thread of its own, which the database cannot hold up.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use folkways_core::{Control, ErrorKind, Result};

use crate::backend::transport::{Attempt, ReplyHandle, Transport};
use crate::hint::Hint;
use crate::reply::fault::{Fault, FaultKind};

pub struct Sender(mpsc::Sender<(Instant, Attempt, ReplyHandle)>);

impl Sender {
    /// `start` is called at the first attempt. Once `control` is cancelled, attempts come back as unsent.
    pub fn start(start: impl FnOnce() -> Result<Box<dyn Transport>> + Send + 'static, control: &Control) -> Self {
        let (queue, attempts) = mpsc::channel::<(Instant, Attempt, ReplyHandle)>();
        let control = control.clone();
        thread::spawn(move || {
            let transport = std::cell::LazyCell::new(start);
            for (at, attempt, handle) in attempts {
                thread::sleep(at.saturating_duration_since(Instant::now()));
                if control.check().is_err() {
                    continue;
                }
                match &*transport {
                    Ok(transport) => transport.send(attempt, handle),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => handle.finish(Err(Fault::new(FaultKind::Fatal(Hint::CannotLoad), error.to_string()))),
                }
            }
        });
        Self(queue)
    }

    pub fn send(&self, at: Instant, attempt: Attempt, handle: ReplyHandle) {
        // A worker that lived on would take every request and give it back.
        self.0.send((at, attempt, handle)).expect("the thread that sends requests is alive");
    }
}
