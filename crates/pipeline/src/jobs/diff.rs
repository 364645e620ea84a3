//! Comparing two datasets. Both are only read.

use folkways_core::{Control, Error, NameResolver};
use folkways_llm::Caps;
use folkways_settings::{Judge, ModelOptions, Settings, Summarizer};
use tracing::info_span;

use crate::consolidate::Consolidation;
use crate::dataset::{Dataset, Estimate};
use crate::diff::Comparison;
use crate::diff::outcome::Diff;

/// How two datasets are compared.
#[derive(Debug, Clone, Default)]
pub struct DiffOptions {
    /// Who decides whether claims that are worded differently agree. Default: what the refresh that made the new
    /// dataset found, else local.
    pub judge: Option<Judge>,
    /// Do not keep the models' work in the user's cache, where it lets a comparison resume or repeat at once.
    pub no_cache: bool,
}

/// Says which claims of `old` the dataset `new` keeps, drops and contradicts, and which it adds.
///
/// It calls a chat model only if `options` name that judge.
pub fn diff(
    old: &Dataset,
    new: &Dataset,
    options: &DiffOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Diff, Error> {
    let _span = info_span!("diff").entered();
    let judge = diff_judge(old, new, options, settings, Caps::check(&settings.budget)?, control)?;
    comparison(old, new, options, &judge).run(control)
}

/// Estimates [`diff`].
pub fn estimate_diff(
    old: &Dataset,
    new: &Dataset,
    options: &DiffOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Estimate, Error> {
    let caps = Caps::check(&settings.budget)?;
    let judge = diff_judge(old, new, options, settings, caps, control)?;
    let (workload, spent) = comparison(old, new, options, &judge).workload(control)?;
    Estimate::of(&Vec::from_iter(judge.model().map(|model| (model, workload))), caps, &spent)
}

fn comparison<'a>(
    old: &'a Dataset,
    new: &'a Dataset,
    options: &DiffOptions,
    consolidation: &'a Consolidation,
) -> Comparison<'a> {
    let (follows_refresh, keeps_work) = (options.judge.is_none(), !options.no_cache);
    Comparison { folders: [old.folder(), new.folder()], consolidation, follows_refresh, keeps_work }
}

fn diff_judge(
    old: &Dataset,
    new: &Dataset,
    options: &DiffOptions,
    settings: &Settings,
    caps: Caps,
    control: &Control,
) -> Result<Consolidation, Error> {
    let (old_names, new_names) = (old.name_resolver(settings)?, new.name_resolver(settings)?);
    let only_old = old_names.rules().iter().filter(|rule| !new_names.rules().contains(rule));
    let names = NameResolver::new(new_names.rules().iter().chain(only_old).cloned().collect()).unwrap_or_else(|_| {
        control.notice("the two datasets' aliases disagree, so only the new one's are used");
        new_names
    });
    let mut settings = settings.clone();
    let how = &mut settings.consolidate;
    (how.method, how.judge, how.summarizer) = (None, options.judge.or(Some(Judge::Local)), Some(Summarizer::Medoid));
    if options.judge != Some(Judge::Model) {
        // A chat model that is not asked needs no key.
        settings.model = ModelOptions { queue: settings.model.queue, ..ModelOptions::default() };
        settings.judge = ModelOptions::default();
    }
    Consolidation::check(&settings, &names, caps)
}
