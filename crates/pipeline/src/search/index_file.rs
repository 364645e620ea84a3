//! The file that caches embeddings between runs: a magic line, a record that identifies the embedder, and then records.
//!
//! A writer holds a lock, and either appends or replaces the whole file. A reader needs no lock, because each record
//! has its own checksum: one that is torn or damaged is skipped, and embedded again.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use folkways_core::Digest;
use folkways_formats::write_atomically;
use folkways_inference::cache_dir;

use super::embeddings::{self, QueryEmbedding};

const INDEX_FILE: &str = "search.index";
const MAGIC: &[u8] = b"Folkways search index 1\n";
/// The least cosine for a match with the signature. Another machine differs a little, and another model a lot.
const SAME_MODEL: f32 = 0.995;

pub struct IndexFile {
    path: PathBuf,
    /// The embedder's name and its embedding of a fixed text, which detects changed weights under the same name.
    signature: Vec<u8>,
    probe: QueryEmbedding,
}

impl IndexFile {
    /// The index in a dataset's folder.
    pub fn new(dataset: &Path, embedder: &str, embedding: &[f32]) -> Self {
        let signature = embeddings::record(Digest::of([embedder]).short(), embedding);
        Self { path: dataset.join(INDEX_FILE), signature, probe: QueryEmbedding::new(embedding) }
    }

    /// The same dataset's index in the user's cache.
    pub fn in_cache(self) -> Self {
        let folder = self.path.with_file_name("");
        let folder = folder.canonicalize().unwrap_or(folder);
        let name = format!("search/{}.index", Digest::of([folder.as_os_str().as_encoded_bytes()]));
        Self { path: cache_dir().join(name), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_writable(&self) -> bool {
        let is_refused = |error: io::Error| error.kind() != io::ErrorKind::NotFound;
        self.lock_file().is_ok()
            && !File::options().append(true).open(&self.path).is_err_and(is_refused)
            && tempfile::tempfile_in(self.path.with_file_name(".")).is_ok()
    }

    fn lock_file(&self) -> io::Result<File> {
        fs::create_dir_all(self.path.with_file_name(""))?;
        File::options().create(true).append(true).open(self.path.with_extension("lock"))
    }

    /// Takes the write lock, which lasts until the file is dropped. `None` if another process has it.
    pub fn try_lock(&self) -> io::Result<Option<File>> {
        let lock = self.lock_file()?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The records. `None` if the file is missing, is no index or is another embedder's.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut file = File::open(&self.path).ok()?;
        let mut header = vec![0; MAGIC.len() + self.signature.len()];
        file.read_exact(&mut header).ok()?;
        let signature = header.strip_prefix(MAGIC)?;
        if embeddings::key_of(signature) != embeddings::key_of(&self.signature)
            || self.probe.cosine(signature) < SAME_MODEL
        {
            return None;
        }
        let mut records = Vec::new();
        file.read_to_end(&mut records).ok()?;
        Some(records)
    }

    /// How many bytes of records it has.
    pub fn size(&self) -> Option<usize> {
        (fs::metadata(&self.path).ok()?.len() as usize).checked_sub(MAGIC.len() + self.signature.len())
    }

    pub fn append(&self, records: &[u8]) -> io::Result<()> {
        File::options().append(true).open(&self.path)?.write_all(records)
    }

    pub fn replace<'a>(&self, records: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
        write_atomically(&self.path, |file| {
            file.write_all(&[MAGIC, &self.signature].concat())?;
            records.into_iter().try_for_each(|record| file.write_all(record))
        })
    }
}
