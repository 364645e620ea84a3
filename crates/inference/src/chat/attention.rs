//! A sequence's KV cache, and attention over it.
//!
//! candle's attention wants one contiguous cache a sequence. This reads a shared prefix in place.

use std::sync::Arc;

use half::bf16;

use super::architecture::Architecture;
use super::vector::{LANES, exp, fold_lanes};
use crate::simd::dispatch;

/// Keys are scored, and values mixed, this many at a time: enough sums in flight to hide their latency.
const TILE: usize = 2 * LANES;
/// Queries that read the keys and values of their head together.
const GROUP: usize = 4;
/// A head's width must be a multiple of this.
pub const HEAD_WIDTH_STEP: usize = TILE;

/// The keys and values of a sequence's tokens.
pub struct KvCache {
    /// The tokens before these, which other sequences may share.
    prefix: Option<Arc<KvCache>>,
    /// One for each key head of each layer.
    heads: Vec<Head>,
}

#[derive(Clone, Default)]
struct Head {
    tokens: usize,
    /// For each tile of tokens, for each dimension, the tokens' keys side by side.
    keys: Vec<[bf16; TILE]>,
    /// One token after another.
    values: Vec<bf16>,
}

impl KvCache {
    pub fn new(architecture: &Architecture, prefix: Option<Arc<Self>>) -> Self {
        Self { prefix, heads: vec![Head::default(); architecture.layers * architecture.key_heads] }
    }

    /// How many tokens are cached, those of the prefix included.
    pub fn tokens(&self) -> usize {
        self.heads[0].tokens + self.prefix.as_ref().map_or(0, |prefix| prefix.tokens())
    }

    pub fn bytes_per_token(architecture: &Architecture) -> usize {
        2 * size_of::<bf16>() * architecture.layers * architecture.key_heads * architecture.head_width
    }

    pub fn append(&mut self, head: usize, key: &[f32], value: &[f32]) {
        let head = &mut self.heads[head];
        let (tile, place) = (head.tokens / TILE, head.tokens % TILE);
        head.keys.resize((tile + 1) * key.len(), [bf16::ZERO; TILE]);
        for (keys, &key) in head.keys[tile * key.len()..].iter_mut().zip(key) {
            keys[place] = bf16::from_f32(key);
        }
        head.values.extend(value.iter().map(|&value| bf16::from_f32(value)));
        head.tokens += 1;
    }

    /// Writes to `output` what each of `queries`, which share a key head, draws from the first `visible` tokens.
    pub fn attend(&self, head: usize, queries: &[f32], visible: usize, scale: f32, output: &mut [f32]) {
        let own = &self.heads[head];
        let shared = self.prefix.as_ref().map(|prefix| &prefix.heads[head]);
        let shared_tokens = shared.map_or(0, |head| head.tokens);
        let parts = [(shared.unwrap_or(own), shared_tokens), (own, visible - shared_tokens)];
        let width = own.values.len() / own.tokens;
        for (queries, output) in queries.chunks(GROUP * width).zip(output.chunks_mut(GROUP * width)) {
            if queries.len() == GROUP * width {
                attend::<GROUP>(parts, queries, scale, output);
            } else {
                let alone = queries.chunks(width).zip(output.chunks_mut(width));
                alone.for_each(|(query, output)| attend::<1>(parts, query, scale, output));
            }
        }
    }
}

