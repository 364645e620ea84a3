//! How the dataset was made, without private paths and keys.

use folkways_core::Result;
use folkways_store::data_card::{ImportedFile, PromptUse, Round};
use folkways_store::{Purpose, Status, Store};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::export::redact;

pub struct History {
    pub status: Status,
    /// Without those of dialogues and audits, which made no claim.
    pub uses: Vec<PromptUse>,
    pub rounds: Vec<Round>,
    pub filters: Vec<FilterRules>,
    pub files: Vec<ImportedFile>,
    pub recipes: Vec<(String, u64)>,
}

/// What readers need to know of the crawl's filter.
#[derive(PartialEq, Deserialize)]
pub struct FilterRules {
    pub only_cultures: Vec<String>,
    pub exclude: Vec<String>,
    pub max_words: usize,
}

#[derive(Serialize)]
pub struct Prompt<'a> {
    purpose: Purpose,
    model: &'a str,
    messages: &'a RawValue,
    sampling: &'a RawValue,
    replies: u64,
}

impl History {
    pub fn load(store: &Store) -> Result<Self> {
        let mut uses = store.views().prompt_uses()?;
        uses.retain(|used| {
            !matches!(used.purpose, Purpose::Narrate | Purpose::Speak | Purpose::Compare | Purpose::Audit)
        });
        for used in &mut uses {
            (used.model, used.sampling) = (redact::model(&used.model), redact::sampling(&used.sampling));
        }
        let mut filters: Vec<FilterRules> = store.raw().filters()?.into_iter().map(|filter| filter.2).collect();
        filters.dedup();
        let recipes =
            store.views().recipes_in_use()?.into_iter().map(|(recipe, claims)| (redact::recipe(&recipe), claims));
        let (status, rounds, files) =
            (store.views().status()?, store.views().round_sizes()?, store.views().imported_files()?);
        Ok(Self { status, uses, rounds, filters, files, recipes: recipes.collect() })
    }

    pub fn prompts(&self) -> impl Iterator<Item = Prompt<'_>> {
        self.uses.iter().map(|PromptUse { purpose, model, messages, sampling, replies, .. }| Prompt {
            purpose: *purpose,
            model,
            messages,
            sampling,
            replies: *replies,
        })
    }

    /// When the last reply or file came, in Unix seconds.
    pub fn last_change(&self) -> Option<u64> {
        self.uses.iter().map(|used| used.last).chain(self.files.iter().map(|file| file.imported)).max()
    }
}
