//! Turns raw assertions into claims. `pipeline` has the whole of it in one function.

mod assemble;
mod claims_prompt;
pub mod concept_names;
pub mod concepts;
mod cut;
mod density;
mod evidence;
#[cfg(test)]
mod fake_meaning;
mod grouping;
mod hearing;
mod judges;
mod linkage;
pub mod local_judge;
mod local_models;
mod model_judge;
mod naming;
mod neighbours;
pub mod pairs;
mod pipeline;
mod prior;
mod restate;
mod ruling;
pub mod topic;
pub mod vector_judge;
mod ward;
pub mod weights;
mod wording;

pub use pipeline::{ConsolidateReport, Consolidation};
