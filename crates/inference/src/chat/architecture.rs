//! A network's dimensions, and the names and shapes of the tensors that they call for.

use folkways_core::setting::BASE_URL;
use serde::Deserialize;

/// The most tokens in a prompt and its reply, whatever the model allows. Longer ones are too slow on a CPU.
const MAX_CONTEXT: usize = 8192;
/// No real model comes near these, so a larger figure is a damaged file.
const MAX_LAYERS: usize = 256;
const MAX_DIMENSION: usize = 1 << 20;

pub const EMBEDDING: &str = "token_embd.weight";
pub const OUTPUT: &str = "output.weight";
pub const OUTPUT_NORM: &str = "output_norm.weight";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Llama,
    /// Llama with biases on queries, keys and values.
    Qwen2,
    /// Llama with queries and keys normalised head by head.
    Qwen3,
    /// Llama with some layers that ignore positions.
    SmolLm3,
    /// Llama with [`Multipliers`].
    Granite,
}

impl Family {
    const NAMES: [(&str, Self); 5] = [
        ("llama", Self::Llama),
        ("qwen2", Self::Qwen2),
        ("qwen3", Self::Qwen3),
        ("smollm3", Self::SmolLm3),
        ("granite", Self::Granite),
    ];

    pub fn named(name: &str) -> Result<Self, String> {
        Self::NAMES.iter().find(|known| known.0 == name).map(|known| known.1).ok_or_else(|| {
            format!(
                "its architecture is {name:?}, and the embedded runner knows {}. \
                 Run it in an OpenAI-compatible server and pass {BASE_URL}",
                Self::NAMES.map(|known| known.0).join(", ")
            )
        })
    }

    /// The layers without rotary positions, where the model's settings do not list them.
    pub fn unrotated_layers(self, layers: usize) -> Vec<usize> {
        (3..layers.min(MAX_LAYERS)).step_by(4).filter(|_| self == Self::SmolLm3).collect()
    }
}

/// Constant factors, by their names in `config.json`. Each is 1 unless it is given, but for that of attention.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct Multipliers {
    pub embedding_multiplier: Option<f32>,
    pub residual_multiplier: Option<f32>,
    pub attention_multiplier: Option<f32>,
    /// It divides.
    pub logits_scaling: Option<f32>,
}

/// Which two values of a head a position rotates together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RotaryPairs {
    /// One from each half.
    Halves,
    /// Adjacent ones. GGUF files, but for Qwen's, reorder their rows for this.
    Neighbours,
}

#[derive(Debug, Clone)]
pub struct Architecture {
    pub family: Family,
    pub layers: usize,
    pub width: usize,
    pub feed_forward_width: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub head_width: usize,
    pub vocabulary: usize,
    pub context: usize,
    pub norm_epsilon: f32,
    pub rotary_base: f32,
    pub rotary_pairs: RotaryPairs,
    pub unrotated_layers: Vec<usize>,
    pub multipliers: Multipliers,
    /// The embedding doubles as the output matrix.
    pub tied_output: bool,
}

/// One tensor that the network needs.
#[derive(Debug, Clone)]
pub struct TensorSpec {
    /// Its name in GGUF files, which is also its name here.
    pub name: String,
    /// Its name in safetensors files.
    pub hub_name: String,
    pub shape: Vec<usize>,
}

impl Architecture {
    /// Refuses dimensions that the network could not run, and bounds the context.
    pub fn checked(self) -> Result<Self, String> {
        let sizes = [self.width, self.feed_forward_width, self.heads, self.key_heads, self.head_width, self.vocabulary];
        let sound = sizes.iter().all(|size| (1..=MAX_DIMENSION).contains(size))
            && (1..=MAX_LAYERS).contains(&self.layers)
            && self.context > 0
            && self.heads.is_multiple_of(self.key_heads)
            && self.head_width.is_multiple_of(super::attention::HEAD_WIDTH_STEP)
            && self.norm_epsilon > 0.0
            && self.rotary_base > 0.0;
        if !sound {
            return Err(format!("the embedded runner cannot run these dimensions: {self:?}"));
        }
        Ok(Self { context: self.context.min(MAX_CONTEXT), ..self })
    }

    /// Radians a position for each rotated pair, before any scaling.
    pub fn rotary_frequencies(&self) -> Vec<f32> {
        let pairs = self.head_width / 2;
        (0..pairs).map(|pair| self.rotary_base.powf(-(pair as f32) / pairs as f32)).collect()
    }

    pub fn parameters(&self) -> usize {
        self.tensors().iter().map(|tensor| tensor.shape.iter().product::<usize>()).sum()
    }

    pub fn tensors(&self) -> Vec<TensorSpec> {
        let (width, inner) = (self.width, self.feed_forward_width);
        let (queries, keys) = (self.heads * self.head_width, self.key_heads * self.head_width);
        let mut tensors = Vec::new();
        let mut add = |name: &str, hub_name: &str, shape: &[usize]| {
            tensors.push(TensorSpec { name: name.to_owned(), hub_name: hub_name.to_owned(), shape: shape.to_vec() });
        };
        add(EMBEDDING, "model.embed_tokens.weight", &[self.vocabulary, width]);
        add(OUTPUT_NORM, "model.norm.weight", &[width]);
        if !self.tied_output {
            add(OUTPUT, "lm_head.weight", &[self.vocabulary, width]);
        }
        for layer in 0..self.layers {
            let mut add = |name: &str, hub_name: &str, shape: &[usize]| {
                add(&format!("blk.{layer}.{name}"), &format!("model.layers.{layer}.{hub_name}"), shape);
            };
            add("attn_norm.weight", "input_layernorm.weight", &[width]);
            add("attn_q.weight", "self_attn.q_proj.weight", &[queries, width]);
            add("attn_k.weight", "self_attn.k_proj.weight", &[keys, width]);
            add("attn_v.weight", "self_attn.v_proj.weight", &[keys, width]);
            add("attn_output.weight", "self_attn.o_proj.weight", &[width, queries]);
            add("ffn_norm.weight", "post_attention_layernorm.weight", &[width]);
            add("ffn_gate.weight", "mlp.gate_proj.weight", &[inner, width]);
            add("ffn_up.weight", "mlp.up_proj.weight", &[inner, width]);
            add("ffn_down.weight", "mlp.down_proj.weight", &[width, inner]);
            if self.family == Family::Qwen2 {
                add("attn_q.bias", "self_attn.q_proj.bias", &[queries]);
                add("attn_k.bias", "self_attn.k_proj.bias", &[keys]);
                add("attn_v.bias", "self_attn.v_proj.bias", &[keys]);
            }
            if self.family == Family::Qwen3 {
                add("attn_q_norm.weight", "self_attn.q_norm.weight", &[self.head_width]);
                add("attn_k_norm.weight", "self_attn.k_norm.weight", &[self.head_width]);
            }
        }
        tensors
    }
}

impl TensorSpec {
    pub fn check_shape(&self, found: &[usize]) -> Result<(), String> {
        if found == self.shape {
            return Ok(());
        }
        Err(format!("its tensor {} has shape {found:?}, but its settings call for {:?}", self.name, self.shape))
    }
}
