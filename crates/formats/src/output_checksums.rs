//! The checksums of all that Folkways has written to one file, by which it knows that file from anyone else's.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

const BUFFER_BYTES: usize = 256 << 10;

/// Only ever added to, so neither a crash nor a second writer leaves a file that it does not know.
pub struct ChecksumLog(pub PathBuf);

/// Passes bytes on and hashes them. It displays as their checksum.
pub struct HashingWriter<W> {
    out: W,
    bytes: u64,
    crc: crc32fast::Hasher,
}

impl ChecksumLog {
    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn knows<W>(&self, contents: &HashingWriter<W>) -> bool {
        let checksum = contents.to_string();
        fs::read_to_string(&self.0).is_ok_and(|log| log.lines().any(|line| line == checksum))
    }

    pub fn add<W>(&self, contents: &HashingWriter<W>) -> io::Result<()> {
        if self.knows(contents) {
            return Ok(());
        }
        self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut log = File::options().create(true).append(true).open(&self.0)?;
        log.write_all(format!("{contents}\n").as_bytes())?;
        log.sync_data()
    }
}

impl<W> HashingWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, bytes: 0, crc: crc32fast::Hasher::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }
}

impl HashingWriter<io::Sink> {
    /// A file that is missing hashes as an empty one.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut summed = Self::new(io::sink());
        match File::open(path) {
            Ok(file) => io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, file), &mut summed).map(|_| summed),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(summed),
            Err(error) => Err(error),
        }
    }
}

impl<W: Write> Write for HashingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.crc.update(&bytes[..count]);
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W> fmt::Display for HashingWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:08x}", self.bytes, self.crc.clone().finalize())
    }
}
