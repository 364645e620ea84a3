//! The claims of the previous consolidation, and the rules by which their ids pass to the new claims.

use folkways_core::{FastMap, FastSet, Id, Result};
use folkways_store::{ClaimRow, MemberRow, Store};

/// Orders members from the oldest: by generation, then the one that gave the claim its id, then by id.
type MemberAge = (u32, bool, Id);

pub struct OldClaim {
    pub row: ClaimRow,
    pub members: Vec<MemberRow>,
}

impl OldClaim {
    /// The member whose sentence the claim uses, or else its most frequent one.
    pub fn representative(&self) -> Option<Id> {
        self.members.iter().find(|member| member.is_sentence).or(self.members.first()).map(|member| member.id)
    }
}

#[derive(Default)]
pub struct PreviousClaims {
    pub claims: Vec<OldClaim>,
    /// For each member, the index of its claim and the generation in which it first appeared.
    members: FastMap<Id, (usize, u32)>,
    generation: u32,
    /// Ids inherited from another dataset. They take priority, since its users already know them.
    inherited: std::collections::HashMap<Id, i64>,
}

/// An id for each new claim, and the successor of each id that goes out of use.
pub struct AssignedIds {
    pub ids: Vec<Id>,
    pub retired: Vec<(Id, Option<Id>)>,
    /// Split claims whose id and sentence went to different parts: the old id, and the part with the sentence.
    pub split: Vec<(Id, Id)>,
}

impl PreviousClaims {
    pub fn load(store: &Store) -> Result<Self> {
        let mut previous = Self { inherited: store.lineage().inheritance_order()?, ..Self::default() };
        store.claims().each_claim_row(|row, members| previous.claims.push(OldClaim { row, members }))?;
        previous.members.reserve(previous.claims.iter().map(|claim| claim.members.len()).sum());
        for (at, claim) in previous.claims.iter().enumerate() {
            for member in &claim.members {
                previous.members.insert(member.id, (at, member.born));
                previous.generation = previous.generation.max(member.born + 1);
            }
        }
        Ok(previous)
    }

    /// The index of the claim that holds `member`.
    pub fn holder(&self, member: Id) -> Option<usize> {
        self.members.get(&member).map(|old| old.0)
    }

    pub fn born(&self, member: Id) -> u32 {
        self.members.get(&member).map_or(self.generation, |old| old.1)
    }

    /// Assigns ids. An old id follows its oldest surviving member. If several reach one claim, the first inherited id
    /// wins, or else the one with the oldest member.
    pub fn assign_ids(&self, claims: impl Iterator<Item = Vec<Id>>) -> AssignedIds {
        // For each old claim, the age of its oldest member and the new claim that holds it.
        let mut successors: Vec<Option<(MemberAge, usize)>> = vec![None; self.claims.len()];
        let (mut oldest_members, mut representatives) = (Vec::new(), Vec::new());
        for (new, members) in claims.enumerate() {
            oldest_members
                .push(members.iter().map(|&member| (self.born(member), member)).min().map_or(Id(0), |oldest| oldest.1));
            for (member, &(old, born)) in members.iter().filter_map(|member| self.members.get_key_value(member)) {
                representatives.extend((self.claims[old].representative() == Some(*member)).then_some((old, new)));
                // A merge brings all members at once, and then the one that gave the claim its id is the oldest.
                let gave_id =
                    self.claims[old].members.len() == 1 || Id::of_claim(*member, 0) == self.claims[old].row.id;
                let oldest_in_new = ((born, !gave_id, *member), new);
                successors[old] = Some(successors[old].map_or(oldest_in_new, |other| other.min(oldest_in_new)));
            }
        }
        representatives.retain(|&(old, new)| successors[old].is_some_and(|oldest_in_new| oldest_in_new.1 != new));
        let mut by_age: Vec<_> = successors.into_iter().zip(self.claims.iter().map(|claim| claim.row.id)).collect();
        by_age.sort_unstable_by_key(|&(oldest_in_new, id)| {
            (self.inherited.get(&id).copied().unwrap_or(i64::MAX), oldest_in_new, id)
        });
        let (mut ids, mut retired) = (vec![None; oldest_members.len()], Vec::new());
        for (oldest_in_new, id) in by_age {
            match oldest_in_new.map(|(_, new)| *ids[new].get_or_insert(id)) {
                Some(kept) if kept == id => {}
                successor => retired.push((id, successor)),
            }
        }
        let mut taken: FastSet<Id> = self.claims.iter().map(|claim| claim.row.id).collect();
        let mut fresh = |oldest_member| {
            (0..).map(|tries| Id::of_claim(oldest_member, tries)).find(|&id| taken.insert(id)).unwrap_or(oldest_member)
        };
        let ids: Vec<Id> = ids
            .into_iter()
            .zip(oldest_members)
            .map(|(id, oldest_member)| id.unwrap_or_else(|| fresh(oldest_member)))
            .collect();
        let split = representatives.into_iter().map(|(old, new)| (self.claims[old].row.id, ids[new])).collect();
        AssignedIds { ids, retired, split }
    }
}
