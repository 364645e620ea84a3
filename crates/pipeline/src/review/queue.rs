//! The two orders in which claims are offered for review.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use folkways_core::{Attested, Claim, CultureKey, Flag, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::index::ReviewIndex;

/// A verifier's confidence or agreement below which a claim is in doubt.
const LOW_CONFIDENCE: f64 = 0.7;
const LOW_AGREEMENT: f64 = 0.75;

/// An order in which claims are offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReviewQueue {
    /// Contradicted and doubtful claims first. Reviewers share the work.
    Doubtful,
    /// A random order that is the same for every reviewer, from which precision is estimated.
    Sample,
}

impl ReviewQueue {
    /// A claim as this queue shows it. The sample has the model's sentence, and nothing that others made of it.
    pub fn shows(self, mut claim: Claim) -> Claim {
        if self == Self::Sample {
            claim.assertion.text = claim.model_sentence().to_owned();
            (claim.scores, claim.review, claim.flags, claim.sources) = (None, None, Vec::new(), Vec::new());
        }
        claim
    }
}

/// Why a claim stands where it does in the doubtful queue, in that queue's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    #[strum(to_string = "a document contradicts it")]
    Contradicted,
    #[strum(to_string = "reviewers disagree")]
    Disputed,
    #[strum(to_string = "its sentence has changed since its review")]
    Changed,
    #[strum(to_string = "another claim says the opposite")]
    Conflict,
    #[strum(to_string = "it is flagged as a stereotype")]
    Flagged,
    #[strum(to_string = "the verifier doubts it")]
    LowScore,
    #[strum(to_string = "it was said only once")]
    SaidOnce,
    #[strum(to_string = "nobody has reviewed it")]
    Unreviewed,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Queued {
    #[serde(flatten)]
    pub claim: Claim,
    /// Absent in the sample, where it would sway the reviewer.
    pub doubt: Option<Doubt>,
}

#[derive(Debug, Clone, Default)]
pub struct QueuePage {
    /// How many claims the whole queue holds.
    pub waiting: usize,
    /// How many of them come before `claims`.
    pub offset: usize,
    pub claims: Vec<Queued>,
    /// The places of the first of `claims`, and of the claim before it.
    pub first: Option<Place>,
    pub previous: Option<Place>,
}

/// A claim's place in a queue. It stays put while other people decide claims, which an offset does not.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub claim: Id,
    /// It was among the decided claims that are offered again.
    pub is_again: bool,
    /// How often the claims had been regrouped, which changes their order. `None` for now.
    pub edition: Option<u64>,
}

/// Where a page begins.
#[derive(Debug, Clone, Copy)]
pub enum Start {
    Offset(usize),
    At(Place),
    After(Place),
}

impl Default for Start {
    fn default() -> Self {
        Self::Offset(0)
    }
}

/// The parts of the doubtful queue, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Contradicted,
    Again,
    Rest,
}

pub struct Entry {
    pub id: Id,
    doubt: Doubt,
    pub confidence: Option<f64>,
    freq: u64,
    /// Shared by the two sides of a conflict, so that they come together.
    side_by_side: Id,
    culture: usize,
}

impl Entry {
    pub fn new(claim: &Claim, culture: usize) -> Self {
        let (confidence, agreement) =
            claim.scores.as_ref().map_or((None, None), |scores| (scores.confidence, scores.agreement));
        let doubt = if claim.attested() == Attested::Contradicted {
            Doubt::Contradicted
        } else if claim.review.as_ref().is_some_and(|review| review.outdated) {
            Doubt::Changed
        } else if !claim.conflicts.is_empty() {
            Doubt::Conflict
        } else if claim.flags.contains(&Flag::Stereotype) {
            Doubt::Flagged
        } else if confidence.is_some_and(|score| score < LOW_CONFIDENCE)
            || claim.flags.contains(&Flag::Doubtful)
            || agreement.is_some_and(|score| score < LOW_AGREEMENT)
        {
            Doubt::LowScore
        } else if claim.freq == 1 {
            Doubt::SaidOnce
        } else {
            Doubt::Unreviewed
        };
        let side_by_side = claim.conflicts.iter().copied().fold(claim.id, Id::min);
        Self { id: claim.id, doubt, confidence, freq: claim.freq, side_by_side, culture }
    }
}

