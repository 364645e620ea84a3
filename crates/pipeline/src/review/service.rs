//! Records verdicts and serves the review queues, from many threads and beside a running job.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use folkways_core::{Action, Error, Gazetteer, Id, Result, Verdict, locked};
use folkways_store::Store;

use super::index::ReviewIndex;
use super::new_verdict::reviewer_name;
use super::{NewVerdict, QueuePage, Queued, ReviewQueue, ReviewSummary, Start};
use crate::consolidate::regroup;

pub struct ReviewService {
    folder: PathBuf,
    /// Opened for the first verdict. It has its own lock, so that a write to disk does not block readers.
    writer: Mutex<Option<Store>>,
    index: Mutex<ReviewIndex>,
}

impl ReviewService {
    /// `gazetteer` resolves the culture that a queue is kept to.
    pub fn new(folder: &Path, gazetteer: Gazetteer) -> Self {
        Self { folder: folder.to_owned(), writer: Mutex::new(None), index: Mutex::new(ReviewIndex::new(gazetteer)) }
    }

    /// Validates a verdict and stores it durably. An invalid one gives `ErrorKind::Input`.
    pub fn give(&self, new: &NewVerdict) -> Result<Verdict> {
        let mut writer = locked(&self.writer);
        let store = match &mut *writer {
            Some(store) => store,
            none => none.insert(Store::write_unlocked(&self.folder)?),
        };
        let verdict = store.durable_transaction(|| new.check(Id(rand::random()), store)?.add(store))?;
        if matches!(verdict.action, Action::Same | Action::Detach | Action::Undo) {
            regroup::apply_unless_busy(&self.folder)?;
        }
        Ok(verdict)
    }

    /// What an undo would take back.
    pub fn last_active_verdict(&self, reviewer: &str) -> Result<Option<Verdict>> {
        let store = Store::read(&self.folder)?;
        store.review().last_active_verdict(&reviewer_name(reviewer, &store)?)
    }

    /// Up to `count` of the claims that wait for `reviewer`, from `start` on.
    ///
    /// `culture` limits the doubtful queue to a culture and the groups within it.
    pub fn queue(
        &self,
        queue: ReviewQueue,
        reviewer: Option<&str>,
        culture: Option<&str>,
        start: Start,
        count: usize,
    ) -> Result<QueuePage> {
        if queue == ReviewQueue::Sample && culture.is_some() {
            return Err(Error::input(
                "the sample is drawn from all cultures, or its precision would not be the dataset's. Leave out the culture",
            ));
        }
        self.read(|store, index| {
            let reviewer = reviewer.map(|name| reviewer_name(name, store)).transpose()?;
            let (mut page, offered) = index.waiting(queue, reviewer.as_deref(), culture, start, count);
            for (id, doubt) in offered {
                page.claims.extend(
                    store.claims().assessed_claim(id)?.map(|stored| Queued { claim: queue.shows(stored.claim), doubt }),
                );
            }
            Ok(page)
        })
    }

    /// The first call after a consolidation reads every claim. Others cost little.
    pub fn summary(&self) -> Result<ReviewSummary> {
        self.read(|_, index| Ok(ReviewSummary::of(index)))
    }

    fn read<T>(&self, read: impl FnOnce(&Store, &ReviewIndex) -> Result<T>) -> Result<T> {
        // Lock before opening the store, so that the index never reads an older state than it has seen.
        let mut index = locked(&self.index);
        let store = Store::read(&self.folder)?;
        index.catch_up(&store)?;
        read(&store, &index)
    }
}
