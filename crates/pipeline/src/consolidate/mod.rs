//! Turns raw assertions into claims. Start at [`Consolidation::run`].

mod aliases;
mod assemble;
mod concepts;
mod consolidation;
mod details;
mod evidence;
mod forecast;
mod labels;
mod previous_claims;
mod recipe;
pub mod regroup;
mod reuse;
pub mod summaries;
mod supporting_models;
mod ward;

pub use aliases::AliasHint;
pub use consolidation::{ConsolidateReport, Consolidation};
