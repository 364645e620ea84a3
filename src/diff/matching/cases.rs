//! Sorts the claims that wording left open into cases: some old and some new claims that are worth comparing.

use std::collections::{BTreeMap, HashSet};

use super::super::side::{Entry, Key};
use super::links::{Matching, NEW, OLD, SURE};
use super::odds::Finding;
use super::wording::link_alike;
use crate::consolidate::grouping;
use crate::consolidate::local_models::LocalModels;
use crate::consolidate::neighbours::across;
use crate::consolidate::topic::Meaning;
use crate::control::Control;
use crate::error::Result;
use crate::knowledge::words::Gist;
use crate::knowledge::{NameBook, spelling_key};

/// How many of the other side's concepts in a culture each concept is tried against, and their least cosine.
const NEAR_CONCEPTS: usize = 2;
const LEAST_COSINE: f32 = 0.3;
/// Two names that were not grouped have this chance of being one concept at a cosine of as much, and never more.
const MOST_CHANCE: f32 = 0.8;
/// The cosine at which they have none.
const UNRELATED: f32 = 0.25;

/// Positions of old claims and of new claims.
pub type Claims = [Vec<usize>; 2];

/// Old and new claims about one culture.
pub struct Case {
    pub claims: Claims,
    /// The chance that the old and the new claims are about one concept.
    pub one_concept: f32,
}

impl Case {
    pub fn is_one_topic(&self) -> bool {
        self.one_concept >= 1.0
    }

    pub fn size(&self) -> usize {
        self.claims[OLD].len() + self.claims[NEW].len()
    }
}

fn has_both_sides(claims: &Claims) -> bool {
    claims.iter().all(|side| !side.is_empty())
}

fn without(mut claims: Claims, is_settled: impl Fn(usize, usize) -> bool) -> Claims {
    [OLD, NEW].into_iter().for_each(|side| claims[side].retain(|&at| !is_settled(side, at)));
    claims
}

/// The open claims of each culture that has some on both sides.
pub fn by_culture(matching: &Matching<'_>) -> Vec<Claims> {
    let mut cultures = BTreeMap::<_, Claims>::new();
    for side in [OLD, NEW] {
        let open = (0..matching.sides[side].claims.len()).filter(|&at| !matching.is_linked(side, at));
        open.for_each(|at| cultures.entry(&matching.claim(side, at).culture.key).or_default()[side].push(at));
    }
    cultures.into_values().filter(has_both_sides).collect()
}

/// Parts each culture's claims by concept, as consolidation groups those.
pub fn by_topic(
    matching: &Matching<'_>,
    cultures: Vec<Claims>,
    names: &NameBook,
    models: &mut LocalModels<'_>,
    control: &Control,
) -> Result<Vec<Vec<Claims>>> {
    let each = |claims: &Claims| {
        Vec::from_iter([OLD, NEW].into_iter().flat_map(|side| claims[side].iter().map(move |&at| (side, at))))
    };
    let mut spellings = BTreeMap::<&str, u64>::new();
    for claim in cultures.iter().flat_map(each).map(|(side, at)| matching.claim(side, at)) {
        let freq = spellings.entry(&claim.concept).or_default();
        *freq = freq.saturating_add(claim.freq);
    }
    let groups = grouping::concepts(&Vec::from_iter(spellings), names, Some(models), control)?;
    let topics = |claims: &Claims| {
        let mut topics = BTreeMap::<usize, Claims>::new();
        for (side, at) in each(claims) {
            topics.entry(groups.group_of(&matching.claim(side, at).concept)).or_default()[side].push(at);
        }
        topics.into_values().collect()
    };
    Ok(cultures.iter().map(topics).collect())
}

/// A case for each topic, after linking the claims in it that differ only in their concept's name.
pub fn within_topics(matching: &mut Matching<'_>, topics: &[Vec<Claims>]) -> Vec<Case> {
    let case = |claims: &Claims| {
        link_alike(matching, claims, |claim| claim.sentence);
        Case { claims: without(claims.clone(), |side, at| matching.is_linked(side, at)), one_concept: 1.0 }
    };
    topics
        .iter()
        .flatten()
        .filter(|claims| has_both_sides(claims))
        .map(case)
        .filter(|case| has_both_sides(&case.claims))
        .collect()
}

/// A case for each old and new topic of a culture whose concepts lie close, such as "street food" and "roadside snacks".
/// It leaves out the claims for which the judge has `found` something sure.
pub fn between_topics(
    matching: &Matching<'_>,
    topics: Vec<Vec<Claims>>,
    found: &[Finding],
    names: &NameBook,
    models: &mut LocalModels<'_>,
    control: &Control,
) -> Result<Vec<Case>> {
    let sure = found.iter().filter(|finding| finding.chances.related() >= SURE);
    let sure: HashSet<_> = sure.flat_map(|finding| [OLD, NEW].map(|side| (side, finding.ends[side]))).collect();
    let is_settled = |side, at| matching.is_linked(side, at) || sure.contains(&(side, at));
    let kept_apart = names.concepts_apart().map(|(name, from)| [name, from].map(|name| Key::of_concept(name, names)));
    let kept_apart: HashSet<_> = kept_apart.flat_map(|[a, b]| [[a, b], [b, a]]).collect();
    let mut cases = Vec::new();
    for topics in topics {
        control.check()?;
        let topics = Vec::from_iter(topics.into_iter().map(|claims| without(claims, is_settled)));
        let held = [OLD, NEW].map(|side| Vec::from_iter((0..topics.len()).filter(|&at| !topics[at][side].is_empty())));
        if !has_both_sides(&held) {
            continue;
        }
        let mut vectors = |side: usize| {
            let name = |&topic: &usize| spelling_key(&matching.claim(side, topics[topic][side][0]).concept);
            let names = Vec::from_iter(held[side].iter().map(name));
            models.vectors(&Vec::from_iter(names.iter().map(String::as_str)))
        };
        let (old, new) = (vectors(OLD)?, vectors(NEW)?);
        for (row, column) in across(old.view(), new.view(), NEAR_CONCEPTS, LEAST_COSINE) {
            let (from, to) = (held[OLD][row], held[NEW][column]);
            let claims = [topics[from][OLD].clone(), topics[to][NEW].clone()];
            let firsts = [OLD, NEW].map(|side| matching.claim(side, claims[side][0]));
            if from != to && !kept_apart.contains(&firsts.map(|claim| claim.concept_key)) && !are_exclusive(firsts) {
                let nearness = (old.row(row).dot(&new.row(column)) - UNRELATED) / (MOST_CHANCE - UNRELATED);
                cases.push(Case { claims, one_concept: nearness.min(1.0) * MOST_CHANCE });
            }
        }
    }
    Ok(cases)
}

/// Whether two concepts can never be one, as "left hand" and "right hand" cannot.
fn are_exclusive(claims: [&Entry; 2]) -> bool {
    let [old, new] = claims.map(|claim| Gist::new(&claim.concept, &HashSet::new()));
    old.choices_clash(&new) || old.affix_reverses(&new)
}
