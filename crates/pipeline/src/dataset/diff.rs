//! Comparing two datasets. Both are only read.

use clap::Args;
use folkways_core::{Control, Error, NameBook};
use folkways_settings::{Judge, ModelOptions, Settings, Summarizer};

use super::{Dataset, Estimate};
use crate::consolidate::Consolidation;
use crate::diff::Comparison;
pub use crate::diff::noise::Noise;
pub use crate::diff::outcome::{Breakdown, Change, ChangeKind, ChangedClaim, Diff, DiffCounts, DiffDetails, DiffSide};

/// How two datasets are compared.
#[derive(Debug, Clone, Default, Args)]
pub struct DiffOptions {
    /// Who decides whether claims that are worded differently agree [default: what the refresh that made NEW_DIR found, else local]
    #[arg(long, value_enum)]
    pub judge: Option<Judge>,
    /// Do not keep the models' work in the user's cache, where it lets a comparison resume or repeat at once
    #[arg(long)]
    pub no_cache: bool,
}

impl Dataset {
    /// Says which of this dataset's claims `new` keeps, drops and contradicts, and which it adds.
    ///
    /// It calls a chat model only if `options` name that judge.
    pub fn diff(
        &self,
        new: &Self,
        options: &DiffOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Diff, Error> {
        self.comparison(new, options, &self.diff_judge(new, options, settings, control)?).run(control)
    }

    /// Estimates [`diff`](Self::diff).
    pub fn estimate_diff(
        &self,
        new: &Self,
        options: &DiffOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Estimate, Error> {
        let judge = self.diff_judge(new, options, settings, control)?;
        let (workload, spent) = self.comparison(new, options, &judge).workload(control)?;
        Estimate::of(&Vec::from_iter(judge.model().map(|model| (model, workload))), settings, &spent)
    }

    fn comparison<'a>(
        &'a self,
        new: &'a Self,
        options: &DiffOptions,
        consolidation: &'a Consolidation,
    ) -> Comparison<'a> {
        let (follows_refresh, keeps_work) = (options.judge.is_none(), !options.no_cache);
        Comparison { folders: [&self.folder, &new.folder], consolidation, follows_refresh, keeps_work }
    }

    fn diff_judge(
        &self,
        new: &Self,
        options: &DiffOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Consolidation, Error> {
        let (old_names, new_names) = (self.name_book(settings)?, new.name_book(settings)?);
        let only_old = old_names.rules().iter().filter(|rule| !new_names.rules().contains(rule));
        let names = NameBook::new(new_names.rules().iter().chain(only_old).cloned().collect()).unwrap_or_else(|_| {
            control.notice("the two datasets' aliases disagree, so only the new one's are used");
            new_names
        });
        let mut settings = settings.clone();
        let how = &mut settings.consolidate;
        (how.method, how.judge, how.summarizer) =
            (None, options.judge.or(Some(Judge::Local)), Some(Summarizer::Medoid));
        if options.judge != Some(Judge::Model) {
            // A chat model that is not asked needs no key.
            settings.model = ModelOptions { queue: settings.model.queue, ..ModelOptions::default() };
            settings.judge = ModelOptions::default();
        }
        Consolidation::check(&settings, &names)
    }
}
