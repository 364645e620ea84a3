//! Finds and runs the models that work in process: embedder, stance checker and chat model.

mod chat;
mod embedder;
mod encoder_input;
mod error;
mod hub;
pub mod net;
mod nli;
mod onnx_runtime;
mod prompt;

pub use chat::{ChatModel, Completion, DEFAULT_CHAT_MODEL, Generation, TokenChance, WrittenToken};
pub use embedder::Embedder;
pub use error::ModelError;
pub use folkways_core::DEFAULT_EMBEDDER;
pub use hub::{cache_dir, model_file};
pub use nli::{DEFAULT_NLI_MODEL, NliModel};
pub use prompt::{Message, Role, Shape};
