//! The cache for a comparison's model results, since it may write to neither dataset.

use std::fs;
use std::path::PathBuf;

use folkways_core::{Digest, Result};
use folkways_inference::cache_dir;
use folkways_store::Store;
use tempfile::TempDir;

const FOLDER: &str = "diff";
/// A cache that has grown past this starts afresh.
const MAX_BYTES: u64 = 2 << 30;

pub struct Cache {
    pub store: Store,
    /// Removed once the store is closed.
    _temporary: Option<TempDir>,
}

/// The folder for the LLM's replies about these two datasets, and their cost. It is never cleared, since they were paid
/// for.
pub fn replies_folder(stores: [&Store; 2]) -> Result<PathBuf> {
    let pair = Digest::of([stores[0].lineage().dataset_id()?, stores[1].lineage().dataset_id()?]);
    Ok(cache_dir().join("diff-replies").join(pair.to_string()))
}

/// The cache that comparisons share, or a temporary one if that is unwanted, in use or unusable.
pub fn open(wanted: bool) -> Result<Cache> {
    let folder = cache_dir().join(FOLDER);
    let shared = || {
        let store = Store::write(&folder).ok()?;
        let files = fs::read_dir(&folder).ok()?.filter_map(|file| file.ok()?.metadata().ok());
        if files.map(|file| file.len()).sum::<u64>() <= MAX_BYTES {
            return Some(store);
        }
        drop(store);
        fs::remove_dir_all(&folder).ok()?;
        Store::write(&folder).ok()
    };
    if let Some(store) = wanted.then(shared).flatten() {
        return Ok(Cache { store, _temporary: None });
    }
    // On disk if possible, since a large comparison's embeddings would take much memory.
    let temporary = TempDir::new().ok();
    let store = temporary.as_ref().and_then(|folder| Store::write(folder.path()).ok()).map_or_else(Store::empty, Ok)?;
    Ok(Cache { store, _temporary: temporary })
}
