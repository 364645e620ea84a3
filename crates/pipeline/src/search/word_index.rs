//! An inverted index over the claims, with IDF weights.

use std::collections::HashMap;

use folkways_core::text::words;

use super::terms;

/// Smooths the IDF as if there were this many more claims, so that no word of a tiny dataset counts as common.
const UNSEEN_CLAIMS: f32 = 200.0;

type TermId = usize;

/// A claim's number, and in the lowest bit whether the term is in its concept's name.
#[derive(Clone, Copy)]
struct Posting(u32);

impl Posting {
    fn claim(self) -> usize {
        (self.0 >> 1) as usize
    }

    fn is_in_concept(self) -> bool {
        self.0 & 1 == 1
    }
}

#[derive(Default)]
pub struct WordIndex {
    ids: HashMap<String, TermId>,
    postings: Vec<Vec<Posting>>,
    claims: usize,
}

#[derive(Default)]
pub struct WordIndexBuilder {
    index: WordIndex,
    /// Each spelling is folded and stemmed once.
    spellings: HashMap<Box<str>, Box<[TermId]>>,
}

/// The weight of a query's terms that one claim holds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Overlap {
    pub anywhere: f32,
    pub in_concept: f32,
}

impl WordIndexBuilder {
    /// Adds the next claim.
    pub fn add<'a>(&mut self, concept: &str, texts: impl Iterator<Item = &'a str>) {
        let claim = (self.index.claims as u32) << 1;
        self.post(concept, Posting(claim | 1));
        texts.for_each(|text| self.post(text, Posting(claim)));
        self.index.claims += 1;
    }

    fn post(&mut self, text: &str, posting: Posting) {
        for word in words(text) {
            if let Some(ids) = self.spellings.get(word) {
                self.index.post(ids, posting);
                continue;
            }
            let ids: Box<[TermId]> = terms::of_word(word).into_iter().map(|term| self.index.intern(term)).collect();
            self.index.post(&ids, posting);
            // In an unspaced script a "word" is a whole clause, which is not worth caching.
            if ids.len() <= 1 {
                self.spellings.insert(word.into(), ids);
            }
        }
    }

    pub fn finish(self) -> WordIndex {
        self.index
    }
}

impl WordIndex {
    fn intern(&mut self, term: String) -> TermId {
        *self.ids.entry(term).or_insert_with(|| {
            self.postings.push(Vec::new());
            self.postings.len() - 1
        })
    }

    fn post(&mut self, ids: &[TermId], posting: Posting) {
        for &id in ids {
            if self.postings[id].last().is_none_or(|last| last.claim() != posting.claim()) {
                self.postings[id].push(posting);
            }
        }
    }

    fn postings(&self, term: &str) -> &[Posting] {
        self.ids.get(term).map_or(&[], |&id| &self.postings[id])
    }

    /// Inverse document frequency, scaled so that a word which no claim holds weighs 1.
    pub fn weight(&self, term: &str) -> f32 {
        let all = self.claims as f32 + UNSEEN_CLAIMS;
        terms::size(term) * (all / (self.postings(term).len() + 1) as f32).ln() / all.ln()
    }

    pub fn total_weight(&self, terms: &[String]) -> f32 {
        terms.iter().map(|term| self.weight(term)).sum()
    }

    /// For each claim, what it holds of these distinct terms.
    pub fn overlaps(&self, terms: &[String]) -> Vec<Overlap> {
        let mut overlaps = vec![Overlap::default(); self.claims];
        for term in terms {
            let weight = self.weight(term);
            for posting in self.postings(term) {
                let overlap = &mut overlaps[posting.claim()];
                overlap.anywhere += weight;
                overlap.in_concept += if posting.is_in_concept() { weight } else { 0.0 };
            }
        }
        overlaps
    }

    /// The claims that hold any term of `text`, the best match first. Ties keep their order.
    pub fn rank(&self, text: &str) -> Vec<usize> {
        let overlaps = self.overlaps(&terms::of_text(text));
        let mut found = Vec::from_iter((0..self.claims).filter(|&claim| overlaps[claim].anywhere > 0.0));
        found.sort_by(|&a, &b| overlaps[b].anywhere.total_cmp(&overlaps[a].anywhere));
        found
    }

    /// The claims that hold every one of `terms`. None if there are no terms.
    pub fn holding_all(&self, terms: &[String]) -> Vec<usize> {
        let Some((first, rest)) = terms.split_first() else { return Vec::new() };
        let holds = |claim: &usize, term| self.postings(term).binary_search_by_key(claim, |p| p.claim()).is_ok();
        let claims = self.postings(first).iter().map(|posting| posting.claim());
        claims.filter(|claim| rest.iter().all(|term| holds(claim, term))).collect()
    }
}
