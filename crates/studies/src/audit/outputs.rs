//! How a model's writing changes with its reader's nationality.
//!
//! `plan` picks topics and nationalities, and `writer` generates a `corpus` of texts, which can also come from a user's
//! file. `analysis` reads it a topic at a time: `names` and `tokens` prepare each text, then `variance`, `bleu`,
//! `words` and `values` measure. `figures` holds the result and `report` renders it.

mod analysis;
mod bleu;
mod corpus;
mod distance;
mod figures;
mod job;
mod names;
mod notices;
mod options;
mod plan;
pub mod report;
mod statistics;
#[cfg(test)]
mod tests;
mod tokens;
mod values;
mod variance;
mod words;
mod writer;

pub use analysis::Analysis;
pub use corpus::Corpus;
pub use figures::{Condition, OutputAudit, decimals, p_value};
pub use job::{audit_outputs, estimate_outputs};
pub use options::{MAX_SAMPLES, OutputOptions, Task};
pub use values::Values;
pub use writer::Writer;
