//! Reading what a model or its service sent back.

pub mod completion;
pub mod confidence;
pub mod fault;
pub mod json_items;
mod label;
pub mod normalise;
pub mod outcome;
pub mod parse_breaker;
pub mod voting;
