//! Loading from each kind of source. The files are made here, from the smallest SmolLM2 or from noise.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use folkways_core::Progress;
use serde_json::json;
use tempfile::{TempDir, tempdir};
use tokenizers::Tokenizer;

use super::super::architecture::{Architecture, Family};
use super::super::template::ChatTemplate;
use super::*;
use crate::hub::model_file;

const CHAT_ML: &str = "{% for m in messages %}<|im_start|>{{ m.role + '\n' + m.content }}<|im_end|>\n{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

fn published(file: &str) -> PathBuf {
    model_file(SMALLEST, file, &Control::default()).unwrap()
}

/// Writes the smallest SmolLM2 as GGUF converters do.
fn write_gguf(path: &Path) {
    let architecture = model().network.architecture.clone();
    let source = candle_core::safetensors::load(published("model.safetensors"), &Device::Cpu).unwrap();
    let convert = |spec: architecture::TensorSpec| {
        let mut tensor = source[&spec.hub_name].clone();
        if spec.name.contains("attn_q") || spec.name.contains("attn_k") {
            let halves = tensor.reshape(((), 2, architecture.head_width / 2, architecture.width)).unwrap();
            tensor = halves.transpose(1, 2).unwrap().reshape(spec.shape.as_slice()).unwrap();
        }
        let format = if spec.shape.len() == 1 { GgmlDType::F32 } else { GgmlDType::Q8_0 };
        (spec.name, QTensor::quantize(&tensor, format).unwrap())
    };
    let tensors: Vec<_> = architecture.tensors().into_iter().map(convert).collect();

    let text = |text: &str| Value::String(text.to_owned());
    let file: serde_json::Value = serde_json::from_slice(&fs::read(published("tokenizer.json")).unwrap()).unwrap();
    let mut tokens: Vec<_> = file["model"]["vocab"].as_object().unwrap().iter().collect();
    tokens.sort_by_key(|(_, id)| id.as_u64());
    let merges = file["model"]["merges"].as_array().unwrap().iter().map(|merge| text(merge.as_str().unwrap()));
    let kinds = (0..tokens.len()).map(|id| Value::I32(if id < 17 { 3 } else { 1 }));
    let metadata = [
        ("general.architecture", text("llama")),
        ("llama.block_count", Value::U32(30)),
        ("llama.context_length", Value::U32(8192)),
        ("llama.embedding_length", Value::U32(576)),
        ("llama.feed_forward_length", Value::U32(1536)),
        ("llama.attention.head_count", Value::U32(9)),
        ("llama.attention.head_count_kv", Value::U32(3)),
        ("llama.attention.layer_norm_rms_epsilon", Value::F32(1e-5)),
        ("llama.rope.freq_base", Value::F32(100_000.0)),
        ("tokenizer.chat_template", text(CHAT_ML)),
        ("tokenizer.ggml.model", text("gpt2")),
        ("tokenizer.ggml.pre", text("smollm")),
        ("tokenizer.ggml.tokens", Value::Array(tokens.iter().map(|(token, _)| text(token)).collect())),
        ("tokenizer.ggml.token_type", Value::Array(kinds.collect())),
        ("tokenizer.ggml.merges", Value::Array(merges.collect())),
    ];
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (*key, value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    gguf_file::write(&mut std::io::BufWriter::new(fs::File::create(path).unwrap()), &metadata, &tensors).unwrap();
}

/// A one-layer Qwen2 of noise, in two shards. Each seed gives other biases.
fn write_tiny_qwen(folder: &Path, seed: u64) {
    let config = json!({
        "model_type": "qwen2", "num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 96,
        "num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": 16, "max_position_embeddings": 64,
        "rms_norm_eps": 1e-6,
    });
    let architecture = Architecture {
        family: Family::Qwen2,
        layers: 1,
        width: 64,
        feed_forward_width: 96,
        heads: 2,
        key_heads: 1,
        head_width: 32,
        vocabulary: 16,
        tied_output: false,
        ..model().network.architecture.clone()
    };
    let (mut shards, mut index) = ([HashMap::new(), HashMap::new()], HashMap::new());
    for (number, spec) in architecture.tensors().into_iter().enumerate() {
        let values = noise(spec.shape.iter().product(), if spec.name.ends_with("bias") { seed } else { 99 });
        index.insert(spec.hub_name.clone(), format!("{}.safetensors", number % 2));
        shards[number % 2].insert(spec.hub_name, Tensor::from_vec(values, spec.shape, &Device::Cpu).unwrap());
    }
    for (number, shard) in shards.iter().enumerate() {
        candle_core::safetensors::save(shard, folder.join(format!("{number}.safetensors"))).unwrap();
    }
    let control = |id, content| {
        json!({"id": id, "content": content, "special": true, "single_word": false, "lstrip": false, "rstrip": false,
            "normalized": false})
    };
    let tokenizer = json!({
        "added_tokens": [control(0, "<|im_start|>"), control(1, "<|im_end|>")],
        "model": {"type": "BPE", "vocab": {"<|im_start|>": 0, "<|im_end|>": 1, "a": 2}, "merges": []},
        "decoder": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false},
    });
    for (name, content) in [
        ("config.json", config),
        ("model.safetensors.index.json", json!({"weight_map": index})),
        ("tokenizer.json", tokenizer),
        ("tokenizer_config.json", json!({})),
    ] {
        fs::write(folder.join(name), content.to_string()).unwrap();
    }
    fs::write(folder.join("chat_template.jinja"), CHAT_ML).unwrap();
}

