//! A sequence's KV cache, and attention over it.
//!
//! candle's attention wants one contiguous cache a sequence. This reads a shared prefix in place.

use std::sync::Arc;

use half::bf16;

use super::architecture::Architecture;
use super::vector::{LANES, exp, fold_lanes};
use crate::simd::dispatch_256;

/// Keys are scored, and values mixed, this many at a time: enough sums in flight to hide their latency.
const TILE: usize = 2 * LANES;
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

    /// Writes to `output` what `query` draws from the first `visible` tokens. `scores` is scratch space.
    pub fn attend(&self, head: usize, query: &[f32], visible: usize, scores: &mut Vec<f32>, output: &mut [f32]) {
        let shared = self.prefix.as_ref().map(|prefix| &prefix.heads[head]);
        let shared_tokens = shared.map_or(0, |head| head.tokens);
        let own = &self.heads[head];
        dispatch_256(
            #[inline(always)]
            || {
                scores.clear();
                if let Some(shared) = shared {
                    shared.score(query, shared_tokens, scores);
                }
                own.score(query, visible - shared_tokens, scores);
                let best = fold_lanes(scores, f32::NEG_INFINITY, |a, b| if a > b { a } else { b });
                let scale = (query.len() as f32).sqrt().recip();
                for score in scores.iter_mut() {
                    *score = exp((*score - best) * scale);
                }
                let total = fold_lanes(scores, 0.0, |a, b| a + b);
                output.fill(0.0);
                if let Some(shared) = shared {
                    shared.mix(&scores[..shared_tokens], output);
                }
                own.mix(&scores[shared_tokens..], output);
                for value in output {
                    *value /= total;
                }
            },
        );
    }
}

impl Head {
    /// Appends the products of `query` with the first `tokens` keys.
    #[inline(always)]
    fn score(&self, query: &[f32], tokens: usize, scores: &mut Vec<f32>) {
        let end = scores.len() + tokens;
        for tile in self.keys.chunks_exact(query.len()).take(tokens.div_ceil(TILE)) {
            let mut sums = [0.0; TILE];
            for (&query, keys) in query.iter().zip(tile) {
                add_scaled(&mut sums, query, keys);
            }
            scores.extend_from_slice(&sums);
        }
        scores.truncate(end);
    }

    /// Adds each token's value, times its weight.
    #[inline(always)]
    fn mix(&self, weights: &[f32], output: &mut [f32]) {
        let (output, _) = output.as_chunks_mut::<TILE>();
        let (values, _) = self.values.as_chunks::<TILE>();
        let parts = output.len();
        for (part, output) in output.iter_mut().enumerate() {
            let mut sums = *output;
            for (&weight, value) in weights.iter().zip(values.chunks_exact(parts)) {
                add_scaled(&mut sums, weight, &value[part]);
            }
            *output = sums;
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32; TILE], scale: f32, values: &[bf16; TILE]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        // `bf16::to_f32` branches on NaN.
        *sum += scale * f32::from_bits(u32::from(value.to_bits()) << 16);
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
            let mut output = vec![0.0; WIDTH];
            kv_cache.attend(0, &query, visible, &mut Vec::new(), &mut output);
            output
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
