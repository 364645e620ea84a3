//! Scores each claim's relevance to a query, from embedding similarity and keyword overlap.
//!
//! The weights were chosen on the queries in `benches/search` that docs/benchmarks.md names.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use folkways_core::Result;
use rayon::prelude::*;

use super::catalog::Snapshot;
use super::embeddings::{Embeddings, prefetch};
use super::encoder::Probe;
use super::index::{FEW, Index};
use super::parsed_query::ParsedQuery;
use super::word_index::Overlap;

/// The weights of embedding similarity, of the share of the query's words in the claim, and of the share of the
/// concept's words in the query.
const WEIGHTS_FOR_PHRASE: [f32; 3] = [0.82, 0.1, 0.05];
/// The words that a situation shares with a claim are mostly shared by chance.
const WEIGHTS_FOR_SITUATION: [f32; 3] = [0.95, 0.02, 0.0];
/// The weights of the last two when there is no embedding.
const WEIGHTS_OF_WORDS_ALONE: [f32; 2] = [0.6, 0.3];
/// Of two claims that are as relevant, the one that was said more often comes first.
const WEIGHT_OF_SUPPORT: f32 = 0.03;
/// No claim holds all the words of a long query, so this much IDF weight counts as a full match.
const FULL_MATCH: f32 = 2.5;
/// A claim that holds every word of the query is at least this relevant, whatever its embedding similarity.
const ALL_WORDS: f32 = 0.45;
/// The least relevance of a hit for the longest query, and what is added for a phrase. A long query says much that its
/// claim does not, so the addition shrinks with its length.
const MIN_RELEVANCE: f32 = 0.13;
const MORE_FOR_PHRASE: f32 = 0.14;
/// What is added for a query that is surely not about customs. It falls to nothing at even odds.
const MORE_OFF_TOPIC: f32 = 0.15;
const TERMS_IN_A_PHRASE: usize = 3;
/// The standard deviation of relevance among claims that are unrelated to a query.
const NOISE_STDDEV: f32 = 0.07;
/// Below this similarity to a claim, its concept is not worth comparing.
const UNRELATED: f32 = 0.12;
/// Fewer claims than this are not worth sharing out between cores.
const CLAIMS_PER_CORE: usize = 2048;
/// How many claims ahead of the scan embeddings are prefetched.
const PREFETCH_DISTANCE: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub claim: usize,
    pub relevance: f32,
}

pub struct Scorer<'a> {
    snapshot: &'a Snapshot,
    index: &'a Index,
    /// Empty when the query is matched by its words alone.
    probes: Vec<Probe>,
    overlaps: Vec<Overlap>,
    /// The query's similarity to each concept as `f32` bits, or 0 until it is computed.
    to_concepts: Vec<AtomicU32>,
    query_weight: f32,
    is_general: bool,
    is_phrase: bool,
    terms: usize,
    /// How many more texts this query may embed.
    embedding_budget: usize,
    of_all: Option<Arc<[Candidate]>>,
    /// The claims that were scored without their embedding.
    pub unindexed: Vec<usize>,
}

impl<'a> Scorer<'a> {
    pub fn new(parsed: &ParsedQuery, snapshot: &'a Snapshot, index: &'a Index) -> Result<Self> {
        let (words, is_general) = (&snapshot.catalog.words, parsed.is_general());
        let mut overlaps = words.overlaps(&parsed.terms);
        for (&claim, rewording) in &snapshot.rewordings {
            let shared = parsed.terms.iter().filter(|term| rewording.terms.binary_search(term).is_ok());
            overlaps[claim].anywhere = shared.map(|term| words.weight(term)).sum();
        }
        let can_embed = !is_general && !parsed.terms.is_empty() && index.encoder.can_read(&parsed.topic);
        let is_phrase = parsed.terms.len() <= TERMS_IN_A_PHRASE;
        let probes = if can_embed { index.encoder.probes(&parsed.parts(), !is_phrase)? } else { Vec::new() };
        let query_weight = words.total_weight(&parsed.terms);
        Ok(Self {
            snapshot,
            index,
            probes,
            overlaps,
            to_concepts: (0..snapshot.catalog.concept_count()).map(|_| AtomicU32::new(0)).collect(),
            query_weight,
            is_general,
            is_phrase,
            terms: parsed.terms.len(),
            embedding_budget: FEW,
            of_all: None,
            unindexed: Vec::new(),
        })
    }

