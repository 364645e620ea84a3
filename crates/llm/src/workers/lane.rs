//! A worker's lane for its chat model. It learns its own service's limits and dialect, and keeps that service's troubles to itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use folkways_core::{Control, Error, Result, to_json};
use folkways_queue::{Bell, Condition, Done, Lane, Lease, Skill, Task, Ticket};

use super::restraint::Restraint;
use super::sender::Sender;
use super::wire::{Order, Report};
use crate::attempt::{Attempt, Finished, Receipt};
use crate::budget::Stop;
use crate::dialect::Dialect;
use crate::direct::{start_backend, window_for};
use crate::envelope::{Said, read_envelope};
use crate::fault::{Fault, FaultKind, TOO_LARGE};
use crate::model::Model;
use crate::pace::Pace;

pub struct ChatLane {
    skill: Skill,
    model: Model,
    control: Control,
    bell: Bell,
    sender: Sender,
    restraint: Restraint,
    dialect: Dialect,
    numbered: u64,
    flying: HashMap<u64, Sent>,
    results: (mpsc::Sender<Finished>, Receiver<Finished>),
    unsendable: Vec<Done>,
    /// Why no request can work here: an empty account, or an error.
    pub ending: Option<Result<Stop>>,
}

struct Sent {
    ticket: Ticket,
    dialect: Dialect,
    is_new: bool,
}

impl ChatLane {
    /// A model that the user did not name is loaded only when it is asked for, since the worker may be there to embed.
    pub fn start(model: Model, bell: &Bell, control: &Control) -> Result<Self> {
        let pace = Arc::new(Pace::new(model.limits));
        let sender = if model.named {
            let backend = start_backend(&model, pace.clone(), control)?;
            Sender::start(move || Ok(backend), control)
        } else {
            let (model, pace, loading) = (model.clone(), pace.clone(), control.clone());
            Sender::start(move || start_backend(&model, pace, &loading), control)
        };
        Ok(Self {
            skill: Skill::new(Task::Chat, &model.name),
            control: control.clone(),
            bell: bell.clone(),
            sender,
            restraint: Restraint::new(pace, window_for(&model), !model.in_process()),
            dialect: model.dialect(),
            model,
            numbered: 0,
            flying: HashMap::new(),
            results: mpsc::channel(),
            unsendable: Vec::new(),
            ending: None,
        })
    }

    fn land(&mut self, Finished { number, latency, result }: Finished) -> Option<Done> {
        let in_flight = self.flying.len();
        let Sent { ticket, dialect, is_new } = self.flying.remove(&number)?;
        let replied = |body| Report::Replied { address: self.model.address().into(), dialect, body };
        // A body that may have been billed goes to the coordinator whatever it holds.
        let (paid, fault) = match result {
            None => return Some(Done { ticket, report: None, is_answer: false }),
            Some(Err(fault)) => (None, Some(fault)),
            Some(Ok(body)) => {
                let envelope = read_envelope(&body);
                let fault = match envelope.said {
                    Said::Error => Some(Fault::from_reply(200, &body, None)),
                    Said::Nothing => Some(Fault::holds_nothing(&body)),
                    _ => None,
                };
                ((fault.is_none() || envelope.usage.is_some()).then(|| replied(body)), fault)
            }
        };
        let (was_troubled, is_answer) = (self.restraint.trouble().is_some(), fault.is_none());
        let unpaid = match fault {
            Some(fault) if !matches!(fault.kind, FaultKind::Refused | FaultKind::OutOfRoom) => {
                if !matches!(fault.kind, FaultKind::Unsupported(_)) {
                    self.restraint.failed(&fault, is_new, latency, in_flight);
                }
                self.report_on(fault, dialect)
            }
            about_the_request => {
                self.restraint.answered(latency, in_flight);
                about_the_request.map(Report::Failed)
            }
        };
        let service = format!("{} at {}", self.model.name, self.model.address());
        match (was_troubled, self.restraint.trouble()) {
            (false, Some(trouble)) => {
                self.control.notice(format!("{service} is failing ({trouble}); trying one request now and then"));
            }
            (true, None) => self.control.notice(format!("{service} answers again")),
            _ => {}
        }
        Some(Done { ticket, report: paid.or(unpaid).as_ref().map(to_json), is_answer })
    }

