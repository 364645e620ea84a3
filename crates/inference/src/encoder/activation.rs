//! GELU, softmax and layer normalisation.
//!
//! Each is a loop without branches or library calls, which the compiler vectorises once for each instruction
//! set. The processor's own is chosen at run time, so an ordinary build is fast.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::matmul::PANEL;
use crate::simd::dispatch;

pub fn gelu(values: &mut [f32]) {
    dispatch(
        #[inline(always)]
        || {
            for value in values {
                // Abramowitz and Stegun's formula 7.1.26 for the error function, good to 1.5e-7.
                let z = value.abs() * FRAC_1_SQRT_2;
                let t = 1.0 / (1.0 + 0.327_591_1 * z);
                let series =
                    t * (0.254_829_6 + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
                let tail = 0.5 * series * exp_of_negative(-z * z);
                *value *= if *value < 0.0 { tail } else { 1.0 - tail };
            }
        },
    );
}

/// Turns the first `used` scores of each row into weights that sum to one. Rows are whole panels.
pub fn softmax(rows: &mut [f32], width: usize, used: usize, scale: f32) {
    dispatch(
        #[inline(always)]
        || {
            for row in rows.chunks_exact_mut(width) {
                row[used..].fill(f32::NEG_INFINITY);
                let largest = reduce(row, f32::NEG_INFINITY, |x| x, |a, b| if a > b { a } else { b });
                for score in row.iter_mut() {
                    *score = exp_of_negative((*score - largest) * scale);
                }
                let share = 1.0 / reduce(row, 0.0, |x| x, |a, b| a + b);
                for score in row {
                    *score *= share;
                }
            }
        },
    );
}

pub struct LayerNorm {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
    pub epsilon: f32,
}

impl LayerNorm {
    pub fn apply(&self, rows: &mut [f32]) {
        let width = self.weight.len();
        dispatch(
            #[inline(always)]
            || {
                for row in rows.chunks_exact_mut(width) {
                    let mean = reduce(row, 0.0, |x| x, |a, b| a + b) / width as f32;
                    let variance = reduce(row, 0.0, |x| (x - mean) * (x - mean), |a, b| a + b) / width as f32;
                    let scale = 1.0 / (variance + self.epsilon).sqrt();
                    for ((value, weight), bias) in row.iter_mut().zip(&self.weight).zip(&self.bias) {
                        *value = (*value - mean) * scale * weight + bias;
                    }
                }
            },
        );
    }
}

/// Combines whole panels lane by lane, and then the lanes.
#[inline(always)]
fn reduce(row: &[f32], start: f32, term: impl Fn(f32) -> f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [start; PANEL];
    for panel in row.as_chunks::<PANEL>().0 {
        for (lane, &value) in lanes.iter_mut().zip(panel) {
            *lane = combine(*lane, term(value));
        }
    }
    lanes.into_iter().fold(start, combine)
}

/// `e` to a power of at most zero, as a power of two times a Taylor series of the remainder.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    // Below this nothing is lost, and later products could reach the processor's slow subnormal numbers.
    const FLOOR: f32 = -50.0;
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = if x < FLOOR { FLOOR } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;
    let series =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_is_as_good_as_single_precision() {
        for x in (0..5000).map(|step| step as f32 * -0.01) {
            assert!((exp_of_negative(x) / x.exp() - 1.0).abs() < 5e-7, "{x}");
        }
    }

    #[test]
    fn gelu_follows_the_normal_distribution() {
        let mut values = [-30.0, -2.0, -1.0, 0.0, 1.0, 30.0];
        gelu(&mut values);
        for (value, expected) in values.into_iter().zip([0.0, -0.045_500_26, -0.158_655_25, 0.0, 0.841_344_8, 30.0]) {
            assert!((value - expected).abs() < 1e-6, "{value} for {expected}");
        }
    }

    #[test]
    fn softmax_ignores_the_filling_and_survives_large_scores() {
        let mut row = [9000.0; PANEL];
        row[..2].copy_from_slice(&[1000.0, 1002.0]);
        softmax(&mut row, PANEL, 2, 0.5);
        assert!((row[0] - 0.268_941_43).abs() < 1e-6 && (row[1] - 0.731_058_6).abs() < 1e-6, "{row:?}");
    }
}
