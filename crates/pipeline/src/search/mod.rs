//! Finds the claims that are relevant to a text. Start at [`Engine::search`].
//!
//! Only embeddings are costly, so only they are cached in a file, keyed by a digest of their text. All else is read
//! from the store on opening and whenever the claims change, so it cannot go stale.

mod catalog;
mod cultures;
mod embeddings;
mod encoder;
mod index;
mod index_file;
mod parsed_query;
mod person_names;
mod places;
mod query;
mod ranking;
mod relevance;
mod searcher;
mod terms;
mod vocabulary;
mod word_index;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock, Mutex, TryLockError};
use std::thread::{self, JoinHandle};

use catalog::{Catalog, Snapshot};
use folkways_core::{Control, ErrorKind, Gazetteer, Id, Result, locked};
use folkways_settings::Settings;
use folkways_store::Store;
use index::{FEW, Index};
use parsed_query::ParsedQuery;
pub use query::{Fallback, Found, Hit, Query, Town};
use ranking::Ranking;
use relevance::Scorer;
pub use searcher::Searcher;
pub use word_index::{WordIndex, WordIndexBuilder};

pub struct Engine {
    folder: PathBuf,
    gazetteer: Gazetteer,
    index: Arc<Index>,
    snapshot: Mutex<Arc<Snapshot>>,
    /// Held by the one query that is reloading the snapshot.
    catching_up: Mutex<()>,
    /// The thread that completes the index for each snapshot that it is sent.
    indexer: Option<(Sender<Arc<Snapshot>>, JoinHandle<()>)>,
}

impl Engine {
    pub fn open(folder: &Path, settings: &Settings, gazetteer: Gazetteer, control: &Control) -> Result<Self> {
        let store = Store::read(folder)?;
        store.lineage().require_finished()?;
        let embedder = settings.embedder();
        let (snapshot, index) = thread::scope(|scope| {
            let index = scope.spawn(|| Index::open(folder, embedder, control));
            scope.spawn(|| LazyLock::force(&places::PLACES));
            let snapshot = Catalog::read(&store, &gazetteer).and_then(|all| Snapshot::read(&store, Arc::new(all)));
            (snapshot, index.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (snapshot, index) = (snapshot?, Arc::new(index?));
        if snapshot.catalog.claims.is_empty() {
            control.notice(format!("{} has no claims yet. `folkways consolidate` makes them", folder.display()));
        }
        Ok(Self {
            folder: folder.to_owned(),
            gazetteer,
            indexer: Some(start_indexer(Arc::clone(&index))),
            index,
            snapshot: Mutex::new(Arc::new(snapshot)),
            catching_up: Mutex::default(),
        })
    }

    pub fn search(&self, query: &Query, among: Option<&dyn Fn(Id) -> bool>) -> Result<Found> {
        let store = Store::read(&self.folder)?;
        // A refresh or a merge may have begun since the engine was opened.
        store.lineage().require_finished()?;
        query.check(&store)?;
        let snapshot = self.catch_up(&store)?;
        let parsed = ParsedQuery::new(query, &snapshot.catalog);
        let scorer = Scorer::new(&parsed, &snapshot, &self.index)?;
        Ranking::new(&snapshot.catalog, scorer, &store, &parsed, query.top).run(query, among)
    }

    pub fn complete_index(&self) -> Result<()> {
        self.index.complete(&self.snapshot())
    }

    /// Embeds what is missing: at once if that is little, and otherwise in the background.
    pub fn complete_index_soon(&self) -> Result<()> {
        let snapshot = self.snapshot();
        let missing = self.index.missing(snapshot.passages());
        if missing.len() <= FEW {
            return self.index.top_up(&missing, &snapshot);
        }
        if let Some((work, _)) = &self.indexer {
            // If the thread has died, queries still embed what they need.
            let _ = work.send(Arc::clone(&snapshot));
        }
        Ok(())
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&locked(&self.snapshot))
    }

    /// Returns an up-to-date snapshot, or the last one while another query is reloading.
    fn catch_up(&self, store: &Store) -> Result<Arc<Snapshot>> {
        let (fingerprint, verdicts) = (store.claims().claims_fingerprint()?, store.claims().revision()?.verdicts);
        let last = self.snapshot();
        if (last.catalog.fingerprint, last.verdicts) == (fingerprint, verdicts) {
            return Ok(last);
        }
        let _turn = match self.catching_up.try_lock() {
            Ok(turn) => turn,
            Err(TryLockError::Poisoned(turn)) => turn.into_inner(),
            Err(TryLockError::WouldBlock) => return Ok(last),
        };
        // Reopen the store, since `store` may be older than what another query has just loaded.
        let (store, last) = (Store::read(&self.folder)?, self.snapshot());
        let catalog = if last.catalog.fingerprint == store.claims().claims_fingerprint()? {
            Arc::clone(&last.catalog)
        } else {
            Arc::new(Catalog::read(&store, &self.gazetteer)?)
        };
        *locked(&self.snapshot) = Arc::new(Snapshot::read(&store, catalog)?);
        self.complete_index_soon()?;
        Ok(self.snapshot())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.index.close();
        if let Some((work, thread)) = self.indexer.take() {
            drop(work);
            let _ = thread.join();
        }
    }
}

fn start_indexer(index: Arc<Index>) -> (Sender<Arc<Snapshot>>, JoinHandle<()>) {
    let (sender, work) = mpsc::channel::<Arc<Snapshot>>();
    let thread = thread::spawn(move || {
        while let Ok(next) = work.recv() {
            let newest = work.try_iter().last().unwrap_or(next);
            if let Some(error) = index.complete(&newest).err().filter(|error| error.kind() != ErrorKind::Interrupted) {
                index.notice(format!("indexing for search stopped: {error}"));
            }
        }
    });
    (sender, thread)
}
