//! Loads a model that is laid out as on the Hugging Face hub, and quantises its weights.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::quantized::QTensor;
use candle_core::safetensors::{Load, MmapedSafetensors};
use candle_core::{DType, Device};
use folkways_core::{Control, Unit};
use rayon::prelude::*;
use safetensors::tensor::TensorView;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokenizers::Tokenizer;

use super::architecture::{Architecture, Family, Multipliers, RotaryPairs, TensorSpec};
use super::matrix::{Weight, quantize};
use super::network::Network;
use super::template::ChatTemplate;
use super::vocabulary::Vocabulary;
use super::{unusable, weight_cache};
use crate::ModelError;
use crate::hub::{model_file, optional_model_file};
use crate::tiles::{Kernel, Tiles};

const SINGLE_FILE: &str = "model.safetensors";

#[derive(Deserialize)]
struct Kind {
    model_type: String,
}

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    vocab_size: usize,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Newer files put the two settings above here.
    rope_parameters: Option<Rope>,
    hidden_act: Option<String>,
    quantization_config: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    tie_word_embeddings: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    #[serde(default)]
    use_sliding_window: bool,
    /// Despite its name, 1 for each layer that has rotary positions.
    no_rope_layers: Option<Vec<u8>>,
    #[serde(flatten)]
    multipliers: Multipliers,
}

#[derive(Deserialize)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    older_rope_type: Option<String>,
    rope_theta: Option<f32>,
    #[serde(flatten)]
    llama3: Option<Llama3Scaling>,
}

