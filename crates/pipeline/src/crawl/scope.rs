//! The user's limits on a crawl: `only_cultures` and `exclude`.

use std::collections::{BTreeSet, HashSet};

use folkways_core::setting::{EXCLUDE, ONLY_CULTURES, Setting};
use folkways_core::{Culture, CultureKey, CultureKind, NameResolver, Reason, counted};
use folkways_formats::error::quoted;

use super::subject::Subject;

const NAMES_SHOWN: usize = 20;

#[derive(Debug, Default)]
pub struct Scope {
    /// Empty when every culture is allowed.
    only: HashSet<CultureKey>,
    excluded_cultures: HashSet<CultureKey>,
    excluded_concepts: HashSet<String>,
}

impl Scope {
    /// A name in `exclude` bars both the concept and the culture of that name.
    pub fn new(only: &[String], exclude: &BTreeSet<String>, names: &NameResolver) -> Self {
        let key = |name: &String| names.gazetteer.resolve(name).key;
        Self {
            only: only.iter().map(key).collect(),
            excluded_cultures: exclude.iter().map(key).collect(),
            excluded_concepts: exclude.iter().map(|name| names.concept_key(name)).collect(),
        }
    }

    pub fn admits(&self, subject: &Subject, names: &NameResolver) -> bool {
        subject.concept().is_none_or(|name| self.bars_concept(name, names).is_none())
            && subject.culture().is_none_or(|name| self.bars_culture(&names.gazetteer.resolve(name), names).is_none())
    }

    pub fn bars_concept(&self, name: &str, names: &NameResolver) -> Option<Reason> {
        (!self.excluded_concepts.is_empty() && self.excluded_concepts.contains(&names.concept_key(name)))
            .then_some(Reason::Excluded)
    }

    /// Both lists also cover the groups within a culture.
    pub fn bars_culture(&self, culture: &Culture, names: &NameResolver) -> Option<Reason> {
        if self.only.is_empty() && self.excluded_cultures.is_empty() {
            return None;
        }
        let ancestors = names.gazetteer.ancestors(culture);
        let within =
            |keys: &HashSet<CultureKey>| ancestors.iter().chain([culture]).any(|culture| keys.contains(&culture.key));
        if within(&self.excluded_cultures) {
            return Some(Reason::Excluded);
        }
        (!self.only.is_empty() && !within(&self.only)).then_some(Reason::OutOfScope)
    }
}

/// A notice for each list that has names which the gazetteer knows nothing of.
pub fn unknown_names(only: &[String], exclude: &BTreeSet<String>, names: &NameResolver) -> Vec<String> {
    let gazetteer = &names.gazetteer;
    let is_unknown = |name: &&String| {
        let culture = gazetteer.resolve(name);
        culture.kind == CultureKind::Unknown && gazetteer.parts(&culture).is_empty()
    };
    let notice = |setting: Setting, list: Vec<&String>, effect: &str| {
        let unknown = Vec::from_iter(list.into_iter().filter(is_unknown));
        let shown = unknown.iter().take(NAMES_SHOWN).map(|name| match gazetteer.closest(name) {
            Some(near) => format!("{} (is it {}?)", quoted(name), near.name),
            None => quoted(name),
        });
        let (count, shown) = (counted(unknown.len(), "name"), Vec::from_iter(shown).join(", "));
        (!unknown.is_empty()).then(|| format!("{setting} has {count} of no known culture, {effect}: {shown}"))
    };
    let only = notice(ONLY_CULTURES, only.iter().collect(), "which only that very name matches");
    // Any word may be a concept, so only those that look like a culture's name are reported.
    let names = exclude.iter().filter(|name| name.starts_with(char::is_uppercase) || gazetteer.closest(name).is_some());
    only.into_iter().chain(notice(EXCLUDE, names.collect(), "barred as a concept or by that very name")).collect()
}
