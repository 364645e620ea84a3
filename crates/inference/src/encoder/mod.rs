//! The parts that the text encoders share.

pub mod activation;
pub mod input;
pub mod matmul;
pub mod weights;
