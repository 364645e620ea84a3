//! Turns raw assertions into claims.

pub mod topic;
