//! A stage's side of asking: it offers requests, and takes outcomes that are stored or newly bought.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use folkways_core::{Result, Task};
use folkways_store::{ReplyId, ReservedSpend};

use super::books::{Job, RequestLedger};
use super::request::Request;

/// Stored outcomes to hand over before the gate looks at anything else.
const STORED_AT_A_TIME: usize = 2000;
const REPORT_EVERY: Duration = Duration::from_millis(200);

#[derive(Debug, Clone)]
pub enum Outcome {
    Answered {
        reply: ReplyId,
        text: String,
    },
    /// The model or a content filter declined. It is not asked again.
    Refused,
    /// It kept failing. The next run asks again.
    SetAside,
}

/// The gate calls it from one thread, and outcomes come in any order.
pub trait Asker {
    type Tag;

    /// Whether to go through the remaining requests for stored answers once a cap has stopped the buying.
    const WANTS_ALL_STORED: bool = true;

    fn next(&mut self) -> Result<Option<(Self::Tag, Request)>>;

    /// Takes an outcome that is already stored. Its writes join a transaction.
    fn take(&mut self, tag: Self::Tag, outcome: Outcome) -> Result<()>;

    /// It wants nothing more, not even what it has offered and is yet to be sent.
    fn has_given_up(&self) -> bool {
        false
    }

    /// What must be left in the budget for later stages.
    fn held_back(&self) -> ReservedSpend {
        ReservedSpend::default()
    }

    /// What the replies have given, for the progress line.
    fn gain(&self) -> String {
        String::new()
    }
}

/// Stands between an asker and a backend, and answers from the store where it can.
pub(super) struct Feed<'a, A: Asker> {
    /// Requests that missed the store and have not been sent.
    pub fresh: VecDeque<Job<A::Tag>>,
    asker: &'a mut A,
    task: Task,
    remaining: u64,
    exhausted: bool,
    reported: Option<Instant>,
}

impl<'a, A: Asker> Feed<'a, A> {
    pub fn new(asker: &'a mut A, task: Task, total: u64) -> Self {
        Self { fresh: VecDeque::new(), asker, task, remaining: total, exhausted: false, reported: None }
    }

    /// The asker has no more requests.
    pub fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// Requests that have no outcome yet, drawn or not.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// Nothing is left to send.
    pub fn is_dry(&self) -> bool {
        self.exhausted && self.fresh.is_empty()
    }

    /// Hands over `outcomes`, then draws requests until `wanted` are fresh or it is time to look up.
    pub fn exchange(
        &mut self,
        books: &mut RequestLedger<'_>,
        outcomes: Vec<(A::Tag, Outcome)>,
        wanted: usize,
    ) -> Result<()> {
        let store = books.store;
        store.transaction(|| {
            let mut taken = outcomes.len();
            outcomes.into_iter().try_for_each(|(tag, outcome)| self.asker.take(tag, outcome))?;
            let enough = taken + STORED_AT_A_TIME;
            while !self.exhausted && !self.asker.has_given_up() && self.fresh.len() < wanted && taken < enough {
                let Some((tag, request)) = self.asker.next()? else {
                    self.exhausted = true;
                    break;
                };
                let key = request.key();
                match books.stored(key)? {
                    Some(outcome) => {
                        books.traffic.reused += u64::from(matches!(outcome, Outcome::Answered { .. }));
                        self.asker.take(tag, outcome)?;
                        taken += 1;
                    }
                    None => self.fresh.push_back(books.job(tag, request, key)?),
                }
            }
            self.task.advance(taken as u64);
            self.remaining = self.remaining.saturating_sub(taken as u64);
            Ok(())
        })?;
        if self.asker.has_given_up() {
            self.exhausted = true;
            self.fresh.clear();
        }
        books.budget.hold_back(self.asker.held_back());
        if self.reported.is_none_or(|reported| reported.elapsed() >= REPORT_EVERY) {
            self.task.detail(&books.summary(&self.asker.gain()));
            self.reported = Some(Instant::now());
        }
        Ok(())
    }
}
