//! One repository in the Hugging Face cache, laid out as the Python client lays it out.
//!
//! `blobs/ETAG` holds the bytes, `snapshots/COMMIT/FILE` links to them, and `refs/main` names the commit.
//! Only complete, checked files get these names.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use folkways_core::Control;

use crate::ModelError;

const LOCK_POLL: Duration = Duration::from_millis(50);

pub struct RepositoryCache {
    root: PathBuf,
    locks: PathBuf,
    pub pinned: Option<&'static str>,
}

impl RepositoryCache {
    pub fn new(cache: &Path, repository: &str, pinned: Option<&'static str>) -> Self {
        let name = format!("models--{}", repository.replace('/', "--"));
        Self { root: cache.join(&name), locks: cache.join(".locks").join(name), pinned }
    }

    /// A pinned model has a reference of its own, written only if a mirror lacks its commit.
    fn reference(&self) -> PathBuf {
        self.root.join("refs").join(self.pinned.map_or("main".into(), |commit| format!("instead-of-{commit}")))
    }

    /// The commit that the files cached so far came from, else the pinned one.
    pub fn commit(&self) -> Option<String> {
        let commit = fs::read_to_string(self.reference()).ok().or(self.pinned.map(Into::into))?;
        Some(commit.trim().to_owned()).filter(|commit| is_identifier(commit))
    }

    pub fn find(&self, file: &str) -> Option<PathBuf> {
        Some(self.snapshot(&self.commit()?, file)).filter(|path| path.is_file())
    }

    pub fn is_known_absent(&self, file: &str) -> bool {
        self.commit().is_some_and(|commit| self.absence_marker(&commit, file).is_file())
    }

    pub fn record_absent(&self, commit: &str, file: &str) {
        let marker = self.absence_marker(commit, file);
        // Without the marker the hub is only asked again.
        let _ = create_parent(&marker).and_then(|()| fs::write(&marker, ""));
    }

    pub fn blob(&self, etag: &str) -> PathBuf {
        self.root.join("blobs").join(etag)
    }

    pub fn partial_blob(&self, etag: &str) -> PathBuf {
        self.blob(&format!("{etag}.incomplete"))
    }

    pub fn lock_file(&self, etag: &str) -> PathBuf {
        self.locks.join(format!("{etag}.lock"))
    }

    pub fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.root.join("snapshots").join(commit).join(file)
    }

    /// Makes `path`, the snapshot's `file`, stand for a finished blob. The caller holds the blob's lock.
    pub fn link(&self, path: &Path, file: &str, etag: &str) -> Result<(), ModelError> {
        if etag_of(path).as_deref() == Some(etag) {
            return Ok(());
        }
        create_parent(path).map_err(ModelError::io(path))?;
        // A damaged copy may be in the way.
        let _ = fs::remove_file(path);
        let target = format!("{}blobs/{etag}", "../".repeat(file.split('/').count() + 1));
        symlink(&target, path).or_else(|_| fs::rename(self.blob(etag), path)).map_err(ModelError::io(path))
    }

    pub fn set_commit(&self, commit: &str) -> Result<(), ModelError> {
        if self.commit().as_deref() == Some(commit) {
            return Ok(());
        }
        self.write_commit(commit).map_err(ModelError::io(&self.root))
    }

    fn write_commit(&self, commit: &str) -> io::Result<()> {
        let reference = self.reference();
        create_parent(&reference)?;
        // Unlike the default temporary file, this one can be read by others who share the cache.
        let mut draft = tempfile::Builder::new().make_in(&self.root, |path| File::create_new(path))?;
        draft.write_all(commit.as_bytes())?;
        draft.persist(reference)?;
        Ok(())
    }

    fn absence_marker(&self, commit: &str, file: &str) -> PathBuf {
        self.root.join(".no_exist").join(commit).join(file)
    }
}

/// The name of the blob that a snapshot's file links to.
pub fn etag_of(path: &Path) -> Option<String> {
    let target = fs::read_link(path).ok().filter(|target| target.parent().is_some_and(|it| it.ends_with("blobs")))?;
    target.file_name()?.to_str().map(str::to_owned)
}

/// Whether a commit or etag from the server is safe as a file name.
pub fn is_identifier(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// Waits until no other process is fetching `what`. Dropping the file releases the lock.
pub fn lock(path: &Path, what: &str, control: &Control) -> Result<File, ModelError> {
    let file = open_for_append(path).map_err(ModelError::io(path))?;
    let mut announced = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(ModelError::io(path)(error)),
            Err(TryLockError::WouldBlock) => control.check()?,
        }
        if !std::mem::replace(&mut announced, true) {
            control.notice(format!("Waiting for another process that is fetching {what}"));
        }
        std::thread::sleep(LOCK_POLL);
    }
}

pub fn open_for_append(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    File::options().create(true).read(true).append(true).open(path)
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

#[cfg(unix)]
fn symlink(target: &str, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Links need a privilege on Windows, so the blob is moved there instead.
#[cfg(not(unix))]
fn symlink(_target: &str, _link: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
