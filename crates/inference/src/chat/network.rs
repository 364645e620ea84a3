//! The forward pass, over the new tokens of several sequences at once.
//!
//! The tokens share each matrix product, which is what makes a batch fast. No step mixes rows, so a
//! sequence gets the same logits whatever it is batched with and however its prompt is cut up.

use candle_core::{Device, Error};
use folkways_core::Control;

use super::architecture::{Architecture, EMBEDDING, Family, OUTPUT, OUTPUT_NORM, RotaryPairs};
use super::attention::KvCache;
use super::matrix::{Matrix, Weight, Weights};
use super::vector::{add_scaled, fill_in_parallel, gate, normalized};
use crate::ModelError;

pub struct Network {
    pub architecture: Architecture,
    rotary_frequencies: Vec<f32>,
    embedding: Matrix,
    layers: Vec<Layer>,
    output_norm: Vec<f32>,
    output: Matrix,
}

struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    /// For each head's query and key.
    head_norms: Option<(Vec<f32>, Vec<f32>)>,
    attention_output: Matrix,
    feed_forward_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

/// One sequence's part in a pass.
pub struct BatchInput<'a> {
    pub kv_cache: &'a mut KvCache,
    /// The new tokens: at least one.
    pub tokens: &'a [u32],
    /// Whether to score the token that follows them.
    pub wants_logits: bool,
}

/// One token of a pass.
struct Row {
    feed: usize,
    position: usize,
    /// The sine and cosine of each rotary angle.
    rotation: Vec<(f32, f32)>,
}

impl Network {
    pub fn new(architecture: Architecture, rotary_frequencies: Vec<f32>, weights: Weights) -> Result<Self, Error> {
        let mut parts = Parts(weights);
        let width = architecture.width;
        let embedding = parts.matrix(EMBEDDING, width)?;
        let output = if architecture.tied_output { embedding.clone() } else { parts.matrix(OUTPUT, width)? };
        let layer = |layer| {
            let name = |part| format!("blk.{layer}.{part}.weight");
            Ok(Layer {
                attention_norm: parts.vector(&name("attn_norm"))?,
                query: parts.matrix(&name("attn_q"), width)?,
                key: parts.matrix(&name("attn_k"), width)?,
                value: parts.matrix(&name("attn_v"), width)?,
                head_norms: match architecture.family {
                    Family::Qwen3 => Some((parts.vector(&name("attn_q_norm"))?, parts.vector(&name("attn_k_norm"))?)),
                    _ => None,
                },
                attention_output: parts.matrix(&name("attn_output"), architecture.heads * architecture.head_width)?,
                feed_forward_norm: parts.vector(&name("ffn_norm"))?,
                gate: parts.matrix(&name("ffn_gate"), width)?,
                up: parts.matrix(&name("ffn_up"), width)?,
                down: parts.matrix(&name("ffn_down"), architecture.feed_forward_width)?,
            })
        };
        let layers = (0..architecture.layers).map(layer).collect::<Result<_, Error>>()?;
        let output_norm = parts.vector(OUTPUT_NORM)?;
        Ok(Self { architecture, rotary_frequencies, embedding, layers, output_norm, output })
    }

