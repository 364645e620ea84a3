//! Writes a file so that readers see the old contents or the new, never a part.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::temp_file::TempFile;

const BUFFER_BYTES: usize = 256 << 10;
const MAX_LINKS: usize = 40;

/// Fills a temporary file beside `path` through `write`, then renames it into place. A failure leaves the old file.
///
/// Missing folders are made, links are followed, and a file that is replaced keeps its permissions.
/// A pipe, a device or an open descriptor such as `/dev/stdout` is written directly.
pub fn write_atomically<T, E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let named = |error: io::Error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()));
    let Some(target) = replaceable_file(path).map_err(named)? else {
        // Appending keeps what a shell's `>>` has already put behind the descriptor.
        let stream = OpenOptions::new().append(true).open(path).map_err(named)?;
        return write_buffered(&stream, write, named);
    };
    let folder = folder_of(&target);
    let draft = TempFile::new(folder).map_err(named)?;
    if let Ok(old) = fs::metadata(&target) {
        draft.file.set_permissions(old.permissions()).map_err(named)?;
    }
    let value = write_buffered(&draft.file, write, named)?;
    draft.file.sync_all().and_then(|()| draft.persist(&target)).map_err(named)?;
    // The file is in place by now, and some systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(value)
}

fn write_buffered<T, E: From<io::Error>>(
    file: &File,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    named: impl Fn(io::Error) -> io::Error,
) -> Result<T, E> {
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, file);
    let value = write(&mut output)?;
    output.flush().map_err(named)?;
    Ok(value)
}

/// The ordinary file that `path` leads to, existing or not; `None` for anything that must not be replaced.
pub fn replaceable_file(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path);
        if folder.canonicalize().is_ok_and(|real| real == Path::new("/dev/fd") || real.starts_with("/proc")) {
            return Ok(None);
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&path)?),
            Ok(found) if found.is_dir() => {
                return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder. Name a file in it."));
            }
            Ok(found) => return Ok(found.is_file().then_some(path)),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
