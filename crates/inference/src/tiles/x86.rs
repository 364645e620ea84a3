//! The product of a tile with some input rows, for AVX-512 VNNI and for AVX2.

use std::arch::x86_64::*;

use pulp::cast;

use super::{BLOCK, InputBlock, Kernel, PANEL, Tile};

pub fn kernels() -> Vec<Kernel> {
    let has_vnni = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
    let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    has_vnni.then_some(Kernel(vnni)).into_iter().chain(has_avx2.then_some(Kernel(avx2))).collect()
}

/// Asks memory for a line of the next tile. Four passes over this one fetch all of it, which hides the wait.
#[inline]
#[target_feature(enable = "sse")]
fn prefetch(tile: &Tile, step: usize, pass: usize) {
    let next = std::ptr::from_ref(tile).wrapping_add(1).cast::<i8>();
    _mm_prefetch::<_MM_HINT_T1>(next.wrapping_add((pass % 4 * BLOCK / 4 + step) * 64));
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn vnni(tile: &Tile, inputs: &[InputBlock], sums: &mut [[f32; PANEL]]) {
    let size = inputs.len().div_ceil(inputs.len().div_ceil(6));
    for (pass, (inputs, sums)) in inputs.chunks(size).zip(sums.chunks_mut(size)).enumerate() {
        match inputs.len() {
            6 => vnni_rows::<6>(tile, inputs, sums, pass),
            5 => vnni_rows::<5>(tile, inputs, sums, pass),
            4 => vnni_rows::<4>(tile, inputs, sums, pass),
            3 => vnni_rows::<3>(tile, inputs, sums, pass),
            2 => vnni_rows::<2>(tile, inputs, sums, pass),
            _ => vnni_rows::<1>(tile, inputs, sums, pass),
        }
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512vnni")]
fn vnni_rows<const ROWS: usize>(tile: &Tile, inputs: &[InputBlock], sums: &mut [[f32; PANEL]], pass: usize) {
    let (inputs, sums) = (&inputs[..ROWS], &mut sums[..ROWS]);
    let mut products = [[_mm512_setzero_si512(); 4]; ROWS];
    for row in 0..ROWS {
        products[row] = [_mm512_set1_epi32(inputs[row].start); 4];
    }
    for step in 0..BLOCK / 4 {
        prefetch(tile, step, pass);
        let weights: [__m512i; 4] = cast(tile.weights[step]);
        for row in 0..ROWS {
            let input = _mm512_set1_epi32(cast(inputs[row].values[step]));
            for part in 0..4 {
                products[row][part] = _mm512_dpbusd_epi32(products[row][part], weights[part], input);
            }
        }
    }
    let scales: [__m512; 4] = cast(tile.scales);
    for row in 0..ROWS {
        let mut row_sums: [__m512; 4] = cast(sums[row]);
        for part in 0..4 {
            let scale = _mm512_mul_ps(scales[part], _mm512_set1_ps(inputs[row].scale));
            row_sums[part] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(products[row][part]), scale, row_sums[part]);
        }
        sums[row] = cast(row_sums);
    }
}

/// Outputs that two AVX2 vectors hold.
const STRIP: usize = 16;

#[target_feature(enable = "avx2,fma")]
fn avx2(tile: &Tile, inputs: &[InputBlock], sums: &mut [[f32; PANEL]]) {
    for (inputs, sums) in inputs.chunks(4).zip(sums.chunks_mut(4)) {
        for strip in 0..PANEL / STRIP {
            match inputs.len() {
                4 => avx2_rows::<4>(tile, strip, inputs, sums),
                3 => avx2_rows::<3>(tile, strip, inputs, sums),
                2 => avx2_rows::<2>(tile, strip, inputs, sums),
                _ => avx2_rows::<1>(tile, strip, inputs, sums),
            }
        }
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn avx2_rows<const ROWS: usize>(tile: &Tile, strip: usize, inputs: &[InputBlock], sums: &mut [[f32; PANEL]]) {
    let (inputs, sums, ones) = (&inputs[..ROWS], &mut sums[..ROWS], _mm256_set1_epi16(1));
    let mut products = [[_mm256_setzero_si256(); 2]; ROWS];
    for row in 0..ROWS {
        products[row] = [_mm256_set1_epi32(inputs[row].start); 2];
    }
    for step in 0..BLOCK / 4 {
        prefetch(tile, step, strip);
        let weights: [__m256i; 2] = cast(tile.weights[step].as_chunks::<STRIP>().0[strip]);
        for row in 0..ROWS {
            let input = _mm256_set1_epi32(cast(inputs[row].values[step]));
            for part in 0..2 {
                let fours = _mm256_madd_epi16(_mm256_maddubs_epi16(weights[part], input), ones);
                products[row][part] = _mm256_add_epi32(products[row][part], fours);
            }
        }
    }
    let scales: [__m256; 2] = cast(tile.scales.as_chunks::<STRIP>().0[strip]);
    for row in 0..ROWS {
        let sums = &mut sums[row].as_chunks_mut::<STRIP>().0[strip];
        let mut row_sums: [__m256; 2] = cast(*sums);
        for part in 0..2 {
            let scale = _mm256_mul_ps(scales[part], _mm256_set1_ps(inputs[row].scale));
            row_sums[part] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(products[row][part]), scale, row_sums[part]);
        }
        *sums = cast(row_sums);
    }
}
