//! Takes published datasets in, and writes this one out.

pub mod adopt;
mod placement;
pub mod spool;
pub mod warning;
