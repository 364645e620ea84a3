//! Opens a file, and unpacks it as it is read if its name says that it is compressed.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::InputError;

const PACKED: [&str; 3] = ["gz", "zst", "zstd"];
/// A file may unpack to this many times its size, and always to `ALWAYS_UNPACKED`. Prose reaches about 10.
const MAX_RATIO: u64 = 200;
const ALWAYS_UNPACKED: u64 = 256 << 20;

fn last_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_packed(path: &Path) -> bool {
    PACKED.contains(&last_extension(path).as_str())
}

/// In lower case, and under any compression: "jsonl" for `A.JSONL.gz`.
pub fn extension(path: &Path) -> String {
    if is_packed(path) { last_extension(&path.with_extension("")) } else { last_extension(path) }
}

pub fn open_file(path: &Path) -> Result<File, InputError> {
    let refuse = |problem: String| InputError::new(path, None, problem);
    if path.is_dir() {
        return Err(refuse("this is a folder. Name a file in it.".into()));
    }
    File::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => refuse("no such file. Check the path.".into()),
        _ => refuse(format!("cannot be opened: {error}")),
    })
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, InputError> {
    let file = open_file(path)?;
    let unreadable = |error| InputError::new(path, None, format!("cannot be read: {error}"));
    let left = (file.metadata().map_err(unreadable)?.len().saturating_mul(MAX_RATIO)).max(ALWAYS_UNPACKED);
    Ok(match last_extension(path).as_str() {
        "gz" => Box::new(Bounded { input: MultiGzDecoder::new(file), left }),
        "zst" | "zstd" => Box::new(Bounded { input: zstd::Decoder::new(file).map_err(unreadable)?, left }),
        _ => Box::new(file),
    })
}

struct Bounded<R> {
    input: R,
    left: u64,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |error| io::Error::other(format!("the archive is damaged or cut short ({error}). Fetch it again."));
        let count = self.input.read(buffer).map_err(damaged)?;
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| {
            io::Error::other(format!(
                "it unpacks to over {MAX_RATIO} times its size. If that is right, unpack it first."
            ))
        })?;
        Ok(count)
    }
}
