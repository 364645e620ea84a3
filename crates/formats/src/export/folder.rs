//! Writes several files into a folder that may hold others. It replaces only what it wrote and nobody has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use folkways_core::{Error, Result, to_json};
use sha2::{Digest, Sha256};

use super::write_error;
use crate::temp_file::{TempFile, temp_folder};
use crate::write_atomically;

const MANIFEST: &str = ".folkways-export";

/// The SHA-256 that each of our files may have. While they are being replaced, that is the old or the new.
type Manifest = BTreeMap<String, BTreeSet<String>>;

/// Temporary files, which reach the target only once all are whole.
pub struct Staging {
    target: PathBuf,
    drafts: Vec<(String, TempFile)>,
    written: Manifest,
}

pub struct Written {
    pub bytes: u64,
    pub sha256: String,
}

impl Staging {
    /// `names` are the files that will be written.
    pub fn begin(target: &Path, names: &[&str]) -> Result<Self> {
        if target.exists() && !target.is_dir() {
            return Err(Error::input(format!("{} is a file. Name a folder", target.display())));
        }
        check_ours(target, names.iter().copied())?;
        let target = std::path::absolute(target).map_err(|error| failed(target, &error))?;
        Ok(Self { target, drafts: Vec::new(), written: Manifest::new() })
    }

    pub fn file(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Written> {
        let mut draft = TempFile::new(self.beside()).map_err(|error| failed(&self.target, &error))?;
        let mut out = BufWriter::new(&draft.file);
        write(&mut out)?;
        out.flush().and_then(|()| draft.file.sync_all()).map_err(write_error)?;
        drop(out);
        let written = draft.file.rewind().and_then(|()| measure(&draft.file)).map_err(write_error)?;
        self.written.insert(name.to_owned(), [written.sha256.clone()].into());
        self.drafts.push((name.to_owned(), draft));
        Ok(written)
    }

    /// A new folder appears in one step. In one that exists, each file is replaced in one step.
    pub fn commit(self) -> Result<()> {
        check_ours(&self.target, self.written.keys().map(String::as_str))?;
        let target = self.target.clone();
        self.move_in().map_err(|error| failed(&target, &error))
    }

    fn move_in(self) -> io::Result<()> {
        if !self.target.exists() {
            let (temporary, _lock) = temp_folder(self.beside())?;
            // Below the temporary folder, so that it has ordinary permissions.
            let root = temporary.path().join("export");
            persist(self.drafts, &root)?;
            write_manifest(&root, &self.written)?;
            return fs::rename(root, &self.target);
        }
        let mut either = read_manifest(&self.target);
        for (name, hashes) in &self.written {
            either.entry(name.clone()).or_default().extend(hashes.iter().cloned());
        }
        write_manifest(&self.target, &either)?;
        persist(self.drafts, &self.target)?;
        write_manifest(&self.target, &self.written)
    }

    /// A folder on the target's file system.
    fn beside(&self) -> &Path {
        if self.target.is_dir() { &self.target } else { self.target.parent().unwrap_or(&self.target) }
    }
}

fn persist(drafts: Vec<(String, TempFile)>, folder: &Path) -> io::Result<()> {
    drafts.iter().try_for_each(|(name, _)| folder.join(name).parent().map_or(Ok(()), fs::create_dir_all))?;
    drafts.into_iter().try_for_each(|(name, draft)| draft.persist(&folder.join(name)))
}

fn check_ours<'a>(target: &Path, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let manifest = read_manifest(target);
    for name in names {
        let path = target.join(name);
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        let is_ours = |hashes: &BTreeSet<String>| {
            File::open(&path).and_then(measure).is_ok_and(|file| hashes.contains(&file.sha256))
        };
        if !(found.is_file() && manifest.get(name).is_some_and(is_ours)) {
            let why =
                if manifest.contains_key(name) { "has changed since it was exported" } else { "is not from an export" };
            return Err(Error::input(format!(
                "{} {why}, so it stays. Move it away, or name another folder",
                path.display()
            )));
        }
    }
    Ok(())
}

fn read_manifest(folder: &Path) -> Manifest {
    fs::read(folder.join(MANIFEST)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

fn write_manifest(folder: &Path, manifest: &Manifest) -> io::Result<()> {
    write_atomically(&folder.join(MANIFEST), |out| writeln!(out, "{}", to_json(manifest)))
}

fn measure(mut file: impl Read) -> io::Result<Written> {
    let mut hasher = Sha256::new();
    let bytes = io::copy(&mut file, &mut hasher)?;
    Ok(Written { bytes, sha256: hex::encode(hasher.finalize()) })
}

fn failed(folder: &Path, error: &io::Error) -> Error {
    Error::storage(format!("cannot write {}: {error}", folder.display()))
}
