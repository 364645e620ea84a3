//! The `local` judge: vectors propose pairs of statements, and an NLI model reads them in both directions.

use super::hearing::Hearing;
use super::pairs::{Prepared, prepare};
use super::topic::{Meaning, Partition, Topic};
use super::weights::{WEIGHTS, Weights};
use crate::knowledge::Gazetteer;

/// The most readings that a topic costs for each of its statements.
pub const READINGS_PER_STATEMENT: usize = 6;

/// Partitions each topic. A topic's result does not depend on the others, which only share the calls to the models.
pub fn partition<M: Meaning>(
    topics: &[Topic],
    gazetteer: &Gazetteer,
    meaning: &mut M,
) -> Result<Vec<Partition>, M::Error> {
    let prepared = prepare(topics, gazetteer, meaning)?;
    Ok(hear(&WEIGHTS, &prepared, meaning)?.iter().map(Hearing::verdict).collect())
}

/// Reads what each topic asks for, round by round, until none asks for more.
pub fn hear<'a, M: Meaning>(
    weights: &'a Weights,
    topics: &'a [Prepared],
    meaning: &mut M,
) -> Result<Vec<Hearing<'a>>, M::Error> {
    let begin = |topic: &'a Prepared| Hearing::new(weights, topic, topic.size() * READINGS_PER_STATEMENT / 2);
    let mut hearings: Vec<_> = topics.iter().map(begin).collect();
    loop {
        let asked: Vec<_> = hearings.iter_mut().map(Hearing::ask).collect();
        let mut texts = Vec::new();
        for (topic, pairs) in topics.iter().zip(&asked) {
            for &(a, b) in pairs {
                let (a, b) = (topic.texts[a].as_str(), topic.texts[b].as_str());
                texts.extend([(a, b), (b, a)]);
            }
        }
        if texts.is_empty() {
            return Ok(hearings);
        }
        let readings = meaning.readings(&texts)?;
        let mut both_ways = readings.as_chunks::<2>().0.iter().copied();
        for (hearing, pairs) in hearings.iter_mut().zip(asked).filter(|(_, pairs)| !pairs.is_empty()) {
            hearing.record(pairs.into_iter().zip(&mut both_ways));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::fake_meaning::{FakeMeaning, topic};
    use super::*;

    const SMALL: [&str; 5] = [
        "Children fly kites.",
        "Guests do bring blankets.",
        "Guests do bring wool blankets.",
        "Guests do not bring blankets.",
        "Guests do not bring wool blankets.",
    ];

    fn judge(topics: &[Topic]) -> (Vec<Partition>, FakeMeaning) {
        let mut meaning = FakeMeaning::default();
        (partition(topics, &Gazetteer::builtin(), &mut meaning).unwrap(), meaning)
    }

    /// Four claims with `wordings` each, one after the other. The first two are opposites.
    fn large(wordings: usize) -> Vec<String> {
        let claims = [
            "Guests do bring wool blankets",
            "Guests do not bring wool blankets",
            "Children fly paper kites",
            "Cooks grill corn cobs",
        ];
        let filler = |seed: usize| [seed % 26, seed / 26].map(|letter| char::from(b'a' + letter as u8));
        let worded = |claim| (0..wordings).map(move |seed| format!("{claim} zq{}k.", String::from_iter(filler(seed))));
        claims.into_iter().flat_map(worded).collect()
    }

    #[test]
    fn opposites_stay_apart_and_are_linked() {
        let expected = Partition { groups: vec![vec![0], vec![1, 2], vec![3, 4]], conflicts: vec![(1, 2)] };
        assert_eq!(judge(&[topic(&SMALL)]).0, [expected]);
    }

    #[test]
    fn a_large_topic_finds_its_claims_within_the_budget() {
        for wordings in [3, 6, 7, 20, 150, 500] {
            let texts = large(wordings);
            let (partitions, meaning) = judge(&[topic(&texts)]);
            let groups = (0..4).map(|claim| (claim * wordings..(claim + 1) * wordings).collect()).collect();
            assert_eq!(partitions, [Partition { groups, conflicts: vec![(0, 1)] }], "{wordings} wordings");
            assert!(meaning.read.len() <= READINGS_PER_STATEMENT * texts.len());
            assert_eq!(meaning.read.iter().collect::<HashSet<_>>().len(), meaning.read.len(), "a pair was read twice");
        }
    }

    #[test]
    fn a_topic_does_not_depend_on_its_batch() {
        let texts = large(10);
        let topics = [topic(&texts), topic(&SMALL), topic(&SMALL[..1]), topic(&["", "?"]), topic(&SMALL[..0])];
        let alone: Vec<_> = topics.chunks(1).flat_map(|one| judge(one).0).collect();
        assert_eq!(judge(&topics).0, alone);
    }

    #[test]
    fn one_more_statement_reuses_most_readings() {
        let texts = large(30);
        let before: HashSet<_> = judge(&[topic(&texts[1..])]).1.read.into_iter().collect();
        let after = judge(&[topic(&texts)]).1.read;
        let new = after.iter().filter(|pair| !before.contains(pair)).count();
        assert!(new * 3 < after.len(), "{new} of {} are new", after.len());
    }
}
