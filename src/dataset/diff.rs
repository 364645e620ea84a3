//! Comparing two datasets. Both are only read.

use std::path::Path;

use clap::Args;

use super::Dataset;
use crate::control::Control;
pub use crate::diff::matching::DiffJudge;
pub use crate::diff::noise::{Churn, Noise, NoiseVerdict, Rerun};
pub use crate::diff::outcome::{
    Asked, AskedCounts, Breakdown, Change, ChangeKind, ChangedClaim, Diff, DiffCounts, DiffDetails, DiffSide, DiffWork,
    RecheckCounts,
};
use crate::diff::{Comparison, report};
use crate::error::Error;
use crate::formats::write_atomically;
use crate::knowledge::NameBook;
use crate::models::DEFAULT_EMBEDDER;
use crate::settings::Settings;
use crate::store::Store;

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
    /// It calls no chat model. Of `settings` it uses the embedder and the aliases.
    pub fn diff(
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
            embedder: settings.consolidate.embedder.as_deref().unwrap_or(DEFAULT_EMBEDDER),
            keeps_work: !options.no_cache,
        };
        comparison.run(control)
    }
}

impl Diff {
    /// The report as one page that needs no other file. Its lists are cut, so it stays small for any dataset.
    pub fn to_html(&self) -> String {
        report::page(self)
    }

    /// Writes [`to_html`](Self::to_html) to a file, atomically.
    pub fn write_html(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        let file = file.as_ref();
        for dataset in [&self.old, &self.new].map(|side| Dataset::new(&side.dataset)) {
            let is_claims =
                file.canonicalize().is_ok_and(|file| dataset.claims_file().canonicalize().is_ok_and(|own| own == file));
            if is_claims || Store::owns(&dataset.folder, file) {
                return Err(Error::input(format!(
                    "{} is a part of a dataset. Name another file for the report",
                    file.display()
                )));
            }
        }
        write_atomically(file, |out| out.write_all(self.to_html().as_bytes())).map_err(Error::storage)
    }
}
