//! Assigns each claim its concepts. Two names are merged into one concept if they share enough claims.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use folkways_core::NameResolver;

use super::labels::Labels;

/// Two names must share this many claims, and also half of the rarer name's and a third of the commoner name's. Only
/// claims with several members count.
const MIN_SHARED: usize = 2;
const OF_THE_RARER: usize = 2;
const OF_THE_COMMONER: usize = 3;
/// A claim with more concept names than this is weak evidence that any two of them are synonyms.
const MAX_NAMES: usize = 16;

/// `claims` has each member's label and frequency. Returns each claim's labels, the main one first.
pub fn of_claims(mut claims: Vec<Vec<(usize, u64)>>, labels: &Labels, names: &NameResolver) -> Vec<Vec<usize>> {
    let rank = |at: usize| {
        let label = &labels.all[at];
        (label.is_seed, label.freq, Reverse(label.name.len()), Reverse(at))
    };
    let (mut claims_of, mut shared) = (vec![0; labels.all.len()], BTreeMap::<_, usize>::new());
    for members in claims.iter_mut().filter(|members| members.len() > 1) {
        sum_by_label(members);
        for &(label, _) in &*members {
            claims_of[label] += 1;
            let higher = members.iter().filter(|other| members.len() <= MAX_NAMES && rank(other.0) > rank(label));
            higher.for_each(|other| *shared.entry((label, other.0)).or_default() += 1);
        }
    }
    shared.retain(|&(label, other), &mut count| {
        let (fewer, more) = (claims_of[label].min(claims_of[other]), claims_of[label].max(claims_of[other]));
        let is_enough = count >= MIN_SHARED && count * OF_THE_RARER >= fewer && count * OF_THE_COMMONER >= more;
        is_enough && !labels.all[label].is_seed
    });
    let mut shared = Vec::from_iter(shared);
    shared.sort_by_key(|&((label, other), count)| Reverse((rank(label), count, rank(other))));

    let key = |name| names.concept_key(name);
    let apart: HashSet<_> = names.concepts_apart().flat_map(|(a, b)| [(key(a), key(b)), (key(b), key(a))]).collect();
    let mut stands_for = Vec::from_iter(0..labels.all.len());
    let mut synonyms = BTreeMap::<usize, Vec<usize>>::new();
    for ((label, other), _) in shared {
        let is_apart = |&it: &usize| apart.contains(&(key(&labels.all[label].name), key(&labels.all[it].name)));
        // Merge only into a name that is not itself merged, so that synonyms do not chain.
        if stands_for[label] == label && stands_for[other] == other {
            let joined = synonyms.entry(other).or_insert_with(|| vec![other]);
            if !joined.iter().any(is_apart) {
                joined.push(label);
                stands_for[label] = other;
            }
        }
    }
    let ordered = |mut members: Vec<(usize, u64)>| {
        members.iter_mut().for_each(|member| member.0 = stands_for[member.0]);
        sum_by_label(&mut members);
        members.sort_by_key(|&(label, freq)| Reverse((labels.all[label].is_seed, freq, rank(label))));
        members.into_iter().map(|member| member.0).collect()
    };
    claims.into_iter().map(ordered).collect()
}

fn sum_by_label(members: &mut Vec<(usize, u64)>) {
    members.sort_unstable();
    members.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
}
