//! What a job would change that the user has paid for.

use std::fmt::Display;

use folkways_core::Result;
use folkways_core::setting::{
    ASSERTIONS_PER_REQUEST, ATTRIBUTE, MAX_WORDS, MODEL, ONLY_CULTURES, OWN_LANGUAGE, REASONING_EFFORT, SEED, Setting,
    TEMPERATURE, THEME,
};
use folkways_llm::{Model, is_local};
use folkways_settings::DefaultFile;
use folkways_store::{Purpose, Store};

use super::resolve::Resolved;
use super::{CrawlRecipe, Job};
use crate::crawl::Crawl;

impl Resolved {
    /// Why `crawl` needs the user's word, if it does.
    pub fn crawl_change(&self, crawl: &Crawl, store: &Store) -> Result<Option<String>> {
        let (kept, name) = (self.kept.crawl.as_ref(), &crawl.model.name);
        let is_same_model = kept.is_some_and(|kept| kept.model.name == *name);
        // A refresh refuses another model's answers outright.
        if !is_same_model && self.job != Job::Refresh {
            let models = store.lineage().crawling_models()?;
            if !models.is_empty() && !models.contains(name) {
                return Ok(Some(format!("this adds a second model, {name}, to a crawl by {}", models.join(" and "))));
            }
        }
        let (Some(kept), Some(new)) = (kept, self.crawl_recipe(crawl)?) else {
            // Format 1 kept no recipe, and none can be worked out while its first batch is open.
            if kept.is_none() && !crawl.has_long_form() && store.replies().has_setup(Purpose::Crawl)? {
                return Ok(Some(
                    "an earlier release began this crawl with other prompts, so this buys it again".into(),
                ));
            }
            return if self.job == Job::Refresh { Ok(None) } else { embedded_joins(&crawl.model, store) };
        };
        let differences = differences(kept, &new);
        Ok(if !differences.is_empty() && crawl.asks_again(store)? {
            Some(format!("this buys answered questions again, because {}", differences.join("; ")))
        } else {
            (self.is_guess && crawl.workload(store)?.0.requests > 0)
                .then(|| "this dataset's recipe was worked out from its replies, and asks more than they answer".into())
        })
    }
}

/// Says so if `model` is the embedded one only because none is named, in a dataset that a service's model has made.
pub fn embedded_joins(model: &Model, store: &Store) -> Result<Option<String>> {
    let mut asked = store.accounts().models_asked()?;
    let is_new = !model.named && !asked.contains(&model.name);
    asked.retain(|name| !is_local(name));
    Ok((is_new && !asked.is_empty())
        .then(|| format!("with no {MODEL}, the embedded model joins a dataset made with {}", asked.join(" and "))))
}

/// The settings that differ, among those that are part of a request.
fn differences(old: &CrawlRecipe, new: &CrawlRecipe) -> Vec<String> {
    fn value<T: Display + PartialEq>(setting: Setting, old: Option<T>, new: Option<T>) -> Option<String> {
        let shown = |value: &Option<T>| value.as_ref().map_or("not set".into(), T::to_string);
        (old != new).then(|| format!("{setting} is {} and was {}", shown(&new), shown(&old)))
    }
    let changed = |what: &dyn Display, differs: bool| differs.then(|| format!("{what} has changed"));
    let values = [
        value(MODEL, Some(&old.model.name), Some(&new.model.name)),
        value(TEMPERATURE, old.model.temperature, new.model.temperature),
        value(REASONING_EFFORT, old.model.reasoning_effort.as_ref(), new.model.reasoning_effort.as_ref()),
        value(SEED, old.plan.seed, new.plan.seed),
        value(OWN_LANGUAGE, old.plan.own_language, new.plan.own_language),
        value(ASSERTIONS_PER_REQUEST, old.plan.assertions_per_request, new.plan.assertions_per_request),
        value(MAX_WORDS, old.plan.max_words, new.plan.max_words),
        changed(&THEME, old.plan.theme != new.plan.theme),
        changed(&ATTRIBUTE, old.plan.attribute != new.plan.attribute),
        changed(&"the setting `body`", old.model.body_digest != new.model.body_digest),
        changed(&ONLY_CULTURES, old.lists.only_cultures != new.lists.only_cultures),
    ];
    let prompts = DefaultFile::CRAWL_PROMPTS.map(|file| {
        let [old, new] =
            [old, new].map(|recipe| recipe.prompts.get(file.name).map_or(file.text, String::as_str).trim());
        changed(&file.name, old != new)
    });
    values.into_iter().chain(prompts).flatten().collect()
}
