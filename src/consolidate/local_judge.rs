//! The `local` judge: vectors propose pairs of statements, and an NLI model reads them in both directions.

use super::hearing::Hearing;
use super::pairs::{Prepared, prepare};
use super::topic::{Meaning, Partition, Topic};
use super::weights::{WEIGHTS, Weights};
use crate::knowledge::Gazetteer;

/// The most readings that a topic costs for each of its statements.
pub const READINGS_PER_STATEMENT: usize = 6;

/// Partitions each topic. A topic's result does not depend on the others, which only share the calls to the models.
pub fn partition<M: Meaning>(topics: &[Topic], gazetteer: &Gazetteer, meaning: &mut M) -> Result<Vec<Partition>, M::Error> {
    let prepared = prepare(topics, gazetteer, meaning)?;
    Ok(hear(&WEIGHTS, &prepared, meaning)?.iter().map(Hearing::verdict).collect())
}

/// Reads what each topic asks for, round by round, until none asks for more.
pub fn hear<'a, M: Meaning>(weights: &'a Weights, topics: &'a [Prepared], meaning: &mut M) -> Result<Vec<Hearing<'a>>, M::Error> {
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
