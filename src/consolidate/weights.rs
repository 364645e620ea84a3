//! The fitted weights and thresholds of `config/judges.toml`, and the logistic model that applies them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// The text of the weights. Results that are kept between runs depend on it.
pub const SOURCE: &str = include_str!("../../config/judges.toml");

pub static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("config/judges.toml is compiled in and tested"));

/// All that `benches/fit` fits.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Weights {
    pub thresholds: Thresholds,
    /// Judges two names of concepts.
    pub names: Model,
    /// Judges two statements by their vectors and words.
    pub unread: Model,
    /// Judges two statements that the NLI model has read.
    pub read: Model,
    /// Judges two statements again, knowing how each stands to the rest of their topic.
    pub context: Model,
}

/// The average chance at which two groups join or are linked.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Thresholds {
    pub same_concept: f64,
    pub same_by_vectors: f64,
    /// For the local judge in a small topic.
    pub same_claim: f64,
    /// For the local judge in a large topic, where it knows less about each pair.
    pub same_in_rounds: f64,
    pub conflict: f64,
    /// The most statements in a small topic.
    pub small_topic: usize,
}

/// A named measurement of a pair.
pub type Feature = (&'static str, f32);

/// For each feature, in order: its name and what it adds to the log-odds of "same" and of "opposed" over "different".
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Model {
    pub terms: Vec<(String, f32, f32)>,
}

/// How two texts are likely to stand to each other. The rest is the chance that they are simply different.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Chances {
    pub same: f32,
    pub opposed: f32,
}

impl Chances {
    pub fn related(self) -> f32 {
        self.same + self.opposed
    }
}

impl Model {
    pub fn chances(&self, features: &[Feature]) -> Chances {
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
        Chances { same: same / whole, opposed: opposed / whole }
    }
}
