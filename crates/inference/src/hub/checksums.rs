//! Checks cached files against their checksums, and remembers which have passed, so that each is read only once.
//!
//! The entries are kept apart from the hub's cache, which other programs share. Losing one costs only another check.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use folkways_core::Control;
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::digest::DynDigest;
use sha2::{Digest, Sha256};

use crate::ModelError;

pub struct ChecksumCache {
    folder: PathBuf,
}

/// A file as it was when it passed.
#[derive(PartialEq, Serialize, Deserialize)]
struct Entry {
    checksum: String,
    length: u64,
    modified: SystemTime,
}

impl Entry {
    fn of(path: &Path, checksum: &str) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self { checksum: checksum.to_owned(), length: metadata.len(), modified: metadata.modified()? })
    }
}

impl ChecksumCache {
    pub fn in_cache(cache: &Path) -> Self {
        Self { folder: cache.join("checked") }
    }

    /// Whether the file is there and undamaged. Without a `checksum` the cached one counts; with neither it passes.
    pub fn is_intact(&self, path: &Path, checksum: Option<&str>, control: &Control) -> Result<bool, ModelError> {
        if !path.is_file() {
            return Ok(false);
        }
        let earlier = fs::read(self.entry_path(path)).ok().and_then(|json| serde_json::from_slice::<Entry>(&json).ok());
        let Some(checksum) = checksum.or(earlier.as_ref().map(|earlier| &*earlier.checksum)) else { return Ok(true) };
        let now = Entry::of(path, checksum).map_err(ModelError::io(path))?;
        if earlier.as_ref() == Some(&now) {
            return Ok(true);
        }
        let is_resized = earlier.as_ref().is_some_and(|then| then.checksum == checksum && then.length != now.length);
        let is_intact = !is_resized && has_checksum(path, checksum, control)?;
        if is_intact {
            self.issue(path, checksum);
        }
        Ok(is_intact)
    }

    /// Records a file that has just been checked.
    pub fn issue(&self, path: &Path, checksum: &str) {
        let _ = Entry::of(path, checksum).and_then(|it| self.write(&self.entry_path(path), &serde_json::to_vec(&it)?));
    }

    /// Records whether a mirror had nothing at `url`.
    pub fn set_gap(&self, url: &str, is_gap: bool) {
        let entry = self.entry(url.as_bytes());
        let _ = if is_gap { self.write(&entry, b"") } else { fs::remove_file(entry) };
    }

    pub fn has_gap(&self, url: &str) -> bool {
        self.entry(url.as_bytes()).is_file()
    }

    fn entry_path(&self, path: &Path) -> PathBuf {
        self.entry(path.as_os_str().as_encoded_bytes())
    }

    fn entry(&self, subject: &[u8]) -> PathBuf {
        self.folder.join(hex::encode(&Sha256::digest(subject)[..12]))
    }

    fn write(&self, entry: &Path, contents: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        fs::write(entry, contents)
    }
}

/// The hub names a large file by its SHA-256 and a small one by its Git id. Some mirrors give a plain SHA-1 for that.
/// A name of any other form says nothing of the contents, and passes.
pub fn has_checksum(path: &Path, checksum: &str, control: &Control) -> Result<bool, ModelError> {
    let file = File::open(path).map_err(ModelError::io(path))?;
    let git_header = format!("blob {}\0", file.metadata().map_err(ModelError::io(path))?.len());
    let expected = hex::decode(checksum).unwrap_or_default();
    let mut hashers: Vec<Box<dyn DynDigest>> = match expected.len() {
        32 => vec![Box::new(Sha256::new())],
        20 => vec![Box::new(Sha1::new_with_prefix(git_header)), Box::new(Sha1::new())],
        _ => return Ok(true),
    };
    let mut reader = BufReader::with_capacity(1 << 18, file);
    loop {
        control.check()?;
        let block = reader.fill_buf().map_err(ModelError::io(path))?;
        if block.is_empty() {
            return Ok(hashers.into_iter().any(|hasher| *hasher.finalize() == *expected));
        }
        hashers.iter_mut().for_each(|hasher| hasher.update(block));
        let length = block.len();
        reader.consume(length);
    }
}
