//! Imports a file: `spool` validates it, `claim_ids` assigns its claims' ids, and `save` stores it.

mod claim_ids;
pub mod save;
pub mod spool;
pub mod warning;
