//! A worker's handler for its chat model. It learns its own service's limits and accepted parameters.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use folkways_core::{Control, Error, Result, to_json};
use folkways_queue::{Capability, Done, HandlerState, Lease, LeaseId, Task, TaskHandler, Wakeup};

use super::admission::AdmissionControl;
use super::sender::Sender;
use super::wire::{QueuedRequest, Report};
use crate::backend::direct::{concurrency_for, start_transport};
use crate::backend::transport::{Attempt, Finished, ReplyHandle};
use crate::cost::budget::Stop;
use crate::hint::Hint;
use crate::model::Model;
use crate::rate_limit::limiter::RateLimit;
use crate::reply::completion::{Payload, parse_reply};
use crate::reply::fault::{Fault, FaultKind};
use crate::request::Request;
use crate::request::params::ApiParams;

pub struct ChatHandler {
    capability: Capability,
    model: Model,
    control: Control,
    wakeup: Wakeup,
    sender: Sender,
    admission: AdmissionControl,
    params: ApiParams,
    numbered: u64,
    in_flight: HashMap<u64, Sent>,
    results: (mpsc::Sender<Finished>, Receiver<Finished>),
    unsendable: Vec<Done>,
    /// Why no request can work here: an empty account, or an error.
    pub ending: Option<Result<Stop>>,
}

struct Sent {
    lease_id: LeaseId,
    request: Arc<Request>,
    params: ApiParams,
    is_new: bool,
}

impl ChatHandler {
    /// A model that the user did not name is loaded only when it is asked for, since the worker may be there to embed.
    pub fn start(model: Model, wakeup: &Wakeup, control: &Control) -> Result<Self> {
        let rate_limit = Arc::new(RateLimit::new(model.limits));
        let sender = if model.named {
            let transport = start_transport(&model, rate_limit.clone(), control)?;
            Sender::start(move || Ok(transport), control)
        } else {
            let (model, rate_limit, loading) = (model.clone(), rate_limit.clone(), control.clone());
            Sender::start(move || start_transport(&model, rate_limit, &loading), control)
        };
        Ok(Self {
            capability: Capability::new(Task::Chat, &model.name),
            control: control.clone(),
            wakeup: wakeup.clone(),
            sender,
            admission: AdmissionControl::new(rate_limit, concurrency_for(&model), !model.in_process()),
            params: ApiParams::of(&model),
            model,
            numbered: 0,
            in_flight: HashMap::new(),
            results: mpsc::channel(),
            unsendable: Vec::new(),
            ending: None,
        })
    }

    fn complete(&mut self, Finished { number, latency, result }: Finished) -> Option<Done> {
        let in_flight = self.in_flight.len();
        let Sent { lease_id, request, params, is_new } = self.in_flight.remove(&number)?;
        let replied = |body| Report::Replied { address: self.model.address().into(), params, body };
        // A body that may have been billed goes to the coordinator whatever it holds.
        let (paid, fault) = match result {
            None => return Some(Done { lease_id, report: None, is_answer: false }),
            Some(Err(fault)) => (None, Some(fault)),
            Some(Ok(body)) => {
                let parsed = parse_reply(&body);
                if parsed.reasoning_tokens > 0 {
                    self.params = self.params.after_reasoning(&request).unwrap_or(self.params);
                }
                let fault = match parsed.payload {
                    Payload::Error => Some(Fault::from_reply(200, &body, None)),
                    Payload::Nothing => Some(Fault::holds_nothing(&body)),
                    _ => None,
                };
                ((fault.is_none() || parsed.usage.is_some()).then(|| replied(body)), fault)
            }
        };
        tracing::debug!(lease = ?lease_id, ?latency, fault = ?fault.as_ref().map(|fault| fault.kind), "attempt ended");
        let (was_troubled, is_answer) = (self.admission.trouble().is_some(), fault.is_none());
        let unpaid = match fault {
            Some(fault) if !matches!(fault.kind, FaultKind::Refused | FaultKind::OutOfTokens) => {
                if !matches!(fault.kind, FaultKind::Unsupported(_) | FaultKind::LimitTooHigh) {
                    self.admission.failed(&fault, is_new, latency, in_flight);
                }
                self.report_on(fault, params, &request)
            }
            about_the_request => {
                self.admission.answered(latency, in_flight);
                about_the_request.map(Report::Failed)
            }
        };
        let service = format!("{} at {}", self.model.name, self.model.address());
        match (was_troubled, self.admission.trouble()) {
            (false, Some(trouble)) => {
                self.control.notice(format!("{service} is failing ({trouble}); trying one request now and then"));
            }
            (true, None) => self.control.notice(format!("{service} answers again")),
            _ => {}
        }
        Some(Done { lease_id, report: paid.or(unpaid).as_ref().map(to_json), is_answer })
    }

