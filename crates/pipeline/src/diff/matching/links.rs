//! The links between old and new claims, and the status that they give each claim.

use folkways_core::Id;

use super::super::side::{Entry, Side};
use crate::matching::weights::WEIGHTS;
use crate::matching::{Finding, Probabilities};

/// Indices into arrays that have one item for each dataset.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// The probability from which an id is inherited, and from which a linked claim gets a further link.
const SURE: f32 = 0.8;
/// The probability from which two claims without a better match are linked. It is below consolidation's threshold,
/// since a dropped claim and a similar added one are related more often than two neighbours are.
const LIKELY: f32 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Same,
    Opposed,
}

#[derive(Debug, Clone, Copy)]
pub struct Link {
    /// Indices into the old and in the new claims.
    pub ends: [usize; 2],
    pub relation: Relation,
    /// The judge's probability of the relation. `None` if the claims were matched by wording.
    pub probability: Option<f64>,
}

impl Link {
    fn is_sure_match(&self) -> bool {
        self.relation == Relation::Same && self.probability.is_none_or(|probability| probability >= f64::from(SURE))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaimStatus {
    /// The other dataset has it too.
    Kept,
    /// The other dataset has only its opposite, which this one lacks.
    Contradicted,
    /// Dropped, if it is old; added, if it is new.
    Unmatched,
}

/// The links between two datasets' claims.
pub struct Matching<'a> {
    pub sides: [&'a Side; 2],
    /// The most confident first.
    links: Vec<Link>,
    links_of: [Vec<Vec<u32>>; 2],
}

impl<'a> Matching<'a> {
    pub(super) fn new(old: &'a Side, new: &'a Side) -> Self {
        let sides = [old, new];
        Self { sides, links: Vec::new(), links_of: sides.map(|side| vec![Vec::new(); side.claims.len()]) }
    }

    pub fn claim(&self, side: usize, at: usize) -> &'a Entry {
        &self.sides[side].claims[at]
    }

    pub fn links(&self, side: usize, at: usize) -> impl Iterator<Item = &Link> {
        self.links_of[side][at].iter().map(|&link| &self.links[link as usize])
    }

    /// The claims of the other side that have `relation` to this one, the most confident first.
    pub fn partners(&self, side: usize, at: usize, relation: Relation) -> impl Iterator<Item = usize> {
        self.links(side, at).filter(move |link| link.relation == relation).map(move |link| link.ends[1 - side])
    }

    pub fn is_kept(&self, side: usize, at: usize) -> bool {
        self.partners(side, at, Relation::Same).next().is_some()
    }

    /// A conflict that both datasets hold is not a change, so it does not count as a contradiction.
    pub fn status(&self, side: usize, at: usize) -> ClaimStatus {
        if self.is_kept(side, at) {
            ClaimStatus::Kept
        } else if self.partners(side, at, Relation::Opposed).any(|other| !self.is_kept(1 - side, other)) {
            ClaimStatus::Contradicted
        } else {
            ClaimStatus::Unmatched
        }
    }

    /// The old and the new id of each confident match, the most confident first. A split or a merge gives several
    /// pairs.
    pub fn kept(&self) -> impl Iterator<Item = (Id, Id)> {
        self.ids(self.links.iter().filter(|link| link.is_sure_match()))
    }

    /// As [`Self::kept`], but one to one: a split or a merge gives only its most confident pair.
    pub fn one_to_one(&self) -> impl Iterator<Item = (Id, Id)> {
        let mut taken = self.sides.map(|side| vec![false; side.claims.len()]);
        self.ids(self.links.iter().filter(move |link| {
            let is_free = link.is_sure_match() && [OLD, NEW].iter().all(|&side| !taken[side][link.ends[side]]);
            [OLD, NEW].into_iter().for_each(|side| taken[side][link.ends[side]] |= is_free);
            is_free
        }))
    }

    /// Each old claim that is contradicted, with a new one that contradicts it.
    pub fn contradicted(&self) -> impl Iterator<Item = (Id, Id)> {
        self.ids(self.links.iter().filter(|link| [OLD, NEW].iter().all(|&side| !self.is_kept(side, link.ends[side]))))
    }

    fn ids<'l>(&self, links: impl Iterator<Item = &'l Link>) -> impl Iterator<Item = (Id, Id)> {
        links.map(|link| (self.claim(OLD, link.ends[OLD]).id, self.claim(NEW, link.ends[NEW]).id))
    }

    pub(super) fn link(&mut self, link: Link) {
        [OLD, NEW].into_iter().for_each(|side| self.links_of[side][link.ends[side]].push(self.links.len() as u32));
        self.links.push(link);
    }

    pub(super) fn unlinked(&self, side: usize) -> Vec<usize> {
        (0..self.sides[side].claims.len()).filter(|&at| !self.is_linked(side, at)).collect()
    }

    pub(super) fn is_linked(&self, side: usize, at: usize) -> bool {
        !self.links_of[side][at].is_empty()
    }

    /// Links the findings that pass the judge's thresholds, the likeliest first. Each pair is an old and a new claim.
    pub fn accept(&mut self, findings: &[Finding]) {
        let relation =
            |&Finding { pair: (old, new), chances: Probabilities { same, opposed } }: &Finding| match same > opposed {
                true => (same >= LIKELY).then_some(([old, new], Relation::Same, same)),
                false => (opposed >= WEIGHTS.thresholds.conflict).then_some(([old, new], Relation::Opposed, opposed)),
            };
        let mut ranked = Vec::from_iter(findings.iter().filter_map(relation));
        ranked.sort_by(|a, b| b.2.total_cmp(&a.2));
        for (ends, relation, probability) in ranked {
            let is_free = [OLD, NEW].iter().all(|&side| !self.is_linked(side, ends[side]));
            let is_informative = [OLD, NEW].iter().any(|&side| !self.is_kept(side, ends[side]));
            if is_free
                || is_informative
                    && probability >= SURE
                    && (relation == Relation::Opposed || !self.joins_opposites(ends))
            {
                self.link(Link { ends, relation, probability: Some(f64::from(probability)) });
            }
        }
    }

    /// Whether the link would match one claim with two that conflict in their own dataset.
    fn joins_opposites(&self, ends: [usize; 2]) -> bool {
        [OLD, NEW].into_iter().any(|side| {
            let conflicts = &self.claim(side, ends[side]).conflicts;
            let mut siblings = self.partners(1 - side, ends[1 - side], Relation::Same);
            siblings.any(|sibling| conflicts.contains(&self.claim(side, sibling).id))
        })
    }
}
