//! Links the claims that are worded alike or share a member. It needs no model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use folkways_core::Gazetteer;

use super::super::side::{Entry, Key};
use super::links::{Link, Matching, NEW, OLD, Relation};
use crate::matching::{Probabilities, by_wording};

/// A statement that occurs in more claims than this is matched only with the first of them.
const MAX_HOLDERS: usize = 8;

/// Links claims with one culture and sentence, one to one and in order: first those with one concept too.
pub fn link_equals(matching: &mut Matching<'_>) {
    link_alike(matching, |claim| Key::of((claim.concept_key, claim.statements[0])));
    link_alike(matching, |claim| claim.statements[0]);
}

fn link_alike(matching: &mut Matching<'_>, key: impl Fn(&Entry) -> Key) {
    let claims = [OLD, NEW].map(|side| matching.unlinked(side));
    let mut waiting = HashMap::<Key, Vec<usize>>::new();
    claims[NEW].iter().rev().for_each(|&new| waiting.entry(key(matching.claim(NEW, new))).or_default().push(new));
    for &old in &claims[OLD] {
        if let Some(new) = waiting.get_mut(&key(matching.claim(OLD, old))).and_then(Vec::pop) {
            matching.link(Link { ends: [old, new], relation: Relation::Same, probability: None });
        }
    }
}

/// Links each remaining claim to those that share a statement with it, which finds splits and merges.
pub fn link_shared_members(matching: &mut Matching<'_>, gazetteer: &Gazetteer) {
    let is_open = [OLD, NEW]
        .map(|side| Vec::from_iter((0..matching.sides[side].claims.len()).map(|at| !matching.is_linked(side, at))));
    let mut shared = BTreeMap::<[usize; 2], usize>::new();
    for side in [OLD, NEW] {
        let mut holders = HashMap::<Key, Vec<usize>>::new();
        for (at, claim) in matching.sides[side].claims.iter().enumerate().filter(|(at, _)| is_open[side][*at]) {
            claim.statements.iter().for_each(|&key| holders.entry(key).or_default().push(at));
        }
        for (other, claim) in matching.sides[1 - side].claims.iter().enumerate() {
            // A pair of unlinked claims was already counted from the old side.
            if side == NEW && is_open[OLD][other] {
                continue;
            }
            let holders = claim.statements.iter().filter_map(|key| holders.get(key));
            for &at in holders.flat_map(|holders| holders.iter().take(MAX_HOLDERS)) {
                *shared.entry(if side == OLD { [at, other] } else { [other, at] }).or_default() += 1;
            }
        }
    }
    let mut shared = Vec::from_iter(shared);
    shared.sort_by_key(|&(_, count)| Reverse(count));
    for (ends, _) in shared {
        if [OLD, NEW].iter().any(|&side| !matching.is_kept(side, ends[side])) {
            // A cluster can hold a statement and its opposite, so compare the claims' own sentences.
            let [old, new] = [OLD, NEW].map(|side| matching.claim(side, ends[side]));
            let relation = match by_wording(old.wording(0), new.wording(0), &old.culture.key, gazetteer) {
                Some(Probabilities::OPPOSED) => Relation::Opposed,
                Some(_) => continue,
                None => Relation::Same,
            };
            matching.link(Link { ends, relation, probability: None });
        }
    }
}
