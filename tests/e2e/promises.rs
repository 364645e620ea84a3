//! What a release promises to keep: the library's API, the flags, the output fields and the store.
//!
//! Each file in `tests/promises` lists one thing a line. Lines are added, and never changed or removed.

mod api;
mod fields;
mod flags;
pub mod stores;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// With this variable set, what is new is added to the lists.
const ADD: &str = "FOLKWAYS_PROMISE";

fn in_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

#[track_caller]
fn hold(list: &str, found: BTreeSet<String>) {
    let file = in_tests("promises").join(list);
    let promised = BTreeSet::from_iter(fs::read_to_string(&file).unwrap().lines().map(str::to_owned));
    let broken = Vec::from_iter(promised.difference(&found));
    assert!(broken.is_empty(), "programs may rely on these, so bring them back: {broken:#?}");
    if std::env::var_os(ADD).is_some() {
        return fs::write(file, String::from_iter(found.iter().map(|line| format!("{line}\n")))).unwrap();
    }
    let new = Vec::from_iter(found.difference(&promised));
    assert!(new.is_empty(), "if these are to be kept for good, run the test with {ADD}=1: {new:#?}");
}
