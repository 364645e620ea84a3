//! Counts the claims' fates, in all and by culture, region, concept and frequency.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::matching::{Fate, Matching, NEW, OLD};
use super::outcome::{Breakdown, DiffCounts};
use super::side::Entry;
use crate::knowledge::Gazetteer;
use crate::knowledge::Region;

/// The least frequency of each band, and its name.
const BANDS: [(u64, &str); 5] = [(0, "1"), (2, "2"), (3, "3–4"), (5, "5–9"), (10, "10+")];

/// Each claim that the counts count, with the count that it goes to.
fn counted<'a>(matching: &Matching<'a>) -> impl Iterator<Item = (&'a Entry, DiffCounts)> {
    let claims =
        [OLD, NEW].into_iter().flat_map(|side| (0..matching.sides[side].claims.len()).map(move |at| (side, at)));
    claims.filter_map(|(side, at)| {
        let none = DiffCounts::default();
        let one = match (side, matching.fate(side, at)) {
            (OLD, Fate::Kept) => DiffCounts { kept: 1, ..none },
            (OLD, Fate::Contradicted) => DiffCounts { contradicted: 1, ..none },
            (OLD, Fate::Unmatched) => DiffCounts { dropped: 1, ..none },
            (_, Fate::Unmatched) => DiffCounts { added: 1, ..none },
            _ => return None,
        };
        Some((matching.claim(side, at), one))
    })
}

fn sum(a: DiffCounts, b: DiffCounts) -> DiffCounts {
    DiffCounts {
        kept: a.kept + b.kept,
        added: a.added + b.added,
        dropped: a.dropped + b.dropped,
        contradicted: a.contradicted + b.contradicted,
    }
}

pub fn total(matching: &Matching<'_>) -> DiffCounts {
    counted(matching).map(|(_, one)| one).fold(DiffCounts::default(), sum)
}

/// A row for each key, named after its first claim, the most changed first.
fn by<'a, K: Hash + Eq>(matching: &Matching<'a>, mut group: impl FnMut(&'a Entry) -> (K, &'a str)) -> Vec<Breakdown> {
    let mut rows = HashMap::new();
    for (claim, one) in counted(matching) {
        let (key, name) = group(claim);
        let row = rows.entry(key).or_insert_with(|| Breakdown { name: name.into(), counts: DiffCounts::default() });
        row.counts = sum(row.counts, one);
    }
    let mut rows = Vec::from_iter(rows.into_values());
    rows.sort_by_cached_key(|row| (Reverse(row.counts.changed()), Reverse(row.counts.kept), row.name.clone()));
    rows
}

pub fn by_culture(matching: &Matching<'_>) -> Vec<Breakdown> {
    by(matching, |claim| (claim.culture_key, &claim.culture.name))
}

pub fn by_region(matching: &Matching<'_>, gazetteer: &Gazetteer) -> Vec<Breakdown> {
    let mut known = HashMap::new();
    by(matching, |claim| {
        let region = *known
            .entry(claim.culture_key)
            .or_insert_with(|| Region::of(&claim.culture, &gazetteer.lineage(&claim.culture)).label());
        (region, region)
    })
}

/// A concept that only the new dataset names goes under the old name, if claims were matched across the two.
pub fn by_concept(matching: &Matching<'_>) -> Vec<Breakdown> {
    let old: HashSet<_> = matching.sides[OLD].claims.iter().map(|claim| claim.concept_key).collect();
    let mut renamed = HashMap::new();
    for (at, claim) in matching.sides[NEW].claims.iter().enumerate() {
        if let Some(link) = matching.links(NEW, at).next().filter(|_| !old.contains(&claim.concept_key)) {
            renamed.entry(claim.concept_key).or_insert(matching.claim(OLD, link.ends[OLD]).concept_key);
        }
    }
    by(matching, |claim| (*renamed.get(&claim.concept_key).unwrap_or(&claim.concept_key), &claim.concept))
}

pub fn by_frequency(matching: &Matching<'_>) -> Vec<Breakdown> {
    let mut rows = by(matching, |claim| BANDS[BANDS.partition_point(|band| band.0 <= claim.freq) - 1]);
    rows.sort_by_key(|row| BANDS.iter().position(|band| band.1 == row.name));
    rows
}
