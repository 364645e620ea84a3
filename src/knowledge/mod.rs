//! Plain types for what a dataset holds, and the gazetteer of cultures.

mod assertion;
mod culture;
mod gazetteer;

pub use assertion::{Assertion, spelling_key};
pub use culture::{Culture, CultureKey, CultureKind};
pub use gazetteer::{Gazetteer, NameRule, RuleError};
