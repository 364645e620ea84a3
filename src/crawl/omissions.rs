//! Tells a user who resumes a crawl of the flags that they have left out. Replies are bought for good, so a forgotten
//! flag can fill a dataset with answers to other questions, or from another model.

use serde::{Deserialize, Serialize};

use crate::control::Control;
use crate::error::Result;
use crate::llm::Model;
use crate::settings::Settings;
use crate::store::Store;

const NOTE: &str = "flags of the last crawl";

/// A flag without which a crawl asks someone else, or something else. Those that only bound it are not among them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case", prefix = "--")]
enum Flag {
    Model,
    #[strum(to_string = "concepts or --cultures")]
    Seeds,
    OnlyCultures,
    Exclude,
    Prompts,
    Seed,
    Temperature,
    OwnLanguage,
}

/// The flags that one crawl has, from the command line or the settings.
pub struct Given {
    flags: Vec<Flag>,
    fills_gaps: bool,
}

impl Given {
    pub fn new(settings: &Settings, model: &Model) -> Self {
        let options = &settings.crawl;
        let flags = [
            (Flag::Model, model.named),
            (Flag::Seeds, options.concepts.is_some() || options.cultures.is_some()),
            (Flag::OnlyCultures, options.only_cultures.is_some()),
            (Flag::Exclude, options.exclude.is_some()),
            (Flag::Prompts, settings.files.prompts.is_some()),
            (Flag::Seed, options.seed.is_some()),
            (Flag::Temperature, settings.crawler.temperature.or(settings.model.temperature).is_some()),
            (Flag::OwnLanguage, options.own_language.is_some()),
        ];
        let flags = flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)).collect();
        Self { flags, fills_gaps: options.fill_gaps == Some(true) }
    }

    /// Names what the last crawl had and this one lacks. If the user goes on, this one is the last.
    pub fn compare_with_last(&self, store: &Store, control: &Control) -> Result<()> {
        let mut omitted: Vec<Flag> = store.note(NOTE)?.unwrap_or_default();
        // Filling gaps needs no seeds, and is a step aside from the crawl that they start.
        omitted.retain(|flag| !self.flags.contains(flag) && (!self.fills_gaps || *flag != Flag::Seeds));
        if !omitted.is_empty() {
            control.caution(format!(
                "the last crawl of this dataset had {}, and this one has not. It adds {} for good. \
                 To resume that crawl, give the same flags",
                Vec::from_iter(omitted.iter().map(Flag::to_string)).join(" and "),
                if omitted.contains(&Flag::Model) {
                    "the embedded model's answers"
                } else {
                    "answers to other questions"
                },
            ))?;
        }
        if self.fills_gaps { Ok(()) } else { store.set_note(NOTE, &self.flags) }
    }
}
