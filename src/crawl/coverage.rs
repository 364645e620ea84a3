//! Which concept-culture pairs a crawl has seen. Its figures are the same in whatever order replies arrive.

use super::frontier::{Named, QuickMap};

/// Marks in place of a subject's number: the pair was seen again, and then by a reply that is not yet consolidated.
const REPEATED: u32 = u32::MAX;
const UNJUDGED: u32 = u32::MAX - 1;

/// What one subject's replies have given.
#[derive(Debug, Clone, Copy, Default)]
pub struct Yield {
    pub replies: u32,
    pub mentions: u32,
    /// Pairs that it mentioned once and no other reply has. Their share of its mentions is the Good-Turing
    /// estimate of the chance that its next mention is new.
    pub singles: u32,
}

/// The pairs that consolidation will have to judge.
#[derive(Debug, Clone, Copy, Default)]
pub struct Backlog {
    pub topics: u64,
    pub statements: u64,
}

#[derive(Default)]
pub struct Coverage {
    /// For each culture, its concepts, each with the subject that alone mentioned it or a mark.
    seen: Vec<QuickMap<Named, u32>>,
    /// By subject, over all rounds.
    pub yields: Vec<Yield>,
    pub backlog: Backlog,
    pub pairs: u64,
}

impl Coverage {
    pub fn add(&mut self, subject: usize, concept: Named, culture: Named, consolidated: bool) {
        let culture = culture.0 as usize;
        if self.seen.len() <= culture {
            self.seen.resize_with(culture + 1, QuickMap::default);
        }
        self.yields[subject].mentions += 1;
        let Some(mark) = self.seen[culture].get_mut(&concept) else {
            self.seen[culture].insert(concept, subject as u32);
            self.yields[subject].singles += 1;
            self.pairs += 1;
            return;
        };
        if *mark < UNJUDGED {
            self.yields[*mark as usize].singles -= 1;
            *mark = REPEATED;
        }
        if !consolidated {
            let is_first = std::mem::replace(mark, UNJUDGED) != UNJUDGED;
            self.backlog.topics += u64::from(is_first);
            self.backlog.statements += 1 + u64::from(is_first);
        }
    }

    /// How many concepts have been seen in a culture.
    pub fn of(&self, culture: Named) -> usize {
        self.seen.get(culture.0 as usize).map_or(0, QuickMap::len)
    }
}
