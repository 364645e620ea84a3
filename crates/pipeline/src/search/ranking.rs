//! Chooses the hits: the best for each culture or its parents, interleaved fairly.

use std::collections::HashSet;

use folkways_core::{Claim, Id, Result, ReviewState};
use folkways_settings::{ClaimFilter, Flagged};
use folkways_store::Store;

use super::catalog::Catalog;
use super::parsed_query::{Named, ParsedQuery};
use super::query::{Fallback, Found, Hit, Query};
use super::relevance::{Candidate, Scorer};

/// How much more relevant a wider culture's claim must be than any nearer one.
const FALLBACK_MARGIN: f32 = 0.04;
/// Multiplies the relevance of a claim about only a part of the culture.
const PART_DISCOUNT: f32 = 0.9;
/// Multiplies the relevance of a claim whose concept and culture a better hit has.
const REPEAT_DISCOUNT: f32 = 0.9;
/// A hit is dropped below this share of the relevance of its culture's best.
const NEAR_OWN_BEST: f32 = 0.7;
/// The same for the best of all. From one half up, each culture's first hit comes before any second.
const NEAR_BEST: f32 = 0.5;

struct Pick {
    claim: Claim,
    relevance: f32,
    score: f32,
    fallback: Option<Fallback>,
}

/// The picks for one culture, best first.
type Picks = Vec<Pick>;

pub struct Ranking<'a> {
    pub query: &'a Query,
    pub among: &'a dyn Fn(Id) -> bool,
    pub catalog: &'a Catalog,
    pub scorer: Scorer<'a>,
    pub store: &'a Store,
}

