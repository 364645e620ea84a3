//! Studies on top of a dataset: norms in conversations, grounded dialogue, and audits.

pub mod audit;
pub mod dialogue;
pub mod norms;
