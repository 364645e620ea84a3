//! Compares groups of statements: embeddings propose candidate pairs, and the chosen judge decides.

use std::collections::HashMap;
use std::ops::Range;

use folkways_core::{Control, Gazetteer, Result, Unit};
use folkways_llm::LlmClient;
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::candidates::{CandidateGroup, candidate_groups};
use super::linkage::Link;
use super::neighbours::Search;
use super::pairs::PairScorer;
use super::prompt::ClaimsPrompt;
use super::sentence::embed;
use super::weights::{WEIGHTS, Weights};
use super::{Encoders, Pair, Pool, Probabilities, llm_judge};

/// How many of a group's first statements represent it.
pub(super) const REPRESENTATIVES: usize = 3;
/// Which representatives of two groups are compared, in order, and at most how many pairs.
const REPRESENTATIVE_PAIRS: [Pair; 7] = [(0, 0), (1, 1), (0, 1), (1, 0), (2, 2), (0, 2), (2, 0)];
const MAX_REPRESENTATIVE_PAIRS: usize = 4;
pub(super) const NEIGHBOURS: usize = 6;
/// A claim has one counterpart in another dataset, and perhaps an opposite.
const NEIGHBOURS_ACROSS: usize = 3;
/// The least cosine similarity of a proposed pair. The `none` judge accepts only close rewordings, so it can use a
/// higher one.
const MIN_COSINE: f32 = 0.3;
const MIN_COSINE_WITHOUT_JUDGE: f32 = 0.6;
/// Statements to embed, and pairs to judge, between reports of progress.
const STATEMENTS_PER_BATCH: usize = 4096;
const PAIRS_PER_BATCH: usize = 512;

/// What decides whether two statements agree or conflict.
#[derive(Clone, Copy)]
pub enum Judge<'a> {
    /// Embeddings and word rules alone.
    Embeddings,
    /// The NLI model, through fitted weights.
    Local(&'a Weights),
    Chat(&'a ClaimsPrompt),
}

pub struct Matcher<'a, 'g> {
    pub judge: Judge<'a>,
    pub encoders: &'a mut dyn Encoders,
    /// The LLM, which [`Judge::Chat`] needs.
    pub client: Option<&'a mut LlmClient<'g>>,
    pub gazetteer: &'a Gazetteer,
    pub control: &'a Control,
}

/// The judge's probabilities for two groups.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Finding {
    pub pair: Pair,
    pub chances: Probabilities,
}

/// Groups of one pool's statements, each with its most typical statement first, and which of them to compare.
pub(super) struct Comparison<'a> {
    pub pool: &'a Pool<'a>,
    pub groups: Vec<&'a [usize]>,
    /// Indices into `groups`: the queries and the targets of each neighbour search.
    pub searches: Vec<(Vec<usize>, Vec<usize>)>,
}

/// Two sets of claims about one culture. Each claim is a group of statements, with its own sentence first.
pub struct TwoSides<'a> {
    pub pool: Pool<'a>,
    pub groups: Vec<Vec<usize>>,
    /// How many of the groups, from the first, are the old set's.
    pub old: usize,
}

impl TwoSides<'_> {
    fn comparison(&self) -> Comparison<'_> {
        let (old, new) = (Vec::from_iter(0..self.old), Vec::from_iter(self.old..self.groups.len()));
        let groups = self.groups.iter().map(Vec::as_slice).collect();
        // After a sampled refresh most old claims have no counterpart, so skip the search from the much larger side.
        let mut searches = vec![(old.clone(), new.clone()), (new, old)];
        searches.retain(|(queries, targets)| queries.len() <= NEIGHBOURS_ACROSS * targets.len());
        Comparison { pool: &self.pool, groups, searches }
    }
}

