//! The public search API.

use std::fmt;

use folkways_core::{Error, Id};

use super::{Engine, Found, Query};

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
    pub engine: Engine,
}

impl Searcher {
    /// The relevant claims, best first. There may be none.
    pub fn search(&self, query: &Query) -> Result<Found, Error> {
        self.engine.search(query, None)
    }

    /// The same among the claims that `among` admits.
    pub fn search_among(&self, query: &Query, among: &dyn Fn(Id) -> bool) -> Result<Found, Error> {
        self.engine.search(query, Some(among))
    }
}

impl fmt::Debug for Searcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Searcher").finish_non_exhaustive()
    }
}
