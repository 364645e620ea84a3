//! Nearest neighbours by matrix products. A large search is approximate, within overlapping k-means blocks.

use folkways_core::{Error, Result};
use linfa::DatasetBase;
use linfa::prelude::Fit;
use linfa_clustering::{KMeans, KMeansInit};
use ndarray::{ArrayView2, Axis};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256Plus;
use rayon::prelude::*;

use super::linkage::Link;
use super::ordered;

const TILE: usize = 256;
/// Up to this many cosines, which take about a second, a search is exact.
const MAX_EXACT: usize = 1 << 27;
/// The mean number of targets that are nearest to one block. Each target is also put into the next nearest blocks.
const BLOCK: usize = 2000;
const BLOCKS_PER_TARGET: usize = 3;
const SAMPLES_PER_BLOCK: usize = 40;

/// A search for each query's `count` nearest targets, among those with a cosine of at least `floor`.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub embeddings: ArrayView2<'a, f32>,
    pub count: usize,
    pub floor: f32,
}

impl Search<'_> {
    /// Queries and targets are row numbers. Each link comes once, in order, with the cosine as its affinity.
    pub fn links(self, searches: &[(&[usize], &[usize])]) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        for &(queries, targets) in searches {
            if queries.len() * targets.len() <= MAX_EXACT {
                links.extend(self.exact(queries, targets));
            } else {
                links.extend(self.in_blocks(queries, targets, targets.len().div_ceil(BLOCK))?);
            }
        }
        links.sort_by_key(|link| (link.a, link.b));
        links.dedup_by_key(|link| (link.a, link.b));
        Ok(links)
    }

    fn exact(self, queries: &[usize], targets: &[usize]) -> Vec<Link> {
        let of_tile = |queries: &[usize]| {
            let rows = self.embeddings.select(Axis(0), queries);
            let mut found = vec![Vec::new(); queries.len()];
            for targets in targets.chunks(TILE) {
                let cosines = rows.dot(&self.embeddings.select(Axis(0), targets).t());
                for ((&query, nearest), cosines) in queries.iter().zip(&mut found).zip(cosines.rows()) {
                    let others = targets.iter().zip(cosines).filter(|(target, _)| **target != query);
                    others.for_each(|(&target, &cosine)| self.offer(nearest, cosine, target));
                }
            }
            let links = queries.iter().zip(found).flat_map(|(&query, nearest)| {
                nearest.into_iter().map(move |(cosine, target): (f32, usize)| {
                    let (a, b) = ordered(query, target);
                    Link { a, b, affinity: cosine.into() }
                })
            });
            Vec::from_iter(links)
        };
        queries.par_chunks(TILE).flat_map_iter(of_tile).collect()
    }

    /// Inserts a candidate into the sorted `nearest`. Ties go to the earlier candidate.
    fn offer(self, nearest: &mut Vec<(f32, usize)>, cosine: f32, row: usize) {
        if cosine >= self.floor && nearest.get(self.count - 1).is_none_or(|last| cosine > last.0) {
            nearest.truncate(self.count - 1);
            nearest.insert(nearest.partition_point(|held| held.0 >= cosine), (cosine, row));
        }
    }

    fn in_blocks(self, queries: &[usize], targets: &[usize], blocks: usize) -> Result<Vec<Link>> {
        let step = (targets.len() / (blocks * SAMPLES_PER_BLOCK)).max(1);
        let sample = self.embeddings.select(Axis(0), &Vec::from_iter(targets.iter().copied().step_by(step)));
        let means = KMeans::params_with_rng(blocks, Xoshiro256Plus::seed_from_u64(0))
            .init_method(KMeansInit::Random)
            .n_runs(1)
            .max_n_iterations(10)
            .fit(&DatasetBase::from(sample))
            .map_err(|error| Error::storage(format!("the cached embeddings cannot be clustered: {error}")))?;
        let mut centres = means.centroids().clone();
        for mut centre in centres.rows_mut() {
            centre /= centre.dot(&centre).sqrt().max(f32::EPSILON);
        }
        let assign = |rows: &[usize], count: usize| {
            let (mut members, search) = (vec![Vec::new(); blocks], Self { count, floor: f32::MIN, ..self });
            for rows in rows.chunks(TILE) {
                for (&row, cosines) in rows.iter().zip(self.embeddings.select(Axis(0), rows).dot(&centres.t()).rows()) {
                    let mut nearest = Vec::new();
                    cosines.iter().enumerate().for_each(|(block, &cosine)| search.offer(&mut nearest, cosine, block));
                    nearest.into_iter().for_each(|(_, block)| members[block].push(row));
                }
            }
            members
        };
        let blocks = assign(queries, 1).into_iter().zip(assign(targets, BLOCKS_PER_TARGET));
        Ok(blocks.flat_map(|(queries, targets)| self.exact(&queries, &targets)).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ndarray::Array2;
    use rand::Rng;

    use super::*;

    fn pairs(links: Vec<Link>) -> BTreeSet<(usize, usize)> {
        links.into_iter().map(|link| (link.a, link.b)).collect()
    }

    #[test]
    fn a_small_search_agrees_with_sorting_every_cosine() {
        for seed in 0..10 {
            let mut rng = Xoshiro256Plus::seed_from_u64(seed);
            let (size, count) = (rng.gen_range(0..3 * TILE), rng.gen_range(1..6));
            // Small whole numbers multiply exactly and tie often.
            let embeddings = Array2::from_shape_simple_fn((size, 5), || f32::from(rng.gen_range(-2i8..3)));
            let (all, rows) = (embeddings.dot(&embeddings.t()), Vec::from_iter(0..size));
            let mut expected = BTreeSet::new();
            for a in 0..size {
                let mut others: Vec<_> = (0..size).filter(|&b| b != a && all[[a, b]] >= 1.0).collect();
                others.sort_by(|&x, &y| all[[a, y]].total_cmp(&all[[a, x]]));
                expected.extend(others.into_iter().take(count).map(|b| ordered(a, b)));
            }
            let found = Search { embeddings: embeddings.view(), count, floor: 1.0 }.links(&[(&rows, &rows)]).unwrap();
            assert_eq!(pairs(found), expected, "seed {seed}");
        }
    }

    #[test]
    fn blocks_hide_few_close_neighbours() {
        let mut rng = Xoshiro256Plus::seed_from_u64(0);
        let themes = Array2::from_shape_simple_fn((1000, 32), || rng.gen_range(-1.0..1.0));
        let mut embeddings =
            Array2::from_shape_fn((2000, 32), |(row, at)| themes[[row / 2, at]] + rng.gen_range(-0.3..0.3));
        for mut row in embeddings.rows_mut() {
            row /= f32::sqrt(row.dot(&row));
        }
        let (search, rows) = (Search { embeddings: embeddings.view(), count: 1, floor: 0.8 }, Vec::from_iter(0..2000));
        let (exact, blocked) = (pairs(search.exact(&rows, &rows)), pairs(search.in_blocks(&rows, &rows, 20).unwrap()));
        assert!(exact.len() > 990 && exact.difference(&blocked).count() < 20, "{} of {}", blocked.len(), exact.len());
    }
}
