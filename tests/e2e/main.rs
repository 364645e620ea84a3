//! Drives the real binary, against a stand-in service on loopback and with the real local models.

mod consolidation;
mod embedded;
mod files;
mod support;
