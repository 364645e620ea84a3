//! Gathers the proposed pairs into candidate groups with DBSCAN, and cuts groups to fit a prompt.

use std::sync::Arc;

use linfa::Float;
use linfa::prelude::{ParamGuard, Transformer};
use linfa_clustering::Dbscan;
use linfa_nn::distance::{Distance, L2Dist};
use linfa_nn::{BuildError, NearestNeighbour, NearestNeighbourIndex, NnError};
use ndarray::{Array2, ArrayBase, ArrayView1, ArrayView2, Data, Ix2};

use super::linkage::{Link, agglomerate};

/// Items that are connected by proposed pairs.
#[derive(Debug, Default, PartialEq)]
pub struct CandidateGroup {
    /// Sorted.
    pub items: Vec<usize>,
    /// Each affinity is a cosine.
    pub links: Vec<Link>,
}

/// An item that is in no link is in no group.
pub fn candidate_groups(links: &[Link]) -> Vec<CandidateGroup> {
    let mut items = Vec::from_iter(links.iter().flat_map(|link| [link.a, link.b]));
    items.sort_unstable();
    items.dedup();
    let place = |item: usize| items.partition_point(|&other| other < item);
    let mut near = Vec::from_iter((0..items.len()).map(|at| vec![(at, 0.0)]));
    for link in links {
        near[place(link.a)].push((place(link.b), 1.0 - link.affinity));
        near[place(link.b)].push((place(link.a), 1.0 - link.affinity));
    }
    let points = Array2::from_shape_fn((items.len(), 1), |(at, _)| at as f64);
    let labels =
        Dbscan::params_with(2, L2Dist, Precomputed(near.into())).tolerance(1.0).check_unwrap().transform(&points);
    let mut groups = Vec::new();
    groups.resize_with(labels.iter().flatten().max().map_or(0, |last| last + 1), CandidateGroup::default);
    for (&item, label) in items.iter().zip(&labels) {
        label.iter().for_each(|&label| groups[label].items.push(item));
    }
    for link in links {
        labels[place(link.a)].iter().for_each(|&label| groups[label].links.push(*link));
    }
    groups
}

impl CandidateGroup {
    /// Splits the group at its weakest links, into parts of at least 2 items and a bounded size.
    pub fn parts(&self, max_size: usize) -> Vec<Vec<usize>> {
        if self.items.len() <= max_size {
            return vec![self.items.clone()];
        }
        let place = |item: usize| self.items.partition_point(|&other| other < item);
        // The power lets one close pair outweigh many loose ones.
        let link = |link: &Link| Link { a: place(link.a), b: place(link.b), affinity: link.affinity.powi(4) };
        let parts =
            agglomerate(self.items.len(), &Vec::from_iter(self.links.iter().map(link)), f64::MIN_POSITIVE, max_size);
        let plural = parts.into_iter().filter(|part| part.len() > 1);
        plural.map(|part| part.into_iter().map(|at| self.items[at]).collect()).collect()
    }
}

/// Gives linfa the precomputed neighbours. Each point's only coordinate is its row number.
#[derive(Debug, Clone)]
struct Precomputed(Arc<[Vec<(usize, f64)>]>);

struct PrecomputedIndex<'a, F> {
    near: Precomputed,
    points: ArrayView2<'a, F>,
}

impl NearestNeighbour for Precomputed {
    fn from_batch_with_leaf_size<'a, F: Float, DT: Data<Elem = F>, D: 'a + Distance<F>>(
        &self,
        batch: &'a ArrayBase<DT, Ix2>,
        _leaf_size: usize,
        _distance: D,
    ) -> Result<Box<dyn 'a + Send + Sync + NearestNeighbourIndex<F>>, BuildError> {
        Ok(Box::new(PrecomputedIndex { near: self.clone(), points: batch.view() }))
    }
}

impl<F: Float> PrecomputedIndex<'_, F> {
    fn around(&self, point: ArrayView1<'_, F>) -> Result<&[(usize, f64)], NnError> {
        let near = point.first().and_then(|row| self.near.0.get(row.to_usize()?));
        near.map(Vec::as_slice).ok_or(NnError::WrongDimension)
    }
}

impl<F: Float> NearestNeighbourIndex<F> for PrecomputedIndex<'_, F> {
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
    use super::*;

    #[test]
    fn connected_items_are_one_group_and_a_giant_one_is_cut_at_its_weak_links() {
        let chain = (11..20_010).map(|b| Link { a: b - 1, b, affinity: [0.4, 0.9][b % 2] });
        let groups = candidate_groups(&Vec::from_iter(chain.chain([Link { a: 2, b: 5, affinity: 0.5 }])));
        assert_eq!((groups.len(), groups[0].parts(30), groups[1].items.len()), (2, vec![vec![2, 5]], 20_000));
        let parts = groups[1].parts(30);
        assert_eq!(parts.concat(), groups[1].items);
        assert!(parts.iter().all(|part| part.len() <= 30 && part[0] % 2 == 0));
        assert_eq!(candidate_groups(&[]), []);
    }
}
