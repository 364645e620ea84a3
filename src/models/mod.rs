//! Finds and runs the models that work in process: embedder, stance checker and chat model.

mod chat;
mod embedder;
mod encoder_input;
mod error;
mod hub;
mod onnx_runtime;
mod prompt;
mod stance;

pub use chat::{ChatModel, Completion, DEFAULT_CHAT_MODEL, Generation, TokenChance, WrittenToken};
pub use embedder::{DEFAULT_EMBEDDER, Embedder};
pub use error::ModelError;
pub use hub::{cache_dir, model_file};
pub use prompt::{Message, Role, Shape};
pub use stance::{DEFAULT_STANCE_MODEL, StanceChecker};
