//! Finds and runs the models that work in process: embedder, stance checker and chat model.

mod chat;
mod error;
mod hub;
mod prompt;

pub use chat::{ChatModel, Completion, DEFAULT_CHAT_MODEL, Generation};
pub use error::ModelError;
pub use prompt::{Message, Role, Shape};
