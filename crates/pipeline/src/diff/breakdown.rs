//! Counts kept, added, dropped and contradicted claims, in total and by culture, region, concept and frequency.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use folkways_core::{Gazetteer, Id, Region};

use super::matching::{ClaimStatus, Matching, NEW, OLD};
use super::outcome::{Breakdown, DiffCounts};
use super::side::Entry;

/// The least frequency of each band, and its name.
const BANDS: [(u64, &str); 5] = [(0, "1"), (2, "2"), (3, "3–4"), (5, "5–9"), (10, "10+")];

pub struct Tally<'a> {
    pub matching: &'a Matching<'a>,
    /// The old claims that the new run did not ask about.
    pub never_asked: HashSet<Id>,
}

fn sum(a: DiffCounts, b: DiffCounts) -> DiffCounts {
    DiffCounts {
        kept: a.kept + b.kept,
        added: a.added + b.added,
        dropped: a.dropped + b.dropped,
        contradicted: a.contradicted + b.contradicted,
        never_asked: a.never_asked + b.never_asked,
    }
}

impl<'a> Tally<'a> {
    /// Each counted claim, with a 1 in the count that it belongs to.
    fn counted(&self) -> impl Iterator<Item = (&'a Entry, DiffCounts)> {
        let matching = self.matching;
        let claims = [OLD, NEW]
            .into_iter()
            .flat_map(move |side| (0..matching.sides[side].claims.len()).map(move |at| (side, at)));
        claims.filter_map(move |(side, at)| {
            let none = DiffCounts::default();
            let one = match (side, matching.status(side, at)) {
                (OLD, ClaimStatus::Kept) => DiffCounts { kept: 1, ..none },
                (OLD, ClaimStatus::Contradicted) => DiffCounts { contradicted: 1, ..none },
                (OLD, ClaimStatus::Unmatched) => DiffCounts {
                    dropped: 1,
                    never_asked: self.never_asked.contains(&matching.claim(side, at).id).into(),
                    ..none
                },
                (_, ClaimStatus::Unmatched) => DiffCounts { added: 1, ..none },
                _ => return None,
            };
            Some((matching.claim(side, at), one))
        })
    }

    pub fn total(&self) -> DiffCounts {
        self.counted().map(|(_, one)| one).fold(DiffCounts::default(), sum)
    }

    /// A row for each key, named after its first claim, the most changed first.
    fn by<K: Hash + Eq>(&self, mut group: impl FnMut(&'a Entry) -> (K, &'a str)) -> Vec<Breakdown> {
        let mut rows = HashMap::new();
        for (claim, one) in self.counted() {
            let (key, name) = group(claim);
            let row = rows.entry(key).or_insert_with(|| Breakdown { name: name.into(), counts: DiffCounts::default() });
            row.counts = sum(row.counts, one);
        }
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by_cached_key(|row| (Reverse(row.counts.changed()), Reverse(row.counts.kept), row.name.clone()));
        rows
    }

    pub fn by_culture(&self) -> Vec<Breakdown> {
        self.by(|claim| (claim.culture_key, &claim.culture.name))
    }

    pub fn by_region(&self, gazetteer: &Gazetteer) -> Vec<Breakdown> {
        let mut known = HashMap::new();
        self.by(|claim| {
            let region = *known
                .entry(claim.culture_key)
                .or_insert_with(|| Region::of(&claim.culture, &gazetteer.ancestors(&claim.culture)).label());
            (region, region)
        })
    }

    /// A concept that only the new dataset names goes under the old name, if claims were matched across the two.
    pub fn by_concept(&self) -> Vec<Breakdown> {
        let matching = self.matching;
        let old: HashSet<_> = matching.sides[OLD].claims.iter().map(|claim| claim.concept_key).collect();
        let mut renamed = HashMap::new();
        for (at, claim) in matching.sides[NEW].claims.iter().enumerate() {
            if let Some(link) = matching.links(NEW, at).next().filter(|_| !old.contains(&claim.concept_key)) {
                renamed.entry(claim.concept_key).or_insert(matching.claim(OLD, link.ends[OLD]).concept_key);
            }
        }
        self.by(|claim| (*renamed.get(&claim.concept_key).unwrap_or(&claim.concept_key), &claim.concept))
    }

    pub fn by_frequency(&self) -> Vec<Breakdown> {
        let mut rows = self.by(|claim| BANDS[BANDS.partition_point(|band| band.0 <= claim.freq) - 1]);
        rows.sort_by_key(|row| BANDS.iter().position(|band| band.1 == row.name));
        rows
    }
}
