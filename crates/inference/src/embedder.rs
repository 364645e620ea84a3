//! Turns texts into unit vectors with a sentence encoder, through fastembed and ONNX Runtime.
//!
//! Each batch holds texts of one token count, so nothing is spent on padding. Several sessions work on
//! batches side by side, which keeps cores busier than splitting each small operation between them.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastembed::{InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel};
use folkways_core::{Control, DEFAULT_EMBEDDER};
use ndarray::{Array2, ArrayView1};
use ort::environment::Environment;
use rayon::prelude::*;
use serde::Deserialize;

use super::hub::{model_file, optional_model_file};
use super::{ModelError, onnx_runtime};
use crate::encoder::input::{MAX_TOKENS, clip, read_json};

/// The default's 8-bit weights, which are half as fast again and find the same neighbours.
const QUANTIZED_WEIGHTS: &str = "onnx/model_quantized.onnx";

/// Enough tokens to repay fetching the weights, and few enough to stay in a core's cache.
const BATCH_TOKENS: usize = 512;
/// Each session has its own copy of the weights. Cores beyond the sessions that fit become threads inside them.
const SESSION_BYTES: u64 = 400 << 20;

/// A sentence encoder, loaded and ready.
pub struct Embedder {
    sessions: Vec<TextEmbedding>,
    dimensions: usize,
    batch_tokens: usize,
}

/// The part of sentence-transformers' `1_Pooling/config.json` that matters here.
#[derive(Deserialize)]
struct PoolingConfig {
    #[serde(default)]
    pooling_mode_cls_token: bool,
    pooling_mode: Option<String>,
}

impl Embedder {
    /// Loads a model with ONNX weights from a hub repository or a folder.
    pub fn load(model: &str, control: &Control) -> Result<Self, ModelError> {
        Self::load_sessions(model, &find_weights(model, control)?, control)
    }

    /// The same for every statement of a dataset, where speed matters more than the last digits.
    pub fn load_for_bulk(model: &str, control: &Control) -> Result<Self, ModelError> {
        if model != DEFAULT_EMBEDDER {
            return Self::load(model, control);
        }
        let weights = model_file(model, QUANTIZED_WEIGHTS, control)?;
        // Activations are scaled over a whole batch, so a vector would depend on the texts beside it.
        Ok(Self { batch_tokens: 1, ..Self::load_sessions(model, &weights, control)? })
    }

    /// Names the vectors of [`Self::load_for_bulk`] in a cache.
    pub fn bulk_name(model: &str) -> &str {
        if model == DEFAULT_EMBEDDER { "Xenova/all-MiniLM-L6-v2, 8 bits" } else { model }
    }

    fn load_sessions(model: &str, weights: &Path, control: &Control) -> Result<Self, ModelError> {
        let file = |name| read(&model_file(model, name, control)?);
        let tokenizer = TokenizerFiles {
            tokenizer_file: file("tokenizer.json")?,
            tokenizer_config_file: file("tokenizer_config.json")?,
            // These two only repeat what the others say of the special tokens.
            config_file: b"{}".to_vec(),
            special_tokens_map_file: b"{}".to_vec(),
        };
        let pooling = find_pooling(model, control)?;
        let environment = onnx_runtime::environment(control)?;

        let size = fs::metadata(weights).map_err(ModelError::io(weights))?.len();
        let count = ((SESSION_BYTES / size.max(1)) as usize).clamp(1, cores());
        let unsupported =
            |error: fastembed::Error| ModelError::Unsupported { model: model.to_owned(), why: error.to_string() };
        let mut sessions = Vec::new();
        // One after another, because a session needs three times its size while it loads.
        for index in 0..count {
            control.check()?;
            let files = UserDefinedEmbeddingModel::new(read(weights)?, tokenizer.clone()).with_pooling(pooling.clone());
            let options = session_options(&environment, (cores() + index) / count);
            sessions.push(TextEmbedding::try_new_from_user_defined(files, options).map_err(unsupported)?);
        }
        let dimensions = sessions[0].embed(["a"], None).map_err(unsupported)?.first().map_or(0, Vec::len);
        Ok(Self { sessions, dimensions, batch_tokens: BATCH_TOKENS })
    }

