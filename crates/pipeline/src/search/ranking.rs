//! Chooses the hits: the best for each culture or its parents, interleaved fairly.

use std::collections::HashSet;

use folkways_core::{Claim, CultureKind, Id, Result, ReviewState};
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
    /// Its index in the catalog.
    at: usize,
    claim: Claim,
    relevance: f32,
    score: f32,
    fallback: Option<Fallback>,
}

/// The picks for one culture, best first.
type Picks = Vec<Pick>;

/// Which claims may be hits.
#[derive(Clone, Copy)]
struct Condition<'a> {
    filter: &'a ClaimFilter,
    among: &'a dyn Fn(Id) -> bool,
}

/// The hits of a search, and for each of its cultures whether it has any.
struct Outcome {
    picks: Picks,
    is_covered: Vec<bool>,
}

pub struct Ranking<'a> {
    catalog: &'a Catalog,
    scorer: Scorer<'a>,
    store: &'a Store,
    parsed: &'a ParsedQuery,
    top: usize,
}

impl<'a> Ranking<'a> {
    pub fn new(
        catalog: &'a Catalog,
        scorer: Scorer<'a>,
        store: &'a Store,
        parsed: &'a ParsedQuery,
        top: usize,
    ) -> Self {
        Self { catalog, scorer, store, parsed, top }
    }

    /// Searches as the text stands, then in the cultures asked for, then under the filter. Each step keeps the hits
    /// of the one before that fit it, so that narrowing loses none.
    pub fn run(mut self, query: &Query, among: Option<&dyn Fn(Id) -> bool>) -> Result<Found> {
        let (parsed, cultures) = (self.parsed, self.parsed.cultures());
        let usual = Condition { filter: &ClaimFilter::default(), among: &|_| true };
        // First, since a query embeds only a few claims while the index is incomplete.
        let asked = (!parsed.asked.is_empty()).then(|| self.search(&parsed.asked, usual)).transpose()?;
        let mut wide = self.search(&parsed.named, usual)?;
        if let Some(asked) = asked {
            let earlier = self.fitting(wide.picks, &asked.picks);
            wide = self.keeping(asked, earlier);
        }
        let (had_hits, was_covered) = (!wide.picks.is_empty(), wide.is_covered.clone());
        let Outcome { picks, is_covered } = if among.is_none() && query.filter == *usual.filter {
            wide
        } else {
            let among = among.unwrap_or(usual.among);
            let narrow = self.search(cultures, Condition { filter: &query.filter, among })?;
            wide.picks.retain(|pick| query.filter.admits(&pick.claim) && among(pick.claim.id));
            self.keeping(narrow, wide.picks)
        };

        let is_narrowed_to_nothing = picks.is_empty()
            && (had_hits
                || !parsed.is_general() && {
                    let anywhere = self.scorer.rank_all()?;
                    !self.pick(&anywhere, usual)?.is_empty()
                });
        let mut found = Found {
            cultures: cultures.iter().map(|named| named.culture.name.clone()).collect(),
            is_narrowed_to_nothing,
            unindexed: HashSet::<&usize>::from_iter(&self.scorer.unindexed).len(),
            ..Found::default()
        };
        for (at, named) in cultures.iter().enumerate().filter(|(at, named)| named.is_certain && !is_covered[*at]) {
            let is_kept = !parsed.asked.is_empty() && cultures.len() == 1 && !picks.is_empty();
            let list = if was_covered[at] { &mut found.filtered_cultures } else { &mut found.uncovered };
            list.extend((!is_kept).then(|| named.culture.name.clone()));
        }
        for Pick { claim, score, fallback, .. } in picks {
            found.fallbacks.extend(fallback.filter(|fallback| !found.fallbacks.contains(fallback)));
            found.hits.push(Hit { conflicting: self.conflicting(&claim, &query.filter)?, claim, score });
        }
        Ok(Found { towns: parsed.towns.clone(), masked: parsed.masked.clone(), ..found })
    }

    /// Those of the hits for the text alone that hold in the cultures asked for: their own, and those of a wider culture
    /// that the text names. The latter never take the last place from `asked`, the hits of those cultures.
    fn fitting(&self, mut hits: Picks, asked: &Picks) -> Picks {
        let (claims, cultures, parsed) = (&self.catalog.claims, &self.catalog.cultures, self.parsed);
        let is_own = |pick: &Pick| parsed.asked.iter().any(|it| cultures.is_in(claims[pick.at].culture, &it.culture));
        let is_wider = |pick: &Pick| {
            let culture = &cultures.culture(claims[pick.at].culture).key;
            parsed.asked.iter().any(|it| cultures.ancestors(&it.culture).iter().any(|wider| wider.key == *culture))
        };
        // Without a topic or a culture, any claim is as relevant as any other.
        let is_named = !parsed.named.is_empty();
        hits.retain(|pick| if is_own(pick) { is_named || !parsed.is_general() } else { is_named && is_wider(pick) });
        if !hits.iter().any(is_own) && asked.first().is_some_and(is_own) {
            hits.truncate(self.top - 1);
        }
        hits
    }

