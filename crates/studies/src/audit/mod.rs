//! Audits of a dataset and of a model. Each gives figures and a report.

pub mod answers;
pub mod coverage;
pub mod gold;
pub mod outputs;
pub mod questions;
pub mod recall;
pub mod topics;
pub mod value_table;
