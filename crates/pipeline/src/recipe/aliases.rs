//! The user's rules for names: from `aliases`, else the dataset's `aliases.csv`, else as the dataset kept them.

use std::path::Path;

use folkways_core::{Error, NameResolver, NameRule, Result, UserRule};
use folkways_formats::{InputError, NameKind, NameRelation, read_name_rules};
use folkways_settings::Settings;
use folkways_store::Store;
use serde::{Deserialize, Serialize};

use crate::crawl::Rules;

pub const ALIASES_FILE: &str = "aliases.csv";
const NOTE: &str = "recipe of the aliases";

#[derive(Serialize, Deserialize)]
struct Kept {
    rules: Vec<UserRule>,
    /// What the dataset's own file then held. It takes over from `aliases` only once it is edited.
    in_folder: Option<Vec<UserRule>>,
}

/// The gazetteer with the user's aliases.
pub fn name_resolver(settings: &Settings, dataset: &Path) -> Result<NameResolver> {
    if let Some(path) = &settings.files.aliases {
        return read(path);
    }
    let (store, own) = (Store::read_or_empty(dataset)?, dataset.join(ALIASES_FILE));
    if own.exists() {
        let names = read(&own)?;
        if store.note::<Kept>(NOTE)?.and_then(|kept| kept.in_folder).as_deref() != Some(names.rules()) {
            return Ok(names);
        }
    }
    NameResolver::new(kept(&store)?).map_err(|error| Error::input(&error).with_source(error))
}

pub(super) fn kept(store: &Store) -> Result<Vec<UserRule>> {
    Ok(match store.note::<Kept>(NOTE)? {
        Some(kept) => kept.rules,
        None => store.replies().last_filter::<Rules>()?.map(|rules| rules.names).unwrap_or_default(),
    })
}

pub(super) fn keep(names: &NameResolver, store: &Store, dataset: &Path) -> Result<()> {
    let in_folder = read(&dataset.join(ALIASES_FILE)).ok().map(|names| names.rules().to_vec());
    store.set_note(NOTE, &Kept { rules: names.rules().to_vec(), in_folder })
}

fn read(path: &Path) -> Result<NameResolver> {
    let lines = read_name_rules(path)?;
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
    NameResolver::new(rules.collect())
        .map_err(|error| InputError::new(path, Some(lines[error.index].line), error.problem).into())
}
