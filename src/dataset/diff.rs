//! Comparing two datasets. Both are only read.

use clap::Args;

use super::Dataset;
use crate::control::Control;
use crate::diff::Comparison;
pub use crate::diff::matching::DiffJudge;
pub use crate::diff::noise::Noise;
pub use crate::diff::outcome::{
    AskedCounts, Breakdown, Change, ChangeKind, ChangedClaim, Diff, DiffCounts, DiffDetails, DiffSide,
};
use crate::error::Error;
use crate::knowledge::NameBook;
use crate::queue::Address;
use crate::settings::Settings;

/// How two datasets are compared.
#[derive(Debug, Clone, Default, Args)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Who decides whether claims that are worded differently agree
    #[arg(long, value_enum, default_value_t)]
    pub judge: DiffJudge,
    /// Do not keep the local models' work in the user's cache, where it lets a comparison resume or repeat at once
    #[arg(long)]
    pub no_cache: bool,
}

impl Dataset {
    /// Says which of this dataset's claims `new` keeps, drops and contradicts, and which it adds.
    ///
    /// It calls no chat model. Of `settings` it uses the embedder, the aliases and the queue.
    pub(crate) fn diff(
        &self,
        new: &Self,
        options: &DiffOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Diff, Error> {
        let (old_names, new_names) = (settings.name_book(&self.folder)?, settings.name_book(&new.folder)?);
        let only_old = old_names.rules().iter().filter(|rule| !new_names.rules().contains(rule));
        let names = NameBook::new(new_names.rules().iter().chain(only_old).cloned().collect()).unwrap_or_else(|_| {
            control.notice("the two datasets' aliases disagree, so only the new one's are used");
            new_names
        });
        let comparison = Comparison {
            folders: [&self.folder, &new.folder],
            names,
            judge: options.judge,
            embedder: settings.embedder(),
            queue: Address::check(settings.model.queue.as_deref())?,
            keeps_work: !options.no_cache,
        };
        comparison.run(control)
    }
}