impl Ranking<'_> {
    pub fn run(mut self, parsed: ParsedQuery) -> Result<Found> {
        let mut by_culture = parsed.cultures.iter().map(|named| self.about(named)).collect::<Result<Vec<Picks>>>()?;
        let best = by_culture.iter().flatten().map(|pick| pick.relevance).fold(0.0, f32::max);
        by_culture.iter_mut().for_each(|own| own.retain(|pick| pick.relevance >= NEAR_BEST * best));
        let uncovered =
            parsed.cultures.iter().zip(&by_culture).filter(|(named, own)| named.is_certain && own.is_empty());
        let uncovered = uncovered.map(|(named, _)| named.culture.name.clone()).collect();

        if !parsed.cultures.iter().any(|named| named.is_certain) {
            by_culture.push(self.best_among(&Vec::from_iter(0..self.catalog.claims.len()))?);
        } else if by_culture.iter().all(Vec::is_empty) {
            // The word may not have meant the culture: "Turkey at Thanksgiving", "French toast".
            let words = &self.catalog.words;
            let claims = Vec::from_iter(parsed.cultures.iter().flat_map(|named| words.holding_all(&named.terms)));
            by_culture.push(self.best_among(&claims)?);
        }

        let cultures = parsed.cultures.into_iter().map(|named| named.culture.name).collect();
        let unindexed = HashSet::<&usize>::from_iter(&self.scorer.unindexed).len();
        let mut found = Found { cultures, uncovered, masked: parsed.masked, unindexed, ..Found::default() };
        for Pick { claim, score, fallback, .. } in interleave(by_culture).into_iter().take(self.query.top) {
            found.fallbacks.extend(fallback.filter(|fallback| !found.fallbacks.contains(fallback)));
            found.hits.push(Hit { conflicting: self.conflicting(&claim)?, claim, score });
        }
        Ok(found)
    }

    /// Unless the query is surely about these claims' culture, they must pass the threshold for the whole dataset.
    fn rank(&mut self, claims: &[usize], is_certain: bool) -> Result<Vec<Candidate>> {
        let pool_size = if is_certain { claims.len() } else { self.catalog.claims.len() };
        self.scorer.rank(claims, self.scorer.threshold_among(pool_size))
    }

    fn best_among(&mut self, claims: &[usize]) -> Result<Picks> {
        let candidates = self.rank(claims, false)?;
        self.pick(&candidates)
    }

    /// The best claims about a culture and its parts, and about each wider culture that has better ones.
    fn about(&mut self, Named { culture, is_certain, .. }: &Named) -> Result<Picks> {
        let cultures = &self.catalog.cultures;
        let mut candidates = self.rank(cultures.claims(culture), *is_certain)?;
        let of_parts = self.rank(&cultures.claims_within(culture), *is_certain)?;
        candidates
            .extend(of_parts.into_iter().map(|part| Candidate { relevance: PART_DISCOUNT * part.relevance, ..part }));
        candidates.sort_by(|a, b| b.relevance.total_cmp(&a.relevance));
        let mut own = self.pick(&candidates)?;

        for wider in cultures.ancestors(culture) {
            let bar = own.first().map_or(0.0, |best| best.relevance + FALLBACK_MARGIN);
            let candidates = self.rank(cultures.claims(&wider), *is_certain)?;
            if candidates.first().is_none_or(|best| best.relevance < bar) {
                continue;
            }
            let picks = self.pick(&candidates)?;
            if let Some(best) = picks.first().map(|best| best.relevance).filter(|&best| best >= bar) {
                let fallback = Fallback { from: culture.name.clone(), to: wider.name };
                own.retain(|pick| pick.relevance >= NEAR_OWN_BEST * best);
                own.extend(picks.into_iter().map(|pick| Pick { fallback: Some(fallback.clone()), ..pick }));
                own.sort_by(|a, b| b.score.total_cmp(&a.score));
            }
        }
        Ok(own)
    }

    /// The best of `candidates` that the filter admits. Claims are read from the store, so verdicts count at once.
    fn pick(&self, candidates: &[Candidate]) -> Result<Picks> {
        let Query { top, filter, .. } = self.query;
        let (mut picks, mut topics) = (Picks::new(), HashSet::new());
        for &Candidate { claim, relevance } in candidates {
            let to_beat = picks.get(top - 1).map_or(0.0, |last| last.score);
            if relevance <= to_beat || picks.first().is_some_and(|best| relevance < NEAR_OWN_BEST * best.relevance) {
                break;
            }
            let entry = &self.catalog.claims[claim];
            let topic = (entry.concept, entry.culture);
            let score = if topics.contains(&topic) { REPEAT_DISCOUNT * relevance } else { relevance };
            if score > to_beat
                && entry.freq >= filter.min_freq.unwrap_or(0)
                && (self.among)(entry.id)
                && let Some(stored) = self.store.claims().assessed_claim(entry.id)?
                && filter.admits(&stored.claim)
                && let score = score * trust(&stored.claim)
                && score > to_beat
            {
                topics.insert(topic);
                let place = picks.partition_point(|pick| pick.score >= score);
                picks.insert(place, Pick { claim: stored.claim, relevance, score, fallback: None });
                picks.truncate(*top);
            }
        }
        Ok(picks)
    }

    /// Ignores the query's bounds on frequency and scores, so that no contradiction is hidden. Flagged and rejected
    /// claims are shown only on request.
    fn conflicting(&self, claim: &Claim) -> Result<Vec<Claim>> {
        let ClaimFilter { flagged, review, .. } = &self.query.filter;
        let flagged = flagged.map(|flagged| if flagged == Flagged::Only { Flagged::Include } else { flagged });
        let asked = ClaimFilter { flagged, review: review.clone(), ..ClaimFilter::default() };
        let mut others = Vec::new();
        for &id in &claim.conflicts {
            let other = self.store.claims().assessed_claim(id)?.map(|stored| stored.claim);
            others.extend(other.filter(|other| ClaimFilter::default().admits(other) || asked.admits(other)));
        }
        Ok(others)
    }
}

/// Multiplies the relevance of a claim whose confidence is under a half, so that a surer one comes first.
fn trust(claim: &Claim) -> f32 {
    let doubted = claim.confidence().filter(|_| claim.review_state() != ReviewState::Accepted);
    doubted.map_or(1.0, |confidence| (0.7 + 0.6 * confidence as f32).min(1.0))
}

/// One list, in which a culture's second pick counts for half, its third for a third, and so on.
fn interleave(by_culture: Vec<Picks>) -> Vec<Pick> {
    let by_score = |a: &Pick, b: &Pick| b.score.total_cmp(&a.score);
    // Cultures with the same best hit, such as Tokyo and Japan, share one list.
    let mut lists: Vec<Picks> = Vec::new();
    for own in by_culture.into_iter().filter(|own| !own.is_empty()) {
        match lists.iter_mut().find(|list| list[0].claim.id == own[0].claim.id) {
            Some(list) => list.extend(own),
            None => lists.push(own),
        }
    }
    let is_shared = lists.len() > 1;
    let mut picks = Vec::new();
    for mut list in lists {
        list.sort_by(by_score);
        for (place, pick) in distinct(list).enumerate() {
            picks.push(Pick { score: if is_shared { pick.score / (place + 1) as f32 } else { pick.score }, ..pick });
        }
    }
    picks.sort_by(by_score);
    distinct(picks).collect()
}

fn distinct(picks: Vec<Pick>) -> impl Iterator<Item = Pick> {
    let mut seen = HashSet::new();
    picks.into_iter().filter(move |pick| seen.insert(pick.claim.id))
}
