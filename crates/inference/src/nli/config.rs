//! An NLI model's `config.json`, and whether it describes a network that we can run.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::encoder::matmul::PANEL;

/// The order of a result's three log-probabilities.
const LABELS: [&str; 3] = ["contradiction", "entailment", "neutral"];
const MAX_POSITIONS: usize = 1 << 16;

/// Absent fields become values that [`Config::check`] refuses, unless DeBERTa-v3 leaves them out too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub vocab_size: usize,
    pub layer_norm_eps: f32,
    pub position_buckets: usize,
    max_position_embeddings: usize,
    max_relative_positions: i64,
    model_type: String,
    hidden_act: String,
    pooler_hidden_act: Option<String>,
    norm_rel_ebd: String,
    pos_att_type: Option<PositionTerms>,
    position_biased_input: Option<bool>,
    relative_attention: bool,
    share_att_key: bool,
    type_vocab_size: usize,
    conv_kernel_size: usize,
    id2label: BTreeMap<usize, String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum PositionTerms {
    Listed(Vec<String>),
    Joined(String),
}

impl PositionTerms {
    fn has(&self, term: &str) -> bool {
        match self {
            Self::Listed(terms) => terms.iter().any(|listed| listed == term),
            Self::Joined(terms) => terms.contains(term),
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), String> {
        if self.model_type != "deberta-v2" {
            return Err(format!("its type is {:?}, and an NLI model must be a DeBERTa-v3", self.model_type));
        }
        let in_panels = |size: usize| size > 0 && size.is_multiple_of(PANEL);
        let heads = self.num_attention_heads;
        let settings = [
            ("hidden_size", heads > 0 && self.hidden_size.is_multiple_of(heads) && in_panels(self.head_size())),
            ("intermediate_size", in_panels(self.intermediate_size)),
            ("num_hidden_layers", self.num_hidden_layers > 0),
            ("layer_norm_eps", self.layer_norm_eps > 0.0),
            ("position_buckets", (2..=self.farthest().min(MAX_POSITIONS)).contains(&self.position_buckets)),
            ("hidden_act", self.hidden_act == "gelu"),
            ("pooler_hidden_act", self.pooler_hidden_act.as_ref().is_none_or(|name| name == "gelu")),
            ("norm_rel_ebd", self.norm_rel_ebd == "layer_norm"),
            ("pos_att_type", self.pos_att_type.as_ref().is_some_and(|terms| terms.has("c2p") && terms.has("p2c"))),
            ("position_biased_input", self.position_biased_input == Some(false)),
            ("relative_attention", self.relative_attention),
            ("share_att_key", self.share_att_key),
            ("type_vocab_size", self.type_vocab_size == 0),
            ("conv_kernel_size", self.conv_kernel_size == 0),
        ];
        match settings.iter().find(|(_, supported)| !supported) {
            Some((name, _)) => Err(format!("{name} in its config.json is not that of a DeBERTa-v3")),
            None => Ok(()),
        }
    }

    /// Which of the classifier's outputs are contradiction, entailment and neutral.
    pub fn label_order(&self) -> Result<[usize; 3], String> {
        let find = |label| (0..3).find(|id| self.id2label.get(id).is_some_and(|name| name.eq_ignore_ascii_case(label)));
        match LABELS.map(find) {
            [Some(contradiction), Some(entailment), Some(neutral)] => Ok([contradiction, entailment, neutral]),
            _ => Err(format!("its labels are {:?}, and an NLI model needs {LABELS:?}", self.id2label.values())),
        }
    }

    pub fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    /// The position embedding for a query `distance` tokens after its key. Far distances share rows, by logarithm.
    pub fn position_row(&self, distance: isize) -> usize {
        let buckets = self.position_buckets as isize;
        let exact = (buckets / 2) as f32;
        let mut bucket = distance.abs() as f32;
        if bucket > exact {
            let reach = ((self.farthest() - 1) as f32 / exact).ln();
            bucket = ((bucket / exact).ln() / reach * (exact - 1.0)).ceil() + exact;
        }
        (buckets + distance.signum() * bucket as isize).clamp(0, 2 * buckets - 1) as usize
    }

    fn farthest(&self) -> usize {
        usize::try_from(self.max_relative_positions).ok().filter(|&set| set > 0).unwrap_or(self.max_position_embeddings)
    }
}
