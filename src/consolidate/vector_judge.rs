//! The `none` judge: vectors and words alone. It is cautious, since vectors put opposites side by side.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::linkage::{Average, FORBIDDEN, Link, agglomerate, labels, tidy};
use super::neighbours::Search;
use super::pairs::{Pair, Prepared, ordered, prepare};
use super::topic::{Meaning, Partition, Topic};
use super::weights::{WEIGHTS, Weights};
use crate::knowledge::Gazetteer;

/// How many of its nearest statements each statement is compared with.
const NEIGHBOURS: usize = 48;

/// Partitions each topic. It embeds each statement once and never asks for readings.
pub fn partition<M: Meaning>(topics: &[Topic], gazetteer: &Gazetteer, meaning: &mut M) -> Result<Vec<Partition>, M::Error> {
    Ok(prepare(topics, gazetteer, meaning)?.par_iter().map(|topic| judge(&WEIGHTS, topic)).collect())
}

/// One topic's partition under the given weights.
pub fn judge(weights: &Weights, topic: &Prepared) -> Partition {
    let pairs = Search::new(topic.vectors.view(), NEIGHBOURS, f32::MIN).pairs();
    let link = |&(a, b): &Pair| {
        let chance = || weights.unread.chances(&topic.unread_features((a, b))).same.into();
        Link { a, b, affinity: if topic.guarded((a, b)) { FORBIDDEN } else { chance() } }
    };
    let links: Vec<_> = pairs.iter().map(link).collect();
    let groups = agglomerate(topic.size(), &links, Average::Linked { at_least: 3 }, weights.thresholds.same_by_vectors);
    let groups = tidy(groups.into_iter().flat_map(|group| without_clashes(topic, group)).collect());
    let group_of = labels(&groups);
    let conflicts = pairs.into_iter().filter(|&(a, b)| topic.gists[a].plainly_opposes(&topic.gists[b]));
    let conflicts: BTreeSet<_> = conflicts.map(|(a, b)| ordered(group_of[a], group_of[b])).collect();
    Partition { groups, conflicts: conflicts.into_iter().filter(|(a, b)| a != b).collect() }
}

/// Splits a group that was too large for all its pairs to meet the guard: "at 7" and "at 9" can join through "early".
fn without_clashes(topic: &Prepared, group: Vec<usize>) -> Vec<Vec<usize>> {
    let mut parts: Vec<Part> = Vec::new();
    for member in group {
        let gist = &topic.gists[member];
        let fits = |part: &Part| part.witnesses.iter().all(|&other| !gist.choices_clash(&topic.gists[other]));
        let place = parts.iter().position(fits).unwrap_or_else(|| {
            parts.push(Part::default());
            parts.len() - 1
        });
        let part = &mut parts[place];
        part.members.push(member);
        if part.witnesses.iter().all(|&other| topic.gists[other].choices != gist.choices) {
            part.witnesses.push(member);
        }
    }
    parts.into_iter().map(|part| part.members).collect()
}

#[derive(Default)]
struct Part {
    members: Vec<usize>,
    /// One member for each set of choices that the members make.
    witnesses: Vec<usize>,
}
