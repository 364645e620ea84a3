//! The user's limits on a crawl: `only_cultures` and `exclude`.

use std::collections::{BTreeSet, HashSet};

use folkways_core::{Culture, CultureKey, NameResolver, Reason};

use super::subject::Subject;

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
