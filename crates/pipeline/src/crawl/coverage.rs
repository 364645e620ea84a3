//! Tracks the concept-culture pairs that a crawl has seen. The counts do not depend on the order of replies.

use super::frontier::{FastMap, Named};

/// Replaces the subject's index once a pair has been seen twice.
const REPEATED: u32 = u32::MAX;

/// The counts from one subject's replies.
#[derive(Debug, Clone, Copy, Default)]
pub struct Yield {
    pub replies: u32,
    pub mentions: u32,
    /// Pairs that only it has mentioned, and only once. `singles / mentions` is the Good-Turing estimate of the
    /// probability that its next mention is new.
    pub singles: u32,
}

#[derive(Default)]
pub struct Coverage {
    /// For each culture and concept: the one subject that mentioned the pair, or [`REPEATED`].
    seen: Vec<FastMap<Named, u32>>,
    /// By subject, over all rounds.
    pub yields: Vec<Yield>,
    /// The statements that consolidation has yet to judge.
    pub backlog: u64,
    pub pairs: u64,
}

impl Coverage {
    pub fn add(&mut self, subject: usize, concept: Named, culture: Named, consolidated: bool) {
        let culture = culture.0 as usize;
        if self.seen.len() <= culture {
            self.seen.resize_with(culture + 1, FastMap::default);
        }
        self.yields[subject].mentions += 1;
        self.backlog += u64::from(!consolidated);
        let Some(mark) = self.seen[culture].get_mut(&concept) else {
            self.seen[culture].insert(concept, subject as u32);
            self.yields[subject].singles += 1;
            self.pairs += 1;
            return;
        };
        if *mark != REPEATED {
            self.yields[*mark as usize].singles -= 1;
            *mark = REPEATED;
        }
    }

    /// How many concepts have been seen in a culture.
    pub fn of(&self, culture: Named) -> usize {
        self.seen.get(culture.0 as usize).map_or(0, FastMap::len)
    }
}
