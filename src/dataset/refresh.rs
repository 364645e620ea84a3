//! Asks an old dataset's questions of a new model.

pub use crate::store::lineage::{Recheck, RecheckVerdict};
