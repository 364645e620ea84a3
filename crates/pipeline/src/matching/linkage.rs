//! Average linkage over the few pairs that were compared, in memory that grows with those pairs.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap};

/// The affinity of two items that may never share a group. It outweighs any sum of probabilities.
pub const FORBIDDEN: f64 = -1e12;

/// How likely two items are to belong together, or [`FORBIDDEN`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link {
    pub a: usize,
    pub b: usize,
    pub affinity: f64,
}

/// The weight of an unlinked pair in an average, where it counts as 0 and a linked pair weighs 1. It is small because
/// each item is compared with few others, but above 0 so that one stray link cannot join two groups.
const MISSING_WEIGHT: f64 = 0.1;

#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    sum: f64,
    links: usize,
}

#[derive(Debug, PartialEq)]
struct Merge {
    affinity: f64,
    pair: (usize, usize),
}

impl Eq for Merge {}

impl Ord for Merge {
    fn cmp(&self, other: &Self) -> Ordering {
        self.affinity.total_cmp(&other.affinity).then(other.pair.cmp(&self.pair))
    }
}

impl PartialOrd for Merge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Merges the closest two groups while their average affinity reaches `threshold`, which is above 0, and their joint
/// size is within the limit. Groups and their members are sorted.
pub fn agglomerate(size: usize, links: &[Link], threshold: f64, max_size: usize) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = (0..size).map(|item| vec![item]).collect();
    let mut tallies = vec![BTreeMap::<usize, Tally>::new(); size];
    let mean =
        |Tally { sum, links }, a: usize, b: usize| sum / (links as f64 + (a * b - links) as f64 * MISSING_WEIGHT);
    let mut queue = BinaryHeap::new();
    for &Link { a, b, affinity } in links {
        tallies[a].insert(b, Tally { sum: affinity, links: 1 });
        tallies[b].insert(a, Tally { sum: affinity, links: 1 });
        if affinity >= threshold {
            queue.push(Merge { affinity, pair: (a, b) });
        }
    }
    while let Some(Merge { affinity, pair: (a, b) }) = queue.pop() {
        let Some(&tally) = tallies[a].get(&b) else { continue };
        if groups[a].len() + groups[b].len() > max_size {
            continue;
        }
        // A group that grows without a new link only lowers its averages, so stale queue entries can be corrected
        // lazily.
        let now = mean(tally, groups[a].len(), groups[b].len());
        if now < affinity {
            if now >= threshold {
                queue.push(Merge { affinity: now, pair: (a, b) });
            }
            continue;
        }
        let (kept, gone) = if groups[a].len() >= groups[b].len() { (a, b) } else { (b, a) };
        let members = std::mem::take(&mut groups[gone]);
        groups[kept].extend(members);
        for (other, more) in std::mem::take(&mut tallies[gone]) {
            tallies[other].remove(&gone);
            if other == kept {
                continue;
            }
            let held = tallies[kept].get(&other).copied().unwrap_or_default();
            let tally = Tally { sum: held.sum + more.sum, links: held.links + more.links };
            tallies[kept].insert(other, tally);
            tallies[other].insert(kept, tally);
            let affinity = mean(tally, groups[kept].len(), groups[other].len());
            if affinity >= threshold {
                queue.push(Merge { affinity, pair: (kept.min(other), kept.max(other)) });
            }
        }
    }
    tidy(groups)
}

/// Drops the empty groups, and sorts the members and the groups.
pub fn tidy(mut groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    groups.retain(|group| !group.is_empty());
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups.sort_unstable();
    groups
}

/// The index of each item's group.
pub fn labels<'a>(groups: impl Iterator<Item = &'a Vec<usize>> + Clone) -> Vec<usize> {
    let mut labels = vec![0; groups.clone().map(Vec::len).sum()];
    for (label, group) in groups.enumerate() {
        group.iter().for_each(|&item| labels[item] = label);
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    fn links(list: &[(usize, usize, f64)]) -> Vec<Link> {
        list.iter().map(|&(a, b, affinity)| Link { a, b, affinity }).collect()
    }

    #[test]
    fn a_forbidden_pair_is_not_joined_through_a_third() {
        let links = links(&[(0, 1, 0.9), (1, 2, 0.8), (0, 2, FORBIDDEN)]);
        assert_eq!(agglomerate(3, &links, 0.1, 3), [vec![0, 1], vec![2]]);
    }

    #[test]
    fn a_chain_of_single_links_does_not_become_one_group() {
        let links = Vec::from_iter((1..1000).map(|b| Link { a: b - 1, b, affinity: 0.9 }));
        assert!(agglomerate(1000, &links, 0.5, usize::MAX).iter().all(|group| group.len() <= 12));
        assert!(agglomerate(1000, &links, 0.001, 5).iter().all(|group| group.len() <= 5));
    }
}
