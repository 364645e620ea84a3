//! The state that all requests share.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use folkways_core::{NameResolver, Result, Verdict, locked};
use folkways_pipeline::dataset::{Dataset, Searcher};
use folkways_pipeline::review::{NewVerdict, ReviewService, ReviewSummary};
use folkways_settings::Settings;
use folkways_store::explorer::{FileIdentity, Round, Spend};
use folkways_store::{Status, Store};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::Access;
use super::catalogue::Catalogue;
use super::problem::Problem;

/// For this long after the start, a request waits for background work, so that a script which asks at once gets a full
/// answer.
const WARMING_TIME: Duration = Duration::from_secs(5);
/// Limits concurrent writes. They may wait long for the store, and must leave most workers free for pages.
const WRITERS: usize = 2;

pub struct AppState {
    pub dataset: Dataset,
    pub settings: Settings,
    pub names: NameResolver,
    pub access: Access,
    pub is_read_only: bool,
    pub writers: Semaphore,
    pub tally: Latest<Tally>,
    pub reviews: Latest<ReviewSummary>,
    /// Empty until the embedder has loaded or failed to.
    pub searcher: Latest<Result<Searcher>>,
    /// When a job last added to the dataset.
    pub grown: Latest<Instant>,
    catalogue: Mutex<Arc<Catalogue>>,
    review_service: Mutex<Option<(Option<FileIdentity>, Arc<ReviewService>)>>,
    /// The times of the first and the last verdict that are not yet in `assertions.jsonl`.
    unpublished: Mutex<Option<(Instant, Instant)>>,
}

/// The counts that take a scan of the store.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Tally {
    /// When they were made, in Unix seconds. They are made again when the dataset changes.
    pub counted: u64,
    pub status: Status,
    pub rounds: Vec<Round>,
    pub spend: Vec<Spend>,
}

/// A value that a background thread updates and requests read.
pub struct Latest<T> {
    value: Mutex<Option<Arc<T>>>,
    renewed: Condvar,
    warm_by: Instant,
}

impl<T> Latest<T> {
    fn new() -> Self {
        Self { value: Mutex::new(None), renewed: Condvar::new(), warm_by: Instant::now() + WARMING_TIME }
    }

    pub fn get(&self) -> Option<Arc<T>> {
        locked(&self.value).clone()
    }

    /// Waits for a first value, if the server has only just started.
    pub fn awaited(&self) -> Option<Arc<T>> {
        let left = self.warm_by.saturating_duration_since(Instant::now());
        let waited = self.renewed.wait_timeout_while(locked(&self.value), left, |value| value.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    pub fn set(&self, value: Option<T>) {
        let old = std::mem::replace(&mut *locked(&self.value), value.map(Arc::new));
        self.renewed.notify_all();
        drop(old);
    }
}

impl AppState {
    pub fn open(dataset: &Dataset, settings: &Settings, access: Access, is_read_only: bool) -> Result<Self> {
        let names = dataset.name_resolver(settings)?;
        let store = Store::read_or_empty(dataset.folder())?;
        let catalogue = Catalogue::load(&store, names.clone())?;
        // A server that was killed leaves `assertions.jsonl` without its last verdicts.
        let is_behind =
            !is_read_only && store.lineage().unfinished()?.is_none() && store.claims().revision()?.verdicts > 0;
        Ok(Self {
            dataset: dataset.clone(),
            settings: settings.clone(),
            names,
            access,
            is_read_only,
            writers: Semaphore::new(WRITERS),
            tally: Latest::new(),
            reviews: Latest::new(),
            searcher: Latest::new(),
            grown: Latest::new(),
            catalogue: Mutex::new(Arc::new(catalogue)),
            review_service: Mutex::new(None),
            unpublished: Mutex::new(is_behind.then(|| (Instant::now(), Instant::now()))),
        })
    }

    /// The folder's name, without its private path.
    pub fn name(&self) -> String {
        self.dataset.name()
    }

    pub fn store(&self) -> Result<Store> {
        Store::read_or_empty(self.dataset.folder())
    }

    pub fn file_identity(&self) -> Option<FileIdentity> {
        Store::file_identity(self.dataset.folder())
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        Arc::clone(&locked(&self.catalogue))
    }

    pub fn replace_catalogue(&self, catalogue: Catalogue) {
        let old = std::mem::replace(&mut *locked(&self.catalogue), Arc::new(catalogue));
        // Freeing it takes a while, so the lock is let go first.
        drop(old);
    }

    /// `None` until there are claims, since a job may still be creating the store.
    pub fn review_service(&self) -> Result<Option<Arc<ReviewService>>> {
        let (mut review_service, identity) = (locked(&self.review_service), self.file_identity());
        // A verdict written to a store that has been deleted would be lost.
        review_service.take_if(|(opened, _)| *opened != identity);
        if review_service.is_none() && self.store()?.claims().revision()?.claims > 0 {
            *review_service =
                Some((identity, Arc::new(ReviewService::new(self.dataset.folder(), self.names.gazetteer.clone()))));
        }
        Ok(review_service.as_ref().map(|(_, review_service)| Arc::clone(review_service)))
    }

    pub fn give(&self, new: &NewVerdict) -> Result<Verdict, Problem> {
        if self.is_read_only {
            return Err(Problem::new(StatusCode::FORBIDDEN, "this server is read-only, so it takes no verdicts"));
        }
        let verdict = self.review_service()?.ok_or_else(|| Problem::bad("the dataset has no claims yet"))?.give(new)?;
        self.note_unpublished();
        Ok(verdict)
    }

    /// The claims have changed, and `assertions.jsonl` has not.
    pub fn note_unpublished(&self) {
        let now = Instant::now();
        locked(&self.unpublished).get_or_insert((now, now)).1 = now;
    }

    /// The ages of the first and the last verdict that are not yet in `assertions.jsonl`.
    pub fn unpublished(&self) -> Option<(Duration, Duration)> {
        locked(&self.unpublished).map(|(first, last)| (first.elapsed(), last.elapsed()))
    }

    /// Writes `assertions.jsonl` if it lacks a verdict.
    pub fn publish(&self) -> Result<()> {
        let Some(times) = locked(&self.unpublished).take() else { return Ok(()) };
        self.dataset.publish_claims().inspect_err(|_| {
            locked(&self.unpublished).get_or_insert(times);
        })
    }
}