    fn search(&mut self, cultures: &[Named], condition: Condition<'_>) -> Result<Outcome> {
        let mut by_culture =
            cultures.iter().map(|named| self.about(named, condition)).collect::<Result<Vec<Picks>>>()?;
        let best = by_culture.iter().flatten().map(|pick| pick.relevance).fold(0.0, f32::max);
        by_culture.iter_mut().for_each(|own| own.retain(|pick| pick.relevance >= NEAR_BEST * best));
        let is_covered = by_culture.iter().map(|own| !own.is_empty()).collect();
        if !cultures.iter().any(|named| named.is_certain) {
            let candidates = self.scorer.rank_all()?;
            by_culture.push(self.pick(&candidates, condition)?);
        } else if by_culture.iter().all(Vec::is_empty) {
            // The word may not have meant the culture: "Turkey at Thanksgiving", "French toast".
            let claims = Vec::from_iter(cultures.iter().flat_map(|named| self.catalog.words.holding_all(&named.terms)));
            let candidates = self.rank(&claims, false)?;
            by_culture.push(self.pick(&candidates, condition)?);
        }
        let mut picks = interleave(by_culture);
        picks.truncate(self.top);
        Ok(Outcome { picks, is_covered })
    }

    /// `outcome` with all of `earlier` among its hits, in place of its weakest if need be.
    fn keeping(&self, mut outcome: Outcome, mut earlier: Picks) -> Outcome {
        let mut room = self.top - earlier.len();
        outcome.picks.retain(|pick| {
            let had = earlier.iter().position(|old| old.at == pick.at).map(|place| earlier.remove(place));
            had.is_some() || room.checked_sub(1).map(|left| room = left).is_some()
        });
        outcome.picks.extend(earlier);
        outcome.picks.sort_by(|a, b| b.score.total_cmp(&a.score));
        outcome
    }

    /// Unless the query is surely about these claims' culture, they must pass the threshold for the whole dataset.
    fn rank(&mut self, claims: &[usize], is_certain: bool) -> Result<Vec<Candidate>> {
        let pool_size = if is_certain { claims.len() } else { self.catalog.claims.len() };
        self.scorer.rank(claims, self.scorer.threshold_among(pool_size))
    }

    /// The candidates among a culture's own claims and, at a discount, those of its parts.
    fn with_parts(&mut self, own: &[usize], parts: &[usize], is_certain: bool) -> Result<Vec<Candidate>> {
        let mut candidates = self.rank(own, is_certain)?;
        let discounted = |part: Candidate| Candidate { relevance: PART_DISCOUNT * part.relevance, ..part };
        candidates.extend(self.rank(parts, is_certain)?.into_iter().map(discounted));
        candidates.sort_by(|a, b| b.relevance.total_cmp(&a.relevance));
        Ok(candidates)
    }

    /// The best claims about a culture and its parts, and about each wider culture that has better ones.
    fn about(&mut self, Named { culture, is_certain, .. }: &Named, condition: Condition<'_>) -> Result<Picks> {
        let cultures = &self.catalog.cultures;
        let candidates = self.with_parts(cultures.claims(culture), &cultures.claims_within(culture), *is_certain)?;
        let mut own = self.pick(&candidates, condition)?;
        for wider in cultures.ancestors(culture) {
            let bar = own.first().map_or(0.0, |best| best.relevance + FALLBACK_MARGIN);
            let is_in_one_country = culture.kind.is_place() && wider.kind != CultureKind::Region;
            let parts = if is_in_one_country { cultures.claims_reaching(culture, &wider) } else { Vec::new() };
            let candidates = self.with_parts(cultures.claims(&wider), &parts, *is_certain)?;
            if candidates.first().is_none_or(|best| best.relevance < bar) {
                continue;
            }
            let picks = self.pick(&candidates, condition)?;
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
    fn pick(&self, candidates: &[Candidate], Condition { filter, among }: Condition<'_>) -> Result<Picks> {
        let top = self.top;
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
                && among(entry.id)
                && let Some(stored) = self.store.claims().assessed_claim(entry.id)?
                && filter.admits(&stored.claim)
                && !self.is_negated(entry.culture, &stored.claim)
                && let score = score * trust(&stored.claim)
                && score > to_beat
            {
                topics.insert(topic);
                let place = picks.partition_point(|pick| pick.score >= score);
                picks.insert(place, Pick { at: claim, claim: stored.claim, relevance, score, fallback: None });
                picks.truncate(top);
            }
        }
        Ok(picks)
    }

    /// A question on non-Muslims is answered by none of Islam's claims, except one that speaks of them.
    fn is_negated(&self, group: usize, claim: &Claim) -> bool {
        self.parsed.negated.iter().any(|culture| self.catalog.cultures.is_in(group, culture))
            && !claim.assertion.text.to_lowercase().contains("non-")
    }

    /// Ignores the query's bounds on frequency and scores, so that no contradiction is hidden. Flagged and rejected
    /// claims are shown only on request.
    fn conflicting(&self, claim: &Claim, ClaimFilter { flagged, review, .. }: &ClaimFilter) -> Result<Vec<Claim>> {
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
