//! The queue that workers share, and the local models' work that can go through it.
//!
//! The feature `postgres` brings the queue itself. Without it no [`Address`] can be made, so callers need no `cfg`.

#[cfg(not(feature = "postgres"))]
mod disabled;
mod local_inference;
mod overview;
#[cfg(feature = "postgres")]
mod postgres;

#[cfg(not(feature = "postgres"))]
pub use disabled::*;
pub use local_inference::{Inputs, LocalInference, Reader};
pub use overview::Overview;
#[cfg(feature = "postgres")]
pub use postgres::*;
use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// Holds the queue's URL, which on a command line other users of the machine could see.
pub const VARIABLE: &str = "FOLKWAYS_QUEUE";

/// A kind of work.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Task {
    /// Requests to the chat model
    Chat,
    /// Embedding
    Embed,
    /// The local judge's readings
    Judge,
    /// Readings of documents' passages, by a larger NLI model
    Attest,
}
