//! Matrix products against a right-hand side that is laid out once for the processor's vector registers.
//!
//! General libraries lay the weights out again at every call, and choose their order of summation by the
//! operands' sizes. Here each output is summed in one fixed order, so a row never depends on the rows beside it.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::simd::dispatch_with;

/// Columns are stored in panels of this many, which is one cache line.
pub const PANEL: usize = 16;
/// Six rows of two or four vectors fill the registers of AVX2, AVX-512 and NEON.
const TILE_ROWS: usize = 6;
/// The weights of one pass stay in the first-level cache.
const DEPTH_BLOCK: usize = 128;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Line([f32; PANEL]);

/// A matrix of `depth` rows, stored panel by panel. The last panel is filled up with zeros.
#[derive(Default)]
pub struct Packed {
    lines: Vec<Line>,
    depth: usize,
}

/// Rows of `width` numbers that begin `stride` apart, such as one attention head's part of a wider matrix.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    data: &'a [f32],
    count: usize,
    width: usize,
    stride: usize,
}

impl<'a> Rows<'a> {
    pub fn new(data: &'a [f32], width: usize) -> Self {
        Self { data, count: data.len() / width, width, stride: width }
    }

    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.count && columns.end <= self.width);
        let data = &self.data[rows.start * self.stride + columns.start..];
        Self { data, count: rows.len(), width: columns.len(), stride: self.stride }
    }

    pub fn count(self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn row(self, index: usize) -> &'a [f32] {
        &self.data[index * self.stride..][..self.width]
    }
}

impl Packed {
    /// Becomes `rows`, whose width is a whole number of panels.
    pub fn set(&mut self, rows: Rows<'_>) {
        self.reset(rows.count, rows.width);
        for index in 0..rows.count {
            for (panel, line) in rows.row(index).as_chunks().0.iter().enumerate() {
                self.lines[panel * rows.count + index] = Line(*line);
            }
        }
    }

    /// Becomes the transpose of `rows`.
    pub fn set_transposed(&mut self, rows: Rows<'_>) {
        self.reset(rows.width, rows.count);
        for column in 0..rows.count {
            let panel = &mut self.lines[column / PANEL * rows.width..];
            for (line, &value) in panel.iter_mut().zip(rows.row(column)) {
                line.0[column % PANEL] = value;
            }
        }
    }

    pub fn transposed(rows: Rows<'_>) -> Self {
        let mut packed = Self::default();
        packed.set_transposed(rows);
        packed
    }

    /// The number of columns, filled up to whole panels.
    pub fn width(&self) -> usize {
        self.lines.len() / self.depth * PANEL
    }

    /// Adds `left` times the given `columns`, which are whole panels, to the rows of `out`.
    pub fn add_product(&self, left: Rows<'_>, columns: Range<usize>, out: &mut [f32]) {
        assert!(left.width == self.depth && out.len() == left.count * columns.len());
        assert!(columns.start.is_multiple_of(PANEL) && columns.end.is_multiple_of(PANEL));
        let lines = &self.lines[columns.start / PANEL * self.depth..columns.end / PANEL * self.depth];
        dispatch_with(Product { left, lines, width: columns.len(), out });
    }

    /// Replaces `out` with `left` times the given `columns`.
    pub fn product(&self, left: Rows<'_>, columns: Range<usize>, out: &mut Vec<f32>) {
        out.clear();
        out.resize(left.count * columns.len(), 0.0);
        self.add_product(left, columns, out);
    }

    fn reset(&mut self, depth: usize, width: usize) {
        self.depth = depth;
        self.lines.clear();
        self.lines.resize(depth * width.div_ceil(PANEL), Line::default());
    }
}

