//! Exports a dataset: `selection` picks the rows, `redact` removes private paths and keys, and `job` picks the writer.

mod chat;
mod culture_fields;
mod excluded_text;
mod hub;
pub mod job;
pub mod mcq;
mod norms;
pub mod options;
mod phrasing;
pub mod redact;
pub mod selection;
mod tables;

pub use tables::Tabular;
