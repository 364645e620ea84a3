//! Initialises each culture's clustering from claims that were already judged with compatible settings, in this dataset
//! or in those being merged in.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use folkways_core::{FastMap, Id, Result};
use folkways_store::{RecipeId, Store};

use super::evidence::{Evidence, RowsOf};
use super::previous_claims::{OldClaim, PreviousClaims};
use super::recipe::{Grouping, PROVISIONAL, Recipe, Reuse};
use crate::matching::{Clustering, Group, State, Wording};

/// One dataset's claims, and how much can be reused from each of its recipes.
pub struct Earlier {
    pub previous: PreviousClaims,
    recipes: FastMap<RecipeId, Kept>,
    /// Some of the claims are from an earlier version of Folkways.
    pub is_outdated: bool,
}

#[derive(Clone, Copy)]
struct Kept {
    grouping: Reuse,
    wording: bool,
    /// The LLM judge also writes summaries, so a claim without one need not be asked about again.
    is_summarised_by_judge: bool,
}

impl Earlier {
    pub fn load(store: &Store, now: &Recipe) -> Result<Self> {
        let (previous, mut recipes, mut is_outdated) = (PreviousClaims::load(store)?, FastMap::default(), false);
        for (id, description) in store.claims().recipes()? {
            let Some(old) = Recipe::parse(&description) else { continue };
            let most = if description.starts_with(PROVISIONAL) { Reuse::Members } else { Reuse::All };
            let is_summarised_by_judge = old.grouping == Grouping::Chat;
            recipes.insert(
                id,
                Kept {
                    grouping: now.reuse_of(&old).min(most),
                    wording: now.can_reuse_summaries(&old),
                    is_summarised_by_judge,
                },
            );
            is_outdated |= old.is_outdated() && previous.claims.iter().any(|claim| claim.row.recipe == id);
        }
        Ok(Self { previous, recipes, is_outdated })
    }

    fn holder(&self, member: Id) -> Option<usize> {
        let is_usable = |&at: &usize| self.kept(&self.previous.claims[at]).is_some();
        self.previous.holder(member).filter(is_usable)
    }

    fn kept(&self, claim: &OldClaim) -> Option<Kept> {
        self.recipes.get(&claim.row.recipe).copied().filter(|kept| kept.grouping > Reuse::Nothing)
    }
}

/// The initial clustering of one pool, with unjudged statements in open groups. The first dataset that holds a
/// statement decides its group.
pub fn clustering(datasets: &[Earlier], evidence: &Evidence, rows_of: &RowsOf) -> Clustering {
    let mut placed = Vec::new();
    for (statement, rows) in rows_of.iter().enumerate() {
        let ids = || rows.iter().map(|&row| evidence.rows[row].id);
        let place = datasets.iter().enumerate().find_map(|(at, it)| Some((at, ids().find_map(|id| it.holder(id))?)));
        placed.extend(place.map(|place| (place, statement)));
    }
    placed.sort_unstable();
    let old = |(dataset, claim): (usize, usize)| &datasets[dataset].previous.claims[claim];
    // Claims from another dataset, or from a culture that an alias merged into this one, have not been compared with
    // the rest.
    let origin = |place: (usize, usize)| (place.0, old(place).row.assertion.culture.as_str());
    let mut sizes = BTreeMap::<_, usize>::new();
    placed.iter().for_each(|&(place, _)| *sizes.entry(origin(place)).or_default() += 1);
    let main = sizes.into_iter().max_by_key(|&(origin, size)| (size, Reverse(origin))).map(|main| main.0);

    let (mut clustering, mut disputed) = (Clustering::default(), BTreeMap::new());
    for members in placed.chunk_by(|a, b| a.0 == b.0) {
        let (place, mut statements) = (members[0].0, Vec::from_iter(members.iter().map(|member| member.1)));
        let (claim, Some(kept)) = (old(place), datasets[place.0].kept(old(place))) else { continue };
        let ids = |statement: usize| rows_of[statement].iter().map(|&row| evidence.rows[row].id);
        if statements.len() > 1 {
            let representative = claim.representative();
            statements.sort_by_cached_key(|&at| {
                (!ids(at).any(|id| Some(id) == representative), Reverse(evidence.rows[rows_of[at][0]].freq))
            });
        }
        let held = statements
            .iter()
            .flat_map(|&at| ids(at))
            .filter(|&id| datasets[place.0].previous.holder(id) == Some(place.1));
        let is_whole = held.count() == claim.members.len();
        let summary = claim.row.written.then(|| claim.row.assertion.text.clone());
        let wording = match summary {
            _ if !kept.wording => Wording::Due,
            summary if kept.grouping == Reuse::All && is_whole => Wording::Chosen(summary),
            None if !kept.is_summarised_by_judge => Wording::Due,
            summary => Wording::Offered(summary.unwrap_or_default()),
        };
        let is_settled = kept.grouping == Reuse::All && Some(origin(place)) == main;
        if !claim.row.conflicts.is_empty() {
            disputed.insert((place.0, claim.row.id), (statements[0], &claim.row.conflicts));
        }
        clustering.groups.push(Group {
            statements,
            state: if is_settled { State::Settled } else { State::Open },
            wording,
        });
    }
    for (&(dataset, _), &(statement, conflicts)) in &disputed {
        let others = conflicts.iter().filter_map(|&other| Some(disputed.get(&(dataset, other))?.0));
        clustering.conflicts.extend(others.filter(|&other| other < statement).map(|other| (other, statement)));
    }
    // The order of the stored claims must not decide what is asked.
    clustering = clustering.completed(rows_of.len());
    clustering.groups.sort_unstable_by_key(|group| group.statements[0]);
    clustering
}
