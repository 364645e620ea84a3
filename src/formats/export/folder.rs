//! Writes several files into a folder that may hold others. It replaces only what it wrote and nobody has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::unwritten;
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use crate::knowledge::to_json;

const MANIFEST: &str = ".folkways-export";

/// The SHA-256 that each of our files may have. While they are being replaced, that is the old or the new.
type Manifest = BTreeMap<String, BTreeSet<String>>;

/// Files in a temporary folder, which reach the target only once all are whole.
pub struct Staging {
    target: PathBuf,
    temporary: TempDir,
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
        let beside = if target.is_dir() { target.as_path() } else { target.parent().unwrap_or(&target) };
        let temporary = fs::create_dir_all(beside)
            .and_then(|()| tempfile::Builder::new().prefix(".folkways-").suffix(".tmp").tempdir_in(beside))
            .map_err(|error| failed(&target, &error))?;
        Ok(Self { target, temporary, written: Manifest::new() })
    }

    pub fn file(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Written> {
        let path = self.root().join(name);
        let file = make_parent(&path).and_then(|()| File::create(&path)).map_err(unwritten)?;
        let mut out = BufWriter::new(&file);
        write(&mut out)?;
        out.flush().and_then(|()| file.sync_all()).map_err(unwritten)?;
        let written = measure(&path).map_err(unwritten)?;
        self.written.insert(name.to_owned(), [written.sha256.clone()].into());
        Ok(written)
    }

    /// A new folder appears in one step. In one that exists, each file is replaced in one step.
    pub fn commit(self) -> Result<()> {
        check_ours(&self.target, self.written.keys().map(String::as_str))?;
        self.move_in().map_err(|error| failed(&self.target, &error))
    }

    fn move_in(&self) -> io::Result<()> {
        if !self.target.exists() {
            write_manifest(&self.root(), &self.written)?;
            return fs::rename(self.root(), &self.target);
        }
        let mut either = read_manifest(&self.target);
        for (name, hashes) in &self.written {
            either.entry(name.clone()).or_default().extend(hashes.iter().cloned());
        }
        write_manifest(&self.target, &either)?;
        for name in self.written.keys() {
            make_parent(&self.target.join(name))?;
        }
        for name in self.written.keys() {
            fs::rename(self.root().join(name), self.target.join(name))?;
        }
        write_manifest(&self.target, &self.written)
    }

    /// Below the temporary folder, so that it has ordinary permissions.
    fn root(&self) -> PathBuf {
        self.temporary.path().join("export")
    }
}

fn check_ours<'a>(target: &Path, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let manifest = read_manifest(target);
    for name in names {
        let path = target.join(name);
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        let is_ours = |hashes: &BTreeSet<String>| measure(&path).is_ok_and(|file| hashes.contains(&file.sha256));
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

fn measure(path: &Path) -> io::Result<Written> {
    let mut hasher = Sha256::new();
    let bytes = io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(Written { bytes, sha256: hex::encode(hasher.finalize()) })
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn failed(folder: &Path, error: &io::Error) -> Error {
    Error::storage(format!("cannot write {}: {error}", folder.display()))
}
