//! The requests of one asking that are under way, and when that asking is over.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use folkways_core::Result;

use super::books::{Job, Terms};
use super::budget::Stop;
use super::feed::Outcome;

/// How long an ending run waits for replies that are already paid for.
pub const GRACE: Duration = Duration::from_secs(5);

pub struct Flight<T> {
    pub flying: HashMap<u64, (Job<T>, Terms)>,
    /// Retries, by when they are due.
    pub waiting: BTreeMap<(Instant, u64), Job<T>>,
    pub outcomes: Vec<(T, Outcome)>,
    /// The cap that the last attempt did not fit under.
    pub blocked: Option<Stop>,
    /// Why nothing more is sent and, if that is an error, until when replies are waited for.
    pub ending: Option<(Result<Stop>, Instant)>,
}

impl<T> Flight<T> {
    pub fn new() -> Self {
        Self { flying: HashMap::new(), waiting: BTreeMap::new(), outcomes: Vec::new(), blocked: None, ending: None }
    }

    pub fn end(&mut self, cause: Result<Stop>) {
        self.end_within(GRACE, cause);
    }

    /// The first error stands, and a later one can only shorten the wait.
    pub fn end_within(&mut self, grace: Duration, cause: Result<Stop>) {
        let deadline = Instant::now() + grace;
        match &mut self.ending {
            Some((Err(_), earlier)) if cause.is_err() => *earlier = deadline.min(*earlier),
            Some(_) if cause.is_ok() => {}
            ending => *ending = Some((cause, deadline)),
        }
    }

    /// The asking's result, if it is over. Outcomes that were just `delivered` may have made room under a cap.
    pub fn conclusion(&mut self, is_dry: bool, delivered: bool) -> Option<Result<Option<Stop>>> {
        if !self.flying.is_empty() {
            return None;
        }
        match (self.ending.take(), self.blocked.take()) {
            (Some((cause, _)), _) => Some(cause.map(Some)),
            (None, Some(stop)) if !delivered => Some(Ok(Some(stop))),
            (None, _) => (is_dry && self.waiting.is_empty()).then_some(Ok(None)),
        }
    }

    /// It has failed or been interrupted, and has waited long enough for what is in flight.
    pub fn is_out_of_grace(&self) -> bool {
        self.ending.as_ref().is_some_and(|(cause, deadline)| cause.is_err() && Instant::now() > *deadline)
    }
}
