//! Counts claims by culture and semantic field, for the coverage audit, the data card, the explorer and `--fill-gaps`.

use std::collections::{BTreeSet, HashMap};

use super::{Assertion, ByField, Culture, CultureKey, Field, NameBook, Proxy, Region};

/// The counts of one culture, over all of its spellings.
pub struct Group {
    pub culture: Culture,
    /// Every culture that it lies within.
    pub lineage: Vec<Culture>,
    pub region: Region,
    pub proxies: BTreeSet<Proxy>,
    /// Its own claims, without those of the cultures within it.
    pub by_field: ByField,
}

impl Group {
    pub fn new(culture: Culture, names: &NameBook) -> Self {
        let (lineage, proxies) = (names.gazetteer.lineage(&culture), Proxy::of(&culture, &names.gazetteer));
        Self { region: Region::of(&culture, &lineage), culture, lineage, proxies, by_field: ByField::default() }
    }

    pub fn claims(&self) -> u64 {
        self.by_field.iter().sum()
    }

    /// Its own key, and those of the cultures that it lies within.
    pub fn line(&self) -> impl Iterator<Item = &CultureKey> {
        [&self.culture].into_iter().chain(&self.lineage).map(|culture| &culture.key)
    }
}

/// The counts of one concept, over all of its spellings.
pub struct Theme {
    pub key: String,
    pub field: Field,
    pub claims: u64,
}

pub struct Census<'a> {
    pub names: &'a NameBook,
    pub groups: Vec<Group>,
    pub themes: Vec<Theme>,
    /// The summed frequency of each culture-concept pair, by their indices.
    pub pairs: HashMap<(usize, usize), u64>,
    /// The frequency of each claim.
    pub frequencies: Vec<u64>,
    groups_by_key: HashMap<CultureKey, usize>,
    themes_by_key: HashMap<String, usize>,
    /// Caches name resolution, which is slow. Most claims repeat a name.
    groups_by_spelling: HashMap<String, usize>,
    themes_by_spelling: HashMap<String, usize>,
}

impl<'a> Census<'a> {
    pub fn new(names: &'a NameBook) -> Self {
        let (groups, themes, pairs, frequencies) = Default::default();
        let (groups_by_key, themes_by_key, groups_by_spelling, themes_by_spelling) = Default::default();
        Self {
            names,
            groups,
            themes,
            pairs,
            frequencies,
            groups_by_key,
            themes_by_key,
            groups_by_spelling,
            themes_by_spelling,
        }
    }

    pub fn add(&mut self, claim: &Assertion, freq: u64) {
        let (group, theme) = self.record(claim, freq);
        self.groups[group].by_field[self.themes[theme].field as usize] += 1;
        self.themes[theme].claims += 1;
    }

    /// A filtered claim adds no coverage, but it still counts towards the estimate of unseen claims.
    pub fn add_left_out(&mut self, claim: &Assertion, freq: u64) {
        self.record(claim, freq);
    }

    fn record(&mut self, claim: &Assertion, freq: u64) -> (usize, usize) {
        let pair = (self.group(&claim.culture), self.theme(&claim.concept));
        *self.pairs.entry(pair).or_default() += freq;
        self.frequencies.push(freq);
        pair
    }

    fn group(&mut self, spelling: &str) -> usize {
        if let Some(&at) = self.groups_by_spelling.get(spelling) {
            return at;
        }
        let culture = self.names.gazetteer.resolve(spelling);
        let at = *self.groups_by_key.entry(culture.key.clone()).or_insert_with(|| {
            self.groups.push(Group::new(culture, self.names));
            self.groups.len() - 1
        });
        self.groups_by_spelling.insert(spelling.to_owned(), at);
        at
    }

    fn theme(&mut self, spelling: &str) -> usize {
        if let Some(&at) = self.themes_by_spelling.get(spelling) {
            return at;
        }
        let at = *self.themes_by_key.entry(self.names.concept_key(spelling)).or_insert_with_key(|key| {
            self.themes.push(Theme { key: key.clone(), field: Field::of(spelling), claims: 0 });
            self.themes.len() - 1
        });
        self.themes_by_spelling.insert(spelling.to_owned(), at);
        at
    }
}