impl<'a> Matcher<'a, '_> {
    /// A matcher with no LLM.
    pub fn new(
        judge: Judge<'a>,
        encoders: &'a mut dyn Encoders,
        gazetteer: &'a Gazetteer,
        control: &'a Control,
    ) -> Self {
        Self { judge, encoders, client: None, gazetteer, control }
    }

    /// Compares each pool's old groups with its new ones. The local judge decides what an LLM does not.
    pub fn align(&mut self, pools: &[TwoSides<'_>]) -> Result<Vec<Vec<Finding>>> {
        let comparisons = Vec::from_iter(pools.iter().map(TwoSides::comparison));
        let mut proposed = self.propose(&comparisons, NEIGHBOURS_ACROSS)?;
        let mut findings = vec![Vec::new(); pools.len()];
        if let (Judge::Chat(prompt), Some(client)) = (self.judge, &mut self.client) {
            let lists = llm_judge::lists(&comparisons, &proposed);
            let answers = llm_judge::ask(prompt, client, "Comparing changed claims", &comparisons, lists)?;
            for ((answer, links), findings) in answers.into_iter().zip(&mut proposed).zip(&mut findings) {
                // Pairs that did not fit into one prompt go to the local judge too.
                let mut request_of = HashMap::new();
                for (request, groups) in answer.judged.iter().enumerate() {
                    request_of.extend(groups.iter().map(|&group| (group, request)));
                }
                links.retain(|link| request_of.get(&link.a).is_none_or(|it| request_of.get(&link.b) != Some(it)));
                *findings = answer.findings;
            }
        }
        let rest = self.decide_locally(&comparisons, &proposed, "Comparing changed claims")?;
        for ((findings, rest), TwoSides { old, .. }) in findings.iter_mut().zip(rest).zip(pools) {
            findings.extend(rest);
            findings.retain(|finding| finding.pair.0 < *old && finding.pair.1 >= *old);
        }
        Ok(findings)
    }

    /// For each comparison, the pairs of groups whose embeddings are near.
    pub(super) fn propose(&mut self, comparisons: &[Comparison<'_>], count: usize) -> Result<Vec<Vec<Link>>> {
        let floor = if matches!(self.judge, Judge::Embeddings) { MIN_COSINE_WITHOUT_JUDGE } else { MIN_COSINE };
        let size = |comparison: &Comparison<'_>| comparison.groups.len();
        let task = self.control.begin("Embedding", comparisons.iter().map(size).sum::<usize>() as u64, Unit::Items);
        let (mut proposed, batch_size) = (Vec::new(), STATEMENTS_PER_BATCH * self.encoders.batch_scale());
        for batch in batches(comparisons.iter().map(size), batch_size) {
            let batch = &comparisons[batch];
            let keys = Vec::from_iter(batch.iter().map(|it| self.gazetteer.resolve(it.pool.culture).key));
            let groups =
                batch.iter().zip(&keys).flat_map(|(it, key)| it.groups.iter().map(move |&group| (it, key, group)));
            let groups = Vec::from_iter(groups);
            let mut centres = Array2::zeros((0, 0));
            for (part, start) in groups.chunks(batch_size).zip((0..).step_by(batch_size)) {
                self.control.check()?;
                let representatives = part.iter().flat_map(|&(comparison, key, group)| {
                    group.iter().take(REPRESENTATIVES).map(move |&at| (comparison.pool.statements[at], key))
                });
                let embeddings = embed(&Vec::from_iter(representatives), self.gazetteer, self.encoders)?;
                if start == 0 {
                    centres = Array2::zeros((groups.len(), embeddings.ncols()));
                }
                let mut rows = embeddings.rows().into_iter();
                for (at, (.., group)) in (start..).zip(part) {
                    let mut centre = centres.row_mut(at);
                    rows.by_ref().take(group.len().min(REPRESENTATIVES)).for_each(|row| centre += &row);
                    centre /= centre.dot(&centre).sqrt().max(f32::EPSILON);
                }
                task.advance(part.len() as u64);
            }
            let mut rest = centres.view();
            for comparison in batch {
                let embeddings;
                (embeddings, rest) = rest.split_at(Axis(0), size(comparison));
                let searches = Vec::from_iter(comparison.searches.iter().map(|(a, b)| (&a[..], &b[..])));
                proposed.push(Search { embeddings, count, floor }.links(&searches)?);
            }
        }
        Ok(proposed)
    }

    /// Judges the proposed pairs without an LLM, one candidate group after another.
    pub(super) fn decide_locally(
        &mut self,
        comparisons: &[Comparison<'_>],
        proposed: &[Vec<Link>],
        label: &str,
    ) -> Result<Vec<Vec<Finding>>> {
        let keys = Vec::from_iter(comparisons.iter().map(|it| self.gazetteer.resolve(it.pool.culture).key));
        let of_pool = |(at, links): (usize, &Vec<Link>)| {
            let links = candidate_groups(links).into_iter().flat_map(|CandidateGroup { links, .. }| links);
            links.map(move |link| (at, (link.a, link.b)))
        };
        let all = Vec::from_iter(proposed.iter().enumerate().flat_map(of_pool));
        let mut findings = vec![Vec::new(); comparisons.len()];
        if all.is_empty() {
            return Ok(findings);
        }
        let task = self.control.begin(label, all.len() as u64, Unit::Items);
        for part in all.chunks(PAIRS_PER_BATCH * self.encoders.batch_scale()) {
            self.control.check()?;
            let (mut statements, mut places, mut pairs, mut counts) =
                (Vec::new(), HashMap::new(), Vec::new(), Vec::new());
            for &(at, (a, b)) in part {
                let Comparison { pool, groups, .. } = &comparisons[at];
                let mut place = |statement: usize| {
                    *places.entry((at, statement)).or_insert_with(|| {
                        statements.push((pool.statements[statement], &keys[at]));
                        statements.len() - 1
                    })
                };
                let representatives =
                    REPRESENTATIVE_PAIRS.iter().filter_map(|&(x, y)| Some((*groups[a].get(x)?, *groups[b].get(y)?)));
                let before = pairs.len();
                pairs.extend(representatives.take(MAX_REPRESENTATIVE_PAIRS).map(|(x, y)| (place(x), place(y))));
                counts.push(pairs.len() - before);
            }
            let scorer = PairScorer::new(&statements, self.gazetteer, self.encoders)?;
            let votes = match self.judge {
                Judge::Embeddings => pairs.iter().map(|&pair| scorer.judge_without_nli(pair)).collect(),
                Judge::Local(weights) => scorer.judge_with_nli(&pairs, weights, self.encoders)?,
                Judge::Chat(_) => scorer.judge_with_nli(&pairs, &WEIGHTS, self.encoders)?,
            };
            let mut votes = votes.into_iter();
            for (&(at, pair), count) in part.iter().zip(counts) {
                findings[at].push(Finding { pair, chances: mean(votes.by_ref().take(count)) });
            }
            task.advance(part.len() as u64);
        }
        Ok(findings)
    }
}

pub(super) fn mean(votes: impl Iterator<Item = Probabilities>) -> Probabilities {
    let (same, opposed, count) =
        votes.fold((0.0, 0.0, 0.0), |sum, it| (sum.0 + it.same, sum.1 + it.opposed, sum.2 + 1.0));
    Probabilities { same: same / f32::max(count, 1.0), opposed: opposed / f32::max(count, 1.0) }
}

/// Consecutive ranges whose sizes add up to the given minimum. The last may be smaller.
fn batches(sizes: impl ExactSizeIterator<Item = usize>, min_size: usize) -> Vec<Range<usize>> {
    let (count, mut batches, mut start, mut held) = (sizes.len(), Vec::new(), 0, 0);
    for (at, size) in sizes.enumerate() {
        held += size;
        if held >= min_size || at + 1 == count {
            batches.push(start..at + 1);
            (start, held) = (at + 1, 0);
        }
    }
    batches
}
