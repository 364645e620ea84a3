//! Counts claims by culture and semantic field, for the coverage audit, the data card, the explorer and `--fill-gaps`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Assertion, ByField, Claim, Culture, CultureKey, Field, NameResolver, Proxy, Region};

/// The counts of one culture, over all of its spellings.
pub struct CultureCounts {
    pub culture: Culture,
    /// Every culture that it lies within.
    pub ancestors: Vec<Culture>,
    pub region: Region,
    pub proxies: BTreeSet<Proxy>,
    /// Its own claims, without those of the cultures within it.
    pub by_field: ByField,
}

impl CultureCounts {
    pub fn new(culture: Culture, names: &NameResolver) -> Self {
        let (ancestors, proxies) = (names.gazetteer.ancestors(&culture), Proxy::of(&culture, &names.gazetteer));
        Self { region: Region::of(&culture, &ancestors), culture, ancestors, proxies, by_field: ByField::default() }
    }

    pub fn claims(&self) -> u64 {
        self.by_field.iter().sum()
    }

    /// Its own key, and those of the cultures that it lies within.
    pub fn keys_with_ancestors(&self) -> impl Iterator<Item = &CultureKey> {
        [&self.culture].into_iter().chain(&self.ancestors).map(|culture| &culture.key)
    }
}

/// The counts of one concept, over all of its spellings.
pub struct ConceptCounts {
    pub key: String,
    pub field: Field,
    pub claims: u64,
}

pub struct ClaimCounts<'a> {
    pub names: &'a NameResolver,
    pub cultures: Vec<CultureCounts>,
    pub concepts: Vec<ConceptCounts>,
    /// The summed frequency of each culture-concept pair, by their indices.
    pub pairs: HashMap<(usize, usize), u64>,
    /// The frequency of each claim.
    pub frequencies: Vec<u64>,
    /// The claims in each of the user's categories, or in none, by region.
    pub categories: BTreeMap<Option<String>, BTreeMap<Region, u64>>,
    cultures_by_key: HashMap<CultureKey, usize>,
    concepts_by_key: HashMap<String, usize>,
    /// Caches name resolution, which is slow. Most claims repeat a name.
    cultures_by_spelling: HashMap<String, usize>,
    concepts_by_spelling: HashMap<String, usize>,
}

impl<'a> ClaimCounts<'a> {
    pub fn new(names: &'a NameResolver) -> Self {
        let (cultures, concepts, pairs, frequencies) = Default::default();
        let (cultures_by_key, concepts_by_key, cultures_by_spelling, concepts_by_spelling) = Default::default();
        Self {
            names,
            cultures,
            concepts,
            pairs,
            frequencies,
            categories: BTreeMap::new(),
            cultures_by_key,
            concepts_by_key,
            cultures_by_spelling,
            concepts_by_spelling,
        }
    }

    /// Also counts by these categories, so that one with no claims shows.
    pub fn with_categories(self, categories: impl IntoIterator<Item = String>) -> Self {
        Self { categories: categories.into_iter().map(|name| (Some(name), BTreeMap::new())).collect(), ..self }
    }

    pub fn add_claim(&mut self, claim: &Claim) {
        self.add(&claim.assertion, claim.freq);
        let group = self.group(&claim.assertion.culture);
        *self
            .categories
            .entry(claim.details.category.clone())
            .or_default()
            .entry(self.cultures[group].region)
            .or_default() += 1;
    }

    pub fn add(&mut self, claim: &Assertion, freq: u64) {
        let (group, concept) = self.record(claim, freq);
        self.cultures[group].by_field[self.concepts[concept].field as usize] += 1;
        self.concepts[concept].claims += 1;
    }

    /// A filtered claim adds no coverage, but it still counts towards the estimate of unseen claims.
    pub fn add_left_out(&mut self, claim: &Assertion, freq: u64) {
        self.record(claim, freq);
    }

    fn record(&mut self, claim: &Assertion, freq: u64) -> (usize, usize) {
        let pair = (self.group(&claim.culture), self.concept(&claim.concept));
        *self.pairs.entry(pair).or_default() += freq;
        self.frequencies.push(freq);
        pair
    }

    fn group(&mut self, spelling: &str) -> usize {
        if let Some(&at) = self.cultures_by_spelling.get(spelling) {
            return at;
        }
        let culture = self.names.gazetteer.resolve(spelling);
        let at = *self.cultures_by_key.entry(culture.key.clone()).or_insert_with(|| {
            self.cultures.push(CultureCounts::new(culture, self.names));
            self.cultures.len() - 1
        });
        self.cultures_by_spelling.insert(spelling.to_owned(), at);
        at
    }

    fn concept(&mut self, spelling: &str) -> usize {
        if let Some(&at) = self.concepts_by_spelling.get(spelling) {
            return at;
        }
        let at = *self.concepts_by_key.entry(self.names.concept_key(spelling)).or_insert_with_key(|key| {
            self.concepts.push(ConceptCounts { key: key.clone(), field: Field::of(spelling), claims: 0 });
            self.concepts.len() - 1
        });
        self.concepts_by_spelling.insert(spelling.to_owned(), at);
        at
    }
}