    /// The length of each vector.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// One unit vector a row, in the order of `texts`. Only a text's first 256 tokens count.
    pub fn embed(&mut self, texts: &[&str], control: &Control) -> Result<Array2<f32>, ModelError> {
        let batches = self.batches(texts)?;
        let vectors = Mutex::new(Array2::zeros((texts.len(), self.dimensions)));
        let (next, dimensions) = (AtomicUsize::new(0), self.dimensions);
        let work = |session: &mut TextEmbedding| -> Result<(), ModelError> {
            while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                control.check()?;
                let members: Vec<&str> = batch.iter().map(|&index| clip(texts[index])).collect();
                let embedded = session.embed(&members, Some(members.len())).map_err(failed)?;
                if embedded.len() != batch.len() || embedded.iter().any(|vector| vector.len() != dimensions) {
                    return Err(failed("the embedder does not give one vector of one length for each text"));
                }
                let mut vectors = vectors.lock().map_err(failed)?;
                for (&index, vector) in batch.iter().zip(&embedded) {
                    vectors.row_mut(index).assign(&ArrayView1::from(vector));
                }
            }
            Ok(())
        };
        // Not rayon's threads: one that waited for the tokenizer would take up another session's whole work.
        std::thread::scope(|scope| {
            let sessions = self.sessions.iter_mut().take(batches.len());
            let workers: Vec<_> = sessions.map(|session| scope.spawn(|| work(session))).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        vectors.into_inner().map_err(failed)
    }

    /// Groups the indices of `texts` by token count. The largest batches come first, so the threads end together.
    fn batches(&self, texts: &[&str]) -> Result<Vec<Vec<usize>>, ModelError> {
        let tokenizer = &self.sessions[0].tokenizer;
        let count = |text: &&str| Ok(tokenizer.encode_fast(clip(text), true).map_err(failed)?.len().max(1));
        let lengths: Vec<usize> = texts.par_iter().map(count).collect::<Result<_, ModelError>>()?;
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&index| lengths[index]);
        let mut batches: Vec<Vec<usize>> = order
            .chunk_by(|&a, &b| lengths[a] == lengths[b])
            .flat_map(|alike| alike.chunks(self.batch_tokens.div_ceil(lengths[alike[0]])).map(<[usize]>::to_vec))
            .collect();
        batches.sort_by_key(|batch| std::cmp::Reverse(batch.len() * lengths[batch[0]]));
        Ok(batches)
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn session_options(environment: &Environment, threads: usize) -> InitOptionsUserDefined {
    InitOptionsUserDefined::new()
        .with_environment(environment.clone())
        .with_max_length(MAX_TOKENS)
        .with_intra_threads(threads)
        // Or its threads would spin on, and take the cores from what the caller does next.
        .with_session_config("session.force_spinning_stop", "1")
}

fn find_weights(model: &str, control: &Control) -> Result<PathBuf, ModelError> {
    model_file(model, "onnx/model.onnx", control).or_else(|error| match error {
        ModelError::NotOnHub { .. } | ModelError::NotInFolder { .. } | ModelError::Offline { .. } => {
            optional_model_file(model, "model.onnx", control)?.ok_or(error)
        }
        other => Err(other),
    })
}

fn find_pooling(model: &str, control: &Control) -> Result<Pooling, ModelError> {
    // The default has no such file, and asking a mirror for it would need the network in every run.
    if model != DEFAULT_EMBEDDER
        && let Some(path) = optional_model_file(model, "1_Pooling/config.json", control)?
    {
        let config: PoolingConfig = read_json(&path)?;
        if config.pooling_mode_cls_token || config.pooling_mode.as_deref() == Some("cls") {
            return Ok(Pooling::Cls);
        }
    }
    Ok(Pooling::Mean)
}

fn read(path: &Path) -> Result<Vec<u8>, ModelError> {
    fs::read(path).map_err(ModelError::io(path))
}

fn failed(cause: impl ToString) -> ModelError {
    ModelError::inference(cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_match_python_and_do_not_depend_on_their_batch() {
        let control = Control::default();
        let mut embedder = Embedder::load(DEFAULT_EMBEDDER, &control).unwrap();
        let huge = "茶 and cake ".repeat(100_000);
        let texts = ["Tipping is rude in Japan.", "", &huge, "tea", "Tipping is normal in Canada.", "rice"];
        let together = embedder.embed(&texts, &control).unwrap();
        for (value, expected) in together.row(0).iter().zip([-0.018_473, -0.006_144, 0.029_341, -0.028_044]) {
            assert!((value - expected).abs() < 1e-5, "{value} for {expected}");
        }
        for (text, row) in texts.into_iter().zip(together.rows()) {
            assert!((row.dot(&row) - 1.0).abs() < 1e-5);
            assert_eq!(embedder.embed(&[text], &control).unwrap().row(0), row);
        }
        assert_eq!(embedder.embed(&[], &control).unwrap().dim(), (0, 384));
        control.cancel();
        assert!(matches!(embedder.embed(&texts, &control), Err(ModelError::Cancelled(_))));
    }

    #[test]
    fn bulk_vectors_are_close_to_the_exact_ones_and_do_not_depend_on_their_batch() {
        let control = Control::default();
        let texts = ["guests remove shoes", "hosts pour tea", "rice"];
        let exact = Embedder::load(DEFAULT_EMBEDDER, &control).unwrap().embed(&texts, &control).unwrap();
        let mut bulk = Embedder::load_for_bulk(DEFAULT_EMBEDDER, &control).unwrap();
        for (at, row) in bulk.embed(&texts, &control).unwrap().rows().into_iter().enumerate() {
            assert!(row.dot(&exact.row(at)) > 0.97);
            assert_eq!(bulk.embed(&texts[at..=at], &control).unwrap().row(0), row);
        }
    }

    #[test]
    fn a_folder_can_ask_for_cls_pooling() {
        let folder = tempfile::tempdir().unwrap();
        let pooling = || find_pooling(folder.path().to_str().unwrap(), &Control::default()).unwrap();
        assert_eq!(pooling(), Pooling::Mean);
        fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        fs::write(folder.path().join("1_Pooling/config.json"), r#"{"pooling_mode_cls_token": true}"#).unwrap();
        assert_eq!(pooling(), Pooling::Cls);
    }
}
