//! The last consolidation: its rulings, which save work, and its ids, which must carry over.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::evidence::Dossier;
use super::ruling::{Group, Ruling};
use crate::error::Result;
use crate::knowledge::{Id, Member};
use crate::store::{RecipeId, Store};

/// A member's generation, whether it is not the one that gave its claim's id, and its own id. The least is the oldest.
type Seniority = (u32, bool, Id);

struct OldClaim {
    id: Id,
    /// The member that is its sentence, else its commonest.
    voice: Option<Id>,
    summary: Option<String>,
    conflicts: Vec<Id>,
    topic: u64,
    recipe: RecipeId,
}

#[derive(Default)]
pub struct Prior {
    claims: Vec<OldClaim>,
    /// Each member's claim, and the consolidation that first saw it.
    members: HashMap<Id, (usize, u32)>,
    generation: u32,
    /// Ids that came from another dataset, whose users know the claims by them.
    inherited: HashMap<Id, i64>,
}

/// An id for each new claim, and the successor of each id that goes out of use.
pub struct Identities {
    pub ids: Vec<Id>,
    pub retired: Vec<(Id, Option<Id>)>,
    /// Each old claim whose id goes to one part of a split and its sentence to another, with that other part.
    pub parted: Vec<(Id, Id)>,
}

/// The rulings of datasets that are being merged in, each with its own name for the recipe.
pub struct Precedents(Vec<(Prior, RecipeId)>);

impl Precedents {
    pub fn load(sources: &[&Store], recipe: &str) -> Result<Self> {
        let load = |source: &&Store| source.known_recipe(recipe)?.map(|id| Ok((Prior::load(source)?, id))).transpose();
        sources.iter().map(load).filter_map(Result::transpose).collect::<Result<_>>().map(Self)
    }

    /// The ruling of the first that has judged just these statements.
    pub fn ruling(&self, dossier: &Dossier<'_>, rows: &[Member]) -> Option<Ruling> {
        let mut rulings = self.0.iter().map(|(prior, recipe)| prior.ruling(dossier, rows, Some(*recipe)));
        rulings.find_map(|(ruling, unchanged)| unchanged.then_some(ruling))
    }
}

impl Prior {
    pub fn load(store: &Store) -> Result<Self> {
        let mut prior = Self { inherited: store.inheritance_order()?, ..Self::default() };
        store.each_claim(|stored| {
            for (member, &born) in stored.claim.cluster.iter().zip(&stored.born) {
                prior.members.insert(member.id, (prior.claims.len(), born));
                prior.generation = prior.generation.max(born + 1);
            }
            let (claim, topic, recipe) = (stored.claim, stored.topic, stored.recipe);
            let spoken = claim.cluster.iter().find(|member| member.assertion.text == claim.assertion.text);
            let voice = spoken.or(claim.cluster.first()).map(|member| member.id);
            let summary = stored.written.then_some(claim.assertion.text);
            prior.claims.push(OldClaim { id: claim.id, voice, summary, conflicts: claim.conflicts, topic, recipe });
            Ok(())
        })?;
        Ok(prior)
    }

    pub fn born(&self, member: Id) -> u32 {
        self.members.get(&member).map_or(self.generation, |old| old.1)
    }

    /// What `recipe` ruled on those of the topic's statements that it saw, and whether the topic is just as it was.
    pub fn ruling(&self, dossier: &Dossier<'_>, rows: &[Member], recipe: Option<RecipeId>) -> (Ruling, bool) {
        let mut groups = BTreeMap::<usize, Vec<usize>>::new();
        let mut unchanged = true;
        for (statement, members) in dossier.rows.iter().enumerate() {
            let mut old = members.iter().filter_map(|&row| Some(self.members.get(&rows[row].id)?.0));
            let claim = old.find(|&claim| Some(self.claims[claim].recipe) == recipe);
            unchanged &= claim.is_some_and(|claim| self.claims[claim].topic == dossier.digest);
            if let Some(claim) = claim {
                groups.entry(claim).or_default().push(statement);
            }
        }
        let first: HashMap<Id, usize> =
            groups.iter().map(|(&claim, statements)| (self.claims[claim].id, statements[0])).collect();
        let mut ruling = Ruling::default();
        for (claim, statements) in groups {
            let OldClaim { summary, conflicts, .. } = &self.claims[claim];
            let opposed = conflicts.iter().filter_map(|other| first.get(other)).filter(|&&other| other < statements[0]);
            ruling.conflicts.extend(opposed.map(|&other| (other, statements[0])));
            ruling.groups.push(Group { statements, summary: summary.clone() });
        }
        (ruling, unchanged)
    }

    /// An old id goes where its oldest surviving member goes. Where several arrive the first inherited stays, and
    /// otherwise the one with the oldest member.
    pub fn identify(&self, claims: impl Iterator<Item = Vec<Id>>) -> Identities {
        // For each old claim, the age of its oldest member and the new claim that holds it.
        let mut heirs: Vec<Option<(Seniority, usize)>> = vec![None; self.claims.len()];
        let (mut founders, mut voices) = (Vec::new(), Vec::new());
        for (new, members) in claims.enumerate() {
            founders
                .push(members.iter().map(|&member| (self.born(member), member)).min().map_or(Id(0), |oldest| oldest.1));
            for (member, &(old, born)) in members.iter().filter_map(|member| self.members.get_key_value(member)) {
                voices.extend((self.claims[old].voice == Some(*member)).then_some((old, new)));
                // A merge brings all members at once, and then the one that gave the claim its id is the oldest.
                let heir = ((born, Id::of_claim(*member, 0) != self.claims[old].id, *member), new);
                heirs[old] = Some(heirs[old].map_or(heir, |other| other.min(heir)));
            }
        }
        voices.retain(|&(old, new)| heirs[old].is_some_and(|heir| heir.1 != new));
        let mut by_age: Vec<_> = heirs.into_iter().zip(self.claims.iter().map(|claim| claim.id)).collect();
        by_age.sort_unstable_by_key(|&(heir, id)| (self.inherited.get(&id).copied().unwrap_or(i64::MAX), heir, id));
        let (mut ids, mut retired) = (vec![None; founders.len()], Vec::new());
        for (heir, id) in by_age {
            match heir.map(|(_, new)| *ids[new].get_or_insert(id)) {
                Some(kept) if kept == id => {}
                successor => retired.push((id, successor)),
            }
        }
        let mut taken: HashSet<Id> = self.claims.iter().map(|claim| claim.id).collect();
        let mut fresh =
            |founder| (0..).map(|tries| Id::of_claim(founder, tries)).find(|&id| taken.insert(id)).unwrap_or(founder);
        let ids: Vec<Id> =
            ids.into_iter().zip(founders).map(|(id, founder)| id.unwrap_or_else(|| fresh(founder))).collect();
        let parted = voices.into_iter().map(|(old, new)| (self.claims[old].id, ids[new])).collect();
        Identities { ids, retired, parted }
    }
}
