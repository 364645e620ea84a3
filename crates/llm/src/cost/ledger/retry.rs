//! What becomes of a request after an attempt: it is delivered, adapted, retried or set aside, or it ends the run.

use std::time::Duration;

use folkways_core::setting::{MAX_OUTPUT_TOKENS, REASONING_EFFORT};
use folkways_core::{Error, Result};
use folkways_inference::Shape;
use folkways_store::Purpose;
use tracing::debug;

use super::{Job, Next, RequestLedger, Settled, Terms};
use crate::cost::budget::Stop;
use crate::hint::Hint;
use crate::reply::fault::{Fault, FaultKind};
use crate::reply::outcome::Outcome;
use crate::request::feature::Feature;
use crate::request::{PromptPrefix, Request, estimate_tokens};

/// New requests that can never work, before a stage that has had no answer gives up.
const MAX_PERMANENT_FAILURES: u32 = 12;

impl RequestLedger<'_> {
    pub fn decide(&mut self, job: &mut Job, terms: &Terms, settled: Settled) -> Result<Next> {
        let fault = match settled {
            Settled::Done(outcome) => return Ok(Next::Deliver(outcome)),
            Settled::OutOfTokens if self.make_room(job, terms) => return Ok(self.retry(job, Duration::ZERO)),
            Settled::OutOfTokens => Fault::new(
                FaultKind::Invalid,
                format!(
                    "the model used all {} output tokens, probably on reasoning, and gave no answer. \
                     Lower {REASONING_EFFORT} or raise {MAX_OUTPUT_TOKENS}",
                    terms.max_tokens
                ),
            ),
            Settled::Empty(_) if self.may_fill(job, terms) => return Ok(self.retry(job, Duration::ZERO)),
            Settled::Empty(fault) => Fault { kind: FaultKind::Invalid, ..fault },
            Settled::Failed(fault) => fault,
        };
        let is_raised = terms.max_tokens > self.usual_max_tokens(&job.request);
        match fault.kind {
            FaultKind::EmptyAccount => return Ok(Next::Stop(Stop::EmptyAccount { message: fault.message })),
            FaultKind::LimitTooHigh if self.lower_limit(job, terms) => return Ok(self.retry(job, Duration::ZERO)),
            FaultKind::Fatal(Hint::TooLarge) if is_raised && self.lower_limit(job, terms) => {
                return Ok(self.retry(job, Duration::ZERO));
            }
            FaultKind::Fatal(hint) => return Ok(Next::Abort(self.unusable(&fault.message, self.model.hint(hint)))),
            FaultKind::Unsupported(feature)
                if terms.params != self.learned.params || self.adapt(feature, &job.request) =>
            {
                return Ok(self.retry(job, Duration::ZERO));
            }
            FaultKind::Unsupported(Feature::Unnamed) => {
                self.learned.params = self.learned.params.without_guess();
                return Ok(Next::Abort(self.unusable(&fault.message, "Check the fields in the setting `body`")));
            }
            _ if fault.is_retryable() => {
                job.is_new = false;
                let backoff =
                    if fault.kind == FaultKind::RateLimited { job.backoff.refused() } else { job.backoff.failed() };
                if let Some(backoff) = backoff {
                    if self.traffic.last_failure.replace(fault.message.clone()).is_none() {
                        self.control.notice(format!("retrying a request: {}", fault.message));
                    }
                    return Ok(self.retry(job, fault.wait.unwrap_or(backoff)));
                }
            }
            _ => {}
        }
        self.set_aside(job, terms, fault)
    }

    fn set_aside(&mut self, job: &Job, terms: &Terms, fault: Fault) -> Result<Next> {
        self.store.replies().add_failure(job.asked(), false, &fault.message)?;
        self.failures.insert(job.key, false);
        debug!(request = %job.key, kind = ?fault.kind, "set aside until the next run");
        self.traffic.set_aside += 1;
        self.permanent_failures += u32::from(job.is_new);
        let fault = self.traffic.last_failure.insert(fault.message).clone();
        // The direct backend probes a failing service. A batch or workers would go through the whole job.
        if (terms.batched || self.workers.is_some())
            && self.traffic.answered == 0
            && self.permanent_failures >= MAX_PERMANENT_FAILURES
        {
            return Ok(Next::Abort(self.every_request_fails(&fault)));
        }
        Ok(Next::Deliver(Outcome::SetAside))
    }

    /// Learns from an attempt of `prompt` tokens that an earlier run submitted, so that the next batch does better.
    pub fn learn_from_earlier(&mut self, settled: &Settled, terms: &Terms, prompt: u64) {
        match settled {
            Settled::OutOfTokens if terms.can_grow => _ = self.raise_limit(terms.max_tokens, prompt, true),
            Settled::Failed(fault) if fault.kind == FaultKind::LimitTooHigh => {
                self.learned.output_limit.refused(lowered(terms.max_tokens), prompt);
            }
            Settled::Failed(Fault { kind: FaultKind::Unsupported(feature), .. })
                if terms.params == self.learned.params =>
            {
                // Only the parameters matter, and this stand-in has them all.
                let prefix = PromptPrefix::with_probabilities(self.model, Purpose::Verify, String::new(), 0.0);
                let shape = Shape::Record(Vec::new()).into();
                self.adapt(*feature, &Request { prefix, question: String::new(), sample: 0, shape, max_tokens: 0 });
            }
            _ => {}
        }
    }

    /// Changes the parameters of all later requests. False if there is nothing left to try.
    fn adapt(&mut self, feature: Feature, request: &Request) -> bool {
        let Some((params, change)) = self.learned.params.without(feature, request) else { return false };
        debug!(?feature, change, "adapted the request");
        self.learned.params = params;
        if let Some(change) = change {
            self.control.notice(format!("{} does not support {change}", self.model.name));
        }
        true
    }

    /// Whether a request whose reply was billed and empty is worth another try. Once can be chance, and a service that
    /// has never answered may be putting the answer to a response format out of sight.
    fn may_fill(&mut self, job: &mut Job, terms: &Terms) -> bool {
        job.empty_replies += 1;
        if job.empty_replies == 1 || terms.params != self.learned.params {
            return true;
        }
        let Some(params) = terms.params.without_format().filter(|_| self.learned.answers == 0) else { return false };
        self.learned.params = params;
        self.control.notice(format!(
            "the replies of {} are empty under a response format; asking for JSON in the prompt alone",
            self.model.name
        ));
        true
    }

    /// Whether another try at a request that ran out of tokens could end otherwise.
    fn make_room(&mut self, job: &mut Job, terms: &Terms) -> bool {
        let reasons_less = self.reasons_less(Some(&job.request), terms);
        // A batch takes a day, so it tries both at once.
        if terms.can_grow && (terms.batched || !reasons_less) {
            let prompt = estimate_tokens(job.request.bytes());
            job.max_tokens = Some(self.raise_limit(terms.max_tokens, prompt, job.max_tokens.is_none()));
        }
        terms.can_grow || reasons_less
    }

    /// What to allow a request of `prompt` tokens that used all of `max_tokens`.
    fn raise_limit(&mut self, max_tokens: u32, prompt: u64, is_first_time: bool) -> u32 {
        let raised = self.learned.output_limit.after(max_tokens, prompt);
        if is_first_time && !self.model.in_process() && self.learned.output_limit.share(raised) {
            self.control.notice(format!(
                "{} used all {max_tokens} output tokens before it finished, probably on reasoning; allowing {raised}. \
                 A lower {REASONING_EFFORT} would be cheaper, if it has one",
                self.model.name
            ));
        }
        raised
    }

    /// False if no answer would fit in less.
    fn lower_limit(&mut self, job: &mut Job, terms: &Terms) -> bool {
        let (lowered, usual) = (lowered(terms.max_tokens), job.request.max_tokens);
        // A prompt that leaves less than the usual says nothing about other prompts.
        if terms.max_tokens > usual {
            self.learned.output_limit.refused(lowered, estimate_tokens(job.request.bytes()));
        }
        job.most_tokens = lowered;
        lowered > usual / 2
    }

    pub fn every_request_fails(&self, cause: &str) -> Error {
        self.unusable(&format!("every request fails: {cause}"), "Once that is fixed, the same command resumes")
    }

    pub fn retry(&mut self, job: &Job, wait: Duration) -> Next {
        debug!(request = %job.key, ?wait, "retrying");
        self.traffic.retries += 1;
        self.unsaved.retries += 1;
        Next::Retry(wait)
    }
}

/// Small steps lose little of the room that there is, and a refusal costs nothing.
fn lowered(max_tokens: u32) -> u32 {
    max_tokens - max_tokens.div_ceil(5)
}
