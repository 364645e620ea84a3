//! Drives the real binary, against a stand-in service on loopback and with the real local models.

mod batch;
mod budget;
mod consolidation;
mod crawl;
mod dialogue;
mod diff;
mod embedded;
mod explorer;
mod exports;
mod failures;
mod files;
mod mcp;
mod merge;
mod published;
mod refresh;
mod resume;
mod review;
mod search;
mod support;
mod verify;
