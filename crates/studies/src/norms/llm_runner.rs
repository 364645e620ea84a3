//! Sends one command's requests to its models, one model at a time, and sums their traffic.

use std::collections::HashMap;

use folkways_core::{Control, Result};
use folkways_llm::{Caps, Forecast, Model, ModelSession, ReplyState, Request, Stop, Traffic};
use folkways_store::Store;

pub struct LlmRunner<'a> {
    pub store: &'a Store,
    pub control: &'a Control,
    pub is_dry: bool,
    caps: Caps,
    open: Option<(&'a Model, ModelSession<'a>)>,
    pub spent: Spent,
}

#[derive(Default)]
pub struct Spent {
    pub traffic: Vec<Traffic>,
    pub stopped: Option<Stop>,
    /// The uncached requests of a dry run.
    pub forecasts: Vec<Forecast>,
    /// Replies that could not be read.
    pub unreadable: u64,
}

impl<'a> LlmRunner<'a> {
    pub fn new(store: &'a Store, caps: Caps, is_dry: bool, control: &'a Control) -> Self {
        Self { store, control, is_dry, caps, open: None, spent: Spent::default() }
    }

    /// The session for `model`. It stays open until another model is asked, so that the embedded LLM is loaded once.
    pub fn session(&mut self, model: &'a Model) -> Result<&mut ModelSession<'a>> {
        let is_same = |open: &Model| std::ptr::eq(open, model) || open.in_process() && open.name == model.name;
        if self.open.as_ref().is_some_and(|open| !is_same(open.0)) {
            self.pause()?;
        }
        Ok(&mut match &mut self.open {
            Some(open) => open,
            none if self.is_dry || self.spent.stopped.is_some() => none.insert((model, ModelSession::dry(self.store))),
            none => none.insert((model, ModelSession::open(self.store, model, self.caps, self.control)?)),
        }
        .1)
    }

    /// Parses each reply with `read`, in order. Equal requests are sent once.
    pub fn ask<T>(
        &mut self,
        model: &'a Model,
        label: &str,
        requests: &[Request],
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<ReplyState<T>>> {
        let (mut places, mut distinct) = (HashMap::new(), Vec::new());
        let mut place = |request: &Request| {
            *places.entry(request.key()).or_insert_with(|| {
                distinct.push(request.clone());
                distinct.len() - 1
            })
        };
        let places = Vec::from_iter(requests.iter().map(&mut place));
        if distinct.is_empty() {
            return Ok(Vec::new());
        }
        let replies = self.session(model)?.ask_for(label, distinct, &|text| read(text).is_some())?;
        let mut counted = |text: String| {
            let value = read(&text);
            self.spent.unreadable += u64::from(value.is_none());
            value
        };
        Ok(places.into_iter().map(|at| replies[at].clone().and_then(&mut counted)).collect())
    }

    /// Closes the current session. Call it before anything else opens an LLM client.
    pub fn pause(&mut self) -> Result<()> {
        if let Some((model, session)) = self.open.take() {
            if self.is_dry {
                self.spent.forecasts.push(session.uncached().forecast(model, self.caps, self.store)?);
            }
            let (traffic, stopped) = session.close();
            self.spent.add(traffic, stopped);
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<Spent> {
        self.pause()?;
        Ok(self.spent)
    }
}

impl Spent {
    pub fn add(&mut self, traffic: Traffic, stopped: Option<Stop>) {
        self.traffic.push(traffic);
        self.stopped = self.stopped.take().or(stopped);
    }
}
