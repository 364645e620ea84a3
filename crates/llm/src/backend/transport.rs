//! Sending one attempt to a model from this process, which both the direct backend and a worker do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::reply::fault::Fault;
use crate::request::Request;
use crate::request::params::ApiParams;

pub struct Attempt {
    pub request: Arc<Request>,
    pub params: ApiParams,
    pub max_tokens: u32,
}

pub struct Finished {
    pub number: u64,
    pub latency: Duration,
    /// The reply's body. `None` means that the attempt was never sent.
    pub result: Option<Result<String, Fault>>,
}

/// Carries an attempt's result back. Dropping it unused reports that nothing was sent.
pub struct ReplyHandle {
    number: u64,
    started: Instant,
    result: Option<Result<String, Fault>>,
    /// Always there until the drop.
    report: Option<Box<dyn FnOnce(Finished) + Send>>,
}

impl ReplyHandle {
    pub fn new(number: u64, report: impl FnOnce(Finished) + Send + 'static) -> Self {
        Self { number, started: Instant::now(), result: None, report: Some(Box::new(report)) }
    }

    /// Marks the moment of sending. `meanwhile` is the result if the attempt is dropped from here on.
    pub fn start(&mut self, meanwhile: Fault) {
        self.started = Instant::now();
        self.result = Some(Err(meanwhile));
    }

    pub fn finish(mut self, result: Result<String, Fault>) {
        self.result = Some(result);
    }
}

impl Drop for ReplyHandle {
    fn drop(&mut self) {
        if let Some(report) = self.report.take() {
            report(Finished { number: self.number, latency: self.started.elapsed(), result: self.result.take() });
        }
    }
}

/// An HTTP service, or the embedded model.
pub trait Transport: Send {
    /// Starts the attempt and returns at once.
    fn send(&self, attempt: Attempt, handle: ReplyHandle);
}
