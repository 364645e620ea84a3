//! Drives the real binary, against a stand-in service on loopback and with the real local models.

mod batch;
mod budget;
mod consolidation;
mod crawl;
mod embedded;
mod failures;
mod files;
mod resume;
mod support;
