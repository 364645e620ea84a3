//! Finding the claims that bear on a phrase or a situation.

use std::fmt;

use super::Dataset;
use crate::control::Control;
use crate::error::Error;
use crate::knowledge::Id;
use crate::search::Engine;
pub use crate::search::{Fallback, Found, Hit, Query};
use crate::settings::Settings;
use crate::store::Store;

/// Answers queries about one dataset, from any number of threads.
///
/// It follows the dataset: each query sees the verdicts, scores and consolidations that came before it.
///
/// ```no_run
/// use folkways::{Control, Dataset, Query, Settings};
///
/// let searcher = Dataset::new("outputs/default").searcher(&Settings::default(), &Control::default())?;
/// for hit in searcher.search(&Query::new("Ana leaves coins for a waiter in Osaka"))?.hits {
///     println!("{}: {}", hit.claim.assertion.culture, hit.claim.assertion.text);
/// }
/// # Ok::<(), folkways::Error>(())
/// ```
pub struct Searcher {
    engine: Engine,
}

impl Dataset {
    /// Opens the dataset for search, after embedding whatever its index lacks. If that is cancelled, it resumes.
    ///
    /// Of the settings it uses the embedder and the aliases. `control` also hears of later work on the index.
    pub fn searcher(&self, settings: &Settings, control: &Control) -> Result<Searcher, Error> {
        let engine = Engine::open(&self.folder, settings, control)?;
        engine.complete_index()?;
        Ok(Searcher { engine })
    }

    /// Like [`searcher`](Self::searcher), but the index is completed in the background.
    ///
    /// Until then a query embeds the claims that best match its words, and [`Found::unindexed`] counts the rest.
    pub(crate) fn quick_searcher(&self, settings: &Settings, control: &Control) -> Result<Searcher, Error> {
        let engine = Engine::open(&self.folder, settings, control)?;
        engine.complete_index_soon()?;
        Ok(Searcher { engine })
    }

    /// Refuses a query as a search would, without the wait for an index.
    pub(crate) fn check_query(&self, query: &Query) -> Result<(), Error> {
        query.check(&Store::read(&self.folder)?)
    }
}

impl Searcher {
    /// The relevant claims, best first. There may be none.
    pub fn search(&self, query: &Query) -> Result<Found, Error> {
        self.search_among(query, &|_| true)
    }

    /// The same among the claims that `among` admits.
    pub(crate) fn search_among(&self, query: &Query, among: &dyn Fn(Id) -> bool) -> Result<Found, Error> {
        self.engine.search(query, among)
    }
}

impl fmt::Debug for Searcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Searcher").finish_non_exhaustive()
    }
}
