//! The sentence encoder that search uses: MPNet, with its weights quantised as they load so that a query takes
//! milliseconds.

use std::sync::Mutex;

use folkways_core::{Control, locked};
use ndarray::Array2;
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::encoder::activation::{LayerNorm, gelu, softmax};
use crate::encoder::input::{MAX_TOKENS, clip};
use crate::encoder::matmul::{Packed, Rows};
use crate::encoder::weights::Weights;
use crate::tiles::{Kernel, ONE_THREAD, Threads, Tiles};
use crate::{ModelError, model_file};

pub const SEARCH_EMBEDDER: &str = "sentence-transformers/all-mpnet-base-v2";

// The shape of that model, whose commit is pinned.
const WIDTH: usize = 768;
const INNER_WIDTH: usize = 3072;
const LAYERS: usize = 12;
const HEADS: usize = 12;
const HEAD_SIZE: usize = WIDTH / HEADS;
const BUCKETS: usize = 32;
const EPSILON: f32 = 1e-5;
const WORDS: (&str, [usize; 2]) = ("embeddings.word_embeddings.weight", [30_527, WIDTH]);
const POSITIONS: (&str, [usize; 2]) = ("embeddings.position_embeddings.weight", [514, WIDTH]);
const FIRST_POSITION: usize = 2;

/// Enough texts to repay fetching the weights, and few enough to stay in a core's cache.
const TEXTS_PER_BATCH: usize = 4;
const ALL_THREADS: Threads = |count, work| (0..count).into_par_iter().for_each(work);

pub struct SearchEmbedder {
    tokenizer: Tokenizer,
    /// Holds the embeddings of words and positions. Only the rows in use are ever read.
    file: Weights,
    embedding_norm: LayerNorm,
    /// For each head, what is added to a score for each offset of the key from the query, from `-MAX_TOKENS` up.
    offset_biases: Vec<Vec<f32>>,
    layers: Vec<Layer>,
}

struct Layer {
    /// Queries, keys and values, side by side.
    projections: Dense,
    attention_output: Dense,
    attention_norm: LayerNorm,
    expand: Dense,
    contract: Dense,
    output_norm: LayerNorm,
}

struct Dense {
    weight: Tiles,
    bias: Vec<f32>,
}

impl SearchEmbedder {
    pub const DIMENSIONS: usize = WIDTH;

    pub fn load(control: &Control) -> Result<Self, ModelError> {
        let mut tokenizer = Tokenizer::from_file(model_file(SEARCH_EMBEDDER, "tokenizer.json", control)?)
            .map_err(ModelError::Inference)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(ModelError::Inference)?;
        let path = model_file(SEARCH_EMBEDDER, "model.safetensors", control)?;
        let file = Weights::open(&path)?;
        let by_bucket = file.floats("encoder.relative_attention_bias.weight", &[BUCKETS, HEADS])?;
        let reach = MAX_TOKENS as isize;
        // Scaled up, since the softmax scales whole scores down.
        let bias = |head, offset| by_bucket[bucket(offset) * HEADS + head] * (HEAD_SIZE as f32).sqrt();
        // A mapping for each layer, so that its pages are let go once it is quantised.
        let layers = (0..LAYERS).into_par_iter().map(|index| Layer::load(&Weights::open(&path)?, index));
        Ok(Self {
            tokenizer,
            embedding_norm: file.layer_norm("embeddings", WIDTH, EPSILON)?,
            offset_biases: (0..HEADS).map(|head| (-reach..reach).map(|offset| bias(head, offset)).collect()).collect(),
            layers: layers.collect::<Result<_, _>>()?,
            file,
        })
    }

    /// One unit vector a row. Only a text's first 256 tokens count, and a vector never depends on the other texts.
    pub fn embed(&self, texts: &[&str], control: &Control) -> Result<Array2<f32>, ModelError> {
        let mut vectors = vec![0.0; texts.len() * WIDTH];
        if let [_] = texts {
            self.encode(texts, &mut vectors, ALL_THREADS)?;
        } else {
            let batches = Mutex::new(texts.chunks(TEXTS_PER_BATCH).zip(vectors.chunks_mut(TEXTS_PER_BATCH * WIDTH)));
            let work = || {
                std::iter::from_fn(|| locked(&batches).next()).try_for_each(|(texts, vectors)| {
                    control.check()?;
                    self.encode(texts, vectors, ONE_THREAD)
                })
            };
            // Not rayon's threads, or a query would wait while an index is built.
            std::thread::scope(|scope| {
                let workers = Vec::from_iter((0..rayon::current_num_threads()).map(|_| scope.spawn(work)));
                workers
                    .into_iter()
                    .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })?;
        }
        Array2::from_shape_vec((texts.len(), WIDTH), vectors).map_err(|error| ModelError::inference(error.to_string()))
    }

