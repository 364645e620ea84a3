//! The forward pass, over the new tokens of several sequences at once.
//!
//! The tokens share each matrix product, which is what makes a batch fast. No step mixes rows, so a
//! sequence gets the same logits whatever it is batched with and however its prompt is cut up.

use candle_core::quantized::QTensor;
use candle_core::{Device, Error};
use folkways_core::Control;

use super::architecture::{Architecture, EMBEDDING, OUTPUT, OUTPUT_NORM, RotaryPairs};
use super::attention::KvCache;
use super::matrix::{Matrix, Weights};
use super::vector::{add, fill_in_parallel, gate, normalized};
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
        let embedding = Matrix::new(parts.take(EMBEDDING)?, width, None)?;
        let output =
            if architecture.tied_output { embedding.clone() } else { Matrix::new(parts.take(OUTPUT)?, width, None)? };
        let layer = |layer| {
            let name = |part| format!("blk.{layer}.{part}");
            Ok(Layer {
                attention_norm: parts.vector(&name("attn_norm.weight"))?,
                query: parts.matrix(&name("attn_q"), width)?,
                key: parts.matrix(&name("attn_k"), width)?,
                value: parts.matrix(&name("attn_v"), width)?,
                attention_output: parts.matrix(&name("attn_output"), architecture.heads * architecture.head_width)?,
                feed_forward_norm: parts.vector(&name("ffn_norm.weight"))?,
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
        let Architecture { width, norm_epsilon, .. } = self.architecture;
        let rows = self.rows(batch);
        let tokens: Vec<u32> = batch.iter().flat_map(|feed| feed.tokens).copied().collect();
        let mut state = self.embedding.rows(&tokens)?;
        for (number, layer) in self.layers.iter().enumerate() {
            control.check()?;
            let attended =
                self.attend(number, &normalized(&state, &layer.attention_norm, norm_epsilon), &rows, batch)?;
            add(&mut state, &layer.attention_output.apply(&attended)?);
            let input = normalized(&state, &layer.feed_forward_norm, norm_epsilon);
            let mut inner = layer.up.apply(&input)?;
            gate(&mut inner, &layer.gate.apply(&input)?);
            add(&mut state, &layer.down.apply(&inner)?);
        }
        let (mut last_states, mut end) = (Vec::new(), 0);
        for feed in batch {
            end += feed.tokens.len() * width;
            if feed.wants_logits {
                last_states.extend_from_slice(&state[end - width..end]);
            }
        }
        Ok(self.output.apply(&normalized(&last_states, &self.output_norm, norm_epsilon))?)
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
        let Architecture { heads, key_heads, head_width, .. } = self.architecture;
        let layer = &self.layers[number];
        let (mut queries, mut keys) = (layer.query.apply(input)?, layer.key.apply(input)?);
        let values = layer.value.apply(input)?;
        self.rotate(&mut queries, rows);
        self.rotate(&mut keys, rows);
        for (index, (key, value)) in keys.chunks_exact(head_width).zip(values.chunks_exact(head_width)).enumerate() {
            batch[rows[index / key_heads].feed].kv_cache.append(number * key_heads + index % key_heads, key, value);
        }

        // Head by head, so that a shared prefix stays in the processor's cache while every row reads it.
        let mut by_head = vec![0.0; queries.len()];
        fill_in_parallel(&mut by_head, rows.len() * head_width, |head, output| {
            let key_head = number * key_heads + head / (heads / key_heads);
            let queries = queries.chunks_exact(head_width).skip(head).step_by(heads);
            let mut scores = Vec::new();
            for ((row, query), output) in rows.iter().zip(queries).zip(output.chunks_exact_mut(head_width)) {
                batch[row.feed].kv_cache.attend(key_head, query, row.position + 1, &mut scores, output);
            }
        });
        let mut by_row = Vec::with_capacity(by_head.len());
        for row in 0..rows.len() {
            by_head.chunks_exact(head_width).skip(row).step_by(rows.len()).for_each(|head| by_row.extend(head));
        }
        Ok(by_row)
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
    fn take(&mut self, name: &str) -> Result<QTensor, Error> {
        self.0.remove(name).ok_or_else(|| Error::CannotFindTensor { path: name.to_owned() })
    }

    fn vector(&mut self, name: &str) -> Result<Vec<f32>, Error> {
        self.take(name)?.dequantize(&Device::Cpu)?.to_vec1()
    }

    fn matrix(&mut self, name: &str, inputs: usize) -> Result<Matrix, Error> {
        let bias = format!("{name}.bias");
        let bias = self.0.contains_key(&bias).then(|| self.vector(&bias)).transpose()?;
        Matrix::new(self.take(&format!("{name}.weight"))?, inputs, bias)
    }
}
