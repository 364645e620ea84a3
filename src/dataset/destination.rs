//! Files that a job writes where the user says, which must never be a dataset's own.

use std::io::{self, Write};
use std::path::Path;

use super::{CLAIMS_FILE, Dataset};
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use crate::store::Store;

impl Dataset {
    /// Refuses a file that is this or another dataset's store.
    pub(super) fn refuse_store(&self, file: &Path) -> Result<()> {
        if Store::owns(&self.folder, file) || Store::owns(folder_of(file), file) {
            return Err(Error::input(format!("{} is a dataset's own store. Name another file", file.display())));
        }
        Ok(())
    }

    /// Refuses a place for a report. Call it before any long or paid work.
    pub(crate) fn check_destination(&self, file: &Path) -> Result<()> {
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let is_claims = real.file_name().is_some_and(|name| name == CLAIMS_FILE) && Store::exists(folder_of(&real));
        if is_claims || self.refuse_store(&real).is_err() {
            return Err(Error::input(format!("{} is a part of a dataset. Name another file", file.display())));
        }
        if file.is_dir() {
            return Err(Error::input(format!("{} is a folder. Name a file", file.display())));
        }
        Ok(())
    }
}

/// What was there is replaced only once the new file is whole.
pub(crate) fn write_file<T>(file: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    write_atomically(file, |out| write(out).map_err(io::Error::other))
        .map_err(|error| error.downcast::<Error>().unwrap_or_else(Error::storage))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
