//! The dataset's SQLite store: opening, locking, migrating and transactions. Queries are grouped in [`tables`].

mod accounts;
mod assessments;
pub mod attestations;
mod batches;
mod changes;
mod claim_counts;
mod claims;
mod columns;
pub mod data_card;
pub mod details;
mod evidence;
pub mod explorer;
pub mod imports;
mod inference_cache;
pub mod lineage;
pub mod norms;
mod queued;
mod raw;
mod recipe;
pub mod regroupings;
mod replies;
pub mod samples;
pub mod search;
pub mod tables;
mod unpriced;
mod verdicts;
pub mod verifications;
mod views;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use accounts::{Account, Reasoning, ReservedSpend};
pub use assessments::{Assessments, Revision};
pub use batches::OpenBatch;
pub use claims::{ClaimRow, MemberRow, RecipeId, StoredClaim};
use columns::Json;
use folkways_core::setting::DATASET;
use folkways_core::{Error, ErrorKind, Result};
pub use raw::{Answer, FilterId, Kept, Mention, NameId};
pub use replies::{Asked, NewReply, OriginId, Purpose, ReplyId, Setup, SetupId, Usage};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use views::{FailedRequest, RawAssertion, RejectedAssertion, ReplyRecord, Source, Status};

const STORE_FILE: &str = "store.sqlite";
const LOCK_FILE: &str = "store.lock";
/// "Folk" in ASCII.
const APPLICATION_ID: i32 = 0x466f_6c6b;
/// Entry `n` takes a store from format `n` to `n + 1`. A released entry is never edited.
///
/// Entries after the first only create and fill tables, so that a reader can apply them as temporary tables.
const MIGRATIONS: [&str; 2] = [
    concat!(
        include_str!("schema/core.sql"),
        include_str!("schema/queue.sql"),
        include_str!("schema/verify.sql"),
        include_str!("schema/review.sql"),
        include_str!("schema/lineage.sql"),
        include_str!("schema/published.sql"),
        include_str!("schema/norms.sql"),
    ),
    concat!(
        include_str!("schema/format-2/concepts.sql"),
        include_str!("schema/format-2/details.sql"),
        include_str!("schema/format-2/recipe.sql"),
        include_str!("schema/format-2/review.sql"),
        include_str!("schema/format-2/sources.sql"),
    ),
];
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Store {
    db: Connection,
    /// Held while this process is the dataset's one writer. The system lets go of it if we are killed.
    _lock: Option<File>,
}

impl Store {
    pub fn file(folder: &Path) -> PathBuf {
        folder.join(STORE_FILE)
    }

    /// `None` for a store in memory.
    pub fn folder(&self) -> Option<&Path> {
        Path::new(self.db.path().filter(|path| !path.is_empty())?).parent()
    }

    pub fn exists(folder: &Path) -> bool {
        Self::file(folder).is_file()
    }

    /// Whether `file` is the store in `folder`, or one of the files that SQLite keeps beside it.
    pub fn owns(folder: &Path, file: &Path) -> bool {
        let (Ok(store), Ok(file)) = (folder.join(STORE_FILE).canonicalize(), file.canonicalize()) else { return false };
        let ending = file.as_os_str().as_encoded_bytes().strip_prefix(store.as_os_str().as_encoded_bytes());
        matches!(ending, Some(b"" | b"-wal" | b"-shm"))
    }

