//! Decides whether statements about one culture say the same, the opposite, or neither.
//!
//! Embeddings propose pairs, DBSCAN gathers them into candidate groups, and a judge decides. [`Matcher::cluster`] makes
//! claims of statements, [`Matcher::align`] matches two sets of claims, and [`faithful`] checks summaries.

mod candidates;
mod cluster;
mod faithfulness;
#[cfg(test)]
mod fake_encoders;
pub mod linkage;
mod llm_judge;
mod local_models;
mod matcher;
pub mod neighbours;
pub mod pairs;
pub mod prompt;
pub mod restate;
mod sentence;
pub mod topics;
pub mod weights;
mod word_rules;

pub use cluster::{Clustering, Group, State, Wording};
pub use faithfulness::{Summary, faithful};
use folkways_core::Result;
pub use local_models::LocalModels;
pub use matcher::{Finding, Judge, Matcher, TwoSides};
use ndarray::Array2;
pub use sentence::{embed, is_english, stands_alone};
use serde::{Deserialize, Serialize};
pub use word_rules::by_wording;

/// A sentence, and the concept that it was filed under.
#[derive(Debug, Clone, Copy)]
pub struct Statement<'a> {
    pub concept: &'a str,
    pub text: &'a str,
    pub freq: u64,
}

/// Statements that may be compared with each other: those about one culture.
#[derive(Debug, Clone)]
pub struct Pool<'a> {
    pub culture: &'a str,
    pub statements: Vec<Statement<'a>>,
}

/// Two indices, the smaller first.
pub type Pair = (usize, usize);

fn ordered(a: usize, b: usize) -> Pair {
    (a.min(b), a.max(b))
}

/// The probabilities that two statements agree and that they conflict. The rest is that they are simply different.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Probabilities {
    pub same: f32,
    pub opposed: f32,
}

impl Probabilities {
    pub const SAME: Self = Self { same: 1.0, opposed: 0.0 };
    pub const OPPOSED: Self = Self { same: 0.0, opposed: 1.0 };

    pub fn related(self) -> f32 {
        self.same + self.opposed
    }
}

/// The embedder and the NLI model, behind a cache. Asking again for the same text costs no model work.
pub trait Encoders {
    /// One unit-length embedding for each text.
    fn embed(&mut self, texts: &[&str]) -> Result<Array2<f32>>;

    /// Log-probabilities of contradiction, entailment and neutrality for each premise and hypothesis.
    fn nli(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>>;

    /// How many times the usual batch size to ask for, to keep all workers busy.
    fn batch_scale(&self) -> usize {
        1
    }
}
