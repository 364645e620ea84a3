//! Exact average linkage over a large set: DBSCAN finds the candidate groups, and linkage refines each.
//!
//! Two groups average above a threshold only if one of their links is above it. So no group reaches past a
//! neighbourhood of such links, and refining them one by one gives what linkage over the whole set would.

use kodama::Method;
use linfa::Float;
use linfa::prelude::{ParamGuard, Transformer};
use linfa_clustering::Dbscan;
use linfa_nn::distance::{Distance, L2Dist};
use linfa_nn::{BuildError, NearestNeighbour, NearestNeighbourIndex, NnError};
use ndarray::{Array2, ArrayBase, ArrayView1, ArrayView2, Data, Ix2};
use std::sync::Arc;

use super::linkage::{Average, Link, agglomerate, labels, tidy};

/// The largest neighbourhood that gets a full matrix of distances. Longer chains are refined on their links.
const DENSE_LIMIT: usize = 1024;

/// Groups `size` items. Pairs without a link have no affinity.
pub fn cluster(size: usize, links: &[Link], threshold: f64) -> Vec<Vec<usize>> {
    let candidates = neighbourhoods(size, links, threshold);
    let candidate_of = labels(&candidates);
    let mut inner = vec![Vec::new(); candidates.len()];
    for link in links.iter().filter(|link| candidate_of[link.a] == candidate_of[link.b]) {
        let place = |item: usize| candidates[candidate_of[item]].partition_point(|&member| member < item);
        inner[candidate_of[link.a]].push(Link { a: place(link.a), b: place(link.b), ..*link });
    }
    let mut groups = Vec::new();
    for (members, links) in candidates.iter().zip(inner) {
        let parts = match members.len() {
            2..=DENSE_LIMIT => refine(members.len(), &links, threshold),
            size => agglomerate(size, &links, Average::AllPairs, threshold),
        };
        groups.extend(parts.into_iter().map(|part| part.into_iter().map(|place| members[place]).collect()));
    }
    tidy(groups)
}

fn neighbourhoods(size: usize, links: &[Link], threshold: f64) -> Vec<Vec<usize>> {
    let mut near: Vec<_> = (0..size).map(|item| vec![(item, 0.0)]).collect();
    for link in links.iter().filter(|link| link.affinity > 0.0) {
        near[link.a].push((link.b, 1.0 - link.affinity));
        near[link.b].push((link.a, 1.0 - link.affinity));
    }
    let points = Array2::from_shape_fn((size, 1), |(item, _)| item as f64);
    let dbscan = Dbscan::params_with(2, L2Dist, Known(near.into())).tolerance(1.0 - threshold).check_unwrap();
    let mut found = vec![Vec::new(); size];
    let mut alone = Vec::new();
    for (item, label) in dbscan.transform(&points).into_iter().enumerate() {
        match label {
            Some(label) => found[label].push(item),
            None => alone.push(vec![item]),
        }
    }
    found.extend(alone);
    tidy(found)
}

fn refine(size: usize, links: &[Link], threshold: f64) -> Vec<Vec<usize>> {
    let mut distances = vec![1.0; size * (size - 1) / 2];
    for link in links {
        let (a, b) = (link.a.min(link.b), link.a.max(link.b));
        distances[a * size - a * (a + 1) / 2 + b - a - 1] = 1.0 - link.affinity;
    }
    let mut groups: Vec<Vec<usize>> = (0..size).map(|item| vec![item]).collect();
    let tree = kodama::linkage(&mut distances, size, Method::Average);
    for step in tree.steps().iter().take_while(|step| step.dissimilarity <= 1.0 - threshold) {
        let mut joined = std::mem::take(&mut groups[step.cluster1]);
        joined.append(&mut groups[step.cluster2]);
        groups.push(joined);
    }
    tidy(groups)
}

/// Serves linfa the neighbours that the tiled search found. A point is its own row number.
#[derive(Debug, Clone)]
struct Known(Arc<[Vec<(usize, f64)>]>);

struct KnownIndex<'a, F> {
    near: Known,
    points: ArrayView2<'a, F>,
}

impl NearestNeighbour for Known {
    fn from_batch_with_leaf_size<'a, F: Float, DT: Data<Elem = F>, D: 'a + Distance<F>>(
        &self,
        batch: &'a ArrayBase<DT, Ix2>,
        _leaf_size: usize,
        _distance: D,
    ) -> Result<Box<dyn 'a + Send + Sync + NearestNeighbourIndex<F>>, BuildError> {
        Ok(Box::new(KnownIndex { near: self.clone(), points: batch.view() }))
    }
}

impl<F: Float> KnownIndex<'_, F> {
    fn around(&self, point: ArrayView1<'_, F>) -> Result<&[(usize, f64)], NnError> {
        let near = point.first().and_then(|row| self.near.0.get(row.to_usize()?));
        near.map(Vec::as_slice).ok_or(NnError::WrongDimension)
    }
}

impl<F: Float> NearestNeighbourIndex<F> for KnownIndex<'_, F> {
    fn k_nearest(&self, point: ArrayView1<'_, F>, k: usize) -> Result<Vec<(ArrayView1<'_, F>, usize)>, NnError> {
        let mut near = self.around(point)?.to_vec();
        near.sort_by(|x, y| x.1.total_cmp(&y.1));
        Ok(near.into_iter().take(k).map(|(row, _)| (self.points.row(row), row)).collect())
    }

    fn within_range(&self, point: ArrayView1<'_, F>, range: F) -> Result<Vec<(ArrayView1<'_, F>, usize)>, NnError> {
        let near = self.around(point)?.iter().filter(|&&(_, distance)| F::cast(distance) <= range);
        Ok(near.map(|&(row, _)| (self.points.row(row), row)).collect())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256Plus;

    use super::super::linkage::FORBIDDEN;
    use super::*;

    #[test]
    fn neighbourhoods_and_sparse_linkage_agree_with_linkage_over_the_whole_set() {
        for seed in 0..200 {
            let mut rng = Xoshiro256Plus::seed_from_u64(seed);
            let (size, density, threshold) = (rng.gen_range(2..50), rng.gen_range(0.01..0.6), rng.gen_range(0.1..0.8));
            let mut links = Vec::new();
            for (a, b) in (0..size).flat_map(|b| (0..b).map(move |a| (a, b))) {
                if rng.gen_bool(density) {
                    links.push(Link { a, b, affinity: if rng.gen_bool(0.05) { FORBIDDEN } else { rng.r#gen() } });
                }
            }
            let exact = refine(size, &links, threshold);
            assert_eq!(cluster(size, &links, threshold), exact, "seed {seed}");
            assert_eq!(agglomerate(size, &links, Average::AllPairs, threshold), exact, "seed {seed}");
        }
    }

    #[test]
    fn a_giant_chain_falls_into_its_strong_pairs() {
        let size = 20 * DENSE_LIMIT;
        let links: Vec<_> = (1..size).map(|b| Link { a: b - 1, b, affinity: [0.6, 0.9][b % 2] }).collect();
        let expected: Vec<_> = (0..size / 2).map(|pair| vec![2 * pair, 2 * pair + 1]).collect();
        assert_eq!(cluster(size, &links, 0.5), expected);
    }
}
