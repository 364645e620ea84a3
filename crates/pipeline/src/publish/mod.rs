//! Imports files into a dataset, and exports it.
//!
//! Import: `spool` validates a file, `placement` assigns its claims' ids, and `adopt` stores it. Export: `selection`
//! picks the rows, `private` redacts them, and `job` picks the writer.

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