    /// `None` gives the request back, since the fault has nothing to do with it.
    fn report_on(&mut self, fault: Fault, asked_in: Dialect) -> Option<Report> {
        let (ending, had_answered) = match fault.kind {
            FaultKind::Unreachable => return None,
            FaultKind::Unsupported(_) if asked_in != self.dialect => return None,
            FaultKind::Unsupported(feature) if let Some((dialect, change)) = self.dialect.without(feature) => {
                self.dialect = dialect;
                self.control.notice(format!("{} does not support {change}", self.model.name));
                return None;
            }
            FaultKind::Fatal(_) if self.model.in_process() && self.control.check().is_err() => return None,
            FaultKind::EmptyAccount => (Ok(Stop::EmptyAccount { message: fault.message.clone() }), false),
            FaultKind::Fatal(cure) if cure != TOO_LARGE => {
                (Err::<Stop, Error>(self.model.unusable(&fault.message, cure)), self.restraint.has_answered)
            }
            _ => return Some(Report::Failed(fault.of_one_worker())),
        };
        let is_first = self.ending.is_none();
        self.ending.get_or_insert(ending);
        Some(Report::Stopped { reason: fault.message, had_answered: had_answered && is_first })
    }

    fn refuse(&mut self, ticket: Ticket, why: String) {
        let report = Report::Failed(Fault::new(FaultKind::Invalid, why));
        self.unsendable.push(Done { ticket, report: Some(to_json(&report)), is_answer: false });
        self.bell.notify_one();
    }
}

impl Lane for ChatLane {
    fn skill(&self) -> &Skill {
        &self.skill
    }

    fn room(&mut self) -> usize {
        self.restraint.room(Instant::now(), self.flying.len())
    }

    fn start(&mut self, Lease { ticket, body, due }: Lease) {
        let (is_new, request) = match serde_json::from_str::<Order<'_>>(&body) {
            Ok(order) => (order.is_new, order.into_request(&self.model, self.restraint.limits())),
            Err(error) => {
                return self.refuse(ticket, format!("a worker cannot read it ({error}). Run one version everywhere"));
            }
        };
        let (allowance, weight) = (request.allowance, request.weight(request.allowance));
        if let Some(objection) = self.restraint.limits().objection(weight) {
            // So that a worker whose limit fits no request counts as failing, and leaves them to others.
            self.restraint.failed(&Fault::new(FaultKind::Invalid, &objection), is_new, Default::default(), 1);
            return self.refuse(ticket, format!("{objection}. {TOO_LARGE}"));
        }
        self.numbered += 1;
        self.flying.insert(self.numbered, Sent { ticket, dialect: self.dialect, is_new });
        let (results, bell) = (self.results.0.clone(), self.bell.clone());
        let receipt = Receipt::new(self.numbered, move |finished| {
            if results.send(finished).is_ok() {
                bell.notify_one();
            }
        });
        let attempt = Attempt { request: Arc::new(request), dialect: self.dialect, allowance };
        self.sender.send(self.restraint.schedule(due, weight), attempt, receipt);
    }

    fn finished(&mut self) -> Vec<Done> {
        let mut done = std::mem::take(&mut self.unsendable);
        while let Ok(finished) = self.results.1.try_recv() {
            done.extend(self.land(finished));
        }
        done
    }

    fn condition(&self) -> Condition {
        match self.restraint.trouble() {
            _ if self.ending.is_some() => Condition::Fatal,
            Some(trouble) => Condition::Ailing(trouble.into()),
            None => Condition::Sound,
        }
    }
}
