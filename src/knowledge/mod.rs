//! Plain types for what a dataset holds, and the gazetteer of cultures.

mod assertion;
mod claim;
mod concept;
mod culture;
mod digest;
mod gazetteer;
mod interval;
mod model_name;
mod money;
mod name_book;
mod region;
mod rejection;
mod trust;
mod verdict;
pub mod words;

pub use assertion::{Assertion, one_line, spelling_key};
pub use claim::{Claim, Id, Member, ParseIdError};
pub use concept::concept_key;
pub use culture::{Culture, CultureKey, CultureKind};
pub use digest::{Digest, to_json};
pub use gazetteer::{Gazetteer, NameRule, RuleError};
pub use interval::Share;
pub use model_name::public_model_name;
pub use money::Usd;
pub use name_book::{NameBook, UserRule};
pub use region::Region;
pub use rejection::Reason;
pub use trust::{Basis, Flag, Review, ReviewState, Scores};
pub use verdict::{Action, Verdict, apply_verdicts, decisions, standing};
