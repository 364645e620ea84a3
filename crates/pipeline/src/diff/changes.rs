//! Lists what became of each claim that changed.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use folkways_core::{Assertion, Id};
use folkways_store::lineage::{Recheck, RecheckVerdict};

use super::matching::{ClaimStatus, Link, Matching, NEW, OLD, Relation};
use super::outcome::{Asked, Change, ChangeKind, ChangedClaim, DiffDetails};
use super::questions::Questions;

struct Lister<'a> {
    matching: &'a Matching<'a>,
    questions: &'a [Questions; 2],
    positions: [HashMap<Id, usize>; 2],
}

pub fn list(matching: &Matching<'_>, questions: &[Questions; 2], mut rechecks: HashMap<Id, Recheck>) -> Vec<Change> {
    let positions = matching.sides.map(|side| side.claims.iter().map(|claim| claim.id).zip(0..).collect());
    let lister = Lister { matching, questions, positions };
    let of_old = (0..matching.sides[OLD].claims.len()).filter_map(|at| lister.of_old(at));
    let added = (0..matching.sides[NEW].claims.len()).filter(|&at| matching.status(NEW, at) == ClaimStatus::Unmatched);
    let mut changes = Vec::from_iter(of_old.chain(added.map(|at| lister.unmatched(NEW, at))));
    for change in
        changes.iter_mut().filter(|change| matches!(change.kind, ChangeKind::Dropped | ChangeKind::Contradicted))
    {
        change.recheck = rechecks.remove(&change.claim().id);
    }
    let confidence = |change: &Change| (change.chance.unwrap_or(1.0) * 100.0) as u8;
    changes.sort_unstable_by_key(|change| {
        (change.kind, Reverse((change.claim().freq, confidence(change))), change.claim().id)
    });
    changes
}

impl Lister<'_> {
    fn claim(&self, side: usize, at: usize) -> ChangedClaim {
        let claim = self.matching.claim(side, at);
        let (concept, culture) = (claim.concept.to_string(), claim.culture.name.clone());
        ChangedClaim {
            id: claim.id,
            assertion: Assertion { concept, culture, text: claim.text().into() },
            freq: claim.freq,
            from_conversations: claim.from_conversations,
        }
    }

    /// `None` for a claim that was kept unchanged.
    fn of_old(&self, at: usize) -> Option<Change> {
        let matching = self.matching;
        let links = matching.links(OLD, at);
        let (kind, links): (_, Vec<&Link>) = match matching.status(OLD, at) {
            ClaimStatus::Unmatched => return Some(self.unmatched(OLD, at)),
            ClaimStatus::Contradicted => {
                (ChangeKind::Contradicted, links.filter(|link| !matching.is_kept(NEW, link.ends[NEW])).collect())
            }
            ClaimStatus::Kept => {
                let links = Vec::from_iter(links.filter(|link| link.relation == Relation::Same));
                let sentence = matching.claim(OLD, at).sentence;
                match links.iter().any(|link| matching.claim(NEW, link.ends[NEW]).sentence == sentence) {
                    false => (ChangeKind::Reworded, links),
                    true if links.len() > 1 => (ChangeKind::Split, links),
                    true => return None,
                }
            }
        };
        Some(Change {
            kind,
            old: Some(self.claim(OLD, at)),
            new: links.iter().map(|link| self.claim(NEW, link.ends[NEW])).collect(),
            chance: links[0].probability.map(|probability| (probability * 100.0).round() / 100.0),
            asked: None,
            opposes: Vec::new(),
            recheck: None,
        })
    }

    fn unmatched(&self, side: usize, at: usize) -> Change {
        let (matching, other) = (self.matching, 1 - side);
        let claim = matching.claim(side, at);
        let linked = claim.conflicts.iter().filter_map(|id| self.positions[side].get(id).copied());
        let judged = matching.partners(side, at, Relation::Opposed);
        let judged = judged.flat_map(|opposite| matching.partners(other, opposite, Relation::Same));
        let opposes = BTreeSet::from_iter(linked.chain(judged).filter(|&opposite| matching.is_kept(side, opposite)));
        let (kind, old, new) = match side {
            OLD => (ChangeKind::Dropped, Some(self.claim(OLD, at)), Vec::new()),
            _ => (ChangeKind::Added, None, vec![self.claim(NEW, at)]),
        };
        Change {
            kind,
            old,
            new,
            chance: None,
            asked: Some(self.questions[side].asked_in(&self.questions[other], at, claim)),
            opposes: opposes.into_iter().map(|opposite| self.claim(side, opposite)).collect(),
            recheck: None,
        }
    }
}

pub fn details(matching: &Matching<'_>, changes: &[Change]) -> DiffDetails {
    let mut details = DiffDetails::default();
    let several = |side, at| matching.partners(side, at, Relation::Same).nth(1).is_some();
    for at in 0..matching.sides[OLD].claims.len() {
        details.split += u64::from(several(OLD, at));
        details.merged += u64::from(matching.partners(OLD, at, Relation::Same).any(|new| several(NEW, new)));
    }
    for status in (0..matching.sides[NEW].claims.len()).map(|at| matching.status(NEW, at)) {
        details.keeping += u64::from(status == ClaimStatus::Kept);
        details.contradicting += u64::from(status == ClaimStatus::Contradicted);
    }
    for change in changes {
        details.reworded += u64::from(change.kind == ChangeKind::Reworded);
        let counts = if change.kind == ChangeKind::Added { &mut details.added } else { &mut details.dropped };
        match change.asked {
            Some(Asked::NotSaid) => counts.asked_and_not_said += 1,
            Some(Asked::Never) => counts.never_asked += 1,
            Some(Asked::Unknown) => counts.unknown += 1,
            None => {}
        }
        match change.recheck.as_ref().map(|recheck| recheck.verdict) {
            Some(RecheckVerdict::Holds) => details.rechecked.holds += 1,
            Some(RecheckVerdict::DoesNotHold) => details.rechecked.does_not_hold += 1,
            Some(RecheckVerdict::Unsure) => details.rechecked.unsure += 1,
            None => {}
        }
    }
    details
}
