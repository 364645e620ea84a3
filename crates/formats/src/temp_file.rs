//! A file that is being written, and that leaves nothing behind if the process is killed first.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempDir, TempPath};

const PREFIX: &str = ".folkways-";
const SUFFIX: &str = ".tmp";

/// On Linux it has no name until it is whole. Elsewhere it is locked, and the next writer removes one that is not.
pub struct TempFile {
    pub file: File,
    folder: PathBuf,
    name: Option<TempPath>,
}

impl TempFile {
    /// Missing folders are made.
    pub fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        remove_abandoned(folder);
        if let Some(file) = unnamed::create(folder) {
            let _ = file.lock();
            return Ok(Self { file, folder: folder.to_owned(), name: None });
        }
        loop {
            // Opened by hand, because tempfile's own files are private to their owner whatever the umask.
            let create = |at: &Path| File::options().read(true).write(true).create_new(true).open(at);
            let (file, name) = temporary().make_in(folder, create)?.into_parts();
            // Another process may have removed it before it was locked. Where there are no locks, nobody does.
            if file.lock().is_err() || name.exists() {
                return Ok(Self { file, folder: folder.to_owned(), name: Some(name) });
            }
        }
    }

    /// Puts it in place of `target`, which is on the same file system, in one step.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            None => temporary().make_in(&self.folder, |at| unnamed::link(&self.file, at))?.into_temp_path(),
        };
        name.persist(target).map_err(|failure| failure.error)
    }
}

/// A temporary folder, with the lock that marks it as in use.
pub fn temp_folder(beside: &Path) -> io::Result<(TempDir, Option<File>)> {
    let folder = temporary().tempdir_in(beside)?;
    let lock = File::open(folder.path()).ok().filter(|opened| opened.lock().is_ok());
    Ok((folder, lock))
}

fn temporary() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(PREFIX).suffix(SUFFIX);
    builder
}

fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_draft =
            entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        if is_draft
            && let Some(kind) = entry.file_type().ok().filter(|kind| kind.is_file() || kind.is_dir())
            && let Ok(opened) = File::open(entry.path())
            && opened.try_lock().is_ok()
        {
            // One that cannot be removed is no reason to fail.
            let _ = if kind.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) };
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    /// `None` if the file system has no such files, or there is no `/proc` to name one through.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        Some(File::from(open(folder, flags, Mode::from_raw_mode(0o666)).ok()?)).filter(|file| descriptor(file).exists())
    }

    pub fn link(file: &File, at: &Path) -> io::Result<()> {
        Ok(linkat(CWD, descriptor(file), CWD, at, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn descriptor(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
