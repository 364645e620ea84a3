//! The `none` judge: vectors and words alone. It is cautious, since vectors put opposites side by side.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::linkage::{Average, FORBIDDEN, Link, agglomerate, labels, tidy};
use super::neighbours::Search;
use super::pairs::{Pair, Prepared, ordered, prepare};
use super::topic::{Meaning, Partition, Topic};
use super::weights::{WEIGHTS, Weights};
use crate::knowledge::Gazetteer;
use crate::knowledge::words::tokens;

/// How many of its nearest statements each statement is compared with.
const NEIGHBOURS: usize = 48;

/// Partitions each topic. It embeds each statement once and never asks for readings.
pub fn partition<M: Meaning>(
    topics: &[Topic],
    gazetteer: &Gazetteer,
    meaning: &mut M,
) -> Result<Vec<Partition>, M::Error> {
    Ok(prepare(topics, gazetteer, meaning)?.par_iter().map(|topic| judge(&WEIGHTS, topic)).collect())
}

/// One topic's partition under the given weights.
pub fn judge(weights: &Weights, topic: &Prepared) -> Partition {
    let pairs = Search::new(topic.vectors.view(), NEIGHBOURS, f32::MIN).pairs();
    let link = |&(a, b): &Pair| {
        let affinity = if topic.guarded((a, b)) {
            FORBIDDEN
        } else if topic.gists[a].stems == topic.gists[b].stems && words(&topic.texts[a]) == words(&topic.texts[b]) {
            1.0
        } else if topic.gists[a].swaps_one_word(&topic.gists[b]) {
            0.0
        } else {
            weights.unread.chances(&topic.unread_features((a, b))).same.into()
        };
        Link { a, b, affinity }
    };
    let links: Vec<_> = pairs.iter().map(link).collect();
    let groups = agglomerate(topic.size(), &links, Average::Linked { at_least: 3 }, weights.thresholds.same_by_vectors);
    let groups = tidy(groups.into_iter().flat_map(|group| without_clashes(topic, group)).collect());
    let group_of = labels(&groups);
    let conflicts = pairs.into_iter().filter(|&(a, b)| topic.gists[a].plainly_opposes(&topic.gists[b]));
    let conflicts: BTreeSet<_> = conflicts.map(|(a, b)| ordered(group_of[a], group_of[b])).collect();
    Partition { groups, conflicts: conflicts.into_iter().filter(|(a, b)| a != b).collect() }
}

/// The fitted chances are wary of near copies, which are often opposites. Copies need no such care.
fn words(text: &str) -> Vec<String> {
    tokens(text).into_iter().filter(|word| word != "the").collect()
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

#[cfg(test)]
mod tests {
    use super::super::fake_meaning::{FakeMeaning, topic};
    use super::*;

    fn judge<S: AsRef<str>>(texts: &[S]) -> Partition {
        let mut meaning = FakeMeaning::default();
        let mut partitions = partition(&[topic(texts)], &Gazetteer::builtin(), &mut meaning).unwrap();
        assert_eq!((meaning.embedded, meaning.read.len()), (texts.len() + 1, 0));
        partitions.remove(0)
    }

    #[test]
    fn negation_numbers_and_antonyms_keep_near_copies_apart() {
        for opposite in [
            "Guests do not bring two small blankets.",
            "Guests bring 3 small blankets.",
            "Guests bring two big blankets.",
        ] {
            let texts = [
                "Guests bring two small blankets.",
                "In Chile, guests bring two small blankets.",
                opposite,
                "Kites fly.",
            ];
            let expected = Partition { groups: vec![vec![0, 1], vec![2], vec![3]], conflicts: vec![(0, 1)] };
            assert_eq!(judge(&texts), expected, "{opposite}");
        }
    }

    #[test]
    fn a_swapped_word_may_be_an_antonym() {
        let partition = judge(&["Guests find the spread delicious.", "Guests find the spread revolting."]);
        assert_eq!(partition, Partition { groups: vec![vec![0], vec![1]], conflicts: vec![] });
    }

    #[test]
    fn a_negation_of_something_else_is_no_conflict() {
        assert_eq!(judge(&["Guests bring blankets.", "Guests do not bring chairs."]).conflicts, []);
    }

    #[test]
    fn numbers_do_not_meet_through_a_statement_without_one() {
        let texts = ["Guests come at 7.", "Guests come.", "Guests come at 9."];
        let prepared = prepare(&[topic(&texts)], &Gazetteer::builtin(), &mut FakeMeaning::default()).unwrap();
        assert_eq!(without_clashes(&prepared[0], vec![0, 1, 2]), [vec![0, 1], vec![2]]);
    }
}
