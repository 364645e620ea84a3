//! What one question is about, and the subjects that a crawl starts from.

use std::collections::HashSet;
use std::sync::Arc;

use folkways_core::setting::{CONCEPTS, CULTURES, EXCLUDE, ONLY_CULTURES, PAIRS};
use folkways_core::{Error, NameResolver, Result};
use folkways_settings::{Lists, SeedLists};

use super::scope::Scope;

/// Above this, a mistake is likelier than a plan.
const MAX_PAIRS: usize = 5_000_000;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Concept(Arc<str>),
    Culture(Arc<str>),
    Pair(Arc<str>, Arc<str>),
}

impl Subject {
    pub fn new(concept: Option<String>, culture: Option<String>) -> Option<Self> {
        match (concept, culture) {
            (Some(concept), Some(culture)) => Some(Self::Pair(concept.into(), culture.into())),
            (Some(concept), None) => Some(Self::Concept(concept.into())),
            (None, culture) => culture.map(|culture| Self::Culture(culture.into())),
        }
    }

    pub fn concept(&self) -> Option<&str> {
        match self {
            Self::Concept(concept) | Self::Pair(concept, _) => Some(concept),
            Self::Culture(_) => None,
        }
    }

    pub fn culture(&self) -> Option<&str> {
        match self {
            Self::Culture(culture) | Self::Pair(_, culture) => Some(culture),
            Self::Concept(_) => None,
        }
    }
}

/// Distinct names within the scope, in the order of their files.
#[derive(Debug, Default, Clone)]
pub struct Seeds {
    pub concepts: Vec<String>,
    pub cultures: Vec<String>,
    pairs: bool,
}

impl Seeds {
    pub fn read(lists: &Lists, pairs: bool, scope: &Scope, names: &NameResolver) -> Result<Self> {
        Self::within(lists.seeds(!lists.names_seeds(), pairs)?, pairs, scope, names)
    }

    /// A gap needs both a concept and a culture, so the built-in list stands in for a file that is not named.
    pub fn for_gaps(lists: &Lists, scope: &Scope, names: &NameResolver) -> Result<Self> {
        let seeds = Self::within(lists.seeds(true, false)?, false, scope, names)?;
        if seeds.concepts.is_empty() || seeds.cultures.is_empty() {
            return Err(Error::input(format!(
                "{EXCLUDE} and {ONLY_CULTURES} leave no gap to fill. Widen them, or add seeds"
            )));
        }
        Ok(seeds)
    }

    fn within(seeds: SeedLists, pairs: bool, scope: &Scope, names: &NameResolver) -> Result<Self> {
        let SeedLists { mut concepts, mut cultures } = seeds;
        let (mut concept_keys, mut culture_keys) = (HashSet::new(), HashSet::new());
        concepts
            .retain(|name| scope.bars_concept(name, names).is_none() && concept_keys.insert(names.concept_key(name)));
        cultures.retain(|name| {
            let culture = names.gazetteer.resolve(name);
            scope.bars_culture(&culture, names).is_none() && culture_keys.insert(culture.key)
        });
        if concepts.is_empty() && cultures.is_empty() {
            return Err(Error::input(format!(
                "{EXCLUDE} and {ONLY_CULTURES} leave none of the seeds. Widen them, or add seeds"
            )));
        }
        let count = concepts.len().saturating_mul(cultures.len());
        if pairs && count == 0 {
            return Err(Error::input(format!(
                "{PAIRS} needs both concepts and cultures. Name both {CONCEPTS} and {CULTURES}"
            )));
        }
        if pairs && count > MAX_PAIRS {
            return Err(Error::input(format!(
                "{PAIRS} would make {count} subjects, and the limit is {MAX_PAIRS}. Split the seeds"
            )));
        }
        Ok(Self { concepts, cultures, pairs })
    }

    /// The first `most` subjects, in an order that keeps any first few varied.
    pub fn subjects(concepts: &[Arc<str>], cultures: &[Arc<str>], pairs: bool, most: usize) -> Vec<Subject> {
        if pairs {
            let diagonal = |shift: usize| {
                let pair = move |(at, concept): (usize, &Arc<str>)| {
                    Subject::Pair(concept.clone(), cultures[(at + shift) % cultures.len()].clone())
                };
                concepts.iter().enumerate().map(pair)
            };
            return (0..cultures.len()).flat_map(diagonal).take(most).collect();
        }
        let row = |at: usize| {
            [concepts.get(at).cloned().map(Subject::Concept), cultures.get(at).cloned().map(Subject::Culture)]
        };
        (0..concepts.len().max(cultures.len())).flat_map(row).flatten().take(most).collect()
    }

    pub fn pairs(&self) -> bool {
        self.pairs
    }
}
