//! Turns raw assertions into claims.

pub mod concept_names;
pub mod concepts;
mod density;
#[cfg(test)]
mod fake_meaning;
pub mod hearing;
mod linkage;
pub mod local_judge;
mod neighbours;
pub mod pairs;
mod restate;
pub mod topic;
pub mod vector_judge;
pub mod weights;
pub mod wording;
pub mod words;
