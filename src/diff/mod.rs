//! Compares two datasets: which claims were kept, added, dropped and contradicted.

pub mod matching;
pub mod side;
