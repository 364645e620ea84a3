//! Clusters statements into claims, in passes. Each pass compares only the new or grown groups with their nearest
//! neighbours, so the cost of an update is proportional to what was added.

use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Gazetteer, Result};
use folkways_llm::Workload;

use super::candidates::candidate_groups;
use super::linkage::{FORBIDDEN, Link, agglomerate, labels};
use super::llm_judge::{self, Answer};
use super::matcher::{Comparison, Finding, Judge, Matcher, NEIGHBOURS, mean};
use super::prompt::{ClaimsPrompt, MAX_STATEMENTS};
use super::sentence::Sentence;
use super::weights::{Thresholds, WEIGHTS};
use super::word_rules::differ;
use super::{Pair, Pool, Probabilities, Statement, ordered};

const MAX_PASSES: usize = 6;
/// From this probability of contradiction, two statements are never merged, whatever the rest of their groups say.
const VETO: f32 = 0.9;
/// How many statements of each of two groups are checked for a difference of role, tense, modality or amount.
const CHECKED_PER_GROUP: usize = 24;
/// The LLM's later passes list at most one statement for this many in the first pass, so that the cost is predictable.
const FIRST_PASS_TO_LATER: usize = 4;
/// The least cosine similarity for which a second request is worth its cost.
const LATER_FLOOR: f64 = 0.45;

/// How a pool's statements fall into claims.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clustering {
    /// Each statement is in exactly one.
    pub groups: Vec<Group>,
    /// Pairs of statements whose groups contradict each other.
    pub conflicts: Vec<Pair>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// Indices into the pool's statements, the most typical first.
    pub statements: Vec<usize>,
    pub state: State,
    pub wording: Wording,
}

/// The state of a group's summary. A group without one uses a member's sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wording {
    /// A summary that has passed the check, or none.
    Chosen(Option<String>),
    /// An LLM's summary that has yet to be checked. It is empty if the model gave none.
    Offered(String),
    /// No LLM has been asked.
    Due,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// It has been compared with its neighbours.
    Settled,
    /// It has not been compared yet.
    Open,
    /// The LLM gave no usable reply on it, so the next run asks again.
    Unanswered,
}

impl Group {
    pub fn new(statements: Vec<usize>, state: State) -> Self {
        Self { statements, state, wording: Wording::Due }
    }

    pub fn members<'a>(&self, pool: &Pool<'a>) -> Vec<Statement<'a>> {
        self.statements.iter().map(|&at| pool.statements[at]).collect()
    }
}

impl Clustering {
    /// Adds an open singleton group for each of the `count` statements that is in no group.
    pub fn completed(mut self, count: usize) -> Self {
        let mut is_new = vec![true; count];
        self.groups.iter().flat_map(|group| &group.statements).for_each(|&at| is_new[at] = false);
        self.groups.extend((0..count).filter(|&at| is_new[at]).map(|at| Group::new(vec![at], State::Open)));
        self
    }

    /// For each statement, the index of its group.
    pub fn group_of(&self) -> Vec<usize> {
        labels(self.groups.iter().map(|group| &group.statements))
    }

    /// Whether a judge has anything to decide.
    pub fn is_due(&self) -> bool {
        self.groups.len() > 1 && self.groups.iter().any(|group| group.state == State::Open)
    }

    fn comparison<'a>(&'a self, pool: &'a Pool<'a>) -> Comparison<'a> {
        let all = Vec::from_iter(0..self.groups.len());
        let open = all.iter().copied().filter(|&at| self.groups[at].state == State::Open).collect();
        Comparison {
            pool,
            groups: self.groups.iter().map(|it| &it.statements[..]).collect(),
            searches: vec![(open, all)],
        }
    }
}

/// One pool's clustering while it is made.
struct PoolRun<'a> {
    pool: &'a Pool<'a>,
    clustering: &'a mut Clustering,
    /// Pairs refer to groups by the first statement that each had when it was judged.
    findings: Vec<Finding>,
    /// By a group's first statement, the requests in which an LLM saw it.
    requests: HashMap<usize, Vec<(usize, usize)>>,
    /// How many more statements may be sent to the LLM.
    statement_budget: usize,
}