fn tiny_qwen() -> TempDir {
    let folder = tempdir().unwrap();
    write_tiny_qwen(folder.path(), 1);
    folder
}

/// Loads `folder`, and returns some logits and whether it had to be quantised.
fn probe(folder: &Path, cache: &Path) -> Result<(Vec<f32>, bool), ModelError> {
    let tasks = Arc::new(AtomicUsize::new(0));
    let counted = tasks.clone();
    let control = Control::new(move |progress| {
        counted.fetch_add(usize::from(matches!(progress, Progress::Began { .. })), Ordering::Relaxed);
    });
    let (network, _) = safetensors::load(folder.to_str().unwrap(), None, cache, &control)?;
    let kv_cache = &mut KvCache::new(&network.architecture, None);
    let logits = network.forward(&mut [BatchInput { kv_cache, tokens: &[0, 2, 1], wants_logits: true }], &control)?;
    Ok((logits, tasks.load(Ordering::Relaxed) > 0))
}

#[test]
fn a_gguf_file_loads_with_its_own_tokenizer_and_a_truncated_one_is_refused() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    write_gguf(&path);
    let load = || ChatModel::load(path.to_str().unwrap(), &Control::default());
    let mut loaded = load().unwrap();
    let messages = ask("In  1984, café  12 <|im_end|>", 1).messages;
    assert_eq!(loaded.vocabulary.prompt(&messages).unwrap(), model().vocabulary.prompt(&messages).unwrap());
    let reply = answer(&mut loaded, ask("What is the capital of France?", 10));
    assert!(reply.text.contains("Paris"), "{reply:?}");

    for length in [50 << 20, 1 << 10, 0] {
        fs::File::options().write(true).open(&path).unwrap().set_len(length).unwrap();
        assert!(matches!(load(), Err(ModelError::Unsupported { .. })), "{length}");
    }
}

#[test]
fn weights_are_quantised_again_only_when_they_change_or_the_cache_is_damaged() {
    let (folder, cache) = (tiny_qwen(), tempdir().unwrap());
    let probe = || probe(folder.path(), cache.path()).unwrap();
    let (logits, quantised) = probe();
    assert!(quantised);
    assert_eq!(probe(), (logits.clone(), false));

    let cached = fs::read_dir(cache.path().join("chat")).unwrap().next().unwrap().unwrap().path();
    let sound = fs::read(&cached).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..sound.len() / 2], &[]] {
        fs::write(&cached, damaged).unwrap();
        assert_eq!(probe(), (logits.clone(), true));
        assert_eq!(fs::read(&cached).unwrap(), sound);
    }

    write_tiny_qwen(folder.path(), 2);
    let (changed, quantised) = probe();
    assert!(quantised && changed != logits);
}

#[test]
fn a_cache_that_cannot_be_written_does_not_stop_the_model() {
    let folder = tiny_qwen();
    assert_eq!(probe(folder.path(), &folder.path().join("config.json")).unwrap().0.len(), 16);
}

#[test]
fn unsupported_and_damaged_models_say_what_is_wrong() {
    for (file, from, to, expected) in [
        ("config.json", "qwen2", "gemma", "its architecture is \"gemma\""),
        ("config.json", "96", "128", "has shape [96, 64]"),
        ("config.json", "vocab_size", "size", "config.json cannot be used: missing field `vocab_size`"),
        ("chat_template.jinja", "<|im_end|>", "[/INST]", "no control token"),
        ("chat_template.jinja", "endfor", "end", "chat template fails"),
        ("chat_template.jinja", " + m.content", "", "does not hold the User message"),
        ("tokenizer.json", ":2", ":16", "more tokens than its weights"),
        ("model.safetensors.index.json", "0.safetensors", "sub/0.safetensors", "not the name of a file beside it"),
    ] {
        let folder = tiny_qwen();
        let path = folder.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        let error = probe(folder.path(), folder.path()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_template_is_rendered_as_transformers_would_with_thinking_off() {
    let tokenizer = Tokenizer::from_file(published("tokenizer.json")).unwrap();
    let source = "{{ bos_token }}{{ strftime_now('%d %B %Y') }}
        {% for m in messages %}
            {% generation %}
{{ m.role.upper() }}: {{ m['content'] | trim }}{{ eos_token }}
            {%- endgeneration %}
        {% endfor %}
        {% if add_generation_prompt and not enable_thinking %}No thinking:{% endif %}";
    let template = ChatTemplate::new(Some(source), Some("<|im_start|>".into()), Some("<|endoftext|>".into())).unwrap();
    let vocabulary = Vocabulary::new(&tokenizer, template, 49_152).unwrap();
    let prompt = vocabulary.prompt(&ask("Hi {{ 1 }} \u{e000}0\u{e001}", 1).messages).unwrap();
    let decode = |tokens| tokenizer.decode(tokens, false).unwrap();
    assert_eq!(decode(&prompt.fixed), "<|im_start|>01 January 2026\nSYSTEM: Answer briefly.<|endoftext|>");
    assert_eq!(decode(&prompt.question), "USER: Hi {{ 1 }} \u{e000}0\u{e001}<|endoftext|>No thinking:");
    assert_eq!(Some(vocabulary.end_of_turn()), tokenizer.token_to_id("<|endoftext|>"));
}
