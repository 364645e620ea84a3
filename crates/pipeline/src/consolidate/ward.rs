//! MANGO's clustering: Ward linkage, cut at a distance of 1.5.

use folkways_core::{Cancelled, Control};
use kodama::Method;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::matching::linkage::tidy;

const THRESHOLD: f32 = 1.5;
/// Up to this many points, a full distance matrix (200 MB) is faster.
const MAX_MATRIX_POINTS: usize = 10_000;
const BLOCK: usize = 256;

/// Groups of row numbers.
pub fn ward(embeddings: ArrayView2<'_, f32>, control: &Control) -> Result<Vec<Vec<usize>>, Cancelled> {
    if embeddings.nrows() <= MAX_MATRIX_POINTS {
        Ok(by_distance_matrix(embeddings))
    } else {
        by_centroids(embeddings, control)
    }
}

fn squared_norms(embeddings: ArrayView2<'_, f32>) -> Vec<f32> {
    embeddings.rows().into_iter().map(|row| row.dot(&row)).collect()
}

fn by_distance_matrix(embeddings: ArrayView2<'_, f32>) -> Vec<Vec<usize>> {
    let count = embeddings.nrows();
    let norms = squared_norms(embeddings);
    let mut distances = vec![0.0; count * count.saturating_sub(1) / 2];
    let mut rest = &mut distances[..];
    let block = |start: usize| {
        let end = (start + BLOCK).min(count);
        let (part, after) = std::mem::take(&mut rest).split_at_mut((start..end).map(|row| count - row - 1).sum());
        rest = after;
        (start, end, part)
    };
    Vec::from_iter((0..count).step_by(BLOCK).map(block)).into_par_iter().for_each(|(start, end, part)| {
        let products = embeddings.slice(s![start..end, ..]).dot(&embeddings.slice(s![start.., ..]).t());
        let pairs = (start..end).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        for (distance, (a, b)) in part.iter_mut().zip(pairs) {
            *distance = (norms[a] + norms[b] - 2.0 * products[[a - start, b - start]]).max(0.0).sqrt();
        }
    });

    let mut clusters: Vec<Vec<usize>> = (0..count).map(|row| vec![row]).collect();
    for step in kodama::linkage(&mut distances, count, Method::Ward)
        .steps()
        .iter()
        .take_while(|step| step.dissimilarity < THRESHOLD)
    {
        let mut merged = std::mem::take(&mut clusters[step.cluster1]);
        merged.append(&mut clusters[step.cluster2]);
        clusters.push(merged);
    }
    clusters.retain(|cluster| !cluster.is_empty());
    tidy(clusters)
}

/// The same clusters in linear memory. Under Ward linkage, reciprocal nearest neighbours always merge and a merge
/// brings no other cluster closer, so each pass merges all such pairs at once.
fn by_centroids(embeddings: ArrayView2<'_, f32>, control: &Control) -> Result<Vec<Vec<usize>>, Cancelled> {
    let mut centroids = embeddings.to_owned();
    let mut members: Vec<Vec<usize>> = (0..embeddings.nrows()).map(|row| vec![row]).collect();
    let mut nearest = vec![(f32::INFINITY, 0); members.len()];
    let mut live: Vec<usize> = (0..members.len()).collect();
    let mut stale = live.clone();
    while live.len() > 1 {
        let pool = centroids.select(Axis(0), &live);
        let norms = squared_norms(centroids.view());
        let find = |block: &[usize]| {
            control.check()?;
            let products: Array2<f32> = centroids.select(Axis(0), block).dot(&pool.t());
            let nearest_to = |(&a, products): (&usize, ndarray::ArrayView1<'_, f32>)| {
                let cost = |(&b, product): (&usize, &f32)| {
                    let (size_a, size_b) = (members[a].len() as f32, members[b].len() as f32);
                    (2.0 * size_a * size_b / (size_a + size_b) * (norms[a] + norms[b] - 2.0 * product), b)
                };
                let others = live.iter().zip(products).map(cost).filter(|other| other.1 != a);
                others.fold((f32::INFINITY, a), |best, other| if other.0 < best.0 { other } else { best })
            };
            Ok(Vec::from_iter(block.iter().zip(products.rows()).map(nearest_to)))
        };
        let found = stale.par_chunks(BLOCK).map(find).collect::<Result<Vec<_>, Cancelled>>()?;
        stale.iter().zip(found.into_iter().flatten()).for_each(|(&a, found)| nearest[a] = found);

        let close = live.iter().copied().filter(|&a| nearest[a].0 < THRESHOLD * THRESHOLD);
        let mut merging: Vec<usize> =
            close.clone().filter(|&a| a < nearest[a].1 && nearest[nearest[a].1].1 == a).collect();
        if merging.is_empty() {
            // Ties can leave a cycle with no reciprocal pair. The closest pair of all is always safe to merge.
            let Some(closest) = close.min_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0)) else { break };
            merging.push(closest);
        }
        let mut changed = vec![false; members.len()];
        for a in merging {
            let b = nearest[a].1;
            let (size_a, size_b) = (members[a].len() as f32, members[b].len() as f32);
            let centroid = (&centroids.row(a) * size_a + &centroids.row(b) * size_b) / (size_a + size_b);
            centroids.row_mut(a).assign(&centroid);
            let mut moved = std::mem::take(&mut members[b]);
            members[a].append(&mut moved);
            (changed[a], changed[b]) = (true, true);
        }
        live.retain(|&a| !members[a].is_empty());
        stale = live.iter().copied().filter(|&a| changed[a] || changed[nearest[a].1]).collect();
    }
    members.retain(|cluster| !cluster.is_empty());
    Ok(tidy(members))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256Plus;

    use super::*;

    #[test]
    fn two_lone_vectors_join_down_to_a_cosine_of_minus_an_eighth() {
        let pair = |cosine: f32| {
            by_distance_matrix(ndarray::arr2(&[[1.0, 0.0], [cosine, (1.0 - cosine * cosine).sqrt()]]).view())
        };
        assert_eq!((pair(-0.12), pair(-0.13)), (vec![vec![0, 1]], vec![vec![0], vec![1]]));
    }

    #[test]
    fn centroids_give_the_clusters_that_the_table_does() {
        let mut random = Xoshiro256Plus::seed_from_u64(7);
        for count in [0, 1, 2, 9, 60, 600] {
            let mut embeddings = Array2::from_shape_fn((count, 6), |_| random.gen_range(-0.7..0.7));
            if count > 3 {
                let twin = embeddings.row(0).to_owned();
                (1..3).for_each(|row| embeddings.row_mut(row).assign(&twin));
            }
            assert_eq!(
                by_centroids(embeddings.view(), &Control::default()).unwrap(),
                by_distance_matrix(embeddings.view()),
                "{count}"
            );
        }
    }
}