impl Matcher<'_, '_> {
    /// Joins each pool's open groups with others that say the same, and links those that conflict.
    pub fn cluster(&mut self, pools: &[Pool<'_>], clusterings: &mut [Clustering]) -> Result<()> {
        let thresholds = if let Judge::Local(weights) = self.judge { weights.thresholds } else { WEIGHTS.thresholds };
        let begin = |(pool, clustering)| PoolRun::new(pool, clustering);
        let mut all = Vec::from_iter(pools.iter().zip(clusterings).map(begin));
        for pass in 0..MAX_PASSES {
            let mut due = Vec::from_iter(all.iter_mut().filter(|it| it.clustering.is_due() && it.statement_budget > 1));
            if due.is_empty() {
                break;
            }
            let label =
                if pass == 0 { "Judging statements".into() } else { format!("Judging again, pass {}", pass + 1) };
            let comparisons = Vec::from_iter(due.iter().map(|it| it.clustering.comparison(it.pool)));
            let count = if pass == 0 || self.client.is_some() { NEIGHBOURS } else { NEIGHBOURS / 2 };
            let mut proposed = self.propose(&comparisons, count)?;
            let mut checks = Some(self.gazetteer);
            let answers = if let (Judge::Chat(prompt), Some(client)) = (self.judge, &mut self.client) {
                if pass > 0 {
                    due.iter().zip(&mut proposed).for_each(|(progress, links)| progress.keep_best_unseen(links));
                }
                checks = None;
                llm_judge::ask(prompt, client, &label, &comparisons, llm_judge::lists(&comparisons, &proposed))?
            } else {
                let findings = self.decide_locally(&comparisons, &proposed, &label)?;
                findings.into_iter().map(|findings| Answer { findings, ..Answer::default() }).collect()
            };
            for (progress, answer) in due.iter_mut().zip(answers) {
                progress.apply(answer, pass, thresholds, checks);
            }
        }
        all.into_iter().for_each(|progress| progress.finish(thresholds));
        Ok(())
    }

    /// The pairs of statements that the first pass compares, which the weights are fitted on.
    pub fn proposals(&mut self, pool: &Pool<'_>) -> Result<Vec<Pair>> {
        let singles = Clustering::default().completed(pool.statements.len());
        Ok(self
            .propose(&[singles.comparison(pool)], NEIGHBOURS)?
            .concat()
            .iter()
            .map(|link| (link.a, link.b))
            .collect())
    }

    /// The LLM workload of [`Self::cluster`], with each pool scaled by its weight.
    pub fn workload(
        &mut self,
        prompt: &ClaimsPrompt,
        pools: &[(&Pool<'_>, &Clustering)],
        weights: &[f64],
    ) -> Result<Workload> {
        let comparisons = Vec::from_iter(pools.iter().map(|(pool, clustering)| clustering.comparison(pool)));
        let proposed = self.propose(&comparisons, NEIGHBOURS)?;
        // Later passes are needed where a group was split to fit a prompt. Assume that they use half of their budget.
        let is_cut = |links: &Vec<Link>| {
            let parts = candidate_groups(links);
            parts.iter().any(|group| group.items.len() > MAX_STATEMENTS)
        };
        let later = |links| if is_cut(links) { 1.0 + 0.5 / FIRST_PASS_TO_LATER as f64 } else { 1.0 };
        let weights = Vec::from_iter(weights.iter().zip(&proposed).map(|(weight, links)| weight * later(links)));
        let mut sums = [0.0; 3];
        for list in llm_judge::lists(&comparisons, &proposed) {
            let listed: f64 = list.iter().map(|(at, groups)| weights[*at] * groups.len() as f64).sum();
            let one = prompt.workload_of(&llm_judge::sections(&comparisons, &list));
            for (sum, part) in sums.iter_mut().zip([one.requests, one.input_tokens, one.output_tokens]) {
                *sum += part as f64 * listed / llm_judge::size(&list) as f64;
            }
        }
        let [requests, input_tokens, output_tokens] = sums.map(|sum| sum.round() as u64);
        Ok(Workload { requests, input_tokens, output_tokens })
    }
}

impl<'a> PoolRun<'a> {
    fn new(pool: &'a Pool<'a>, clustering: &'a mut Clustering) -> Self {
        Self { pool, clustering, findings: Vec::new(), requests: HashMap::new(), statement_budget: usize::MAX }
    }

    /// Keeps the closest pairs that no request has shown together, as far as the budget goes.
    fn keep_best_unseen(&self, links: &mut Vec<Link>) {
        let requests = |group: usize| {
            self.requests.get(&self.clustering.groups[group].statements[0]).map_or(&[][..], Vec::as_slice)
        };
        links.retain(|it| {
            it.affinity >= LATER_FLOOR && !requests(it.a).iter().any(|seen| requests(it.b).contains(seen))
        });
        links.sort_by(|a, b| b.affinity.total_cmp(&a.affinity));
        let mut listed = HashSet::new();
        links.retain(|link| {
            let fits = listed.len() + [link.a, link.b].iter().filter(|it| !listed.contains(*it)).count()
                <= self.statement_budget;
            listed.extend([link.a, link.b].into_iter().filter(|_| fits));
            fits
        });
    }

    /// Merges groups according to `answer`. With `checks`, no group gets two statements that differ in role, tense,
    /// modality or amount.
    fn apply(&mut self, answer: Answer, pass: usize, thresholds: Thresholds, checks: Option<&Gazetteer>) {
        let (group_of, groups) = (self.clustering.group_of(), &mut self.clustering.groups);
        let listed: usize = answer.judged.iter().map(Vec::len).sum();
        if checks.is_none() {
            self.statement_budget =
                if pass == 0 { listed / FIRST_PASS_TO_LATER } else { self.statement_budget - listed };
        }
        for (request, seen) in answer.judged.iter().enumerate() {
            seen.iter()
                .for_each(|&at| self.requests.entry(groups[at].statements[0]).or_default().push((pass, request)));
        }
        // After an LLM's first pass, any group may have a neighbour that went into another request.
        if checks.is_some() || pass > 0 {
            groups.iter_mut().filter(|it| it.state == State::Open).for_each(|it| it.state = State::Settled);
        }
        answer.unanswered.iter().for_each(|&at| groups[at].state = State::Unanswered);

        let mut affinities =
            BTreeMap::from_iter(answer.findings.iter().map(|it| (it.pair, f64::from(it.chances.same))));
        let first = |at: usize| groups[at].statements[0];
        let found = answer.findings.iter().map(|it| Finding { pair: (first(it.pair.0), first(it.pair.1)), ..*it });
        self.findings.extend(found);
        let vetoed = self.findings.iter().filter(|it| it.chances.opposed >= VETO).map(|it| it.pair);
        let vetoed = vetoed.chain(self.clustering.conflicts.iter().copied());
        affinities.extend(vetoed.map(|(a, b)| (ordered(group_of[a], group_of[b]), FORBIDDEN)));
        let links =
            affinities.into_iter().filter(|((a, b), _)| a != b).map(|((a, b), affinity)| Link { a, b, affinity });
        let mut unions = agglomerate(groups.len(), &Vec::from_iter(links), thresholds.same.into(), usize::MAX);
        if let Some(gazetteer) = checks {
            unions = unions.into_iter().flat_map(|union| self.consistent_parts(union, gazetteer)).collect();
        }

        let mut summaries = HashMap::<Vec<usize>, String>::new();
        for (mut joined, summary) in answer.summaries {
            joined.sort_unstable();
            summaries.insert(joined, summary);
        }
        let mut agreement = vec![0.0; self.clustering.groups.len()];
        for Finding { pair: (a, b), chances } in answer.findings {
            agreement[a] += chances.same;
            agreement[b] += chances.same;
        }
        let mut old = Vec::from_iter(std::mem::take(&mut self.clustering.groups).into_iter().map(Some));
        for mut union in unions {
            let offered = Wording::Offered(summaries.remove(&union).unwrap_or_default());
            let wording = if checks.is_some() { Wording::Due } else { offered };
            // Put first the part that the others agree with most, since it represents the group.
            union.sort_by(|&a, &b| agreement[b].total_cmp(&agreement[a]));
            let mut parts = Vec::from_iter(union.into_iter().filter_map(|at| old[at].take()));
            if parts.len() > 1 {
                let seen =
                    parts.iter().filter_map(|part| self.requests.remove(&part.statements[0])).flatten().collect();
                self.requests.insert(parts[0].statements[0], seen);
                let state = parts.iter().map(|part| part.state).fold(State::Open, State::max);
                let (firsts, rest) =
                    (parts.iter().map(|it| it.statements[0]), parts.iter().flat_map(|it| &it.statements[1..]));
                parts = vec![Group { statements: firsts.chain(rest.copied()).collect(), state, wording }];
            }
            self.clustering.groups.append(&mut parts);
        }
    }

    /// Splits a merged group whose parts conflict: "at 7" and "at 9" can be chained together through "early".
    fn consistent_parts(&self, union: Vec<usize>, gazetteer: &Gazetteer) -> Vec<Vec<usize>> {
        if union.len() == 1 {
            return vec![union];
        }
        let culture = gazetteer.resolve(self.pool.culture).key;
        let mut parts = Vec::<(Vec<usize>, Vec<Sentence>)>::new();
        for group in union {
            let statements = self.clustering.groups[group].statements.iter().take(CHECKED_PER_GROUP);
            let own =
                Vec::from_iter(statements.map(|&at| Sentence::new(self.pool.statements[at], &culture, gazetteer)));
            let fits = |held: &[Sentence]| held.iter().all(|a| own.iter().all(|b| !differ(a, b)));
            match parts.iter_mut().find(|(_, held)| fits(held)) {
                Some((groups, held)) => {
                    groups.push(group);
                    held.extend(own);
                }
                None => parts.push((vec![group], own)),
            }
        }
        parts.into_iter().map(|(groups, _)| groups).collect()
    }

    /// Marks two claims as conflicting if the mean probability of contradiction between them reaches the threshold.
    fn finish(self, thresholds: Thresholds) {
        let Clustering { groups, conflicts } = &mut *self.clustering;
        groups.iter_mut().filter(|it| it.state == State::Open).for_each(|it| it.state = State::Settled);
        if self.findings.is_empty() {
            return;
        }
        let group_of = labels(groups.iter().map(|group| &group.statements));
        let mut between = BTreeMap::<Pair, Vec<Probabilities>>::new();
        for Finding { pair: (a, b), chances } in self.findings {
            between.entry(ordered(group_of[a], group_of[b])).or_default().push(chances);
        }
        between.retain(|(a, b), votes| a != b && mean(votes.iter().copied()).opposed >= thresholds.conflict);
        conflicts.extend(between.into_keys().map(|(a, b)| (groups[a].statements[0], groups[b].statements[0])));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use folkways_core::Control;

    use super::super::fake_encoders::{FakeEncoders, pool};
    use super::super::linkage::tidy;
    use super::*;

    const LOCAL: fn() -> Judge<'static> = || Judge::Local(&WEIGHTS);

    fn cluster<S: AsRef<str>>(judge: Judge<'_>, texts: &[S], earlier: Clustering) -> (Clustering, FakeEncoders) {
        let (mut encoders, mut clusterings) = (FakeEncoders::default(), [earlier.completed(texts.len())]);
        let (gazetteer, control) = (Gazetteer::builtin(), Control::default());
        Matcher::new(judge, &mut encoders, &gazetteer, &control).cluster(&[pool(texts)], &mut clusterings).unwrap();
        let [clustering] = clusterings;
        (clustering, encoders)
    }

    /// The groups, and the conflicts between their positions.
    fn claims<S: AsRef<str>>(judge: Judge<'_>, texts: &[S]) -> (Vec<Vec<usize>>, Vec<Pair>) {
        let Clustering { groups, conflicts } = cluster(judge, texts, Clustering::default()).0;
        let groups = tidy(groups.into_iter().map(|group| group.statements).collect());
        let group_of = labels(groups.iter());
        let conflicts = BTreeSet::from_iter(conflicts.into_iter().map(|(a, b)| ordered(group_of[a], group_of[b])));
        (groups, conflicts.into_iter().collect())
    }

    /// Three claims with `wordings` each, one after the other.
    fn reworded(wordings: usize) -> Vec<String> {
        let claims = ["Guests bring the wool blankets", "Children fly the paper kites", "Cooks grill the corn cobs"];
        let filler = |seed: usize| String::from_iter([seed % 26, seed / 26].map(|it| char::from(b'a' + it as u8)));
        let worded = |claim| (0..wordings).map(move |seed| format!("{claim} with zq{}k.", filler(seed)));
        claims.into_iter().flat_map(worded).collect()
    }

    #[test]
    fn opposites_stay_apart_and_are_linked() {
        let texts = [
            "Children fly kites.",
            "Guests do bring warm blankets.",
            "Guests do bring warm wool blankets.",
            "Guests do not bring warm blankets.",
            "Guests do not bring warm wool blankets.",
        ];
        for judge in [LOCAL(), Judge::Embeddings] {
            assert_eq!(claims(judge, &texts), (vec![vec![0], vec![1, 2], vec![3, 4]], vec![(1, 2)]));
        }
    }

    #[test]
    fn a_claim_of_many_wordings_becomes_one_with_a_bounded_number_of_nli_calls() {
        for wordings in [3, 20, 300] {
            let (clustering, encoders) = cluster(LOCAL(), &reworded(wordings), Clustering::default());
            let expected = (0..3).map(|claim| Vec::from_iter(claim * wordings..(claim + 1) * wordings));
            assert_eq!(tidy(clustering.groups.into_iter().map(|it| it.statements).collect()), Vec::from_iter(expected));
            assert!(encoders.read.len() <= 3 * NEIGHBOURS * 3 * wordings, "{} readings", encoders.read.len());
        }
    }

    #[test]
    fn one_more_statement_is_compared_with_its_neighbours_only() {
        let texts = reworded(30);
        let earlier = cluster(LOCAL(), &texts[..89], Clustering::default()).0;
        let (clustering, encoders) = cluster(LOCAL(), &texts, earlier);
        assert_eq!(Vec::from_iter(clustering.groups.iter().map(|it| it.statements.len())), [30; 3]);
        assert!(encoders.read.len() <= 30, "{} readings", encoders.read.len());
    }

    #[test]
    fn amounts_do_not_meet_through_a_statement_without_one() {
        let texts =
            ["Guests come for warm soup at 7.", "Guests come for warm soup.", "Guests come for warm soup at 9."];
        for judge in [LOCAL(), Judge::Embeddings] {
            assert!(claims(judge, &texts).0.iter().all(|group| !(group.contains(&0) && group.contains(&2))));
        }
    }

    #[test]
    fn without_a_judge_a_swapped_word_may_be_an_antonym_and_small_steps_do_not_chain() {
        let swapped =
            ["Guests find the warm picnic spread delicious.", "Guests find the warm picnic spread revolting."];
        assert_eq!(claims(Judge::Embeddings, &swapped), (vec![vec![0], vec![1]], vec![]));

        let word = |at: usize| {
            String::from_iter(['z', 'q', char::from(b'a' + (at % 26) as u8), char::from(b'a' + (at / 26) as u8), 'k'])
        };
        let window = |step: usize| Vec::from_iter((step / 2..step.div_ceil(2) + 6).map(word)).join(" ");
        let chain = Vec::from_iter((0..200).map(|step| format!("There are the {}.", window(step))));
        assert!(claims(Judge::Embeddings, &chain).0.iter().all(|group| group.len() <= 12));
    }
}