    fn encode(&self, texts: &[&str], vectors: &mut [f32], threads: Threads) -> Result<(), ModelError> {
        let (words, positions) = (self.file.stored(WORDS.0, &WORDS.1)?, self.file.stored(POSITIONS.0, &POSITIONS.1)?);
        let (mut hidden, mut placed, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for text in texts {
            let encoding = self.tokenizer.encode_fast(clip(text), true).map_err(ModelError::Inference)?;
            for (position, &token) in (FIRST_POSITION..).zip(encoding.get_ids()) {
                words.append_row(token as usize, WIDTH, &mut hidden);
                positions.append_row(position, WIDTH, &mut placed);
            }
            lengths.push(encoding.len());
        }
        add(&mut hidden, &placed);
        self.embedding_norm.apply(&mut hidden);
        for layer in &self.layers {
            let mixed = self.attend(&layer.projections.apply(&hidden, threads), &lengths);
            add(&mut hidden, &layer.attention_output.apply(&mixed, threads));
            layer.attention_norm.apply(&mut hidden);
            let mut expanded = layer.expand.apply(&hidden, threads);
            gelu(&mut expanded);
            add(&mut hidden, &layer.contract.apply(&expanded, threads));
            layer.output_norm.apply(&mut hidden);
        }
        let mut tokens = hidden.chunks_exact(WIDTH);
        for (vector, length) in vectors.chunks_exact_mut(WIDTH).zip(lengths) {
            tokens.by_ref().take(length).for_each(|token| add(vector, token));
            let norm = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
            vector.iter_mut().for_each(|x| *x /= norm);
        }
        Ok(())
    }

    /// Self-attention within each of the sequences that are laid end to end in `projected`.
    fn attend(&self, projected: &[f32], lengths: &[usize]) -> Vec<f32> {
        let (rows, mut output, mut tokens) = (Rows::new(projected, 3 * WIDTH), vec![0.0; projected.len() / 3], 0..0);
        let (mut packed, mut scores, mut mixed) = (Packed::default(), Vec::new(), Vec::new());
        for &length in lengths {
            tokens = tokens.end..tokens.end + length;
            for (biases, column) in self.offset_biases.iter().zip((0..WIDTH).step_by(HEAD_SIZE)) {
                let [queries, keys, values] =
                    [0, WIDTH, 2 * WIDTH].map(|at| rows.part(tokens.clone(), at + column..at + column + HEAD_SIZE));
                packed.set_transposed(keys);
                let width = packed.width();
                packed.product(queries, 0..width, &mut scores);
                for (query, row) in scores.chunks_exact_mut(width).enumerate() {
                    add(row, &biases[MAX_TOKENS - query..]);
                }
                softmax(&mut scores, width, length, (HEAD_SIZE as f32).sqrt().recip());
                packed.set(values);
                packed.product(Rows::new(&scores, width).part(0..length, 0..length), 0..HEAD_SIZE, &mut mixed);
                for (token, row) in tokens.clone().zip(mixed.chunks_exact(HEAD_SIZE)) {
                    output[token * WIDTH + column..][..HEAD_SIZE].copy_from_slice(row);
                }
            }
        }
        output
    }
}

/// Half of the buckets are for each direction. Near offsets have one each, and far ones share them, up to 128.
fn bucket(offset: isize) -> usize {
    let (distance, exact) = (offset.unsigned_abs(), BUCKETS / 4);
    let far = || exact + (2.0 * (distance as f64 / exact as f64).log2()) as usize;
    usize::from(offset > 0) * BUCKETS / 2 + if distance < exact { distance } else { far().min(BUCKETS / 2 - 1) }
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

impl Layer {
    fn load(file: &Weights, index: usize) -> Result<Self, ModelError> {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let dense = |parts: &[&str], inputs, outputs| {
            let (mut weights, mut bias) = (Vec::new(), Vec::new());
            for part in parts.iter().map(|part| name(part)) {
                file.stored(&format!("{part}.weight"), &[outputs, inputs])?.append_row(
                    0,
                    outputs * inputs,
                    &mut weights,
                );
                bias.extend(file.floats(&format!("{part}.bias"), &[outputs])?);
            }
            let read = |output: usize, row: &mut [f32]| row.copy_from_slice(&weights[output * inputs..][..inputs]);
            Ok::<_, ModelError>(Dense { weight: Tiles::new(bias.len(), inputs, Kernel::best(), read), bias })
        };
        Ok(Self {
            projections: dense(&["attention.attn.q", "attention.attn.k", "attention.attn.v"], WIDTH, WIDTH)?,
            attention_output: dense(&["attention.attn.o"], WIDTH, WIDTH)?,
            attention_norm: file.layer_norm(&name("attention"), WIDTH, EPSILON)?,
            expand: dense(&["intermediate.dense"], WIDTH, INNER_WIDTH)?,
            contract: dense(&["output.dense"], INNER_WIDTH, WIDTH)?,
            output_norm: file.layer_norm(&name("output"), WIDTH, EPSILON)?,
        })
    }
}

impl Dense {
    fn apply(&self, input: &[f32], threads: Threads) -> Vec<f32> {
        let mut output = self.weight.apply(input, threads);
        output.chunks_exact_mut(self.bias.len()).for_each(|row| add(row, &self.bias));
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cosines_match_pytorch_and_vectors_do_not_depend_on_their_batch() {
        let (control, huge) = (Control::default(), "茶 and cake ".repeat(100_000));
        let long =
            "After dinner in Lisbon with some friends from work, Ana quietly picked up the tab, and they protested.";
        let texts =
            ["Tipping is rude in Japan.", "Waiters refuse gratuities.", long, "The host pays the bill.", "", &huge];
        let embedder = SearchEmbedder::load(&control).unwrap();
        let together = embedder.embed(&texts, &control).unwrap();
        for (a, b, expected) in [(0, 1, 0.451), (0, 2, 0.199), (1, 3, 0.245), (2, 3, 0.212)] {
            let cosine = together.row(a).dot(&together.row(b));
            assert!((cosine - expected).abs() < 0.02, "{cosine} for {expected}");
        }
        for (text, row) in texts.into_iter().zip(together.rows()) {
            assert_eq!(embedder.embed(&[text], &control).unwrap().row(0), row);
        }
        assert_eq!(embedder.embed(&[], &control).unwrap().dim(), (0, WIDTH));
        control.cancel();
        assert!(matches!(embedder.embed(&texts, &control), Err(ModelError::Cancelled(_))));
    }
}
