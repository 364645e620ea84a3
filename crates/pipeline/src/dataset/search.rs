//! Finding the claims that bear on a phrase or a situation.

use folkways_core::{Control, Error, Gazetteer};
use folkways_settings::Settings;
use folkways_store::Store;

use super::Dataset;
use crate::search::Engine;
pub use crate::search::{Fallback, Found, Hit, Query, Searcher, Town};

impl Dataset {
    /// Opens the dataset for search, after embedding whatever its index lacks. If that is cancelled, it resumes.
    ///
    /// Of the settings it uses the embedder and the aliases. `control` also hears of later work on the index.
    pub fn searcher(&self, settings: &Settings, control: &Control) -> Result<Searcher, Error> {
        self.searcher_with(self.name_resolver(settings)?.gazetteer, settings, control)
    }

    /// The same for a job that has read the aliases already.
    pub fn searcher_with(
        &self,
        gazetteer: Gazetteer,
        settings: &Settings,
        control: &Control,
    ) -> Result<Searcher, Error> {
        let _span = tracing::info_span!("open_index").entered();
        let engine = Engine::open(&self.folder, settings, gazetteer, control)?;
        engine.complete_index()?;
        Ok(Searcher { engine })
    }

    /// Like [`searcher`](Self::searcher), but the index is completed in the background.
    ///
    /// Until then a query embeds the claims that best match its words, and [`Found::unindexed`] counts the rest.
    pub fn quick_searcher(&self, settings: &Settings, control: &Control) -> Result<Searcher, Error> {
        let _span = tracing::info_span!("open_index").entered();
        let engine = Engine::open(&self.folder, settings, self.name_resolver(settings)?.gazetteer, control)?;
        engine.complete_index_soon()?;
        Ok(Searcher { engine })
    }

    /// Refuses a query as a search would, without the wait for an index.
    pub fn check_query(&self, query: &Query) -> Result<(), Error> {
        query.check(&Store::read(&self.folder)?)
    }
}
