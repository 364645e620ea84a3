//! The audit of a model's writing.
