//! Drives the real binary, against a stand-in service on loopback and with the real local models.

mod audit_coverage;
mod audit_outputs;
mod audit_questions;
mod batch;
mod budget;
mod commands;
mod consolidation;
mod crawl;
mod dialogue;
mod diff;
mod embedded;
mod explorer;
mod exports;
mod failures;
mod files;
mod keys;
mod manual;
mod mcp;
mod merge;
mod norms;
mod obliging;
mod output_fields;
mod prices;
mod published;
#[cfg(feature = "queue")]
mod queue;
mod recipe;
mod refresh;
mod resume;
mod review;
mod saved_files;
mod search;
mod splits;
mod stores;
mod support;
mod verify;
