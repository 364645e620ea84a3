//! Serves a dataset: to people in a browser, and to agents over the Model Context Protocol.

pub mod explorer;
pub mod mcp;