    /// Adds each input's tokens to its KV cache, and returns a row of logits for each input that wants one.
    ///
    /// After an error the KV caches are half written and must be dropped.
    pub fn forward(&self, batch: &mut [BatchInput<'_>], control: &Control) -> Result<Vec<f32>, ModelError> {
        let Architecture { width, feed_forward_width, norm_epsilon, multipliers, .. } = self.architecture;
        let residual = multipliers.residual_multiplier.unwrap_or(1.0);
        let rows = self.rows(batch);
        let tokens: Vec<u32> = batch.iter().flat_map(|feed| feed.tokens).copied().collect();
        let mut state = self.embedding.rows(&tokens)?;
        if let Some(factor) = multipliers.embedding_multiplier {
            state.iter_mut().for_each(|value| *value *= factor);
        }
        for (number, layer) in self.layers.iter().enumerate() {
            control.check()?;
            let attended =
                self.attend(number, &normalized(&state, &layer.attention_norm, norm_epsilon), &rows, batch)?;
            add_scaled(&mut state, residual, &layer.attention_output.apply(&attended)?);
            let input = normalized(&state, &layer.feed_forward_norm, norm_epsilon);
            let mut inner = layer.up.apply(&input)?;
            gate(&mut inner, &layer.gate.apply(&input)?, feed_forward_width);
            add_scaled(&mut state, residual, &layer.down.apply(&inner)?);
        }
        let (mut last_states, mut end) = (Vec::new(), 0);
        for feed in batch {
            end += feed.tokens.len() * width;
            if feed.wants_logits {
                last_states.extend_from_slice(&state[end - width..end]);
            }
        }
        let mut logits = self.output.apply(&normalized(&last_states, &self.output_norm, norm_epsilon))?;
        if let Some(divisor) = multipliers.logits_scaling {
            logits.iter_mut().for_each(|logit| *logit /= divisor);
        }
        Ok(logits)
    }

    fn rows(&self, batch: &[BatchInput<'_>]) -> Vec<Row> {
        let mut rows = Vec::new();
        for (number, feed) in batch.iter().enumerate() {
            for position in (feed.kv_cache.tokens()..).take(feed.tokens.len()) {
                let angles = self.rotary_frequencies.iter().map(|frequency| frequency * position as f32);
                rows.push(Row { feed: number, position, rotation: angles.map(f32::sin_cos).collect() });
            }
        }
        rows
    }

    fn attend(
        &self,
        number: usize,
        input: &[f32],
        rows: &[Row],
        batch: &mut [BatchInput<'_>],
    ) -> Result<Vec<f32>, Error> {
        let Architecture { heads, key_heads, head_width, norm_epsilon, multipliers, .. } = self.architecture;
        let layer = &self.layers[number];
        let (mut queries, mut keys) = (layer.query.apply(input)?, layer.key.apply(input)?);
        let values = layer.value.apply(input)?;
        if let Some((query_norm, key_norm)) = &layer.head_norms {
            queries = normalized(&queries, query_norm, norm_epsilon);
            keys = normalized(&keys, key_norm, norm_epsilon);
        }
        if !self.architecture.unrotated_layers.contains(&number) {
            self.rotate(&mut queries, rows);
            self.rotate(&mut keys, rows);
        }
        for (index, (key, value)) in keys.chunks_exact(head_width).zip(values.chunks_exact(head_width)).enumerate() {
            batch[rows[index / key_heads].feed].kv_cache.append(number * key_heads + index % key_heads, key, value);
        }

        let scale = multipliers.attention_multiplier.unwrap_or_else(|| (head_width as f32).sqrt().recip());
        let (mut attended, group) = (vec![0.0; queries.len()], heads / key_heads * head_width);
        fill_in_parallel(&mut attended, group, |index, output| {
            let (row, head) = (&rows[index / key_heads], number * key_heads + index % key_heads);
            batch[row.feed].kv_cache.attend(head, &queries[index * group..][..group], row.position + 1, scale, output);
        });
        Ok(attended)
    }

    fn rotate(&self, vectors: &mut [f32], rows: &[Row]) {
        let head_width = self.architecture.head_width;
        let (stride, partner) = match self.architecture.rotary_pairs {
            RotaryPairs::Halves => (1, head_width / 2),
            RotaryPairs::Neighbours => (2, 1),
        };
        for (heads, row) in vectors.chunks_exact_mut(vectors.len() / rows.len()).zip(rows) {
            for head in heads.chunks_exact_mut(head_width) {
                for (pair, (sine, cosine)) in row.rotation.iter().enumerate() {
                    let (x, y) = (head[pair * stride], head[pair * stride + partner]);
                    head[pair * stride] = x * cosine - y * sine;
                    head[pair * stride + partner] = x * sine + y * cosine;
                }
            }
        }
    }
}

/// Hands out each tensor once.
struct Parts(Weights);

impl Parts {
    fn take(&mut self, name: &str) -> Result<Weight, Error> {
        self.0.remove(name).ok_or_else(|| Error::CannotFindTensor { path: name.to_owned() })
    }

    fn vector(&mut self, name: &str) -> Result<Vec<f32>, Error> {
        match self.take(name)? {
            Weight::Candle(tensor) => tensor.dequantize(&Device::Cpu)?.to_vec1(),
            Weight::Tiles(_) => Err(Error::CannotFindTensor { path: name.to_owned() }),
        }
    }

    fn matrix(&mut self, name: &str, inputs: usize) -> Result<Matrix, Error> {
        let bias = name.replace(".weight", ".bias");
        let bias = self.0.contains_key(&bias).then(|| self.vector(&bias)).transpose()?;
        Ok(Matrix { weights: self.take(name)?, inputs, bias })
    }
}