/// Attention of `N` queries over so many tokens of each part.
fn attend<const N: usize>(parts: [(&Head, usize); 2], queries: &[f32], scale: f32, output: &mut [f32]) {
    let width = queries.len() / N;
    let queries: [&[f32]; N] = std::array::from_fn(|query| &queries[query * width..][..width]);
    let mut scores = [(); N].map(|()| Vec::with_capacity(parts[0].1 + parts[1].1 + TILE));
    dispatch(
        #[inline(always)]
        || {
            for (head, tokens) in parts {
                head.score(queries, tokens, &mut scores);
            }
            let mut totals = [0.0; N];
            for (scores, total) in scores.iter_mut().zip(&mut totals) {
                let best = fold_lanes(scores, f32::NEG_INFINITY, |a, b| if a > b { a } else { b });
                for score in scores.iter_mut() {
                    *score = exp((*score - best) * scale);
                }
                *total = fold_lanes(scores, 0.0, |a, b| a + b);
            }
            for part in 0..width / TILE {
                let (mut sums, mut first) = ([[0.0; TILE]; N], 0);
                for (head, tokens) in parts {
                    let weights: [&[f32]; N] = std::array::from_fn(|query| &scores[query][first..first + tokens]);
                    let values = head.values.as_chunks::<TILE>().0.chunks_exact(width / TILE);
                    for (token, value) in (0..tokens).zip(values) {
                        add_scaled(&mut sums, weights.map(|weights| weights[token]), &value[part]);
                    }
                    first += tokens;
                }
                for (query, sums) in sums.iter().enumerate() {
                    let output = &mut output[query * width + part * TILE..][..TILE];
                    output.iter_mut().zip(sums).for_each(|(output, sum)| *output = sum / totals[query]);
                }
            }
        },
    );
}

impl Head {
    /// Appends the products of each query with the first `tokens` keys.
    #[inline(always)]
    fn score<const N: usize>(&self, queries: [&[f32]; N], tokens: usize, scores: &mut [Vec<f32>; N]) {
        let (end, width) = (scores[0].len() + tokens, queries[0].len());
        for tile in self.keys.chunks_exact(width).take(tokens.div_ceil(TILE)) {
            let mut sums = [[0.0; TILE]; N];
            for (dimension, keys) in tile.iter().enumerate() {
                add_scaled(&mut sums, queries.map(|query| query[dimension]), keys);
            }
            scores.iter_mut().zip(sums).for_each(|(scores, sums)| scores.extend(sums));
        }
        scores.iter_mut().for_each(|scores| scores.truncate(end));
    }
}

#[inline(always)]
fn add_scaled<const N: usize>(sums: &mut [[f32; TILE]; N], scales: [f32; N], values: &[bf16; TILE]) {
    for (sums, scale) in sums.iter_mut().zip(scales) {
        for (sum, value) in sums.iter_mut().zip(values) {
            // `bf16::to_f32` branches on NaN.
            *sum += scale * f32::from_bits(u32::from(value.to_bits()) << 16);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::vector::tests::noise;
    use super::*;

    const WIDTH: usize = 64;

    fn kv_cache(prefix: Option<KvCache>, keys: &[f32], values: &[f32]) -> KvCache {
        let mut kv_cache = KvCache { prefix: prefix.map(Arc::new), heads: vec![Head::default()] };
        keys.chunks(WIDTH).zip(values.chunks(WIDTH)).for_each(|(key, value)| kv_cache.append(0, key, value));
        kv_cache
    }

    #[test]
    fn attention_matches_the_naive_sum_wherever_the_prefix_ends() {
        let (keys, values) = (noise(100 * WIDTH, 1), noise(100 * WIDTH, 2));
        let query: Vec<f32> = noise(WIDTH, 3).iter().map(|x| x * 6.0).collect();
        let attend = |kv_cache: &KvCache, visible| {
            let mut output = vec![0.0; (GROUP + 1) * WIDTH];
            kv_cache.attend(0, &query.repeat(GROUP + 1), visible, 1.0 / 8.0, &mut output);
            assert_eq!(output, output[..WIDTH].repeat(GROUP + 1));
            output.split_off(GROUP * WIDTH)
        };
        for (shared, visible) in [(0, 1), (1, 2), (32, 33), (37, 64), (37, 100), (99, 100)] {
            let whole = attend(&kv_cache(None, &keys, &values), visible);
            let at = shared * WIDTH;
            let split = kv_cache(Some(kv_cache(None, &keys[..at], &values[..at])), &keys[at..], &values[at..]);
            assert_eq!(attend(&split, visible), whole);

            let product = |key: &[f32]| key.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>();
            let weights: Vec<f32> = keys.chunks(WIDTH).take(visible).map(|key| (product(key) / 8.0).exp()).collect();
            for (dimension, found) in whole.iter().enumerate() {
                let sum: f32 = weights.iter().zip(values.chunks(WIDTH)).map(|(w, value)| w * value[dimension]).sum();
                assert!((sum / weights.iter().sum::<f32>() - found).abs() < 0.01);
            }
        }
    }
}
