//! The coverage audit.
