//! Weight matrices of seven-bit integers, laid out for products with many rows at once.
//!
//! candle's kernels unpack four-bit weights again for every few rows, which leaves a batch well short of what the
//! processor can do. Seven bits need no unpacking, and cannot overflow AVX2's 16-bit sums.

#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::Mutex;

use folkways_core::locked;

use crate::simd::{ROUNDER, dispatch};

/// Inputs that share a scale.
const BLOCK: usize = 256;
/// Outputs that are computed together.
const PANEL: usize = 64;
/// The kernels multiply unsigned weights by signed inputs, so this is added to each weight.
const WEIGHT_OFFSET: u8 = 64;

/// The weights between one block of inputs and one panel of outputs.
#[derive(Clone)]
#[repr(C, align(64))]
struct Tile {
    /// For each four inputs, each output's four weights.
    weights: [[[u8; 4]; PANEL]; BLOCK / 4],
    scales: [f32; PANEL],
}

/// One block of one input row.
#[derive(Clone)]
#[repr(C)]
struct InputBlock {
    values: [[u8; 4]; BLOCK / 4],
    scale: f32,
    /// What cancels the weights' offset.
    start: i32,
}

/// Adds a tile's product with each input row to that row's sums. Every kernel gives the same bits.
#[derive(Clone, Copy)]
pub struct Kernel(unsafe fn(&Tile, &[InputBlock], &mut [[f32; PANEL]]));

impl Kernel {
    /// Those that this processor can run, fastest first.
    pub fn supported() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        return x86::kernels();
        #[cfg(not(target_arch = "x86_64"))]
        Vec::new()
    }

    /// The fastest, or else one that any processor can run.
    pub fn best() -> Self {
        Self::supported().first().copied().unwrap_or(Self(portable))
    }
}

fn portable(tile: &Tile, inputs: &[InputBlock], sums: &mut [[f32; PANEL]]) {
    for (input, sums) in inputs.iter().zip(sums) {
        let mut products = [input.start; PANEL];
        for (weights, values) in tile.weights.iter().zip(&input.values) {
            for (product, weights) in products.iter_mut().zip(weights) {
                let terms = weights.iter().zip(values).map(|(&a, &b)| i32::from(a) * i32::from(b.cast_signed()));
                *product += terms.sum::<i32>();
            }
        }
        for ((sum, product), scale) in sums.iter_mut().zip(products).zip(tile.scales) {
            *sum = (product as f32).mul_add(scale * input.scale, *sum);
        }
    }
}

/// Calls its second argument with each number below its first, on whichever threads it has.
pub type Threads = fn(usize, &(dyn Fn(usize) + Sync));

pub const ONE_THREAD: Threads = |count, work| (0..count).for_each(work);

pub struct Tiles {
    /// Panel by panel.
    tiles: Vec<Tile>,
    inputs: usize,
    outputs: usize,
    kernel: Kernel,
}

impl Tiles {
    /// `read` fills its buffer with the weights of one output.
    pub fn new(outputs: usize, inputs: usize, kernel: Kernel, read: impl Fn(usize, &mut [f32])) -> Self {
        let blocks = inputs.div_ceil(BLOCK);
        let blank = Tile { weights: [[[WEIGHT_OFFSET; 4]; PANEL]; BLOCK / 4], scales: [0.0; PANEL] };
        let (mut tiles, mut row) = (Vec::with_capacity(outputs.div_ceil(PANEL) * blocks), vec![0.0; blocks * BLOCK]);
        for output in 0..outputs {
            let (first, column) = (output / PANEL * blocks, output % PANEL);
            if column == 0 {
                tiles.resize(first + blocks, blank.clone());
            }
            read(output, &mut row[..inputs]);
            for (tile, block) in tiles[first..].iter_mut().zip(row.as_chunks().0) {
                let (weights, scale) = quantize(block, WEIGHT_OFFSET - 1, WEIGHT_OFFSET);
                tile.weights.iter_mut().zip(weights).for_each(|(line, four)| line[column] = four);
                tile.scales[column] = scale;
            }
        }
        Self { tiles, inputs, outputs, kernel }
    }

