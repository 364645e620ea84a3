//! Finds and runs the models that work in process: embedder, stance checker and chat model.

mod error;
mod hub;
mod prompt;

pub use error::ModelError;
pub use prompt::{Message, Role, Shape};
