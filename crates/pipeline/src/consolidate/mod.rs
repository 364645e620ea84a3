//! Turns raw assertions into claims. `pipeline` has the whole of it in one function.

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