#[derive(Deserialize)]
struct Llama3Scaling {
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

#[derive(Deserialize)]
struct TokenizerConfig {
    chat_template: Option<Templates>,
    bos_token: Option<Token>,
    eos_token: Option<Token>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Templates {
    One(String),
    Named(Vec<NamedTemplate>),
}

#[derive(Deserialize)]
struct NamedTemplate {
    name: String,
    template: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Token {
    Text(String),
    Record { content: String },
}

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, String>,
}

/// Reads the small files first, so that an unsupported model is refused before its weights are fetched.
///
/// With no `kernel`, the weights take candle's formats, which are kept in `cache`.
pub fn load(
    model: &str,
    kernel: Option<Kernel>,
    cache: &Path,
    control: &Control,
) -> Result<(Network, Vocabulary), ModelError> {
    let config = model_file(model, "config.json", control)?;
    let family = Family::named(&read_json::<Kind>(&config)?.model_type).map_err(unusable(model))?;
    let (architecture, frequencies) = read_json::<Config>(&config)?.architecture(family).map_err(unusable(model))?;
    let template = chat_template(model, control)?;
    let tokenizer = model_file(model, "tokenizer.json", control)?;
    let tokenizer = Tokenizer::from_file(&tokenizer).map_err(unusable(tokenizer.display()))?;
    let vocabulary = Vocabulary::new(&tokenizer, template, architecture.vocabulary).map_err(unusable(model))?;

    let shards = shards(model, control)?;
    let weights = match kernel {
        Some(kernel) => convert_all(model, "Loading the model", &shards, &architecture, control, |spec, view| {
            Ok(match spec.shape[..] {
                [outputs, inputs] => Weight::Tiles(tiles(view, outputs, inputs, kernel)?.into()),
                _ => quantize(&view.load(&Device::Cpu)?, spec, &architecture)?.into(),
            })
        })?,
        None => {
            let weights = cached_weights(model, &shards, &architecture, cache, control)?;
            weights.into_iter().map(|(name, tensor)| (name, tensor.into())).collect()
        }
    };
    Ok((Network::new(architecture, frequencies, weights)?, vocabulary))
}

fn cached_weights(
    model: &str,
    shards: &[PathBuf],
    architecture: &Architecture,
    cache: &Path,
    control: &Control,
) -> Result<BTreeMap<String, QTensor>, ModelError> {
    let cached = weight_cache::path(cache, shards, architecture, control)?;
    if let Some(weights) = weight_cache::read(&cached, control) {
        return Ok(weights);
    }
    let weights = convert_all(model, "Quantising the model (once)", shards, architecture, control, |spec, view| {
        quantize(&view.load(&Device::Cpu)?, spec, architecture)
    })?;
    if let Err(error) = weight_cache::write(&cached, &weights, control) {
        control.check()?;
        let path = cached.display();
        control.notice(format!(
            "could not write {path}: {error}. The model will be quantised again next time; \
             FOLKWAYS_CACHE names another folder"
        ));
    }
    Ok(weights)
}

fn tiles(view: &TensorView<'_>, outputs: usize, inputs: usize, kernel: Kernel) -> candle_core::Result<Tiles> {
    Ok(if view.dtype() == safetensors::Dtype::BF16 {
        // The usual type is read in place, since a copy as f32 would cost gigabytes.
        Tiles::new(outputs, inputs, kernel, |output, row| {
            for (weight, half) in row.iter_mut().zip(&view.data().as_chunks().0[output * inputs..]) {
                *weight = f32::from_bits(u32::from(u16::from_le_bytes(*half)) << 16);
            }
        })
    } else {
        let weights: Vec<Vec<f32>> = view.load(&Device::Cpu)?.to_dtype(DType::F32)?.to_vec2()?;
        Tiles::new(outputs, inputs, kernel, |output, row| row.copy_from_slice(&weights[output]))
    })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    serde_json::from_slice(&fs::read(path).map_err(ModelError::io(path))?).map_err(unusable(path.display()))
}

fn chat_template(model: &str, control: &Control) -> Result<ChatTemplate, ModelError> {
    let config: TokenizerConfig = read_json(&model_file(model, "tokenizer_config.json", control)?)?;
    let source = match config.chat_template {
        Some(Templates::One(source)) => Some(source),
        Some(Templates::Named(named)) => named.into_iter().find(|it| it.name == "default").map(|it| it.template),
        None => optional_model_file(model, "chat_template.jinja", control)?
            .map(|path| fs::read_to_string(&path).map_err(ModelError::io(&path)))
            .transpose()?,
    };
    let text = |token: Option<Token>| token.map(|(Token::Text(content) | Token::Record { content })| content);
    ChatTemplate::new(source.as_deref(), text(config.bos_token), text(config.eos_token)).map_err(unusable(model))
}

fn shards(model: &str, control: &Control) -> Result<Vec<PathBuf>, ModelError> {
    if let Some(whole) = optional_model_file(model, SINGLE_FILE, control)? {
        return Ok(vec![whole]);
    }
    let Some(index) = optional_model_file(model, "model.safetensors.index.json", control)? else {
        // Asked again for the error, which says why the file is missing.
        return Ok(vec![model_file(model, SINGLE_FILE, control)?]);
    };
    let names: BTreeSet<String> = read_json::<ShardIndex>(&index)?.weight_map.into_values().collect();
    let shard = |name: &String| {
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(unusable(index.display())(format!("{name:?} is not the name of a file beside it")));
        }
        model_file(model, name, control)
    };
    names.iter().map(shard).collect()
}

fn convert_all<T: Send>(
    model: &str,
    label: &str,
    shards: &[PathBuf],
    architecture: &Architecture,
    control: &Control,
    convert: impl Fn(&TensorSpec, &TensorView<'_>) -> candle_core::Result<T> + Sync,
) -> Result<BTreeMap<String, T>, ModelError> {
    // SAFETY: the files are only read, and downloads replace a file by renaming, never by writing into it.
    let source = unsafe { MmapedSafetensors::multi(shards) }.map_err(unusable(model))?;
    let tensors = architecture.tensors();
    let task = control.begin(label, tensors.len() as u64, Unit::Items);
    let one = |spec: &TensorSpec| {
        control.check()?;
        let view = source.get(&spec.hub_name).map_err(unusable(model))?;
        spec.check_shape(view.shape()).map_err(unusable(model))?;
        let converted = convert(spec, &view).map_err(unusable(model))?;
        task.advance(1);
        Ok((spec.name.clone(), converted))
    };
    // In two steps, so that the first bad tensor is named whichever thread is faster.
    tensors.par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
}

impl Config {
    /// The dimensions, and the rotary frequencies.
    fn architecture(self, family: Family) -> Result<(Architecture, Vec<f32>), String> {
        let unknown = [
            ("attention_bias", self.attention_bias && family != Family::Qwen2),
            ("mlp_bias", self.mlp_bias),
            ("use_sliding_window", self.use_sliding_window),
            ("hidden_act", self.hidden_act.is_some_and(|activation| activation != "silu")),
            ("quantization_config", self.quantization_config.is_some()),
        ];
        if let Some((setting, _)) = unknown.iter().find(|(_, used)| *used) {
            return Err(format!("the embedded runner does not support the {setting} in its config.json"));
        }
        let rope = self.rope_parameters.or(self.rope_scaling);
        let architecture = Architecture {
            family,
            layers: self.num_hidden_layers,
            width: self.hidden_size,
            feed_forward_width: self.intermediate_size,
            heads: self.num_attention_heads,
            key_heads: self.num_key_value_heads.unwrap_or(self.num_attention_heads),
            head_width: self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1)),
            vocabulary: self.vocab_size,
            context: self.max_position_embeddings,
            norm_epsilon: self.rms_norm_eps,
            rotary_base: rope.as_ref().and_then(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(10_000.0),
            rotary_pairs: RotaryPairs::Halves,
            unrotated_layers: match self.no_rope_layers {
                Some(rotates) => (0..rotates.len()).filter(|&layer| rotates[layer] == 0).collect(),
                None => family.unrotated_layers(self.num_hidden_layers),
            },
            multipliers: self.multipliers,
            tied_output: self.tie_word_embeddings,
        }
        .checked()?;
        let mut frequencies = architecture.rotary_frequencies();
        if let Some(rope) = rope {
            match (rope.rope_type.or(rope.older_rope_type).as_deref(), rope.llama3) {
                (None | Some("default"), _) => {}
                (Some("llama3"), Some(scaling)) => frequencies.iter_mut().for_each(|it| *it = scaling.apply(*it)),
                (Some(kind), _) => return Err(format!("the embedded runner does not support its {kind} rope scaling")),
            }
        }
        Ok((architecture, frequencies))
    }
}

impl Llama3Scaling {
    /// Slows the slow rotations by `factor`, keeps the fast ones, and blends those between.
    fn apply(&self, frequency: f32) -> f32 {
        let turns = self.original_max_position_embeddings * frequency / TAU;
        let kept = ((turns - self.low_freq_factor) / (self.high_freq_factor - self.low_freq_factor)).clamp(0.0, 1.0);
        frequency * (kept + (1.0 - kept) / self.factor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frequencies(extra: &str) -> Result<Vec<f32>, String> {
        let config = format!(
            r#"{{"num_hidden_layers": 16, "hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32,
                "vocab_size": 128256, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5, {extra}}}"#
        );
        Ok(serde_json::from_str::<Config>(&config).unwrap().architecture(Family::Llama)?.1)
    }

