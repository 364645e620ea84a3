//! A compact index of earlier crawls' answers, so that resuming need not parse their replies again.

use std::collections::BTreeSet;

use folkways_core::Result;
use folkways_store::{FilterId, Mention, NameId, ReplyId, Store};

struct Entry {
    key: u64,
    reply: ReplyId,
    start: u32,
    count: u32,
}

#[derive(Default)]
pub struct History {
    /// By key.
    entries: Vec<Entry>,
    mentions: Vec<Mention>,
    replayed: usize,
    /// The spellings under which subjects were asked.
    pub concepts: BTreeSet<NameId>,
    pub cultures: BTreeSet<NameId>,
}

impl History {
    /// Leaves out answers whose filter is not in `current`, so that they are parsed again.
    pub fn load(store: &Store, current: Option<&[FilterId]>) -> Result<Self> {
        let mut history = Self::default();
        store.raw().each_answer(|answer, mentions| {
            history.concepts.extend(answer.concept);
            history.cultures.extend(answer.culture);
            if current.is_none_or(|current| current.contains(&answer.filter)) {
                let (start, count) = (history.mentions.len() as u32, mentions.len() as u32);
                history.entries.push(Entry { key: answer.key, reply: answer.reply, start, count });
                history.mentions.extend(mentions);
            }
        })?;
        if current.is_some() && history.mentions.is_empty() {
            // If no answer gave anything, parse them all again to detect a failed crawl.
            history.entries.clear();
        }
        // A merge can bring several answers to one request, and the first wins.
        history.entries.sort_unstable_by_key(|entry| (entry.key, entry.reply));
        history.entries.dedup_by_key(|entry| entry.key);
        Ok(history)
    }

    /// Counts replayed answers. Each is needed only once, so the memory is freed after the last.
    pub fn after_replaying(mut self, count: usize) -> Self {
        self.replayed += count;
        if self.replayed < self.entries.len() { self } else { Self::default() }
    }

    pub fn answer(&self, key: u64) -> Option<(ReplyId, &[Mention])> {
        let entry = &self.entries[self.entries.binary_search_by_key(&key, |entry| entry.key).ok()?];
        Some((entry.reply, &self.mentions[entry.start as usize..][..entry.count as usize]))
    }
}
