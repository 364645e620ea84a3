//! Turns clusterings into claims with ids, and stores those that differ from the old ones.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use folkways_core::{Assertion, Claim, Id, NameResolver, Result};
use folkways_store::{RecipeId, Store, StoredClaim};
use rayon::prelude::*;

use super::concepts;
use super::evidence::{Evidence, RowsOf};
use super::labels::Labels;
use super::previous_claims::{OldClaim, PreviousClaims};
use super::summaries::medoid_of;
use super::supporting_models::SupportingModels;
use crate::matching::{Clustering, Group, Pool, State, Wording};

pub struct Assembly<'a> {
    pub evidence: &'a Evidence,
    pub concepts: &'a Labels,
    pub names: &'a NameResolver,
    pub previous: &'a PreviousClaims,
    /// The recipes for a claim that is fully judged, and for one that still awaits the LLM's reply.
    pub settled: RecipeId,
    pub provisional: RecipeId,
}

/// A claim that has no id or concept yet.
struct Draft<'a> {
    culture: &'a str,
    /// Indices into the evidence, the most frequent first.
    rows: Vec<usize>,
    freq: u64,
    text: &'a str,
    written: bool,
    recipe: RecipeId,
    /// Indices into all drafts.
    conflicts: Vec<usize>,
    /// The old claim with exactly these members.
    old: Option<&'a OldClaim>,
}

impl<'a> Assembly<'a> {
    /// Returns the number of concept-culture pairs.
    pub fn store(
        &self,
        store: &Store,
        pools: &[Pool<'a>],
        rows_of: &[RowsOf],
        clusterings: &'a [Clustering],
    ) -> Result<usize> {
        let rows = &self.evidence.rows;
        let mut drafts = Vec::new();
        for ((pool, rows_of), clustering) in pools.iter().zip(rows_of).zip(clusterings) {
            let first = drafts.len();
            drafts.par_extend(
                clustering.groups.par_iter().with_min_len(256).map(|group| self.draft(pool, rows_of, group)),
            );
            let group_of = if clustering.conflicts.is_empty() { Vec::new() } else { clustering.group_of() };
            let conflicts = clustering.conflicts.iter().map(|&(a, b)| (first + group_of[a], first + group_of[b]));
            for (a, b) in conflicts.filter(|(a, b)| a != b) {
                drafts[a].conflicts.push(b);
                drafts[b].conflicts.push(a);
            }
        }
        let member_ids = |draft: &Draft<'_>| Vec::from_iter(draft.rows.iter().map(|&row| rows[row].id));
        let labels = |draft: &Draft<'_>| {
            draft.rows.iter().map(|&at| (self.concepts.of(rows[at].concept), rows[at].freq)).collect()
        };
        let (assigned, (concepts, order)) = rayon::join(
            || self.previous.assign_ids(drafts.iter().map(member_ids)),
            || {
                let concepts = concepts::of_claims(drafts.iter().map(labels).collect(), self.concepts, self.names);
                let key = |at: usize| {
                    (
                        concepts[at][0],
                        drafts[at].culture,
                        Reverse(drafts[at].freq),
                        drafts[at].text,
                        rows[drafts[at].rows[0]].id,
                    )
                };
                let mut order = Vec::from_iter((0..drafts.len()).map(|at| (key(at), at)));
                order.par_sort_unstable();
                (concepts, order)
            },
        );

        let (support, found) = (SupportingModels::load(store)?, store.conversations().found_in_conversations()?);
        let names = |at: usize| concepts[at].iter().map(|&label| &self.concepts.all[label].name);
        let conflicts = |draft: &Draft<'_>| {
            let mut ids = Vec::from_iter(draft.conflicts.iter().map(|&other| assigned.ids[other]));
            ids.sort_unstable();
            ids.dedup();
            ids
        };
        let models = |draft: &Draft<'_>| support.of(draft.rows.iter().map(|&row| rows[row].id));
        let from_conversations = |draft: &Draft<'_>| -> u64 {
            draft.rows.iter().map(|&at| found.get(&rows[at].id).map_or(0, |&count| rows[at].freq.min(count))).sum()
        };
        let stored_at = |&(_, at): &(_, usize)| {
            let (draft, old) = (&drafts[at], &drafts[at].old?.row);
            let is_same = (old.id, old.written, old.recipe) == (assigned.ids[at], draft.written, draft.recipe)
                && (&*old.assertion.culture, &*old.assertion.text) == (draft.culture, draft.text)
                && names(at).eq([&old.assertion.concept].into_iter().chain(&old.other_concepts))
                && (&old.conflicts, &old.models) == (&conflicts(draft), &models(draft))
                && old.from_conversations == from_conversations(draft);
            is_same.then_some(old.position)
        };
        let claim = |place: usize| {
            let (at, draft) = (order[place].1, &drafts[order[place].1]);
            let concepts = Vec::from_iter(names(at).cloned());
            let assertion =
                Assertion { concept: concepts[0].clone(), culture: draft.culture.into(), text: draft.text.into() };
            let cluster = Vec::from_iter(draft.rows.iter().map(|&row| self.evidence.member(row)));
            let born = cluster.iter().map(|member| self.previous.born(member.id)).collect();
            let claim = Claim::new(assigned.ids[at], assertion, conflicts(draft), cluster, models(draft));
            let details = draft.old.map(|old| old.row.details.clone()).unwrap_or_default();
            let claim = Claim { concepts, details, from_conversations: from_conversations(draft), ..claim };
            StoredClaim { claim, born, written: draft.written, recipe: draft.recipe }
        };
        let kept: Vec<_> = order.par_iter().map(stored_at).collect();
        store.transaction(|| {
            // Scores belong to a sentence, so after a split they are copied to the claim that has it.
            let mut verifications = BTreeMap::<Id, Vec<_>>::new();
            for &(old, part) in &assigned.split {
                verifications.entry(part).or_default().extend(store.scores().verification_record(old)?);
            }
            store.claims().update_claims(&kept, claim, &assigned.retired, &support.models())?;
            store.lineage().inherit_verifications(verifications)
        })?;
        Ok(order.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)).count())
    }

    fn draft(&self, pool: &Pool<'a>, rows_of: &RowsOf, group: &'a Group) -> Draft<'a> {
        let all = &self.evidence.rows;
        let mut rows = Vec::from_iter(group.statements.iter().flat_map(|&at| rows_of[at].iter().copied()));
        self.evidence.sort(&mut rows);
        let has_them = |old: &&OldClaim| {
            old.members.iter().map(|it| (it.id, it.freq)).eq(rows.iter().map(|&at| (all[at].id, all[at].freq)))
        };
        let old = self.previous.holder(all[rows[0]].id).map(|at| &self.previous.claims[at]).filter(has_them);
        let (text, written) = match (&group.wording, old) {
            (Wording::Chosen(Some(summary)), _) if group.statements.len() > 1 => (summary.as_str(), true),
            (_, Some(old)) if !old.row.written => (old.row.assertion.text.as_str(), false),
            _ => (pool.statements[medoid_of(group, pool)].text, false),
        };
        let recipe = if group.state == State::Unanswered { self.provisional } else { self.settled };
        let freq = rows.iter().map(|&at| all[at].freq).sum();
        Draft { culture: pool.culture, rows, freq, text, written, recipe, conflicts: Vec::new(), old }
    }
}
