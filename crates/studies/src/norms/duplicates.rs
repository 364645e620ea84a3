//! Merges duplicate norms and links contradictory ones, with consolidation's judge.
//!
//! The norms without a culture are compared with each other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use folkways_core::{Digest, Id, Result, spelling_key};
use folkways_pipeline::consolidate::Consolidation;
use folkways_pipeline::consolidate::summaries::medoid_of;
use folkways_pipeline::matching::{Clustering, Group, Pool, State, Statement};
use folkways_store::norms::{NormOccurrence, NormStatus, Wording};

use super::llm_runner::LlmRunner;

const NO_CULTURE: &str = "not stated";

struct CulturePool<'a> {
    pool: Pool<'a>,
    /// One for each statement.
    ids: Vec<Id>,
    digest: Digest,
}

/// A culture whose wordings have not changed is not judged again.
pub fn join(consolidation: &Consolidation, runner: &mut LlmRunner<'_>) -> Result<()> {
    let (store, recipe) = (runner.store, consolidation.recipe_digest());
    let (passages, known) = (store.conversations().passages()?, store.conversations().norm_wordings()?);
    let accepted =
        passages.iter().flat_map(|passage| &passage.occurrences).filter(|it| it.status == NormStatus::Accepted);
    let is_settled = |culture_pool: &CulturePool<'_>| {
        culture_pool.ids.iter().all(|id| known.get(id).is_some_and(|it| it.topic == Some(culture_pool.digest)))
    };
    let (settled, due): (Vec<_>, Vec<_>) = culture_pools(accepted, recipe).into_iter().partition(is_settled);
    let mut clusterings = Vec::from_iter(due.iter().map(|culture_pool| culture_pool.clustering(&known, recipe)));
    let pools = Vec::from_iter(due.iter().map(|culture_pool| culture_pool.pool.clone()));
    let mut models = consolidation.local_models(store, runner.control);
    let ((), traffic, stopped) = consolidation
        .with_matcher(store, &mut models, runner.control, |matcher| matcher.cluster(&pools, &mut clusterings))?;
    runner.spent.add(traffic, stopped);

    let mut wordings: HashMap<_, _> =
        settled.iter().flat_map(|culture_pool| &culture_pool.ids).map(|id| (*id, known[id].clone())).collect();
    for (culture_pool, clustering) in due.iter().zip(&clusterings) {
        wordings.extend(culture_pool.wordings(clustering, &known, recipe));
    }
    store.transaction(|| store.conversations().replace_norm_wordings(&wordings))
}

/// Statements are in the order of their spelling, so that the order in which they came changes nothing.
fn culture_pools<'a>(occurrences: impl Iterator<Item = &'a NormOccurrence>, recipe: Digest) -> Vec<CulturePool<'a>> {
    let mut cultures = BTreeMap::<Option<&str>, BTreeMap<String, (Id, Statement<'a>)>>::new();
    for occurrence in occurrences {
        let entry = cultures.entry(occurrence.culture.as_deref()).or_default().entry(spelling_key(&occurrence.norm));
        let (concept, text) = (occurrence.concept.as_str(), occurrence.norm.as_str());
        let (_, held) = entry.or_insert((occurrence.wording(), Statement { concept, text, freq: 0 }));
        *held = Statement { concept: held.concept.min(concept), text: held.text.min(text), freq: held.freq + 1 };
    }
    let culture_pool = |(culture, statements): (Option<&'a str>, BTreeMap<String, (Id, Statement<'a>)>)| {
        let digest = Digest::of([&recipe.0[..]].into_iter().chain(statements.keys().map(String::as_bytes)));
        let (ids, statements) = statements.into_values().unzip();
        CulturePool { pool: Pool { culture: culture.unwrap_or(NO_CULTURE), statements }, ids, digest }
    };
    cultures.into_iter().map(culture_pool).collect()
}

impl CulturePool<'_> {
    /// What the same judge decided before on those of the statements that it saw.
    fn clustering(&self, known: &HashMap<Id, Wording>, recipe: Digest) -> Clustering {
        let judged = |at: usize| known.get(&self.ids[at]).filter(|it| it.recipe == recipe && it.topic.is_some());
        let judged = Vec::from_iter((0..self.ids.len()).filter_map(|at| Some((at, judged(at)?))));
        let mut groups = BTreeMap::<Id, Vec<usize>>::new();
        judged.iter().for_each(|(at, wording)| groups.entry(wording.norm).or_default().push(*at));
        let opposed = judged.iter().flat_map(|(at, wording)| wording.conflicts.iter().map(move |other| (*at, other)));
        let conflicts = opposed.filter_map(|(at, other)| Some((at, groups.get(other)?[0]))).collect();
        let groups = groups.into_values().map(|statements| Group::new(statements, State::Settled)).collect();
        Clustering { groups, conflicts }.completed(self.ids.len())
    }

    /// A norm's id is that of one of its wordings: one that was a norm's id before, if it has any.
    fn wordings(&self, clustering: &Clustering, known: &HashMap<Id, Wording>, recipe: Digest) -> Vec<(Id, Wording)> {
        let medoids = Vec::from_iter(clustering.groups.iter().map(|group| medoid_of(group, &self.pool)));
        let id = |(group, &medoid): (&Group, &usize)| {
            let ids = group.statements.iter().map(|&at| self.ids[at]);
            ids.filter(|id| known.get(id).is_some_and(|it| it.norm == *id)).min().unwrap_or(self.ids[medoid])
        };
        let norms = Vec::from_iter(clustering.groups.iter().zip(&medoids).map(id));
        let (group_of, mut conflicts) = (clustering.group_of(), vec![BTreeSet::new(); norms.len()]);
        let pairs: HashSet<_> = clustering.conflicts.iter().map(|&(a, b)| (group_of[a], group_of[b])).collect();
        for (a, b) in pairs.into_iter().filter(|(a, b)| a != b) {
            conflicts[a].insert(norms[b]);
            conflicts[b].insert(norms[a]);
        }
        let topic = |group: usize| (clustering.groups[group].state == State::Settled).then_some(self.digest);
        let wording = |(at, &group): (usize, &usize)| {
            let conflicts = conflicts[group].iter().copied().collect();
            (
                self.ids[at],
                Wording { norm: norms[group], speaks: medoids[group] == at, conflicts, recipe, topic: topic(group) },
            )
        };
        group_of.iter().enumerate().map(wording).collect()
    }
}
