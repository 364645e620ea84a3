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

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct QueuePage {
    /// How many claims the whole queue holds.
    pub waiting: usize,
    pub claims: Vec<Queued>,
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
    /// How many claims wait for `reviewer`, and a page of them.
    pub fn waiting(
        &self,
        queue: ReviewQueue,
        reviewer: Option<&str>,
        culture: Option<&str>,
        offset: usize,
        count: usize,
    ) -> (usize, Vec<(Id, Option<Doubt>)>) {
        let (mut waiting, mut page) = (0, Vec::new());
        let mut offer = |at: usize, doubt| {
            if waiting >= offset && page.len() < count {
                page.push((self.entries[at].id, doubt));
            }
            waiting += 1;
        };
        let mut done = vec![false; self.entries.len()];
        match queue {
            ReviewQueue::Sample => {
                // A claim that was decided in the other queue is offered again, since skipping it would bias the
                // sample.
                for (&at, reviewed) in &self.reviewed {
                    done[at] = reviewed.sampled.iter().any(|own| Some(own.reviewer.as_str()) == reviewer);
                }
                self.sample.iter().filter(|&&at| !done[at]).for_each(|&at| offer(at, None));
            }
            ReviewQueue::Doubtful => {
                let wanted = culture.map(|name| self.gazetteer.resolve(name).key);
                let within = |keys: &Vec<CultureKey>| wanted.as_ref().is_none_or(|key| keys.contains(key));
                let within: Vec<bool> = self.cultures.iter().map(within).collect();
                let is_wanted = |at: usize| within[self.entries[at].culture];
                self.reviewed.keys().for_each(|&at| done[at] = true);
                let undecided =
                    |range: Range<usize>| range.filter(|&at| !done[at]).map(|at| (at, self.entries[at].doubt));
                let again = self.reviewed.iter().filter_map(|(&at, reviewed)| Some((at, reviewed.doubt(reviewer)?)));
                let contradicted = self.entries.partition_point(|entry| entry.doubt == Doubt::Contradicted);
                let all = undecided(0..contradicted).chain(again).chain(undecided(contradicted..self.entries.len()));
                all.filter(|&(at, _)| is_wanted(at)).for_each(|(at, doubt)| offer(at, Some(doubt)));
            }
        }
        (waiting, page)
    }
}
