//! The stages that make and use a dataset. Start at [`dataset::Dataset::run`].

pub mod attest;
pub mod consolidate;
pub mod crawl;
pub mod dataset;
pub mod diff;
pub mod export;
pub mod import;
pub mod jobs;
pub mod matching;
pub mod recipe;
pub mod refresh;
pub mod review;
pub mod search;
pub mod verify;
