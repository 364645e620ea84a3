//! Where verdicts are given and queues are read, by many threads and beside a running job.

use std::path::Path;
use std::sync::Mutex;

use super::entry::reviewer_name;
use super::ledger::Ledger;
use super::{NewVerdict, QueuePage, Queued, ReviewQueue, ReviewSummary};
use crate::error::{Error, Result};
use crate::knowledge::{Gazetteer, Id, Verdict};
use crate::store::Store;
use crate::sync::locked;

pub struct Desk {
    /// Apart from the reader, so that a wait for the disk or for a crawl holds up no page.
    writer: Mutex<Store>,
    reader: Mutex<(Store, Ledger)>,
}

impl Desk {
    /// `gazetteer` resolves the culture that a queue is kept to.
    pub fn open(folder: &Path, gazetteer: Gazetteer) -> Result<Self> {
        let reader = (Store::beside(folder)?, Ledger::new(gazetteer));
        Ok(Self { writer: Mutex::new(Store::beside(folder)?), reader: Mutex::new(reader) })
    }

    /// Checks a verdict and stores it. It is on the disk when this returns. A bad one is an `ErrorKind::Input`.
    pub fn give(&self, new: &NewVerdict) -> Result<Verdict> {
        let store = locked(&self.writer);
        store.durably(|| {
            let (verdict, _) = new.check(Id(rand::random()), &store)?;
            store.add_verdict(&verdict)?;
            Ok(verdict)
        })
    }

    /// What an undo would take back.
    pub fn last_standing(&self, reviewer: &str) -> Result<Option<Verdict>> {
        let store = &locked(&self.reader).0;
        store.last_standing(&reviewer_name(reviewer, store)?)
    }

    /// Up to `count` of the claims that wait for `reviewer`, after `offset` that they skip.
    ///
    /// `culture` keeps the doubtful queue to a culture and the groups within it.
    pub fn queue(
        &self,
        queue: ReviewQueue,
        reviewer: Option<&str>,
        culture: Option<&str>,
        offset: usize,
        count: usize,
    ) -> Result<QueuePage> {
        if queue == ReviewQueue::Sample && culture.is_some() {
            return Err(Error::input(
                "the sample is drawn from all cultures, or its precision would not be the dataset's. Leave out the culture",
            ));
        }
        self.read(|store, ledger| {
            let reviewer = reviewer.map(|name| reviewer_name(name, store)).transpose()?;
            let (waiting, page) = ledger.waiting(queue, reviewer.as_deref(), culture, offset, count);
            let mut claims = Vec::new();
            for (id, doubt) in page {
                claims.extend(store.assessed(id)?.map(|stored| Queued { claim: stored.claim, doubt }));
            }
            Ok(QueuePage { waiting, claims })
        })
    }

    /// The first call after a consolidation reads every claim. Others cost little.
    pub fn summary(&self) -> Result<ReviewSummary> {
        self.read(|_, ledger| Ok(ReviewSummary::of(ledger)))
    }

    fn read<T>(&self, read: impl FnOnce(&Store, &Ledger) -> Result<T>) -> Result<T> {
        let (store, ledger) = &mut *locked(&self.reader);
        store.snapshot(|| {
            ledger.catch_up(store)?;
            read(store, ledger)
        })
    }
}
