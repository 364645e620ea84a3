//! Classifies whether one sentence contradicts, entails or is neutral to another, with a DeBERTa-v3 cross-encoder.

mod attention;
mod config;
mod deberta;
#[cfg(test)]
mod tests;

use config::Config;
use deberta::{Deberta, Scratch};
use folkways_core::Control;
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use super::ModelError;
use super::hub::model_file;
use crate::encoder::input::{MAX_TOKENS, clip, read_json};

/// The NLI model that is used unless another is named.
pub const DEFAULT_NLI_MODEL: &str = "cross-encoder/nli-deberta-v3-xsmall";

/// The one that reads passages of documents. The default takes a related sentence for a supporting one too often.
pub const SOURCE_NLI_MODEL: &str = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli";

/// Enough tokens to repay fetching the weights, and few enough to stay in a core's cache.
const BATCH_TOKENS: usize = 256;

/// A natural-language-inference model, loaded and ready.
pub struct NliModel {
    tokenizer: Tokenizer,
    network: Deberta,
    label_order: [usize; 3],
}

impl NliModel {
    /// Loads a DeBERTa-v3 of any size with safetensors weights, from a hub repository or a folder.
    pub fn load(model: &str, control: &Control) -> Result<Self, ModelError> {
        let unsupported = |why| ModelError::Unsupported { model: model.to_owned(), why };
        let config: Config = read_json(&model_file(model, "config.json", control)?)?;
        config.check().map_err(unsupported)?;
        let label_order = config.label_order().map_err(unsupported)?;
        let tokenizer = model_file(model, "tokenizer.json", control)?;
        let weights = model_file(model, "model.safetensors", control)?;
        let (tokenizer, network) = rayon::join(|| Tokenizer::from_file(tokenizer), || Deberta::load(&weights, &config));
        let bad_tokenizer = |error| unsupported(format!("its tokenizer.json is not valid: {error}"));
        let mut tokenizer = tokenizer.map_err(bad_tokenizer)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(bad_tokenizer)?;
        Ok(Self { tokenizer, network: network?, label_order })
    }

    /// For each (premise, hypothesis), the log-probabilities of contradiction, entailment and neutral.
    ///
    /// A pair over 256 tokens loses the end of its longer text. A result never depends on the other pairs.
    pub fn read(&self, pairs: &[(&str, &str)], control: &Control) -> Result<Vec<[f32; 3]>, ModelError> {
        let sequences: Vec<Vec<u32>> = pairs.par_iter().map(|&pair| self.tokens(pair)).collect::<Result<_, _>>()?;
        let logits: Vec<Vec<[f32; 3]>> = batches(&sequences, rayon::current_num_threads())
            .into_par_iter()
            .map_init(Scratch::default, |scratch, batch| self.network.classify(batch, scratch, control))
            .collect::<Result<_, _>>()?;
        Ok(logits.into_iter().flatten().map(|logits| log_softmax(self.label_order.map(|id| logits[id]))).collect())
    }

    fn tokens(&self, (premise, hypothesis): (&str, &str)) -> Result<Vec<u32>, ModelError> {
        let encoding = self.tokenizer.encode_fast((clip(premise), clip(hypothesis)), true);
        Ok(encoding.map_err(ModelError::Inference)?.get_ids().to_vec())
    }
}

/// Cuts `sequences` into runs of about equal work, as many for each thread.
fn batches(sequences: &[Vec<u32>], threads: usize) -> Vec<&[Vec<u32>]> {
    let total: usize = sequences.iter().map(Vec::len).sum();
    let count = total.div_ceil(BATCH_TOKENS).next_multiple_of(threads);
    let (mut batches, mut start, mut tokens) = (Vec::new(), 0, 0);
    for (index, sequence) in sequences.iter().enumerate() {
        tokens += sequence.len();
        let is_full = |next: &Vec<u32>| (tokens + next.len() / 2) * count >= (batches.len() + 1) * total;
        if sequences.get(index + 1).is_none_or(is_full) {
            batches.push(&sequences[start..=index]);
            start = index + 1;
        }
    }
    batches
}

fn log_softmax(logits: [f32; 3]) -> [f32; 3] {
    let largest = logits.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - largest).exp()).sum();
    logits.map(|logit| logit - largest - total.ln())
}
