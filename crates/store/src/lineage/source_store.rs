//! Read-only access to the source of a refresh or a merge. It changes no byte in that folder, and adds no file.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use folkways_core::{Error, ErrorKind, Result};
use rusqlite::{Connection, OpenFlags};

use crate::{APPLICATION_ID, BUSY_TIMEOUT, MIGRATIONS, STORE_FILE, Store, migrate_in_memory};

pub struct SourceStore {
    store: Store,
    pub folder: PathBuf,
    /// The file's size and modification time, if it is read without a lock and so could change meanwhile.
    unlocked_stamp: Option<(u64, SystemTime)>,
}

impl SourceStore {
    pub fn open(folder: &Path) -> Result<Self> {
        Store::require_named(folder)?;
        let file = folder.join(STORE_FILE);
        let (before, log) = (stamp(&file), fs::metadata(folder.join(format!("{STORE_FILE}-wal"))).ok());
        let opened = |store, unlocked_stamp| Self { store, folder: folder.to_owned(), unlocked_stamp };
        // A write-ahead log means that the store is in use, or that its last writer was killed.
        if let Some(store) = log.as_ref().and_then(|_| connect(&file, "readonly_shm=1")) {
            return Ok(opened(store, None));
        }
        let untouched = match log {
            Some(log) if log.len() > 0 => connect(&file, "mode=ro").map(|store| opened(store, None)),
            _ => connect(&file, "immutable=1").map(|store| opened(store, before)),
        };
        // If neither worked, open it normally to get a useful error.
        untouched.map_or_else(|| Ok(opened(Store::read(folder)?, None)), Ok)
    }

    /// Fails if the store changed while it was being read without a lock.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.unlocked_stamp.is_none() || self.unlocked_stamp == stamp(&self.folder.join(STORE_FILE)) {
            return Ok(());
        }
        let folder = self.folder.display();
        let message =
            format!("{folder} changed while it was being read. Run the same command again; nothing is paid for twice");
        Err(Error::new(ErrorKind::Busy, message))
    }
}

impl Deref for SourceStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(file).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// `None` unless it is a store of a known format that can be read in this way.
fn connect(file: &Path, parameter: &str) -> Option<Store> {
    let url = url::Url::from_file_path(file.canonicalize().ok()?).ok()?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let db = Connection::open_with_flags(format!("{url}?{parameter}"), flags).ok()?;
    db.busy_timeout(BUSY_TIMEOUT).and_then(|()| db.execute_batch("BEGIN")).ok()?;
    let sql = "SELECT * FROM pragma_application_id, pragma_user_version";
    let (application, format): (i32, usize) = db.query_row(sql, [], |row| row.try_into()).ok()?;
    let is_known = application == APPLICATION_ID && (1..=MIGRATIONS.len()).contains(&format);
    (is_known && migrate_in_memory(&db, format).is_ok()).then_some(Store { db, _lock: None })
}
