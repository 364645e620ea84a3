//! Estimates a consolidation's LLM workload from the candidate groups, without sending a request.

use std::collections::BTreeSet;

use folkways_core::{Control, Digest, Result};
use folkways_llm::Workload;
use folkways_store::Store;

use super::Consolidation;
use super::evidence::Evidence;
use super::labels::Labels;
use super::recipe::Grouping;
use crate::matching::{Clustering, Judge, LocalModels, Matcher, Pool, State, Wording};

/// With more new statements than this, only a sample is embedded.
const SAMPLE: usize = 8000;
/// A sampled culture keeps at least this many statements, or it would seem to have too few neighbours.
const MIN_PER_POOL: usize = 500;

impl Consolidation {
    /// The LLM workload for statements that are yet to be crawled.
    pub fn workload(&self, statements: u64) -> Workload {
        let prompt = self.judge_prompt.as_ref().or(self.summary_prompt.as_ref());
        prompt.map(|prompt| prompt.workload(statements)).unwrap_or_default()
    }

    /// The LLM workload for the statements in `store` and `sources` together. Nothing is written.
    pub fn backlog(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<Workload> {
        let stores = [&[store], sources].concat();
        let evidence = Evidence::load(&stores, control)?;
        let (concepts, cultures) =
            (Labels::concepts(&evidence, &self.names, &BTreeSet::new()), Labels::cultures(&evidence, &self.names));
        let (pools, rows_of) = evidence.pools(&concepts, &cultures, self.recipe.grouping == Grouping::Ward);
        let clusterings = self.start(&self.earlier(&stores)?, &evidence, &rows_of);
        let scratch = Store::empty()?;
        let models = LocalModels::new(&scratch, &self.recipe.embedder, control);
        self.pending(&pools, &clusterings, &mut stores.into_iter().fold(models, LocalModels::borrowing), control)
    }

    pub(super) fn pending(
        &self,
        pools: &[Pool<'_>],
        clusterings: &[Clustering],
        models: &mut LocalModels<'_>,
        control: &Control,
    ) -> Result<Workload> {
        let due = Vec::from_iter(pools.iter().zip(clusterings).filter(|(_, clustering)| clustering.is_due()));
        let open = due.iter().flat_map(|(_, it)| &it.groups).filter(|group| group.state == State::Open).count();
        let groups = clusterings.iter().flat_map(|clustering| &clustering.groups);
        let unsummarised = groups.filter(|group| group.statements.len() > 1 && group.wording == Wording::Due).count();
        let wording = self.summary_prompt.as_ref().map(|prompt| prompt.workload_of_summaries(unsummarised as u64));
        let judging = match &self.judge_prompt {
            None => self.workload(open as u64),
            Some(prompt) => {
                let (sample, weights) = sample(&due, SAMPLE as f64 / open.max(SAMPLE) as f64);
                let sample = Vec::from_iter(sample.iter().map(|(pool, clustering)| (*pool, clustering)));
                Matcher::new(Judge::Chat(prompt), models, &self.names.gazetteer, control)
                    .workload(prompt, &sample, &weights)?
            }
        };
        Ok(judging + wording.unwrap_or_default())
    }
}

/// Samples about `share` of the groups. Returns the sampled pools, and a weight for each that scales it back up.
fn sample<'a>(due: &[(&'a Pool<'a>, &Clustering)], share: f64) -> (Vec<(&'a Pool<'a>, Clustering)>, Vec<f64>) {
    let mut due = due.to_vec();
    if share < 1.0 {
        due.sort_by_key(|(_, clustering)| clustering.groups.len());
    }
    let (mut sample, mut accumulated) = ((Vec::new(), Vec::new()), 0.5);
    for (pool, clustering) in due {
        let size = clustering.groups.len();
        let taken = ((size as f64 * share).ceil() as usize).max(MIN_PER_POOL).min(size);
        let probability = (share * size as f64 / taken as f64).min(1.0);
        accumulated += probability;
        if accumulated >= 1.0 {
            accumulated -= 1.0;
            let mut groups = clustering.groups.clone();
            if taken < size {
                // Statements on one concept are each other's likeliest neighbours, so whole concepts are sampled.
                groups.sort_by_cached_key(|it| Digest::of([pool.statements[it.statements[0]].concept]));
                groups.truncate(taken);
            }
            sample.0.push((pool, Clustering { groups, conflicts: Vec::new() }));
            sample.1.push(size as f64 / taken as f64 / probability);
        }
    }
    sample
}