    /// Maps each row of `input`.
    pub fn apply(&self, input: &[f32], threads: Threads) -> Vec<f32> {
        let (rows, blocks) = (input.len() / self.inputs, self.inputs.div_ceil(BLOCK));
        let mut quantized = vec![InputBlock { values: [[0; 4]; BLOCK / 4], scale: 0.0, start: 0 }; blocks * rows];
        let parts = Vec::from_iter(quantized.chunks_exact_mut(rows).map(Mutex::new));
        threads(blocks, &|block| {
            let mut of_rows = locked(&parts[block]);
            let (columns, mut padded) = (block * BLOCK..self.inputs.min((block + 1) * BLOCK), [0.0; BLOCK]);
            for (quantized, row) in of_rows.iter_mut().zip(input.chunks_exact(self.inputs)) {
                padded[..columns.len()].copy_from_slice(&row[columns.clone()]);
                let (values, scale) = quantize(&padded, i8::MAX.cast_unsigned(), 0);
                let sum: i32 = values.as_flattened().iter().map(|value| i32::from(value.cast_signed())).sum();
                *quantized = InputBlock { values, scale, start: -i32::from(WEIGHT_OFFSET) * sum };
            }
        });

        let mut output = vec![0.0; rows * self.outputs];
        let shared = Mutex::new(&mut output);
        threads(self.outputs.div_ceil(PANEL), &|panel| {
            let mut sums = vec![[0.0; PANEL]; rows];
            for (tile, inputs) in self.tiles[panel * blocks..].iter().zip(quantized.chunks_exact(rows)) {
                // SAFETY: a kernel is made only where the processor has its instructions.
                unsafe { self.kernel.0(tile, inputs, &mut sums) };
            }
            let columns = panel * PANEL..self.outputs.min((panel + 1) * PANEL);
            for (row, sums) in locked(&shared).chunks_exact_mut(self.outputs).zip(&sums) {
                row[columns.clone()].copy_from_slice(&sums[..columns.len()]);
            }
        });
        output
    }

    /// One output's weights.
    #[cfg(any(test, feature = "embedded-llm"))]
    pub fn row(&self, output: usize) -> impl Iterator<Item = f32> {
        let (tiles, column) = (&self.tiles[output / PANEL * self.inputs.div_ceil(BLOCK)..], output % PANEL);
        (0..self.inputs).map(move |input| {
            let tile = &tiles[input / BLOCK];
            let weight = tile.weights[input % BLOCK / 4][column][input % 4];
            (f32::from(weight) - f32::from(WEIGHT_OFFSET)) * tile.scales[column]
        })
    }
}

/// Rounds `values` to integers within `limit` of `offset`, and gives their scale. A NaN makes the scale NaN.
fn quantize(values: &[f32; BLOCK], limit: u8, offset: u8) -> ([[u8; 4]; BLOCK / 4], f32) {
    dispatch(
        #[inline(always)]
        || {
            let largest = f32::from_bits(values.iter().fold(0, |most, value| most.max(value.abs().to_bits())));
            let inverse = if largest > f32::MIN_POSITIVE { f32::from(limit) / largest } else { 0.0 };
            let mut rounded = [[0; 4]; BLOCK / 4];
            for (rounded, value) in rounded.as_flattened_mut().iter_mut().zip(values) {
                *rounded = ((value * inverse + ROUNDER).to_bits() as u8).wrapping_add(offset);
            }
            (rounded, largest / f32::from(limit))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(length: usize, seed: usize) -> Vec<f32> {
        (0..length).map(|at| ((at * at + seed * at) as f64).sin() as f32).collect()
    }

    fn kernels() -> impl Iterator<Item = Kernel> {
        Kernel::supported().into_iter().chain([Kernel(portable)])
    }

    #[test]
    fn every_kernel_gives_the_naive_product_and_the_same_bits_in_any_batch() {
        let (outputs, inputs, rows) = (70, 576, 23);
        let (weights, input) = (noise(outputs * inputs, 1), noise(rows * inputs, 2));
        let read = |output: usize, row: &mut [f32]| row.copy_from_slice(&weights[output * inputs..][..inputs]);
        let matrices = Vec::from_iter(kernels().map(|it| Tiles::new(outputs, inputs, it, read)));
        let together = matrices[0].apply(&input, ONE_THREAD);
        for (row, found) in input.chunks(inputs).zip(together.chunks(outputs)) {
            for (weights, found) in weights.chunks(inputs).zip(found) {
                assert!((weights.iter().zip(row).map(|(a, b)| a * b).sum::<f32>() - found).abs() < 0.4);
            }
        }
        for (matrix, count) in matrices.iter().flat_map(|matrix| (1..=rows).map(move |count| (matrix, count))) {
            assert_eq!(matrix.apply(&input[..count * inputs], ONE_THREAD), together[..count * outputs]);
        }
        assert!(matrices[0].row(69).zip(&weights[69 * inputs..]).all(|(found, weight)| (found - weight).abs() < 0.01));
    }

    #[test]
    fn the_largest_weights_and_inputs_do_not_overflow() {
        for kernel in kernels() {
            let matrix = Tiles::new(1, BLOCK, kernel, |_, row| row.fill(1.0));
            assert!((matrix.apply(&[-1.0; BLOCK], ONE_THREAD)[0] + BLOCK as f32).abs() < 0.01);
        }
    }
}