    #[test]
    fn llama3_scaling_slows_only_the_slow_rotations() {
        let scaling = r#""rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
            "original_max_position_embeddings": 8192"#;
        let plain = frequencies(r#""rope_theta": 500000, "rope_scaling": null"#).unwrap();
        let scaled = frequencies(&format!(r#""rope_theta": 500000, "rope_scaling": {{{scaling}}}"#)).unwrap();
        assert_eq!(scaled[..15], plain[..15]);
        // Pair 16 turns 1.844 times in 8,192 positions, so 0.281 of it is kept and the rest is slowed.
        assert!((scaled[16] / plain[16] - 0.3037).abs() < 1e-3);
        assert_eq!(scaled[18], plain[18] / 32.0);
        assert_eq!(frequencies(&format!(r#""rope_parameters": {{"rope_theta": 500000, {scaling}}}"#)).unwrap(), scaled);
    }

    #[test]
    fn settings_that_would_be_ignored_are_refused() {
        assert!(frequencies(r#""rope_scaling": {"type": "yarn", "factor": 4}"#).unwrap_err().contains("yarn"));
        assert!(frequencies(r#""mlp_bias": true"#).unwrap_err().contains("mlp_bias"));
        assert!(frequencies(r#""num_key_value_heads": 0"#).unwrap_err().contains("dimensions"));
    }
}
