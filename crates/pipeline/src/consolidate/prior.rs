//! The claims of the previous consolidation, and the rules by which their ids pass to the new claims.

use folkways_core::{Id, QuickMap, QuickSet, Result};
use folkways_store::{ClaimRow, MemberRow, Store};

/// Orders members from the oldest: by generation, then the one that gave the claim its id, then by id.
type Seniority = (u32, bool, Id);

pub struct OldClaim {
    pub row: ClaimRow,
    pub members: Vec<MemberRow>,
}

impl OldClaim {
    /// The member whose sentence the claim uses, or else its most frequent one.
    pub fn voice(&self) -> Option<Id> {
        self.members.iter().find(|member| member.is_sentence).or(self.members.first()).map(|member| member.id)
    }
}

#[derive(Default)]
pub struct Prior {
    pub claims: Vec<OldClaim>,
    /// For each member, the index of its claim and the generation in which it first appeared.
    members: QuickMap<Id, (usize, u32)>,
    generation: u32,
    /// Ids inherited from another dataset. They take priority, since its users already know them.
    inherited: std::collections::HashMap<Id, i64>,
}

/// An id for each new claim, and the successor of each id that goes out of use.
pub struct Identities {
    pub ids: Vec<Id>,
    pub retired: Vec<(Id, Option<Id>)>,
    /// Split claims whose id and sentence went to different parts: the old id, and the part with the sentence.
    pub parted: Vec<(Id, Id)>,
}

impl Prior {
    pub fn load(store: &Store) -> Result<Self> {
        let mut prior = Self { inherited: store.inheritance_order()?, ..Self::default() };
        store.each_claim_row(|row, members| prior.claims.push(OldClaim { row, members }))?;
        prior.members.reserve(prior.claims.iter().map(|claim| claim.members.len()).sum());
        for (at, claim) in prior.claims.iter().enumerate() {
            for member in &claim.members {
                prior.members.insert(member.id, (at, member.born));
                prior.generation = prior.generation.max(member.born + 1);
            }
        }
        Ok(prior)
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
    pub fn identify(&self, claims: impl Iterator<Item = Vec<Id>>) -> Identities {
        // For each old claim, the age of its oldest member and the new claim that holds it.
        let mut heirs: Vec<Option<(Seniority, usize)>> = vec![None; self.claims.len()];
        let (mut founders, mut voices) = (Vec::new(), Vec::new());
        for (new, members) in claims.enumerate() {
            founders
                .push(members.iter().map(|&member| (self.born(member), member)).min().map_or(Id(0), |oldest| oldest.1));
            for (member, &(old, born)) in members.iter().filter_map(|member| self.members.get_key_value(member)) {
                voices.extend((self.claims[old].voice() == Some(*member)).then_some((old, new)));
                // A merge brings all members at once, and then the one that gave the claim its id is the oldest.
                let is_founder =
                    self.claims[old].members.len() == 1 || Id::of_claim(*member, 0) == self.claims[old].row.id;
                let heir = ((born, !is_founder, *member), new);
                heirs[old] = Some(heirs[old].map_or(heir, |other| other.min(heir)));
            }
        }
        voices.retain(|&(old, new)| heirs[old].is_some_and(|heir| heir.1 != new));
        let mut by_age: Vec<_> = heirs.into_iter().zip(self.claims.iter().map(|claim| claim.row.id)).collect();
        by_age.sort_unstable_by_key(|&(heir, id)| (self.inherited.get(&id).copied().unwrap_or(i64::MAX), heir, id));
        let (mut ids, mut retired) = (vec![None; founders.len()], Vec::new());
        for (heir, id) in by_age {
            match heir.map(|(_, new)| *ids[new].get_or_insert(id)) {
                Some(kept) if kept == id => {}
                successor => retired.push((id, successor)),
            }
        }
        let mut taken: QuickSet<Id> = self.claims.iter().map(|claim| claim.row.id).collect();
        let mut fresh =
            |founder| (0..).map(|tries| Id::of_claim(founder, tries)).find(|&id| taken.insert(id)).unwrap_or(founder);
        let ids: Vec<Id> =
            ids.into_iter().zip(founders).map(|(id, founder)| id.unwrap_or_else(|| fresh(founder))).collect();
        let parted = voices.into_iter().map(|(old, new)| (self.claims[old].row.id, ids[new])).collect();
        Identities { ids, retired, parted }
    }
}
