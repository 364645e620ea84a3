//! The crawl frontier: the names that replies mention, and which of them to ask about next.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

pub use folkways_core::FastMap;
use folkways_core::{CultureKind, Digest, NameResolver, Result};
use folkways_store::{NameId, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Concept,
    Culture,
}

/// The id of a concept or a culture, shared by its spellings. Ids depend on the order of arrival, so no decision may
/// depend on them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Named(pub u32);

#[derive(Default)]
struct State {
    /// Whether this run has asked about it.
    asked: bool,
    /// The spelling that an earlier crawl used, whose replies are cached.
    asked_as: Option<NameId>,
}

/// A name that has been mentioned and not asked about.
pub struct Candidate {
    pub side: Side,
    pub name: String,
    pub mentions: u32,
    /// The spelling under which an earlier run asked about it.
    pub asked_as: Option<NameId>,
}

pub struct Frontier<'a> {
    side: Side,
    store: &'a Store,
    names: &'a NameResolver,
    by_key: FastMap<u64, Named>,
    /// What each spelling names, and how often it was mentioned.
    spellings: FastMap<NameId, (Named, u32)>,
    states: Vec<State>,
    /// The names that this run has asked about, in order.
    pub asked: Vec<String>,
}

impl<'a> Frontier<'a> {
    pub fn new(
        side: Side,
        store: &'a Store,
        names: &'a NameResolver,
        asked_before: impl IntoIterator<Item = NameId>,
    ) -> Result<Self> {
        let mut frontier = Self {
            side,
            store,
            names,
            by_key: FastMap::default(),
            spellings: FastMap::default(),
            states: Vec::new(),
            asked: Vec::new(),
        };
        for spelling in asked_before {
            let named = frontier.named(&store.raw().name(spelling)?);
            frontier.states[named.0 as usize].asked_as.get_or_insert(spelling);
            frontier.spellings.insert(spelling, (named, 0));
        }
        Ok(frontier)
    }

    pub fn named(&mut self, name: &str) -> Named {
        let key = match self.side {
            Side::Concept => Digest::of([self.names.concept_key(name)]),
            Side::Culture => Digest::of([self.names.gazetteer.resolve(name).key.as_str()]),
        };
        *self.by_key.entry(key.short()).or_insert_with(|| {
            self.states.push(State::default());
            Named(self.states.len() as u32 - 1)
        })
    }

    pub fn mention(&mut self, spelling: NameId) -> Result<Named> {
        if let Some((named, mentions)) = self.spellings.get_mut(&spelling) {
            *mentions += 1;
            return Ok(*named);
        }
        let named = self.named(&self.store.raw().name(spelling)?);
        self.spellings.insert(spelling, (named, 1));
        Ok(named)
    }

    /// Marks a name as asked, and returns the spelling to use: the cached one, if there is one.
    pub fn take(&mut self, name: &str) -> Result<Arc<str>> {
        let named = self.named(name);
        let state = &mut self.states[named.0 as usize];
        if !std::mem::replace(&mut state.asked, true) {
            self.asked.push(name.into());
        }
        Ok(match state.asked_as {
            Some(spelling) => self.store.raw().name(spelling)?.into(),
            None => name.into(),
        })
    }

    /// Each name under its usual spelling, in no order.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        let mut found: HashMap<Named, (u32, (Reverse<u32>, String))> = HashMap::new();
        for (&spelling, &(named, mentions)) in &self.spellings {
            if self.states[named.0 as usize].asked || mentions == 0 {
                continue;
            }
            let rank = (Reverse(mentions), self.store.raw().name(spelling)?);
            match found.entry(named) {
                Entry::Vacant(entry) => drop(entry.insert((mentions, rank))),
                Entry::Occupied(mut entry) => {
                    let (total, best) = entry.get_mut();
                    *total += mentions;
                    *best = rank.min(best.clone());
                }
            }
        }
        let candidate = |(named, (mentions, (_, name))): (Named, (u32, (_, String)))| {
            let asked_as = self.states[named.0 as usize].asked_as;
            Candidate { side: self.side, name: self.usual(name), mentions, asked_as }
        };
        Ok(found.into_iter().map(candidate).collect())
    }

    fn usual(&self, name: String) -> String {
        match self.side {
            Side::Concept => self.names.concept(&name).to_owned(),
            Side::Culture => Some(self.names.gazetteer.resolve(&name))
                .filter(|culture| culture.kind != CultureKind::Unknown)
                .map_or(name, |culture| culture.name),
        }
    }
}
