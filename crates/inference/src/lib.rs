//! Finds and runs the models that work in process: embedders, NLI model and chat model.

#[cfg_attr(not(feature = "embedded-llm"), path = "chat_disabled.rs")]
mod chat;
mod embedder;
mod encoder;
mod error;
mod generation;
mod hub;
mod mpnet;
pub mod net;
mod nli;
mod onnx_runtime;
mod prompt;
pub mod simd;
mod tiles;

pub use chat::ChatModel;
pub use embedder::Embedder;
pub use error::ModelError;
pub use folkways_core::DEFAULT_EMBEDDER;
pub use generation::{CHAT_BATCH, Completion, DEFAULT_CHAT_MODEL, GeneratedToken, Generation, TokenLogprob};
pub use hub::{cache_dir, model_file};
pub use mpnet::{SEARCH_EMBEDDER, SearchEmbedder};
pub use nli::{DEFAULT_NLI_MODEL, NliModel, SOURCE_NLI_MODEL};
pub use prompt::{Message, Role, Shape};
