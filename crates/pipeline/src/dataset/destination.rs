//! Files that a job writes. It replaces only what Folkways wrote there and nobody has changed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use folkways_core::setting::YES;
use folkways_core::{Digest, Error, Id, Result};
use folkways_formats::output_checksums::{ChecksumLog, HashingWriter};
use folkways_formats::{replaceable_file, write_atomically};
use folkways_inference::cache_dir;
use folkways_settings::Settings;
use folkways_store::Store;
use serde_json::value::RawValue;

use super::{CLAIMS_FILE, Dataset};
use crate::export::Tabular;
use crate::export::selection::Selected;

/// It is in the dataset's folder, so that it goes wherever the claims do.
const CLAIMS_LOG: &str = "assertions.checksums";

impl Dataset {
    /// Refuses a file that is this or another dataset's store.
    pub fn refuse_store(&self, file: &Path) -> Result<()> {
        if Store::owns(&self.folder, file) || Store::owns(folder_of(file), file) {
            return Err(Error::input(format!("{} is a dataset's own store. Name another file", file.display())));
        }
        Ok(())
    }

    /// Refuses a place for an export or a report. Call it before any long or paid work.
    pub fn check_destination(&self, file: &Path, may_replace: bool) -> Result<()> {
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let is_claims = real.file_name().is_some_and(|name| name == CLAIMS_FILE) && Store::exists(folder_of(&real));
        if is_claims || self.refuse_store(&real).is_err() {
            return Err(Error::input(format!("{} is a part of a dataset. Name another file", file.display())));
        }
        if file.is_dir() {
            return Err(Error::input(format!("{} is a folder. Name a file", file.display())));
        }
        let Some(log) = log_of(file).filter(|_| !may_replace) else { return Ok(()) };
        let contents = summed(file)?;
        if contents.is_empty() || log.knows(&contents) {
            return Ok(());
        }
        Err(not_ours(file, &format!("Name another file, or give {YES} to replace it")))
    }

    /// Refuses to go on if writing the claims would replace someone's work, or is not yet safe.
    pub(super) fn check_publishable(&self, store: &Store) -> Result<()> {
        store.lineage().require_finished()?;
        self.check_claims_file(store)
    }

    /// The same before a job. With `settings.yes`, the file that is there now may be replaced.
    pub(crate) fn admit_claims_file(&self, store: &Store, settings: &Settings) -> Result<()> {
        if settings.yes && self.claims_file().is_file() {
            let log = self.claims_log();
            return log.add(&summed(&self.claims_file())?).map_err(|error| unwritable(&log.0, error));
        }
        self.check_claims_file(store)
    }

    pub(super) fn check_claims_file(&self, store: &Store) -> Result<()> {
        let (file, log) = (self.claims_file(), self.claims_log());
        let contents = summed(&file)?;
        if contents.is_empty() || log.knows(&contents) {
            return Ok(());
        }
        if !log.exists() && holds_only_claims_of(&file, store)? {
            return log.add(&contents).map_err(|error| unwritable(&log.0, error));
        }
        Err(not_ours(&file, "The dataset writes its claims under that name, so move the file away and run this again"))
    }

    pub(super) fn write_claims_file<T>(&self, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let log = self.claims_log();
        write_summed(&self.claims_file(), write, |contents| {
            log.add(contents).map_err(|error| unwritable(&log.0, error))
        })
    }

    fn claims_log(&self) -> ChecksumLog {
        ChecksumLog(self.folder.join(CLAIMS_LOG))
    }
}

/// What was there is replaced only once the new file is whole.
pub fn write_file<T>(file: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    write_summed(file, write, |contents| {
        // With a cache that cannot be written, the file is merely not known again.
        let _ = log_of(file).map(|log| log.add(contents));
        Ok(())
    })
}

fn write_summed<T>(
    file: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
    record: impl FnOnce(&HashingWriter<&mut dyn Write>) -> Result<()>,
) -> Result<T> {
    let written = write_atomically(file, |out| {
        let mut out = HashingWriter::new(out);
        write(&mut out).and_then(|value| record(&out).map(|()| value)).map_err(io::Error::other)
    });
    written.map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| Error::storage(&error).with_source(error)))
}

/// `None` for a pipe or a device, where nothing is replaced, and for a folder that is yet to be made.
fn log_of(file: &Path) -> Option<ChecksumLog> {
    let file = replaceable_file(file).ok()??;
    let real = folder_of(&file).canonicalize().ok()?.join(file.file_name()?);
    let name = Digest::of([real.as_os_str().as_encoded_bytes()]);
    Some(ChecksumLog(cache_dir().join("written").join(name.to_string())))
}

/// Whether a file of which there is no log, as in a dataset of format 1, has only this store's claims and our fields.
fn holds_only_claims_of(file: &Path, store: &Store) -> Result<bool> {
    let (columns, mut ids) = (Selected::columns(), store.lineage().claim_ids()?);
    ids.extend(store.lineage().retired_ids()?);
    let is_ours =
        |field: &str| ["scores", "review", "attributes"].contains(&field) || columns.iter().any(|it| it.name == field);
    let is_claim = |line: String| {
        let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(&line).ok()?;
        let id: Id = serde_json::from_str(fields.get("id")?.get()).ok()?;
        Some(ids.contains(&id) && fields.keys().all(|field| is_ours(field)))
    };
    let lines = File::open(file).map(|file| BufReader::new(file).lines());
    Ok(lines.is_ok_and(|mut lines| lines.all(|line| line.ok().and_then(is_claim) == Some(true))))
}

fn summed(file: &Path) -> Result<HashingWriter<io::Sink>> {
    HashingWriter::of_file(file)
        .map_err(|error| Error::storage(format!("cannot read {}: {error}", file.display())).with_source(error))
}

fn not_ours(file: &Path, hint: &str) -> Error {
    Error::input(format!("{} was not written by Folkways, or has changed since, so it stays. {hint}", file.display()))
}

pub(super) fn unwritable(file: &Path, error: io::Error) -> Error {
    Error::storage(format!("cannot write {}: {error}", file.display())).with_source(error)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
