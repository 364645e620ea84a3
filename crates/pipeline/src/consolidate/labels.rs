//! Groups the spellings of each concept and culture, and chooses a display name for each group.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use folkways_core::{Control, NameResolver, Result, Unit, one_line};
use rayon::prelude::*;

use super::evidence::Evidence;
use super::ward::ward;
use crate::matching::Encoders;

pub struct Label {
    pub name: String,
    pub freq: u64,
    /// The user gave it as a seed.
    pub is_seed: bool,
}

pub struct Labels {
    /// Sorted by name.
    pub all: Vec<Label>,
    by_name: Vec<usize>,
}

/// Indices into the evidence's names, each with its frequency.
type Spellings = Vec<(usize, u64)>;

impl Labels {
    /// The label of the name with this index in the evidence.
    pub fn of(&self, name: usize) -> usize {
        self.by_name[name]
    }

    /// Uses only the gazetteer. Embeddings put North and South Korea closer than "Dutch" and "Netherlands".
    pub fn cultures(evidence: &Evidence, names: &NameResolver) -> Self {
        let groups = gather(evidence, evidence.spellings(|row| row.culture), |name| names.gazetteer.resolve(name).key);
        let label = |group: Spellings| (names.gazetteer.resolve(canonical(evidence, &group)).name, false, group);
        Self::new(evidence, groups.into_values().map(label))
    }

    /// Uses only spelling and the user's aliases. Embeddings put "grandmother" beside "grandfather".
    pub fn concepts(evidence: &Evidence, names: &NameResolver, seeds: &BTreeSet<String>) -> Self {
        let seeds: HashMap<_, _> = seeds.iter().rev().map(|seed| (names.concept_key(seed), seed.as_str())).collect();
        let label = |(key, group): (String, Spellings)| {
            let seed = seeds.get(&key).copied();
            (one_line(names.concept(seed.unwrap_or_else(|| canonical(evidence, &group)))), seed.is_some(), group)
        };
        let groups = gather(evidence, evidence.spellings(|row| row.concept), |name| names.concept_key(name));
        Self::new(evidence, groups.into_iter().map(label))
    }

    /// Clusters the names' embeddings, as MANGO does for both concepts and cultures.
    pub fn by_ward(
        label: &str,
        evidence: &Evidence,
        spellings: Spellings,
        encoders: &mut dyn Encoders,
        control: &Control,
    ) -> Result<Self> {
        let _task = control.begin(label, 1, Unit::Items);
        let embeddings = encoders.embed(&Vec::from_iter(spellings.iter().map(|it| evidence.names[it.0].as_str())))?;
        let label = |group: Vec<usize>| {
            let group = Vec::from_iter(group.into_iter().map(|at| spellings[at]));
            (canonical(evidence, &group).to_owned(), false, group)
        };
        Ok(Self::new(evidence, ward(embeddings.view(), control)?.into_iter().map(label)))
    }

    fn new(evidence: &Evidence, groups: impl Iterator<Item = (String, bool, Spellings)>) -> Self {
        let mut groups = Vec::from_iter(groups);
        groups.sort_unstable();
        let mut labels = Self { all: Vec::new(), by_name: vec![0; evidence.names.len()] };
        for (name, is_seed, spellings) in groups {
            spellings.iter().for_each(|&(name, _)| labels.by_name[name] = labels.all.len());
            labels.all.push(Label { name, freq: spellings.iter().map(|spelling| spelling.1).sum(), is_seed });
        }
        labels
    }
}

fn gather<K: Ord + Send>(
    evidence: &Evidence,
    all: Spellings,
    key: impl Fn(&str) -> K + Sync,
) -> BTreeMap<K, Spellings> {
    let keys: Vec<K> = all.par_iter().map(|spelling| key(&evidence.names[spelling.0])).collect();
    let mut groups = BTreeMap::<K, Spellings>::new();
    keys.into_iter().zip(all).for_each(|(key, spelling)| groups.entry(key).or_default().push(spelling));
    groups
}

/// The canonical spelling: the most frequent, then the shortest, then the one in lower case.
fn canonical<'a>(evidence: &'a Evidence, spellings: &Spellings) -> &'a str {
    let spelled = spellings.iter().map(|&(name, freq)| (evidence.names[name].as_str(), freq));
    spelled.max_by_key(|&(text, freq)| (freq, Reverse(text.len()), text)).map_or("", |canonical| canonical.0)
}
