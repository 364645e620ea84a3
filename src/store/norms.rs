//! Norms and their sources.
