//! Finds cultures that may be one under two names, and suggests rows for the aliases file. Only the user can decide.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use folkways_core::{Culture, CultureKind, Digest, Gazetteer, Result, concept_key};
use serde::Serialize;

use crate::matching::neighbours::Search;
use crate::matching::{Clustering, Encoders, Pool, embed};

/// Claims are compared across cultures in a sample of this size.
pub const SAMPLE: usize = 8000;
const NEIGHBOURS: usize = 8;
/// The cosine similarity from which two cultures' claims count as the same.
const SAME_CLAIM_COSINE: f32 = 0.7;
/// Two cultures must share this many claims, and at least 1 / `ONE_IN` of the smaller one's.
const MIN_SHARED: usize = 3;
const ONE_IN: usize = 3;
const MAX_HINTS: usize = 10;

/// A culture that may be another one under a second name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AliasHint {
    /// Its name.
    pub culture: String,
    /// Its claims.
    pub claims: usize,
    /// The culture that it may be. An unknown name that resembles no other has none.
    pub same_as: Option<String>,
    /// The percentage of its claims that the other has too. Without one, its name is not in the gazetteer.
    pub shared_percent: Option<usize>,
}

/// Compares the names of cultures and, if it is given the local models, their claims too.
pub fn hints(
    pools: &[Pool<'_>],
    clusterings: &[Clustering],
    gazetteer: &Gazetteer,
    encoders: Option<&mut dyn Encoders>,
) -> Result<Vec<AliasHint>> {
    let cultures = Vec::from_iter(pools.iter().map(|pool| gazetteer.resolve(pool.culture)));
    let is_unknown =
        Vec::from_iter(cultures.iter().map(|it| it.kind == CultureKind::Unknown && gazetteer.parts(it).is_empty()));
    let claims = |at: usize| clusterings[at].groups.len();
    let hint = |at: usize, same_as, shared_percent| AliasHint {
        culture: pools[at].culture.into(),
        claims: claims(at),
        same_as,
        shared_percent,
    };

    let mut shares = match encoders {
        Some(encoders) => shares(pools, clusterings, &cultures, gazetteer, encoders)?,
        None => Vec::new(),
    };
    // Neighbouring cultures share many customs, so overlap alone is not enough.
    let is_within = |a: usize, b: usize| gazetteer.is_within(&cultures[a], &cultures[b].key);
    shares.retain(|&(a, b, _)| is_unknown[a] || is_unknown[b] || is_within(a, b) || is_within(b, a));
    shares.sort_by_key(|&(a, _, percent)| Reverse((percent, claims(a))));
    let (mut hints, mut named) = (Vec::new(), BTreeSet::new());
    for (a, b, percent) in shares {
        let (name, other) = if is_unknown[b] && !is_unknown[a] { (b, a) } else { (a, b) };
        // One row for each name and no cycles, so that all rows can be pasted at once.
        if hints.len() < MAX_HINTS && !named.contains(&other) && named.insert(name) {
            hints.push(hint(name, Some(pools[other].culture.into()), Some(percent)));
        }
    }
    let mut unknown = Vec::from_iter((0..pools.len()).filter(|at| is_unknown[*at] && !named.contains(at)));
    unknown.sort_by_key(|&at| Reverse(claims(at)));
    for at in unknown.into_iter().take(MAX_HINTS) {
        let name = pools[at].culture;
        let locates = |other: &&Pool<'_>| other.culture.strip_prefix(name).is_some_and(|rest| rest.starts_with(" ("));
        let located = pools.iter().find(locates).map(|other| other.culture.to_owned());
        hints.push(hint(at, located.or_else(|| gazetteer.closest(name).map(|culture| culture.name)), None));
    }
    Ok(hints)
}

/// Pairs of pools, the smaller first, each with the percentage of the smaller's claims that both have.
fn shares(
    pools: &[Pool<'_>],
    clusterings: &[Clustering],
    cultures: &[Culture],
    gazetteer: &Gazetteer,
    encoders: &mut dyn Encoders,
) -> Result<Vec<(usize, usize, usize)>> {
    let large = Vec::from_iter((0..pools.len()).filter(|&at| clusterings[at].groups.len() >= MIN_SHARED));
    if large.len() < 2 {
        return Ok(Vec::new());
    }
    let representatives =
        |&at: &usize| clusterings[at].groups.iter().map(move |it| (at, pools[at].statements[it.statements[0]]));
    let mut sample = Vec::from_iter(large.iter().flat_map(representatives));
    // Whole concepts are drawn, so that two cultures' samples are about the same things.
    sample.sort_by_cached_key(|(_, statement)| Digest::of([concept_key(statement.concept)]));
    sample.truncate(SAMPLE);
    let embeddings =
        embed(&Vec::from_iter(sample.iter().map(|&(at, it)| (it, &cultures[at].key))), gazetteer, encoders)?;
    let all = Vec::from_iter(0..sample.len());
    let links =
        Search { embeddings: embeddings.view(), count: NEIGHBOURS, floor: SAME_CLAIM_COSINE }.links(&[(&all, &all)])?;

    let mut shared = BTreeMap::<(usize, usize), BTreeSet<usize>>::new();
    for (own, other) in links.into_iter().flat_map(|link| [(link.a, link.b), (link.b, link.a)]) {
        shared.entry((sample[own].0, sample[other].0)).or_default().insert(own);
    }
    let mut sizes = vec![0; pools.len()];
    sample.iter().for_each(|&(at, _)| sizes[at] += 1);
    let rank = |at: usize| (clusterings[at].groups.len(), at);
    shared.retain(|&(a, b), own| rank(a) < rank(b) && own.len() >= MIN_SHARED && own.len() * ONE_IN >= sizes[a]);
    Ok(shared.into_iter().map(|((a, b), own)| (a, b, 100 * own.len() / sizes[a])).collect())
}