    /// The relevance threshold for this many claims. The best of `n` unrelated ones grows as √(2 ln n).
    pub fn threshold_among(&self, claims: usize) -> f32 {
        let noise_floor =
            if self.probes.is_empty() { 0.0 } else { NOISE_STDDEV * (2.0 * (claims.max(1) as f32).ln()).sqrt() };
        // A single word is near to many claims that are on something else: "wedding" is to a wake.
        let most = if self.probes.is_empty() || self.terms > 1 { 1.0 } else { 2.0 };
        let for_length = MIN_RELEVANCE + MORE_FOR_PHRASE * (TERMS_IN_A_PHRASE as f32 / self.terms as f32).min(most);
        let on_customs = self.probes.iter().filter_map(|probe| probe.is_on_customs).reduce(f32::max).unwrap_or(1.0);
        let threshold = noise_floor.max(for_length) + MORE_OFF_TOPIC * (1.0 - 2.0 * on_customs).max(0.0);
        // A phrase that a claim holds word for word is found, whatever it is about.
        if self.is_phrase { threshold.min(ALL_WORDS) } else { threshold }
    }

    /// The candidates of the whole dataset. A search may need them more than once, and scans only once.
    pub fn rank_all(&mut self) -> Result<Arc<[Candidate]>> {
        let count = self.snapshot.catalog.claims.len();
        let all = match self.of_all.take() {
            Some(all) => all,
            None => self.rank(&Vec::from_iter(0..count), self.threshold_among(count))?.into(),
        };
        Ok(Arc::clone(self.of_all.insert(all)))
    }

    /// Those of `claims` whose relevance is at least `threshold`, best first.
    pub fn rank(&mut self, claims: &[usize], threshold: f32) -> Result<Vec<Candidate>> {
        let (mut candidates, mut unindexed) = self.scan(claims, threshold);
        if !unindexed.is_empty() && self.embedding_budget > 0 {
            self.embed_likeliest(&mut unindexed)?;
            (candidates, unindexed) = self.scan(claims, threshold);
        }
        self.unindexed.extend(unindexed);
        candidates.sort_unstable_by(|a, b| b.relevance.total_cmp(&a.relevance).then(a.claim.cmp(&b.claim)));
        Ok(candidates)
    }

    fn scan(&self, claims: &[usize], threshold: f32) -> (Vec<Candidate>, Vec<usize>) {
        // Each part takes its own lock, so that no thread waits for the pool while it holds one.
        let scan_part = |claims: &[usize]| {
            let (embeddings, mut candidates, mut unindexed) = (self.index.embeddings(), Vec::new(), Vec::new());
            for (at, &claim) in claims.iter().enumerate() {
                self.fetch_ahead(&claims[at..], &embeddings);
                let relevance = self.by_both(claim, &embeddings).unwrap_or_else(|| {
                    unindexed.extend((!self.probes.is_empty()).then_some(claim));
                    self.by_words(claim)
                });
                let relevance = relevance + WEIGHT_OF_SUPPORT * self.support(claim);
                if relevance >= threshold {
                    candidates.push(Candidate { claim, relevance: relevance.min(1.0) });
                }
            }
            (candidates, unindexed)
        };
        let (candidates, unindexed): (Vec<_>, Vec<_>) = claims.par_chunks(CLAIMS_PER_CORE).map(scan_part).unzip();
        (candidates.concat(), unindexed.concat())
    }

