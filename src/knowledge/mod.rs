//! Plain types for what a dataset holds, and the gazetteer of cultures.

mod assertion;

pub use assertion::{Assertion, spelling_key};
