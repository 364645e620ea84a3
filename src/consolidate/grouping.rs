//! Groups the spellings of concepts and of cultures.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use super::concepts::{ConceptGroups, group_concepts};
use super::evidence::{Groups, usual};
use super::local_models::LocalModels;
use super::topic::Meaning;
use super::ward::ward;
use crate::control::{Control, Unit};
use crate::error::Result;
use crate::knowledge::{NameBook, concept_key, one_line};
use crate::settings::DefaultFile;

static SEED_KEYS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    DefaultFile::CONCEPTS.text.lines().filter_map(|line| Some(concept_key(line.split_once('\t')?.0))).collect()
});

type Spellings<'a> = Vec<(&'a str, u64)>;

fn gather<'a, K: Ord>(keyed: impl IntoIterator<Item = (K, (&'a str, u64))>) -> BTreeMap<K, Spellings<'a>> {
    let mut groups = BTreeMap::<K, Spellings<'a>>::new();
    keyed.into_iter().for_each(|(key, spelling)| groups.entry(key).or_default().push(spelling));
    groups
}

fn named<'a>(groups: impl IntoIterator<Item = Spellings<'a>>, name: impl Fn(&Spellings<'a>) -> String) -> Groups<'a> {
    let mut named = Groups::default();
    groups.into_iter().for_each(|group| named.add([(name(&group), group)]));
    named
}

/// By the gazetteer alone. Vectors put North and South Korea closer than "Dutch" and "Netherlands".
pub fn cultures<'a>(spellings: &[(&'a str, u64)], names: &NameBook) -> Groups<'a> {
    let groups = gather(spellings.iter().map(|&spelling| (names.gazetteer.resolve(spelling.0).key, spelling)));
    named(groups.into_values(), |group| names.gazetteer.resolve(usual(group.iter().copied())).name)
}

/// By spelling and the user's aliases, and then by meaning if there are `models`.
pub fn concepts<'a>(
    spellings: &[(&'a str, u64)],
    names: &NameBook,
    models: Option<&mut LocalModels<'_>>,
    control: &Control,
) -> Result<Groups<'a>> {
    let by_key = gather(spellings.iter().map(|&spelling| (names.concept_key(spelling.0), spelling)));
    // Each key is compared under one spelling, which carries the frequency of all.
    let mut heads: Vec<(&str, u64, &String)> = by_key
        .iter()
        .map(|(key, group)| {
            (names.concept(usual(group.iter().copied())), group.iter().map(|spelling| spelling.1).sum(), key)
        })
        .collect();
    heads.sort_unstable();
    let position = |name| {
        let key = names.concept_key(name);
        heads.iter().position(|head| *head.2 == key)
    };
    let apart: Vec<_> = names.concepts_apart().filter_map(|(name, from)| position(name).zip(position(from))).collect();
    let compared: Vec<_> = heads.iter().map(|&(name, freq, _)| (name, freq)).collect();
    let ConceptGroups { likely, sure } = match models {
        Some(models) => group_concepts(&compared, &apart, models, control)?,
        None => ConceptGroups { likely: (0..heads.len()).collect(), sure: (0..heads.len()).collect() },
    };
    let mut by_label = BTreeMap::<usize, BTreeMap<(usize, Option<usize>), Vec<usize>>>::new();
    let mut with_a_seed = HashSet::new();
    for (at, head) in heads.iter().enumerate() {
        // The default seeds are different concepts, so names alone never make two of them one.
        let is_further_seed = SEED_KEYS.contains(head.2) && !with_a_seed.insert(sure[at]);
        by_label.entry(likely[at]).or_default().entry((sure[at], is_further_seed.then_some(at))).or_default().push(at);
    }
    let part = |members: Vec<usize>| {
        let name = one_line(usual(members.iter().map(|&at| compared[at])));
        (name, members.iter().flat_map(|&at| by_key[heads[at].2].iter().copied()).collect())
    };
    let mut groups = Groups::default();
    by_label.into_values().for_each(|parts| groups.add(parts.into_values().map(part)));
    Ok(groups)
}

/// As MANGO does for both concepts and cultures.
pub fn by_ward<'a>(
    label: &str,
    spellings: &[(&'a str, u64)],
    models: &mut LocalModels<'_>,
    control: &Control,
) -> Result<Groups<'a>> {
    let _task = control.begin(label, 1, Unit::Items);
    let vectors = models.vectors(&Vec::from_iter(spellings.iter().map(|spelling| spelling.0)))?;
    let groups =
        ward(vectors.view(), control)?.into_iter().map(|group| group.into_iter().map(|at| spellings[at]).collect());
    Ok(named(groups, |group| usual(group.iter().copied()).to_owned()))
}