pub fn by_doubt(a: &Entry, b: &Entry) -> Ordering {
    let confidence = |entry: &Entry| entry.confidence.unwrap_or(LOW_CONFIDENCE);
    a.doubt.cmp(&b.doubt).then_with(|| match a.doubt {
        Doubt::Conflict => (a.side_by_side, Reverse(a.freq)).cmp(&(b.side_by_side, Reverse(b.freq))),
        _ => confidence(a).total_cmp(&confidence(b)).then((a.freq, a.id).cmp(&(b.freq, b.id))),
    })
}

/// A hash of the id alone, so a claim keeps its place as the dataset grows. Imported ids may be serial, so they are
/// mixed.
pub fn sample_rank(id: Id) -> u64 {
    use rand::{RngCore, SeedableRng};
    rand_xoshiro::SplitMix64::seed_from_u64(id.0).next_u64()
}

impl ReviewIndex {
    /// A page of the claims that wait for `reviewer`, with the ids of those that it should hold.
    pub fn waiting(
        &self,
        queue: ReviewQueue,
        reviewer: Option<&str>,
        culture: Option<&str>,
        start: Start,
        count: usize,
    ) -> (QueuePage, Vec<(Id, Option<Doubt>)>) {
        let all = match queue {
            ReviewQueue::Sample => self.in_sample(reviewer),
            ReviewQueue::Doubtful => self.in_doubt(reviewer, culture),
        };
        let rank = |section, at: usize| match queue {
            ReviewQueue::Sample => (Section::Rest, sample_rank(self.entries[at].id)),
            ReviewQueue::Doubtful => (section, at as u64),
        };
        // A place in another order leads back to the start, which passes over nothing unseen.
        let rank_of = |Place { claim, is_again, edition }| {
            let is_same_order = queue == ReviewQueue::Sample || edition.is_none_or(|then| then == self.edition);
            let at = *self.positions.get(&claim).filter(|_| is_same_order)?;
            Some(rank(if is_again { Section::Again } else { self.section(at) }, at))
        };
        let offset = match start {
            Start::Offset(offset) => offset,
            Start::At(place) => {
                rank_of(place).map_or(0, |it| all.partition_point(|&(part, at, _)| rank(part, at) < it))
            }
            Start::After(place) => {
                rank_of(place).map_or(0, |it| all.partition_point(|&(part, at, _)| rank(part, at) <= it))
            }
        };
        let place = |offset: usize| {
            all.get(offset).map(|&(section, at, _)| Place {
                claim: self.entries[at].id,
                is_again: section == Section::Again,
                edition: Some(self.edition),
            })
        };
        let (first, previous) = (place(offset), offset.checked_sub(1).and_then(place));
        let offered = all.iter().skip(offset).take(count).map(|&(_, at, doubt)| (self.entries[at].id, doubt));
        (QueuePage { waiting: all.len(), offset, claims: Vec::new(), first, previous }, offered.collect())
    }

    /// Where the claim stands while nobody has decided it.
    fn section(&self, at: usize) -> Section {
        if self.entries[at].doubt == Doubt::Contradicted { Section::Contradicted } else { Section::Rest }
    }

    /// A claim that was decided in the other queue is offered again, since skipping it would bias the sample.
    fn in_sample(&self, reviewer: Option<&str>) -> Vec<(Section, usize, Option<Doubt>)> {
        let mut done = vec![false; self.entries.len()];
        for (&at, reviewed) in &self.reviewed {
            done[at] = reviewed.sampled.iter().any(|own| Some(own.reviewer.as_str()) == reviewer);
        }
        self.sample.iter().filter(|&&at| !done[at]).map(|&at| (Section::Rest, at, None)).collect()
    }

    fn in_doubt(&self, reviewer: Option<&str>, culture: Option<&str>) -> Vec<(Section, usize, Option<Doubt>)> {
        let wanted = culture.map(|name| self.gazetteer.resolve(name).key);
        let within = |keys: &Vec<CultureKey>| wanted.as_ref().is_none_or(|key| keys.contains(key));
        let (within, mut done) = (Vec::from_iter(self.cultures.iter().map(within)), vec![false; self.entries.len()]);
        self.reviewed.keys().for_each(|&at| done[at] = true);
        let undecided = |range: Range<usize>| {
            range.filter(|&at| !done[at]).map(|at| (self.section(at), at, Some(self.entries[at].doubt)))
        };
        let again = self.reviewed.iter().filter_map(|(&at, it)| Some((Section::Again, at, Some(it.doubt(reviewer)?))));
        let contradicted = self.entries.partition_point(|entry| entry.doubt == Doubt::Contradicted);
        let all = undecided(0..contradicted).chain(again).chain(undecided(contradicted..self.entries.len()));
        all.filter(|&(_, at, _)| within[self.entries[at].culture]).collect()
    }
}
