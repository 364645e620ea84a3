//! Turns raw assertions into claims. Start at [`Consolidation::run`].

mod aliases;
mod assemble;
mod concepts;
mod evidence;
mod forecast;
mod labels;
mod pipeline;
mod prior;
mod recipe;
mod reuse;
mod support;
mod ward;
pub mod wording;

pub use aliases::AliasHint;
pub use pipeline::{ConsolidateReport, Consolidation};
