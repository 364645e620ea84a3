//! Settings as users give them. Each stage checks its part once, before anything is changed.

mod claim_filter;
pub mod credentials;
mod defaults;
mod file;
mod norms;
mod options;
mod sample;

use std::path::Path;

pub use claim_filter::{ClaimFilter, Flagged};
pub use defaults::{DefaultFile, write_defaults};
pub use norms::NormThresholds;
pub use options::{
    BudgetOptions, ConsolidateOptions, CrawlOptions, FileOptions, Judge, Method, ModelOptions, Strategy, Summarizer,
};
pub use sample::SampleSize;

use crate::error::{Error, Result};
use crate::formats::{InputError, NameKind, NameRelation, read_name_rules};
use crate::knowledge::{NameBook, NameRule, UserRule};
use crate::models::DEFAULT_EMBEDDER;

const ALIASES_IN_DATASET: &str = "aliases.csv";

pub fn base_url_variable() -> Option<String> {
    std::env::var("OPENAI_BASE_URL").ok().filter(|url| !url.is_empty())
}

/// All that a job can be told. The default runs a small sample with the embedded model.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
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
    pub(crate) norms: NormThresholds,
}

impl Settings {
    /// Reads a TOML settings file. Paths in it are relative to the file.
    ///
    /// `OPENAI_BASE_URL` comes before the file's `base_url`, unless the file names a key for that service.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut settings = file::read(path.as_ref())?;
        let has_key = settings.model.has_key() || settings.roles_at_shared_service().any(|role| role.has_key());
        if settings.model.base_url.is_none() || !has_key {
            settings.model.base_url = base_url_variable().or(settings.model.base_url);
        }
        Ok(settings)
    }

    /// Lays `options` over the shared model's. A key that was meant for one service does not follow to another.
    pub(crate) fn share(&mut self, options: ModelOptions) {
        if self.model.base_url.is_some() && options.is_elsewhere_than(&self.model) {
            self.roles_at_shared_service().for_each(ModelOptions::forget_keys);
        }
        self.model = options.or(std::mem::take(&mut self.model));
    }

    fn roles_at_shared_service(&mut self) -> impl Iterator<Item = &mut ModelOptions> {
        let roles = [&mut self.crawler, &mut self.judge, &mut self.verifier, &mut self.speaker];
        roles.into_iter().filter(|role| role.base_url.is_none())
    }

    pub(crate) fn embedder(&self) -> &str {
        self.consolidate.embedder.as_deref().unwrap_or(DEFAULT_EMBEDDER)
    }

    /// The gazetteer with the user's aliases.
    pub(crate) fn name_book(&self, dataset: &Path) -> Result<NameBook> {
        let in_dataset = Some(dataset.join(ALIASES_IN_DATASET)).filter(|path| path.exists());
        let Some(path) = self.files.aliases.clone().or(in_dataset) else {
            return Ok(NameBook::default());
        };
        let lines = read_name_rules(&path)?;
        let rules = lines.iter().map(|line| {
            let (name, other) = (line.name.clone(), line.other.clone());
            let rule = match line.rule {
                NameRelation::Same => NameRule::Alias { name, of: other },
                NameRelation::Apart => NameRule::Apart { name, from: other },
            };
            match line.kind {
                NameKind::Concept => UserRule::Concept(rule),
                NameKind::Culture => UserRule::Culture(rule),
            }
        });
        NameBook::new(rules.collect())
            .map_err(|error| InputError::new(&path, Some(lines[error.index].line), error.problem).into())
    }
}
