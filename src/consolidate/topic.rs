//! What a judge is given and what it answers.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// The distinct statements about one concept in one culture.
#[derive(Debug, Clone)]
pub struct Topic<'a> {
    pub concept: &'a str,
    /// The culture's usual name.
    pub culture: &'a str,
    /// In the order of their spelling, so that the order in which rows came changes nothing.
    pub statements: Vec<Statement<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Statement<'a> {
    pub text: &'a str,
    pub freq: u64,
}

/// How a topic's statements fall into claims.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    /// Positions in the topic's statements. Each is in exactly one group.
    pub groups: Vec<Vec<usize>>,
    /// Positions in `groups` of claims that contradict each other, the smaller first.
    pub conflicts: Vec<(usize, usize)>,
}

/// The local models, behind a cache. Asking again for the same text costs no model work.
pub trait Meaning {
    type Error;

    /// One unit vector a row, in the order of `texts`.
    fn vectors(&mut self, texts: &[&str]) -> Result<Array2<f32>, Self::Error>;

    /// Log-probabilities of contradiction, entailment and neutrality for each premise and hypothesis.
    fn readings(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>, Self::Error>;
}
