//! The fitted weights and thresholds of `config/judges.toml`, and the logistic model that applies them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Probabilities;

/// The text of the weights. Results that are kept between runs depend on it.
pub const SOURCE: &str = include_str!("../../../../config/judges.toml");

pub static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("config/judges.toml is compiled in and tested"));

/// All that `benches/fit` fits.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Weights {
    pub thresholds: Thresholds,
    /// Judges two statements by their vectors and words.
    pub unread: Model,
    /// Judges two statements that the NLI model has read.
    pub read: Model,
}

/// The average chance at which two groups join or are linked.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Thresholds {
    pub same: f32,
    pub conflict: f32,
}

/// A named measurement of a pair.
pub type Feature = (&'static str, f32);

/// For each feature, in order: its name and what it adds to the log-odds of "same" and of "opposed" over "different".
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Model {
    pub terms: Vec<(String, f32, f32)>,
}

impl Model {
    pub fn predict(&self, features: &[Feature]) -> Probabilities {
        debug_assert!(
            self.terms.iter().map(|term| term.0.as_str()).eq(features.iter().map(|feature| feature.0)),
            "the features have changed: run `cargo bench --bench fit`"
        );
        let (mut same, mut opposed) = (0.0f32, 0.0f32);
        for ((_, for_same, for_opposed), (_, value)) in self.terms.iter().zip(features) {
            same += for_same * value;
            opposed += for_opposed * value;
        }
        let top = same.max(opposed).max(0.0);
        let [same, opposed, different] = [same, opposed, 0.0].map(|odds| (odds - top).exp());
        let whole = same + opposed + different;
        Probabilities { same: same / whole, opposed: opposed / whole }
    }
}
