//! Loads a model from one GGUF file. Weights that are already quantised are used as they are.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use folkways_core::{Control, Unit};
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;

use super::architecture::{Architecture, EMBEDDING, Family, Multipliers, OUTPUT, RotaryPairs};
use super::matrix::{Weights, quantize};
use super::network::Network;
use super::template::ChatTemplate;
use super::unusable;
use super::vocabulary::Vocabulary;
use crate::ModelError;

/// What Llama 3 divides each rotary frequency by.
const ROTARY_DIVISORS: &str = "rope_freqs.weight";
const SPLITTER: &str = "tokenizer.ggml.pre";

pub fn load(path: &Path, control: &Control) -> Result<(Network, Vocabulary), ModelError> {
    let model = path.display();
    let mut file = BufReader::new(File::open(path).map_err(ModelError::io(path))?);
    let mut content = Content::read(&mut file).map_err(|error| {
        unusable(&model)(format!("it is not a GGUF file of a supported kind, such as Q4_K_M or Q8_0 ({error})"))
    })?;
    let architecture = architecture(&content).map_err(unusable(&model))?;
    let tokenizer = tokenizer(&mut content, path).map_err(unusable(&model))?;
    let token = |key: &str| tokenizer.id_to_token(content.metadata.get(key)?.to_u32().ok()?);
    let (begin, end) = (token("tokenizer.ggml.bos_token_id"), token("tokenizer.ggml.eos_token_id"));
    let template =
        ChatTemplate::new(text(&content, "tokenizer.chat_template"), begin, end).map_err(unusable(&model))?;
    let vocabulary = Vocabulary::new(&tokenizer, template, architecture.vocabulary).map_err(unusable(&model))?;

    let specs = architecture.tensors();
    let known = |name: &&String| *name == ROTARY_DIVISORS || specs.iter().any(|spec| spec.name == **name);
    if let Some(name) = content.tensor_infos.keys().filter(|name| !known(name)).min() {
        return Err(unusable(&model)(format!("the embedded runner has no use for its tensor {name}")));
    }
    let task = control.begin("Loading the model", specs.len() as u64, Unit::Items);
    let mut weights = Weights::new();
    for spec in &specs {
        control.check()?;
        if let Some(info) = content.tensor_infos.get(&spec.name) {
            spec.check_shape(info.shape.dims()).map_err(unusable(&model))?;
        }
        let mut tensor = content.tensor(&mut file, &spec.name, &Device::Cpu).map_err(unusable(&model))?;
        if tensor.dtype().block_size() == 1 {
            tensor = quantize(&tensor.dequantize(&Device::Cpu)?, spec, &architecture)?;
        }
        weights.insert(spec.name.clone(), tensor.into());
        task.advance(1);
    }
    let mut frequencies = architecture.rotary_frequencies();
    if content.tensor_infos.contains_key(ROTARY_DIVISORS) {
        let divisors = content.tensor(&mut file, ROTARY_DIVISORS, &Device::Cpu).map_err(unusable(&model))?;
        let divisors: Vec<f32> = divisors.dequantize(&Device::Cpu)?.to_vec1()?;
        frequencies.iter_mut().zip(divisors).for_each(|(frequency, divisor)| *frequency /= divisor);
    }
    Ok((Network::new(architecture, frequencies, weights)?, vocabulary))
}

fn text<'a>(content: &'a Content, key: &str) -> Option<&'a str> {
    content.metadata.get(key)?.to_string().ok().map(String::as_str)
}

fn architecture(content: &Content) -> Result<Architecture, String> {
    let name = text(content, "general.architecture").ok_or("it does not name its architecture")?;
    let family = Family::named(name)?;
    let value = |key: &str| content.metadata.get(&format!("{name}.{key}"));
    let missing = |key: &str| format!("its metadata has no number for {name}.{key}");
    let size =
        |key: &str| value(key).and_then(|it| usize::try_from(it.to_u64().ok()?).ok()).ok_or_else(|| missing(key));
    let real = |key: &str| value(key).and_then(|it| it.to_f32().ok()).ok_or_else(|| missing(key));
    if let Some(kind) = text(content, &format!("{name}.rope.scaling.type")).filter(|kind| *kind != "none") {
        return Err(format!("the embedded runner does not support its {kind} rope scaling"));
    }
    let embedding = content.tensor_infos.get(EMBEDDING).and_then(|info| info.shape.dims().first());
    let (layers, width, heads) = (size("block_count")?, size("embedding_length")?, size("attention.head_count")?);
    let is_qwen = matches!(family, Family::Qwen2 | Family::Qwen3);
    Architecture {
        family,
        layers,
        width,
        feed_forward_width: size("feed_forward_length")?,
        heads,
        key_heads: size("attention.head_count_kv").unwrap_or(heads),
        head_width: size("attention.key_length").unwrap_or(width / heads.max(1)),
        vocabulary: *embedding.ok_or("it has no token embedding")?,
        context: size("context_length")?,
        norm_epsilon: real("attention.layer_norm_rms_epsilon")?,
        rotary_base: real("rope.freq_base").unwrap_or(10_000.0),
        rotary_pairs: if is_qwen { RotaryPairs::Halves } else { RotaryPairs::Neighbours },
        unrotated_layers: family.unrotated_layers(layers),
        multipliers: Multipliers {
            embedding_multiplier: real("embedding_scale").ok(),
            residual_multiplier: real("residual_scale").ok(),
            attention_multiplier: real("attention.scale").ok(),
            logits_scaling: real("logit_scale").ok(),
        },
        tied_output: !content.tensor_infos.contains_key(OUTPUT),
    }
    .checked()
}

/// A `tokenizer.json` beside the file may belong to another model, so it is only the second choice.
fn tokenizer(content: &mut Content, path: &Path) -> tokenizers::Result<Tokenizer> {
    // The file only names its way of splitting words. candle knows Qwen2's, and Llama 3's under another name.
    match text(content, SPLITTER) {
        Some("qwen2") => Ok(Tokenizer::from_gguf(content)?),
        Some("llama-bpe" | "llama3" | "smaug-bpe") => {
            content.metadata.insert(SPLITTER.to_owned(), Value::String("llama3".to_owned()));
            content.metadata.insert("tokenizer.ggml.ignore_merges".to_owned(), Value::Bool(true));
            Ok(Tokenizer::from_gguf(content)?)
        }
        Some("smollm" | "refact") => {
            let mut tokenizer = Tokenizer::from_gguf(content)?;
            let steps = vec![Digits::new(true).into(), ByteLevel::new(false, true, true).into()];
            tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
            Ok(tokenizer)
        }
        _ => {
            let beside = path.with_file_name("tokenizer.json");
            Tokenizer::from_file(&beside).map_err(|error| {
                let beside = beside.display();
                format!("its own tokenizer is of an unknown kind, so put the model's at {beside} ({error})").into()
            })
        }
    }
}
