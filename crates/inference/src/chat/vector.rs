//! Arithmetic on rows of floats, written so that the compiler vectorises it.
//!
//! Sums run in a fixed order, so the result is the same with any instruction set.

use std::sync::Mutex;

use folkways_core::locked;

use crate::simd::{ROUNDER, dispatch};

/// Independent partial sums. The compiler may not reorder one sum, but it can run these side by side.
pub const LANES: usize = 16;

/// Calls `work` with each number below `count`, on all cores.
///
/// This uses candle's threads: they spin between products, so a second pool would fight them for the cores.
pub fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    candle_core::utils::barrier_pool().execute_chunked(count, |numbers| numbers.for_each(&work));
}

/// Gives each `size` values of `output` to `fill`, with their number, on all cores.
pub fn fill_in_parallel<T: Send>(output: &mut [T], size: usize, fill: impl Fn(usize, &mut [T]) + Sync) {
    let parts: Vec<_> = output.chunks_exact_mut(size).map(Mutex::new).collect();
    in_parallel(parts.len(), |number| fill(number, &mut locked(&parts[number])));
}

pub fn add_scaled(sum: &mut [f32], scale: f32, addend: &[f32]) {
    sum.iter_mut().zip(addend).for_each(|(sum, addend)| *sum += scale * addend);
}

#[inline(always)]
pub fn fold_lanes(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for block in blocks {
        for (lane, &value) in lanes.iter_mut().zip(block) {
            *lane = join(*lane, value);
        }
    }
    lanes.iter().chain(rest).fold(start, |all, &value| join(all, value))
}

/// The exponential to about six digits. The standard one is a library call, which stops vectorising.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = x.clamp(-80.0, 80.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series =
        [120.0, 24.0, 6.0, 2.0, 1.0, 1.0].iter().fold(1.0 / 720.0, |sum, factorial| sum * rest + 1.0 / factorial);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Scales each row to a root mean square of one, then by `weight`.
pub fn normalized(rows: &[f32], weight: &[f32], epsilon: f32) -> Vec<f32> {
    let mut output = Vec::from_iter(rows.iter().map(|x| x * x));
    for (output, row) in output.chunks_exact_mut(weight.len()).zip(rows.chunks_exact(weight.len())) {
        let scale = (fold_lanes(output, 0.0, |a, b| a + b) / row.len() as f32 + epsilon).sqrt().recip();
        output.iter_mut().zip(row).zip(weight).for_each(|((output, x), weight)| *output = x * scale * weight);
    }
    output
}

/// Multiplies each value by the SiLU of its gate. Both are in rows of `width`.
pub fn gate(values: &mut [f32], gates: &[f32], width: usize) {
    fill_in_parallel(values, width, |row, values| {
        dispatch(
            #[inline(always)]
            || {
                for (value, &gate) in values.iter_mut().zip(&gates[row * width..]) {
                    *value *= gate / (1.0 + exp(-gate));
                }
            },
        );
    });
}

#[cfg(test)]
pub(super) mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    pub fn noise(length: usize, seed: u64) -> Vec<f32> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        (0..length).map(|_| random.gen_range(-1.0..1.0)).collect()
    }

    #[test]
    fn exp_matches_the_standard_one_and_stays_finite() {
        for x in noise(10_000, 0).iter().map(|x| x * 80.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
        assert!(super::exp(f32::NEG_INFINITY) < 1e-30 && super::exp(f32::MAX).is_finite());
    }
}
