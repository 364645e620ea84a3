//! The forward pass of a DeBERTa-v3 classifier, over sequences that are laid end to end with no padding.

use std::path::Path;

use folkways_core::Control;
use rayon::prelude::*;

use super::attention::{self, Head};
use super::config::Config;
use crate::ModelError;
use crate::encoder::activation::{LayerNorm, gelu};
use crate::encoder::input::MAX_TOKENS;
use crate::encoder::matmul::{PANEL, Rows};
use crate::encoder::weights::{Linear, Weights};

const WORD_EMBEDDINGS: &str = "deberta.embeddings.word_embeddings.weight";

pub struct Deberta {
    /// Holds the word embeddings, which are most of the file. Only the rows in use are ever read.
    file: Weights,
    vocabulary: usize,
    width: usize,
    embedding_norm: LayerNorm,
    layers: Vec<Layer>,
    pooler: Linear,
    classifier: Linear,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    heads: Vec<Head>,
    attention_output: Linear,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    output_norm: LayerNorm,
}

/// One thread's buffers. Each holds a row for each token.
#[derive(Default)]
pub struct Scratch {
    hidden: Vec<f32>,
    queries: Vec<f32>,
    keys: Vec<f32>,
    values: Vec<f32>,
    expanded: Vec<f32>,
    attention: attention::Scratch,
}

/// The tokens whose state a layer must produce. The classifier looks only at the first of each sequence.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    EveryToken,
    FirstTokens,
}

impl Deberta {
    pub fn load(path: &Path, config: &Config) -> Result<Self, ModelError> {
        let (width, epsilon) = (config.hidden_size, config.layer_norm_eps);
        let weights = Weights::open(path)?;
        weights.stored(WORD_EMBEDDINGS, &[config.vocab_size, width])?;
        let mut positions =
            weights.floats("deberta.encoder.rel_embeddings.weight", &[2 * config.position_buckets, width])?;
        weights.layer_norm("deberta.encoder", width, epsilon)?.apply(&mut positions);
        let positions = attention::positions_by_offset(Rows::new(&positions, width), config);
        let layers = (0..config.num_hidden_layers).into_par_iter();
        Ok(Self {
            // A second mapping, so that the pages read for the layers are let go with the first.
            file: Weights::open(path)?,
            vocabulary: config.vocab_size,
            width,
            embedding_norm: weights.layer_norm("deberta.embeddings", width, epsilon)?,
            layers: layers.map(|index| Layer::load(&weights, index, &positions, config)).collect::<Result<_, _>>()?,
            pooler: weights.linear("pooler.dense", width, width)?,
            classifier: weights.linear("classifier", width, 3)?,
        })
    }

    /// Three logits for each sequence of token ids.
    pub fn classify(
        &self,
        sequences: &[Vec<u32>],
        scratch: &mut Scratch,
        control: &Control,
    ) -> Result<Vec<[f32; 3]>, ModelError> {
        let fits = |sequence: &Vec<u32>| {
            (1..=MAX_TOKENS).contains(&sequence.len()) && sequence.iter().all(|&id| (id as usize) < self.vocabulary)
        };
        if !sequences.iter().all(fits) {
            return Err(ModelError::inference("the NLI model's tokenizer.json does not fit its weights"));
        }
        let words = self.file.stored(WORD_EMBEDDINGS, &[self.vocabulary, self.width])?;
        scratch.hidden.clear();
        for &token in sequences.iter().flatten() {
            words.append_row(token as usize, self.width, &mut scratch.hidden);
        }
        self.embedding_norm.apply(&mut scratch.hidden);
        let lengths: Vec<usize> = sequences.iter().map(Vec::len).collect();
        for (index, layer) in self.layers.iter().enumerate() {
            control.check()?;
            let wanted = if index + 1 == self.layers.len() { Wanted::FirstTokens } else { Wanted::EveryToken };
            layer.apply(&lengths, self.width, wanted, scratch);
        }
        let (mut pooled, mut logits) = (Vec::new(), Vec::new());
        self.pooler.apply(&scratch.hidden, &mut pooled);
        gelu(&mut pooled);
        self.classifier.apply(&pooled, &mut logits);
        Ok(logits.as_chunks::<PANEL>().0.iter().map(|row| [row[0], row[1], row[2]]).collect())
    }
}

impl Layer {
    fn load(weights: &Weights, index: usize, positions: &[f32], config: &Config) -> Result<Self, ModelError> {
        let (width, size) = (config.hidden_size, config.head_size());
        let name = |part: &str| format!("deberta.encoder.layer.{index}.{part}");
        let linear = |part, inputs, outputs| weights.linear(&name(part), inputs, outputs);
        let norm = |part| weights.layer_norm(&name(part), width, config.layer_norm_eps);
        let query = linear("attention.self.query_proj", width, width)?;
        let key = linear("attention.self.key_proj", width, width)?;
        let (mut queries, mut keys) = (Vec::new(), Vec::new());
        query.apply(positions, &mut queries);
        key.apply(positions, &mut keys);
        let head = |start| Head::new(start..start + size, Rows::new(&queries, width), Rows::new(&keys, width));
        Ok(Self {
            query,
            key,
            value: linear("attention.self.value_proj", width, width)?,
            heads: (0..width).step_by(size).map(head).collect(),
            attention_output: linear("attention.output.dense", width, width)?,
            attention_norm: norm("attention.output")?,
            expand: linear("intermediate.dense", width, config.intermediate_size)?,
            contract: linear("output.dense", config.intermediate_size, width)?,
            output_norm: norm("output")?,
        })
    }

    fn apply(&self, lengths: &[usize], width: usize, wanted: Wanted, scratch: &mut Scratch) {
        let Scratch { hidden, queries, keys, values, expanded, attention } = scratch;
        self.key.apply(hidden, keys);
        self.value.apply(hidden, values);
        if wanted == Wanted::FirstTokens {
            keep_first_tokens(hidden, lengths, width);
        }
        self.query.apply(hidden, queries);

        let (mut tokens, mut asked) = (0..0, 0..0);
        for &length in lengths {
            tokens = tokens.end..tokens.end + length;
            asked = asked.end..asked.end + if wanted == Wanted::FirstTokens { 1 } else { length };
            for head in &self.heads {
                let parts = [(&*queries, &asked), (&*keys, &tokens), (&*values, &tokens)]
                    .map(|(matrix, rows)| Rows::new(matrix, width).part(rows.clone(), head.columns.clone()));
                let mixed = head.attend(parts, attention);
                // Each result takes the place of its query, which is not needed again.
                for (index, row) in asked.clone().enumerate() {
                    queries[row * width..][head.columns.clone()].copy_from_slice(mixed.row(index));
                }
            }
        }
        self.attention_output.add_to(queries, hidden);
        self.attention_norm.apply(hidden);

        self.expand.apply(hidden, expanded);
        gelu(expanded);
        self.contract.add_to(expanded, hidden);
        self.output_norm.apply(hidden);
    }
}

fn keep_first_tokens(hidden: &mut Vec<f32>, lengths: &[usize], width: usize) {
    let mut start = 0;
    for (sequence, length) in lengths.iter().enumerate() {
        hidden.copy_within(start..start + width, sequence * width);
        start += length * width;
    }
    hidden.truncate(lengths.len() * width);
}
