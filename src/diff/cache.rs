//! Where a comparison keeps what the local models computed, since it may write to neither dataset.

use std::fs;

use crate::error::Result;
use crate::models::cache_dir;
use crate::store::Store;

const FOLDER: &str = "diff";
/// A cache that has grown past this starts afresh.
const MOST_BYTES: u64 = 2 << 30;

/// The cache that comparisons share, or one in memory if that is unwanted, in use or unusable.
pub fn open(wanted: bool) -> Result<Store> {
    let folder = cache_dir().join(FOLDER);
    let shared = || {
        let store = Store::write(&folder).ok()?;
        let files = fs::read_dir(&folder).ok()?.filter_map(|file| file.ok()?.metadata().ok());
        if files.map(|file| file.len()).sum::<u64>() <= MOST_BYTES {
            return Some(store);
        }
        drop(store);
        fs::remove_dir_all(&folder).ok()?;
        Store::write(&folder).ok()
    };
    wanted.then(shared).flatten().map_or_else(Store::empty, Ok)
}