    /// `None` gives the request back, since the fault has nothing to do with it.
    fn report_on(&mut self, fault: Fault, asked_in: ApiParams, request: &Request) -> Option<Report> {
        let (ending, had_answered) = match fault.kind {
            FaultKind::Unreachable => return None,
            FaultKind::Unsupported(_) if asked_in != self.params => return None,
            FaultKind::Unsupported(feature) if let Some((params, change)) = self.params.without(feature, request) => {
                tracing::debug!(?feature, change, "adapted the request");
                self.params = params;
                change
                    .into_iter()
                    .for_each(|it| self.control.notice(format!("{} does not support {it}", self.model.name)));
                return None;
            }
            FaultKind::Fatal(_) if self.model.in_process() && self.control.check().is_err() => return None,
            FaultKind::EmptyAccount => (Ok(Stop::EmptyAccount { message: fault.message.clone() }), false),
            FaultKind::Fatal(hint) if hint != Hint::TooLarge => (
                Err::<Stop, Error>(self.model.unusable(&fault.message, self.model.hint(hint))),
                self.admission.has_answered,
            ),
            _ => return Some(Report::Failed(fault.of_one_worker())),
        };
        let is_first = self.ending.is_none();
        self.ending.get_or_insert(ending);
        Some(Report::Stopped { reason: fault.message, had_answered: had_answered && is_first })
    }

    fn refuse(&mut self, lease_id: LeaseId, why: String) {
        let report = Report::Failed(Fault::new(FaultKind::Invalid, why));
        self.unsendable.push(Done { lease_id, report: Some(to_json(&report)), is_answer: false });
        self.wakeup.notify_one();
    }
}

impl TaskHandler for ChatHandler {
    fn capability(&self) -> &Capability {
        &self.capability
    }

    fn capacity(&mut self) -> usize {
        self.admission.capacity(Instant::now(), self.in_flight.len())
    }

    fn start(&mut self, Lease { lease_id, body, due }: Lease) {
        let (is_new, request) = match serde_json::from_str::<QueuedRequest<'_>>(&body) {
            Ok(queued) => (queued.is_new, queued.into_request(&self.model, self.admission.limits())),
            Err(error) => {
                return self.refuse(lease_id, format!("a worker cannot read it ({error}). Run one version everywhere"));
            }
        };
        let (max_tokens, weight) = (request.max_tokens, request.weight(request.max_tokens, self.admission.limits()));
        if let Some(why_too_large) = self.admission.limits().why_too_large(weight) {
            // So that a worker whose limit fits no request counts as failing, and leaves them to others.
            self.admission.failed(&Fault::new(FaultKind::Invalid, &why_too_large), is_new, Default::default(), 1);
            return self.refuse(lease_id, format!("{why_too_large}. {}", Hint::TooLarge));
        }
        self.numbered += 1;
        let request = Arc::new(request);
        self.in_flight.insert(self.numbered, Sent { lease_id, request: request.clone(), params: self.params, is_new });
        let (results, wakeup) = (self.results.0.clone(), self.wakeup.clone());
        let handle = ReplyHandle::new(self.numbered, move |finished| {
            if results.send(finished).is_ok() {
                wakeup.notify_one();
            }
        });
        let attempt = Attempt { request, params: self.params, max_tokens };
        self.sender.send(self.admission.schedule(due, weight), attempt, handle);
    }

    fn finished(&mut self) -> Vec<Done> {
        let mut done = std::mem::take(&mut self.unsendable);
        while let Ok(finished) = self.results.1.try_recv() {
            done.extend(self.complete(finished));
        }
        done
    }

    fn state(&self) -> HandlerState {
        match self.admission.trouble() {
            _ if self.ending.is_some() => HandlerState::Fatal,
            Some(trouble) => HandlerState::Failing(trouble.into()),
            None => HandlerState::Healthy,
        }
    }
}
