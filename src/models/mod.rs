//! Finds and runs the models that work in process: embedder, stance checker and chat model.

mod embedder;
mod encoder_input;
mod error;
mod hub;
mod onnx_runtime;
mod prompt;
mod stance;

pub use embedder::{DEFAULT_EMBEDDER, Embedder};
pub use error::ModelError;
pub use prompt::{Message, Role, Shape};
pub use stance::{DEFAULT_STANCE_MODEL, StanceChecker};
