//! Turns raw assertions into claims. `pipeline` has the whole of it in one function.

mod assemble;
mod claims_prompt;
pub mod concept_names;
pub mod concepts;
mod cut;
mod density;
pub(crate) mod evidence;
#[cfg(test)]
mod fake_meaning;
pub(crate) mod grouping;
mod hearing;
mod judges;
mod linkage;
pub mod local_judge;
pub(crate) mod local_models;
pub(crate) mod loose;
mod model_judge;
mod naming;
pub(crate) mod neighbours;
pub mod pairs;
mod pipeline;
mod prior;
pub(crate) mod restate;
mod ruling;
mod support;
pub mod topic;
pub mod vector_judge;
mod ward;
pub mod weights;
mod wording;

pub use pipeline::{ConsolidateReport, Consolidation};
