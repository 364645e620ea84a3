//! One command's requests, to one model after another, and what they came to.

use std::collections::{HashMap, HashSet};

use crate::control::Control;
use crate::error::Result;
use crate::knowledge::Digest;
use crate::llm::{Caps, Channel, Forecast, Heard, Model, Request, Stop, Traffic};
use crate::store::Store;

pub struct Inquiry<'a> {
    pub store: &'a Store,
    pub control: &'a Control,
    pub is_dry: bool,
    caps: Caps,
    open: Option<(&'a Model, Channel<'a>)>,
    pub spent: Spent,
    /// Requests that failed, and that the next run asks again.
    pub set_aside: HashSet<Digest>,
}

#[derive(Default)]
pub struct Spent {
    pub traffic: Vec<Traffic>,
    pub stopped: Option<Stop>,
    /// What a dry run would have had to buy.
    pub forecasts: Vec<Forecast>,
    /// Replies that could not be read.
    pub unreadable: u64,
}

impl<'a> Inquiry<'a> {
    pub fn new(store: &'a Store, caps: Caps, is_dry: bool, control: &'a Control) -> Self {
        Self { store, control, is_dry, caps, open: None, spent: Spent::default(), set_aside: HashSet::new() }
    }

    /// A channel stays open while its model is asked, so that one which runs in process is loaded once.
    pub fn channel(&mut self, model: &'a Model) -> Result<&mut Channel<'a>> {
        let is_same = |open: &Model| std::ptr::eq(open, model) || open.in_process() && open.name == model.name;
        if self.open.as_ref().is_some_and(|open| !is_same(open.0)) {
            self.pause()?;
        }
        Ok(&mut match &mut self.open {
            Some(open) => open,
            none if self.is_dry || self.spent.stopped.is_some() => none.insert((model, Channel::dry(self.store))),
            none => none.insert((model, Channel::open(self.store, model, self.caps, self.control)?)),
        }
        .1)
    }

    /// The text of each reply, in order. Equal requests are bought once.
    pub fn ask(&mut self, model: &'a Model, label: &str, requests: &[Request]) -> Result<Vec<Heard<String>>> {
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
        let keys = Vec::from_iter(distinct.iter().map(Request::key));
        let heard = self.channel(model)?.ask(label, distinct)?;
        for (key, heard) in keys.into_iter().zip(&heard) {
            match heard {
                Heard::Failed if self.store.is_set_aside(key)? => self.set_aside.insert(key),
                _ => self.set_aside.remove(&key),
            };
        }
        let copy = |at: usize| match &heard[at] {
            Heard::Usable(text) => Heard::Usable(text.clone()),
            Heard::Failed => Heard::Failed,
            Heard::Pending => Heard::Pending,
        };
        Ok(places.into_iter().map(copy).collect())
    }

    /// Reads a reply, and counts it if it cannot be read.
    pub fn read<T>(&mut self, heard: Heard<String>, read: impl FnOnce(&str) -> Option<T>) -> Heard<T> {
        heard.and_then(|text| {
            let value = read(&text);
            self.spent.unreadable += u64::from(value.is_none());
            value
        })
    }

    /// Closes the channel, as must be done before anything else opens a gate.
    pub fn pause(&mut self) -> Result<()> {
        if let Some((model, channel)) = self.open.take() {
            if self.is_dry {
                self.spent.forecasts.push(channel.unbought().forecast(model, self.caps, self.store)?);
            }
            let (traffic, stopped) = channel.close();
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