    /// Opens the store as its one writer, creating it if need be.
    pub fn write(folder: &Path) -> Result<Self> {
        if Self::exists(folder) {
            // A store that we cannot use is refused before anything in its folder is touched.
            connect(folder)?;
        }
        let cannot_write = |error: std::io::Error| {
            Error::storage(format!("cannot write to {}: {error}", folder.display())).with_source(error)
        };
        fs::create_dir_all(folder).map_err(cannot_write)?;
        let lock = File::options().create(true).append(true).open(folder.join(LOCK_FILE)).map_err(cannot_write)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(cannot_write(error)),
            Err(TryLockError::WouldBlock) => {
                let message = format!(
                    "{} is in use: another folkways command is writing to it. \
                     Wait for that one to end, or name another folder with {DATASET}",
                    folder.display()
                );
                return Err(Error::new(ErrorKind::Busy, message));
            }
        }
        let db = Connection::open(folder.join(STORE_FILE))?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = OFF;
             PRAGMA cache_size = -40000; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864;",
        )?;
        let store = Self::migrated(db, Some(lock))?;
        store.accounts().charge_abandoned_reservations()?;
        Ok(store)
    }

    /// Opens the store beside any writer. All reads see it as it was at this moment.
    pub fn read(folder: &Path) -> Result<Self> {
        Self::require(folder)?;
        let (db, format) = connect(folder)?;
        if format == 0 {
            return Self::empty();
        }
        migrate_in_memory(&db, format)?;
        db.execute_batch("PRAGMA query_only = ON; BEGIN")?;
        Ok(Self { db, _lock: None })
    }

    /// The same, or an empty store while no job has made one.
    pub fn read_or_empty(folder: &Path) -> Result<Self> {
        if Self::exists(folder) { Self::read(folder) } else { Self::empty() }
    }

    /// Opens the store for short writes beside any writer. Each transaction sees it as it then is.
    pub fn write_unlocked(folder: &Path) -> Result<Self> {
        Self::require(folder)?;
        let db = connect(folder)?.0;
        // SQLite's own wait backs off to 100 ms, and would rarely find the gap between a busy crawl's writes.
        db.busy_handler(Some(|tries| {
            std::thread::sleep(Duration::from_millis(1));
            u128::from(tries.unsigned_abs()) < BUSY_TIMEOUT.as_millis()
        }))?;
        Self::migrated(db, None)
    }

    /// Runs reads that all see the store as it was at one moment, without holding up a writer.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return read();
        }
        let transaction = self.db.unchecked_transaction()?;
        let value = read()?;
        transaction.commit()?;
        Ok(value)
    }

    pub fn require(folder: &Path) -> Result<()> {
        if Self::exists(folder) {
            return Ok(());
        }
        Err(Error::input(format!(
            "there is no dataset in {}. Make one with `folkways run` or `folkways import`, or name another with {DATASET}",
            folder.display()
        )))
    }

    /// The same for a dataset that a job only reads, and that is named by an argument.
    pub fn require_named(folder: &Path) -> Result<()> {
        let name = folder.display();
        let problem = match (Self::exists(folder), folder.is_file()) {
            (true, _) => return Ok(()),
            (_, true) => {
                format!("{name} is a file. Name a dataset's folder, or make one with `folkways import {name} -d DIR`")
            }
            _ => format!("there is no dataset in {name}. Name a folder that `folkways run` or `folkways import` made"),
        };
        Err(Error::input(problem))
    }

    /// A store in memory that holds nothing.
    pub fn empty() -> Result<Self> {
        Self::migrated(Connection::open_in_memory()?, None)
    }

    fn migrated(db: Connection, lock: Option<File>) -> Result<Self> {
        db.set_prepared_statement_cache_capacity(64);
        let store = Self { db, _lock: lock };
        let format = || store.one::<usize>("PRAGMA user_version", []);
        for (done, migration) in MIGRATIONS.iter().enumerate().skip(format()?) {
            store.durable_transaction(|| {
                // Another process may have got here first.
                if format()? == done {
                    store.db.execute_batch(migration)?;
                    store.db.pragma_update(None, "application_id", APPLICATION_ID)?;
                    store.db.pragma_update(None, "user_version", done + 1)?;
                }
                Ok(())
            })?;
        }
        Ok(store)
    }

    /// Applies all of `work`'s writes or none. Inside another transaction it joins that one.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = rusqlite::Transaction::new_unchecked(&self.db, rusqlite::TransactionBehavior::Immediate)?;
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    /// A transaction that also survives a power cut, for what cannot be derived again.
    pub fn durable_transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch("PRAGMA synchronous = FULL")?;
        let outcome = self.transaction(work);
        self.db.execute_batch("PRAGMA synchronous = NORMAL")?;
        outcome
    }

    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.maybe::<Json<T>>("SELECT value FROM notes WHERE name = ?", [name])?.map(|json| json.0))
    }

    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, Json(value)))
    }

    pub fn remove_note(&self, name: &str) -> Result<()> {
        self.run("DELETE FROM notes WHERE name = ?", [name])
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.db.prepare_cached(sql)?.insert(params)?)
    }

    fn one<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    fn maybe<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }

    /// The id of the row that `find` finds, after `add` has added it if it was missing.
    fn intern(&self, find: &str, add: &str, params: impl Params + Copy) -> Result<i64> {
        self.maybe(find, params)?.map_or_else(|| self.insert(add, params), Ok)
    }

    fn each(&self, sql: &str, params: impl Params, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let mut statement = self.db.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<C> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<C>>()?)
    }
}

/// Lets a reader see an older store in the current format, and leaves the file as it is.
fn migrate_in_memory(db: &Connection, format: usize) -> rusqlite::Result<()> {
    // A temporary table cannot refer to one in the file.
    db.pragma_update(None, "foreign_keys", false)?;
    MIGRATIONS[format..].iter().try_for_each(|sql| db.execute_batch(&sql.replace("CREATE TABLE", "CREATE TEMP TABLE")))
}

/// Connects to an existing store without changing it, and gives its format. Format 0 is a file not yet set up.
fn connect(folder: &Path) -> Result<(Connection, usize)> {
    let path = folder.join(STORE_FILE);
    let inspect = |target: PathBuf, flags| -> rusqlite::Result<(Connection, (i32, usize, u32))> {
        let db = Connection::open_with_flags(target, flags)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        let sql = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let header = db.query_row(sql, [], |row| row.try_into())?;
        Ok((db, header))
    };
    let refuse = |why: String| Err(Error::storage(format!("{}: {why}", path.display())));
    let mut opened = inspect(path.clone(), OpenFlags::SQLITE_OPEN_READ_WRITE);
    // In a read-only folder SQLite cannot make its index of the log, but then nobody is writing either.
    if let Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) =
        opened.as_ref().err().and_then(|error| error.sqlite_error_code())
        && let Ok(real) = path.canonicalize()
        && let Ok(url) = url::Url::from_file_path(&real)
    {
        // An immutable file is read without its log.
        let mut log = real.into_os_string();
        log.push("-wal");
        if fs::metadata(&log).is_ok_and(|log| log.len() > 0) {
            return refuse(format!(
                "its latest changes are in {}, which cannot be read in a read-only folder. \
                 Copy the whole folder to a place that you can write to",
                log.display()
            ));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        opened = inspect(format!("{url}?immutable=1").into(), flags);
    }
    match opened {
        Err(error) => refuse(format!("{error}. Restore it from a copy, or name another folder with {DATASET}"))
            .map_err(|refusal| refusal.with_source(error)),
        Ok((_, (_, format, _))) if format > MIGRATIONS.len() => refuse(format!(
            "a newer version of Folkways wrote this store (format {format}; this version reads up to {}). \
             Upgrade Folkways to open it",
            MIGRATIONS.len()
        )),
        Ok((db, (APPLICATION_ID, format, _) | (0, format @ 0, 0))) => Ok((db, format)),
        Ok(_) => refuse(format!("this is another program's database. Name another folder with {DATASET}")),
    }
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
