//! Plain types for what a dataset holds, and the gazetteer of cultures.

mod assertion;
mod claim;
mod concept;
mod culture;
mod digest;
mod gazetteer;
mod money;
mod name_book;
mod rejection;
pub mod words;

pub use assertion::{Assertion, one_line, spelling_key};
pub use claim::{Claim, Id, Member, ParseIdError};
pub use concept::concept_key;
pub use culture::{Culture, CultureKey, CultureKind};
pub use digest::{Digest, to_json};
pub use gazetteer::{Gazetteer, NameRule, RuleError};
pub use money::Usd;
pub use name_book::{NameBook, UserRule};
pub use rejection::Reason;
