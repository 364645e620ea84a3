//! The dataset's cultures, as a hierarchy, and its concepts. Spellings of one name share an entry.

use std::collections::HashMap;

use folkways_core::{Culture, CultureKey, NameResolver};

use super::{Field, Region};

/// An index into [`Names::cultures`].
pub type CultureAt = usize;
/// An index into [`Names::concepts`].
pub type ConceptAt = usize;

pub struct CultureEntry {
    pub culture: Culture,
    pub region: Region,
    /// Every culture that it lies within, nearest first.
    pub ancestors: Vec<CultureAt>,
    pub claims: u64,
    /// Its own claims and those of the cultures within it.
    pub claims_within: u64,
}

pub struct ConceptEntry {
    pub name: String,
    pub field: Field,
    pub claims: u64,
    /// It is the main concept of some claim.
    pub is_main: bool,
}

pub struct Names {
    resolver: NameResolver,
    /// Those that have claims, and all that they lie within.
    pub cultures: Vec<CultureEntry>,
    pub concepts: Vec<ConceptEntry>,
    cultures_by_key: HashMap<CultureKey, CultureAt>,
    concepts_by_key: HashMap<String, ConceptAt>,
    /// Caches name resolution, which is slow. Most claims repeat a name.
    cultures_by_spelling: HashMap<String, CultureAt>,
    concepts_by_spelling: HashMap<String, ConceptAt>,
}

impl Names {
    pub fn new(resolver: NameResolver) -> Self {
        let (cultures, concepts, cultures_by_key, concepts_by_key, cultures_by_spelling, concepts_by_spelling) =
            Default::default();
        Self {
            resolver,
            cultures,
            concepts,
            cultures_by_key,
            concepts_by_key,
            cultures_by_spelling,
            concepts_by_spelling,
        }
    }

    pub fn count_culture(&mut self, name: &str) -> CultureAt {
        let at = self.cultures_by_spelling.get(name).copied().unwrap_or_else(|| {
            let at = self.add_culture(self.resolver.gazetteer.resolve(name));
            self.cultures_by_spelling.insert(name.to_owned(), at);
            at
        });
        self.cultures[at].claims += 1;
        self.cultures[at].claims_within += 1;
        for step in 0..self.cultures[at].ancestors.len() {
            let wider = self.cultures[at].ancestors[step];
            self.cultures[wider].claims_within += 1;
        }
        at
    }

    pub fn add_concept(&mut self, name: &str) -> ConceptAt {
        self.concepts_by_spelling.get(name).copied().unwrap_or_else(|| {
            let at = *self.concepts_by_key.entry(self.resolver.concept_key(name)).or_insert_with(|| {
                self.concepts.push(ConceptEntry {
                    name: name.to_owned(),
                    field: Field::of(name),
                    claims: 0,
                    is_main: false,
                });
                self.concepts.len() - 1
            });
            self.concepts_by_spelling.insert(name.to_owned(), at);
            at
        })
    }

    pub fn count_concept(&mut self, concept: ConceptAt, is_main: bool) {
        self.concepts[concept].claims += 1;
        self.concepts[concept].is_main |= is_main;
    }

    fn add_culture(&mut self, culture: Culture) -> CultureAt {
        if let Some(&at) = self.cultures_by_key.get(&culture.key) {
            return at;
        }
        let (at, above) = (self.cultures.len(), self.resolver.gazetteer.ancestors(&culture));
        self.cultures_by_key.insert(culture.key.clone(), at);
        let region = Region::of(&culture, &above);
        self.cultures.push(CultureEntry { culture, region, ancestors: Vec::new(), claims: 0, claims_within: 0 });
        let ancestors = above.into_iter().map(|wider| self.add_culture(wider)).filter(|&wider| wider != at).collect();
        self.cultures[at].ancestors = ancestors;
        at
    }

    /// The culture that any of its names means: "Japanese" finds Japan.
    pub fn culture(&self, name: &str) -> Option<CultureAt> {
        self.cultures_by_key.get(&self.resolver.gazetteer.resolve(name).key).copied()
    }

    pub fn concept(&self, name: &str) -> Option<ConceptAt> {
        self.concepts_by_key.get(&self.resolver.concept_key(name)).copied()
    }

    pub fn is_within(&self, culture: CultureAt, wider: CultureAt) -> bool {
        culture == wider || self.cultures[culture].ancestors.contains(&wider)
    }

    /// The cultures that lie within `parent` with no other between.
    pub fn children(&self, parent: CultureAt) -> impl Iterator<Item = CultureAt> {
        (0..self.cultures.len()).filter(move |&at| {
            let ancestors = &self.cultures[at].ancestors;
            ancestors.contains(&parent)
                && !ancestors.iter().any(|&between| self.cultures[between].ancestors.contains(&parent))
        })
    }
}
