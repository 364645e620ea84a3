//! The in-memory claims of one consolidation, and reviewers' rewordings of them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use folkways_core::{Gazetteer, Id, Result};
use folkways_store::Store;
use folkways_store::search::ClaimsFingerprint;

use super::cultures::Cultures;
use super::embeddings::Passage;
use super::terms;
use super::word_index::{WordIndex, WordIndexBuilder};

/// Claims are referred to by their index in `claims`.
pub struct Catalog {
    pub fingerprint: ClaimsFingerprint,
    pub claims: Vec<Entry>,
    concepts: Vec<Concept>,
    pub cultures: Cultures,
    pub words: WordIndex,
}

pub struct Entry {
    pub id: Id,
    pub concept: usize,
    pub culture: usize,
    pub freq: u64,
    pub passage: Passage,
}

struct Concept {
    name: Passage,
    weight: OnceLock<f32>,
}

pub struct Rewording {
    pub passage: Passage,
    pub terms: Vec<String>,
}

/// The catalog, with the rewordings as of some number of verdicts.
pub struct Snapshot {
    pub catalog: Arc<Catalog>,
    pub verdicts: u64,
    pub rewordings: HashMap<usize, Rewording>,
}

/// A sentence often leaves its subject out, so the concept is embedded with it. The culture is matched by name.
fn passage(concept: &str, sentence: &str) -> Passage {
    Passage::new([concept, ": ", sentence].concat())
}

impl Catalog {
    pub fn read(store: &Store, gazetteer: &Gazetteer) -> Result<Self> {
        let (mut claims, mut concepts) = (Vec::new(), Vec::new());
        let mut concept_numbers = HashMap::<String, usize>::new();
        let mut cultures = Cultures::new(gazetteer.clone());
        let mut words = WordIndexBuilder::default();
        store.claims().each_search_row(|claim, other_words| {
            let concept = concept_numbers.get(claim.concept).copied().unwrap_or_else(|| {
                concept_numbers.insert(claim.concept.to_owned(), concepts.len());
                concepts.push(Concept { name: Passage::new(claim.concept.to_owned()), weight: OnceLock::new() });
                concepts.len() - 1
            });
            let culture = cultures.add(claim.culture, claims.len());
            let texts = [claim.text, claim.culture].into_iter().chain(other_words.iter().map(String::as_str));
            words.add(claim.concept, texts);
            let passage = passage(claim.concept, claim.text);
            claims.push(Entry { id: claim.id, concept, culture, freq: claim.freq, passage });
        })?;
        Ok(Self {
            fingerprint: store.claims().claims_fingerprint()?,
            claims,
            concepts,
            cultures,
            words: words.finish(),
        })
    }

    /// Whether some claim holds all of these words.
    pub fn is_in_claims(&self, words: &str) -> bool {
        !self.words.holding_all(&terms::of_text(words)).is_empty()
    }

    pub fn concept_count(&self) -> usize {
        self.concepts.len()
    }

    /// The name of a claim's concept.
    pub fn concept_of(&self, claim: usize) -> &Passage {
        &self.concepts[self.claims[claim].concept].name
    }

    /// The weight of all the terms in a concept's name.
    pub fn concept_weight(&self, concept: usize) -> f32 {
        let Concept { name, weight } = &self.concepts[concept];
        *weight.get_or_init(|| self.words.total_weight(&terms::of_text(name.text())))
    }
}

impl Snapshot {
    pub fn read(store: &Store, catalog: Arc<Catalog>) -> Result<Self> {
        let mut by_id = HashMap::new();
        for id in store.review().reworded_claim_ids()? {
            let Some(claim) = store.claims().assessed_claim(id)?.map(|stored| stored.claim) else { continue };
            if claim.review.is_some_and(|review| review.replaced.is_some()) {
                let passage = passage(&claim.assertion.concept, &claim.assertion.text);
                let terms = terms::of_text(&format!("{} {}", passage.text(), claim.assertion.culture));
                by_id.insert(claim.id, Rewording { passage, terms });
            }
        }
        let claims = catalog.claims.iter().enumerate().take(if by_id.is_empty() { 0 } else { usize::MAX });
        let rewordings = claims.filter_map(|(claim, entry)| Some((claim, by_id.remove(&entry.id)?))).collect();
        Ok(Self { catalog, verdicts: store.claims().revision()?.verdicts, rewordings })
    }

    /// What is embedded for a claim.
    pub fn passage(&self, claim: usize) -> &Passage {
        self.rewordings.get(&claim).map_or(&self.catalog.claims[claim].passage, |rewording| &rewording.passage)
    }

    pub fn passage_count(&self) -> usize {
        self.rewordings.len() + self.catalog.concepts.len() + self.catalog.claims.len()
    }

    /// All that the index should hold. Replaced wordings stay, since a rewording can be undone.
    pub fn passages(&self) -> impl Iterator<Item = &Passage> {
        let rewordings = self.rewordings.values().map(|rewording| &rewording.passage);
        let concepts = self.catalog.concepts.iter().map(|concept| &concept.name);
        rewordings.chain(concepts).chain(self.catalog.claims.iter().map(|entry| &entry.passage))
    }
}
