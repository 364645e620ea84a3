//! Takes published datasets in, and writes this one out.
//!
//! In: `spool` checks a file, `placement` decides its claims' ids, and `adopt` stores it.
//! Out: `selection` hands the admitted rows, made `private`, to the writer that `job` picks.

pub mod adopt;
mod chat;
mod hub;
pub mod job;
pub mod mcq;
mod norms;
pub mod options;
mod phrasing;
mod placement;
pub mod private;
pub mod selection;
pub mod spool;
mod tables;
pub mod warning;
mod withheld;

pub use tables::Tabular;