struct Product<'a> {
    left: Rows<'a>,
    lines: &'a [Line],
    width: usize,
    out: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let most_vectors = if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
        for start in (0..self.left.width).step_by(DEPTH_BLOCK) {
            let depths = start..self.left.width.min(start + DEPTH_BLOCK);
            let mut column = 0;
            while column < self.width {
                let vectors = ((self.width - column) / S::F32_LANES).min(most_vectors);
                match vectors {
                    4 => self.strip::<S, 4>(simd, column, depths.clone()),
                    3 => self.strip::<S, 3>(simd, column, depths.clone()),
                    2 => self.strip::<S, 2>(simd, column, depths.clone()),
                    _ => self.strip::<S, 1>(simd, column, depths.clone()),
                }
                column += vectors * S::F32_LANES;
            }
        }
    }
}

impl Product<'_> {
    /// Adds the terms at `depths` to `VECTORS` vectors of every row, from `column` on.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain counted loops are what the compiler keeps in registers")]
    fn strip<S: Simd, const VECTORS: usize>(&mut self, simd: S, column: usize, depths: Range<usize>) {
        let (lanes, steps) = (S::F32_LANES, depths.len());
        let mut weights = [(&self.lines[..0], 0); VECTORS];
        for vector in 0..VECTORS {
            let first = column + vector * lanes;
            let panel = &self.lines[first / PANEL * self.left.width + depths.start..];
            weights[vector] = (&panel[..steps], first % PANEL / lanes);
        }
        for top in (0..self.left.count).step_by(TILE_ROWS) {
            let mut inputs = [&self.left.data[..0]; TILE_ROWS];
            let mut sums = [[simd.splat_f32s(0.0); VECTORS]; TILE_ROWS];
            let mut places = [0; TILE_ROWS];
            for row in 0..TILE_ROWS {
                // A short last tile works on the last row several times over, with the same result.
                let index = (top + row).min(self.left.count - 1);
                inputs[row] = &self.left.row(index)[depths.start..][..steps];
                places[row] = index * self.width + column;
                sums[row].copy_from_slice(S::as_simd_f32s(&self.out[places[row]..][..VECTORS * lanes]).0);
            }
            for step in 0..steps {
                let mut loaded = [simd.splat_f32s(0.0); VECTORS];
                for vector in 0..VECTORS {
                    let (lines, place) = weights[vector];
                    loaded[vector] = S::as_simd_f32s(&lines[step].0).0[place];
                }
                for row in 0..TILE_ROWS {
                    let input = simd.splat_f32s(inputs[row][step]);
                    for vector in 0..VECTORS {
                        sums[row][vector] = simd.mul_add_e_f32s(input, loaded[vector], sums[row][vector]);
                    }
                }
            }
            for row in 0..TILE_ROWS {
                S::as_mut_simd_f32s(&mut self.out[places[row]..][..VECTORS * lanes]).0.copy_from_slice(&sums[row]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, whose products and sums are exact.
    fn numbers(count: usize, seed: usize) -> Vec<f32> {
        (0..count).map(|index| ((index * index + seed * index) % 13) as f32 - 6.0).collect()
    }

    #[test]
    fn every_instruction_set_agrees_with_the_definition() {
        for (count, depth, columns) in [(1, 1, 1), (6, 64, 48), (7, 130, 17), (13, 400, 80)] {
            let (left, right) = (numbers(count * depth, 3), numbers(columns * depth, 5));
            let (left, right) = (Rows::new(&left, depth), Rows::new(&right, depth));
            let packed = Packed::transposed(right);
            let width = packed.width();
            let sets: &[fn(Product<'_>)] = &[
                |product| dispatch_with(product),
                |product| product.with_simd(pulp::Scalar::new()),
                #[cfg(target_arch = "x86_64")]
                |product| match pulp::x86::V3::try_new() {
                    Some(avx2) => Simd::vectorize(avx2, product),
                    None => dispatch_with(product),
                },
            ];
            for (set, run) in sets.iter().enumerate() {
                let mut out = vec![1.0; count * width];
                run(Product { left, lines: &packed.lines, width, out: &mut out });
                for (row, column) in (0..count).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                    let expected: f32 = left.row(row).iter().zip(right.row(column)).map(|(a, b)| a * b).sum();
                    assert_eq!(out[row * width + column], 1.0 + expected, "{set:?} at {row}, {column}");
                }
            }
        }
    }
}
