//! Audits of a dataset and of a model. Each gives figures and a report.

pub mod answers;
pub mod coverage;
pub mod outputs;
pub mod questions;
pub mod recall;
