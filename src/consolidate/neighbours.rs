//! Each vector's nearest others, found exactly by matrix products over tiles.
//!
//! Tree indexes and k-means borders prune nothing in hundreds of dimensions without losing neighbours. Every pair of
//! tiles is multiplied once instead, so no border can hide a neighbour, and memory grows only with the rows.

use ndarray::{ArrayView2, Axis, Slice};
use rayon::prelude::*;

const TILE: usize = 512;

/// A search for the `count` nearest rows of each row, among those with a cosine of at least `floor`.
pub struct Search<'a> {
    vectors: ArrayView2<'a, f32>,
    tile: usize,
    empty: Nearest,
    found: Vec<Nearest>,
    rows_done: usize,
}

impl<'a> Search<'a> {
    pub fn new(vectors: ArrayView2<'a, f32>, count: usize, floor: f32) -> Self {
        let empty = Nearest { best: Vec::new(), count, floor };
        Self { found: vec![empty.clone(); vectors.nrows()], vectors, tile: TILE, empty, rows_done: 0 }
    }

    /// Compares one more tile with itself and all later rows. Returns how many rows that finished, if any were left.
    pub fn step(&mut self) -> Option<usize> {
        let (start, tile, vectors) = (self.rows_done, self.tile, self.vectors);
        let size = tile.min(vectors.nrows() - start);
        if size == 0 {
            return None;
        }
        let rows = vectors.slice_axis(Axis(0), Slice::from(start..start + size));
        let blank = || vec![self.empty.clone(); size];
        let compare = |mut of_rows: Vec<Nearest>, (place, of_columns): (usize, &mut [Nearest])| {
            let first = start + place * tile;
            let columns = vectors.slice_axis(Axis(0), Slice::from(first..first + of_columns.len()));
            let cosines = rows.dot(&columns.t());
            for ((row, of_row), cosines) in (start..).zip(&mut of_rows).zip(cosines.rows()) {
                for (offset, &cosine) in cosines.iter().enumerate() {
                    if cosine >= self.empty.floor && first + offset > row {
                        of_row.offer(cosine, first + offset);
                        of_columns[offset].offer(cosine, row);
                    }
                }
            }
            of_rows
        };
        let later = &mut self.found[start..];
        let parts: Vec<_> = if later.len() <= tile {
            vec![compare(blank(), (0, later))]
        } else {
            later.par_chunks_mut(tile).enumerate().fold(blank, compare).collect()
        };
        for part in parts {
            for (nearest, more) in self.found[start..].iter_mut().zip(part) {
                more.best.into_iter().for_each(|(cosine, row)| nearest.offer(cosine, row));
            }
        }
        self.rows_done += size;
        Some(size)
    }

    /// The pairs in which either row is among the other's nearest: sorted, the smaller row first.
    pub fn pairs(mut self) -> Vec<(usize, usize)> {
        while self.step().is_some() {}
        let lists = self.found.into_iter().enumerate();
        let mut pairs: Vec<_> =
            lists.flat_map(|(a, nearest)| nearest.best.into_iter().map(move |(_, b)| (a.min(b), a.max(b)))).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}

/// For each of `rows` and each of `columns`, its `count` nearest on the other side with a cosine of at least `floor`.
/// The pairs are a row and a column, sorted.
pub fn across(rows: ArrayView2<f32>, columns: ArrayView2<f32>, count: usize, floor: f32) -> Vec<(usize, usize)> {
    let empty = Nearest { best: Vec::new(), count, floor };
    let (mut of_rows, mut of_columns) = (vec![empty.clone(); rows.nrows()], vec![empty; columns.nrows()]);
    for (tile, start) in rows.axis_chunks_iter(Axis(0), TILE).zip((0..).step_by(TILE)) {
        for ((row, column), &cosine) in tile.dot(&columns.t()).indexed_iter() {
            of_rows[start + row].offer(cosine, column);
            of_columns[column].offer(cosine, start + row);
        }
    }
    let found = |lists: Vec<Nearest>| {
        let lists = lists.into_iter().enumerate();
        lists.flat_map(|(own, nearest)| nearest.best.into_iter().map(move |(_, other)| (own, other)))
    };
    let mut pairs: Vec<_> = found(of_rows).chain(found(of_columns).map(|(column, row)| (row, column))).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// The best rows so far, nearest first. Ties go to the earlier row, so the order of offers changes nothing.
#[derive(Clone)]
struct Nearest {
    best: Vec<(f32, usize)>,
    count: usize,
    floor: f32,
}

impl Nearest {
    fn offer(&mut self, cosine: f32, row: usize) {
        if cosine < self.floor {
            return;
        }
        let place = self.best.partition_point(|&(held, by)| held > cosine || held == cosine && by < row);
        if place < self.count {
            self.best.truncate(self.count - 1);
            self.best.insert(place, (cosine, row));
            if self.best.len() == self.count {
                self.floor = self.best[self.count - 1].0;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256Plus;

    use super::*;

    #[test]
    fn no_tile_border_hides_a_neighbour() {
        for seed in 0..40 {
            let mut rng = Xoshiro256Plus::seed_from_u64(seed);
            let (size, count) = (rng.gen_range(0..60), rng.gen_range(1..6));
            // Small whole numbers multiply exactly and tie often.
            let vectors = Array2::from_shape_simple_fn((size, 5), || f32::from(rng.gen_range(-2i8..3)));
            let all = vectors.dot(&vectors.t());
            let mut expected = Vec::new();
            for a in 0..size {
                let mut others: Vec<_> = (0..size).filter(|&b| b != a && all[[a, b]] >= 1.0).collect();
                others.sort_by(|&x, &y| all[[a, y]].total_cmp(&all[[a, x]]));
                expected.extend(others.into_iter().take(count).map(|b| (a.min(b), a.max(b))));
            }
            expected.sort_unstable();
            expected.dedup();
            let search = Search { tile: rng.gen_range(1..20), ..Search::new(vectors.view(), count, 1.0) };
            assert_eq!(search.pairs(), expected, "seed {seed}");
        }
    }
}
