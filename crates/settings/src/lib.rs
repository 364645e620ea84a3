//! Settings as users give them. A job checks them once, before anything is changed.

mod claim_filter;
pub mod credentials;
mod defaults;
mod file;
mod lists;
mod norms;
mod options;
mod provider;
mod recipe_file;
mod sample;

use std::path::Path;

pub use claim_filter::{ClaimFilter, Flagged};
pub use defaults::{DefaultFile, KeptPrompts, PromptSource, write_defaults};
use folkways_core::{DEFAULT_EMBEDDER, Error, Result};
pub use lists::{Lists, SeedLists};
pub use norms::NormThresholds;
pub use options::{
    BudgetOptions, ConsolidateOptions, CrawlOptions, FileOptions, Judge, Method, ModelOptions, Strategy, Summarizer,
};
pub use provider::{Effort, Provider, ProviderRow, ReplyFormat};
pub use recipe_file::{RECIPE_FILE, RECIPE_FOLDER, is_portable};
pub use sample::SampleSize;

pub fn base_url_variable() -> Option<String> {
    std::env::var("OPENAI_BASE_URL").ok().filter(|url| !url.is_empty())
}

/// All that a job can be told. What is not set comes from the dataset's recipe, and else from the defaults, which run
/// a small sample with the embedded model.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The chat model for every role that does not say otherwise.
    pub model: ModelOptions,
    /// What differs for the model that crawls.
    pub crawler: ModelOptions,
    /// What differs for the model that judges statements and dialogues, and words claims.
    pub judge: ModelOptions,
    /// What differs for the model that verifies claims and checks norms.
    pub verifier: ModelOptions,
    /// What differs for the model that writes dialogues, or is audited.
    pub speaker: ModelOptions,
    /// Caps on spend and requests.
    pub budget: BudgetOptions,
    /// What to ask about.
    pub crawl: CrawlOptions,
    /// How raw assertions become claims.
    pub consolidate: ConsolidateOptions,
    /// Aliases and prompts.
    pub files: FileOptions,
    /// Go on although the job buys answered questions again, adds a second model or replaces paid work.
    /// Without it, such a job fails with [`ErrorKind::Input`](folkways_core::ErrorKind::Input).
    pub yes: bool,
    /// `run` holds back the embedded model's claims that have less confidence than this. It is remembered.
    pub min_confidence: Option<f64>,
    pub norms: NormThresholds,
    /// These two stand in for the files that are not named.
    pub kept_lists: Lists,
    pub kept_prompts: KeptPrompts,
    /// The embedded model that the dataset was made with, where that is not this release's.
    pub kept_default_model: Option<String>,
    /// A settings file, not the caller, has named a key for the shared service.
    pub file_names_key: bool,
}

impl Settings {
    /// Reads a TOML settings file. Paths in it are relative to the file.
    ///
    /// `OPENAI_BASE_URL` comes before the file's `base_url`, unless the file names a provider or a key.
    /// A file named `recipe.toml` may come from anyone, so it can name no service, key, price or file outside its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut settings = file::read(path.as_ref())?;
        settings.file_names_key =
            settings.model.has_key() || settings.roles_at_shared_service().any(|role| role.has_key());
        // The variable overrides a service that has no key, and is the service of a key that has none.
        if settings.model.provider.is_none() && settings.model.base_url.is_some() != settings.file_names_key {
            settings.share(ModelOptions { base_url: base_url_variable(), ..ModelOptions::default() });
        }
        Ok(settings)
    }

    /// Lays `options` over the shared model's. A key or a price that was meant for one service does not follow to another.
    pub fn share(&mut self, options: ModelOptions) {
        if self.model.names_service() && options.is_elsewhere_than(&self.model) {
            self.roles_at_shared_service().for_each(ModelOptions::leave_service);
        }
        self.model = options.or(std::mem::take(&mut self.model));
    }

    /// A role's options over the shared ones.
    pub fn of_role(&self, role: &ModelOptions) -> ModelOptions {
        let mut shared = self.model.clone();
        let (base_url, provider) = (shared.url(), shared.provider);
        if role.is_elsewhere_than(&ModelOptions { base_url, provider, ..ModelOptions::default() }) {
            // One service's key, price and limits must not reach another.
            shared.leave_service();
            shared.base_url = None;
            shared = ModelOptions { body: None, rpm: None, tpm: None, batch: None, queue: None, ..shared };
        }
        role.clone().or(shared)
    }

    fn roles_at_shared_service(&mut self) -> impl Iterator<Item = &mut ModelOptions> {
        let roles = [&mut self.crawler, &mut self.judge, &mut self.verifier, &mut self.speaker];
        roles.into_iter().filter(|role| !role.names_service())
    }

    pub fn prompts(&self) -> PromptSource<'_> {
        PromptSource { folder: self.files.prompts.as_deref(), kept: Some(&self.kept_prompts) }
    }

    pub fn embedder(&self) -> &str {
        self.consolidate.embedder.as_deref().unwrap_or(DEFAULT_EMBEDDER)
    }
}