    /// A claim's entry says where its embedding is, so entries are fetched further ahead.
    fn fetch_ahead(&self, claims: &[usize], embeddings: &Embeddings) {
        if let Some(&claim) = claims.get(2 * PREFETCH_DISTANCE) {
            prefetch(&self.snapshot.catalog.claims[claim]);
            prefetch(&self.overlaps[claim]);
        }
        let next = claims.get(PREFETCH_DISTANCE).filter(|_| !self.probes.is_empty());
        next.and_then(|&claim| embeddings.get(self.snapshot.passage(claim))).into_iter().for_each(prefetch);
    }

    fn similarity(&self, record: &[u8]) -> f32 {
        self.probes.iter().map(|probe| probe.similarity(record)).fold(-1.0, f32::max)
    }

    fn similarity_to_concept(&self, claim: usize, embeddings: &Embeddings) -> Option<f32> {
        let catalog = &self.snapshot.catalog;
        let known = &self.to_concepts[catalog.claims[claim].concept];
        if known.load(Ordering::Relaxed) == 0 {
            let similarity = self.similarity(embeddings.get(catalog.concept_of(claim))?);
            known.store(similarity.to_bits(), Ordering::Relaxed);
        }
        Some(f32::from_bits(known.load(Ordering::Relaxed)))
    }

    fn embed_likeliest(&mut self, unindexed: &mut [usize]) -> Result<()> {
        let promise = |&claim: &usize| self.by_words(claim) + WEIGHT_OF_SUPPORT * self.support(claim);
        unindexed.sort_by_cached_key(|claim| std::cmp::Reverse(promise(claim).to_bits()));
        let (snapshot, likeliest) = (self.snapshot, &unindexed[..unindexed.len().min(self.embedding_budget)]);
        let passages =
            likeliest.iter().flat_map(|&claim| [snapshot.passage(claim), snapshot.catalog.concept_of(claim)]);
        self.embedding_budget -= likeliest.len();
        self.index.top_up(&self.index.missing(passages), snapshot)
    }

    /// `None` if the claim has no embedding yet, or the query has none.
    fn by_both(&self, claim: usize, embeddings: &Embeddings) -> Option<f32> {
        if self.probes.is_empty() {
            return None;
        }
        let mut similarity = self.similarity(embeddings.get(self.snapshot.passage(claim))?);
        // "Saying hello" is far nearer to "greetings" than to any one sentence about them.
        if self.is_phrase
            && similarity > UNRELATED
            && let Some(to_concept) = self.similarity_to_concept(claim, embeddings)
        {
            similarity = similarity.max(similarity.midpoint(to_concept));
        }
        let [of_query, of_concept] = self.shares(claim);
        let features = [similarity, of_query, of_concept];
        let weights = if self.is_phrase { WEIGHTS_FOR_PHRASE } else { WEIGHTS_FOR_SITUATION };
        let relevance: f32 = features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum();
        let has_all_words = self.overlaps[claim].anywhere >= 0.999 * self.query_weight;
        Some(if has_all_words { relevance.max(ALL_WORDS) } else { relevance })
    }

    fn by_words(&self, claim: usize) -> f32 {
        if self.is_general {
            return 1.0 - WEIGHT_OF_SUPPORT;
        }
        self.shares(claim).iter().zip(WEIGHTS_OF_WORDS_ALONE).map(|(share, weight)| share * weight).sum()
    }

    fn shares(&self, claim: usize) -> [f32; 2] {
        let (catalog, Overlap { anywhere, in_concept }) = (&self.snapshot.catalog, self.overlaps[claim]);
        let share = |part: f32, whole: &dyn Fn() -> f32| if part > 0.0 { (part / whole()).min(1.0) } else { 0.0 };
        [
            share(anywhere, &|| self.query_weight.min(FULL_MATCH)),
            share(in_concept, &|| catalog.concept_weight(catalog.claims[claim].concept)),
        ]
    }

    /// The claim's frequency, scaled to between 0 and 1.
    fn support(&self, claim: usize) -> f32 {
        let freq = self.snapshot.catalog.claims[claim].freq as f32;
        freq / (freq + 4.0)
    }
}
