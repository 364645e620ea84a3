//! The small crawl that the embedded model makes when it is given no seeds.

use folkways_llm::Model;
use folkways_settings::Lists;

/// Cultures that a small model knows, with each part of the world in turn.
const CULTURES: &str = include_str!("../../../../seeds/sample.txt");

#[derive(Clone, Copy)]
pub struct Sample {
    /// How many of each list of seeds.
    pub concepts: usize,
    pub cultures: usize,
    pub samples: u32,
    pub assertions_per_request: u32,
    pub rounds: u32,
    /// The subjects of a later round.
    pub followed: usize,
    /// It has its own cultures, and asks for their best-known customs.
    pub is_regional: bool,
}

impl Sample {
    /// Asked about a concept, a small model names the same few cultures, so the sample names the cultures itself.
    /// It seldom invents the same custom twice, so each is asked twice.
    const REGIONAL: Self = Self {
        concepts: 0,
        cultures: 64,
        samples: 2,
        assertions_per_request: 4,
        rounds: 1,
        followed: 8,
        is_regional: true,
    };
    /// That model invents words when it is asked about a culture.
    const OF_FORMAT_1: Self = Self {
        concepts: 56,
        cultures: 12,
        samples: 1,
        assertions_per_request: 2,
        rounds: 2,
        followed: 8,
        is_regional: false,
    };

    pub fn of(model: &Model) -> Self {
        if model.name == Model::DEFAULT_OF_FORMAT_1 { Self::OF_FORMAT_1 } else { Self::REGIONAL }
    }

    /// Names its cultures, unless the user keeps to others.
    pub fn seed(self, lists: &mut Lists) {
        if self.is_regional {
            lists.cultures = lists.only_cultures.clone().or_else(|| Some(CULTURES.lines().map(Into::into).collect()));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashSet};

    use folkways_core::{Gazetteer, Region};

    use super::*;

    #[test]
    fn its_cultures_are_distinct_and_no_region_has_a_fifth() {
        let gazetteer = Gazetteer::builtin();
        let cultures = Vec::from_iter(CULTURES.lines().map(|name| gazetteer.resolve(name)));
        assert_eq!(HashSet::<_>::from_iter(cultures.iter().map(|it| &it.key)).len(), Sample::REGIONAL.cultures);
        let mut regions = BTreeMap::<_, usize>::new();
        cultures.iter().for_each(|it| *regions.entry(Region::of(it, &gazetteer.ancestors(it))).or_default() += 1);
        assert!(regions.len() > 10 && !regions.contains_key(&Region::Unknown), "{regions:?}");
        assert!(regions.values().all(|count| count * 5 < cultures.len()), "{regions:?}");
    }
}
