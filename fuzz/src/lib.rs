//! Fuzz targets for the parsers.

#![cfg(unix)]

mod growth;
mod targets;

use std::env;
use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| targets::named(&env::var("TARGET").unwrap_or_default()));
static STRETCH: LazyLock<bool> = LazyLock::new(|| env::var_os("STRETCH").is_some());

/// Feeds one input to the parser that `TARGET` names.
pub fn run(bytes: &[u8]) {
    if *STRETCH { growth::check(*TARGET, bytes) } else { TARGET(bytes) }
}
