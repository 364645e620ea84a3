//! Tracks the statements that a crawl has seen. The counts do not depend on the order of replies.

use folkways_core::english::{is_content, stem, tokens};

use super::frontier::{FastMap, Named};

/// Two statements on one concept and culture are taken for one if their words overlap this much, by Dice's measure.
const SAME_OVERLAP: f32 = 0.3;

/// The counts from one subject's replies.
#[derive(Debug, Clone, Copy, Default)]
pub struct Yield {
    pub replies: u32,
    pub mentions: u32,
    /// Statements that only it has made, and only once. `singles / mentions` is the Good-Turing estimate of the
    /// probability that its next one is new.
    pub singles: u32,
}

/// A sentence's content words, hashed to bits. The default matches any other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        let bit = |word: &String| 1 << (crc32fast::hash(stem(word).as_bytes()) % u128::BITS);
        Self(tokens(text).iter().filter(|word| is_content(word)).map(bit).fold(0, |all, bit| all | bit))
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    fn is_like(self, other: Self) -> bool {
        2.0 * (self.0 & other.0).count_ones() as f32
            >= SAME_OVERLAP * (self.0.count_ones() + other.0.count_ones()) as f32
    }
}

struct Seen {
    fingerprint: Fingerprint,
    /// The subject that said it, until another statement is like it.
    only_by: Option<u32>,
}

#[derive(Default)]
pub struct Coverage {
    /// By culture and concept.
    seen: Vec<FastMap<Named, Vec<Seen>>>,
    /// By subject, over all rounds.
    pub yields: Vec<Yield>,
    /// The statements that consolidation has yet to judge.
    pub backlog: u64,
    pub pairs: u64,
}

impl Coverage {
    pub fn add(
        &mut self,
        subject: usize,
        concept: Named,
        culture: Named,
        fingerprint: Fingerprint,
        consolidated: bool,
    ) {
        let culture = culture.0 as usize;
        if self.seen.len() <= culture {
            self.seen.resize_with(culture + 1, FastMap::default);
        }
        self.yields[subject].mentions += 1;
        self.backlog += u64::from(!consolidated);
        let earlier = self.seen[culture].entry(concept).or_insert_with(|| Vec::with_capacity(1));
        self.pairs += u64::from(earlier.is_empty());
        let (mut is_new, mut is_copy) = (true, false);
        for other in earlier.iter_mut().filter(|other| other.fingerprint.is_like(fingerprint)) {
            (is_new, is_copy) = (false, is_copy || other.fingerprint == fingerprint);
            other.only_by.take().into_iter().for_each(|first| self.yields[first as usize].singles -= 1);
        }
        self.yields[subject].singles += u32::from(is_new);
        earlier.extend((!is_copy).then_some(Seen { fingerprint, only_by: is_new.then_some(subject as u32) }));
    }

    /// How many concepts have been seen in a culture.
    pub fn of(&self, culture: Named) -> usize {
        self.seen.get(culture.0 as usize).map_or(0, FastMap::len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_statement_on_a_known_pair_counts_and_a_rewording_does_not_in_any_order() {
        let mut said = [
            "Guests take off their shoes at the door.",
            "Hosts offer slippers.",
            "Shoes are left at the door by guests.",
        ];
        for _ in 0..said.len() {
            let mut coverage = Coverage { yields: vec![Yield::default()], ..Coverage::default() };
            said.iter().for_each(|text| coverage.add(0, Named(0), Named(0), Fingerprint::of(text), false));
            assert_eq!((coverage.yields[0].singles, coverage.pairs), (1, 1));
            said.rotate_left(1);
        }
    }
}
