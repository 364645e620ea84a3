//! Folkways distils cultural knowledge out of language models.

pub mod consolidate;
pub mod control;
pub mod formats;
pub mod knowledge;
pub mod models;
pub mod net;
