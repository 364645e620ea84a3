//! Holds a file's records in a temporary file, so that all are checked before any is stored, even from a pipe.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use folkways_core::{Assertion, Digest, Error, Id, Result, one_line};
use folkways_formats::{ImportedRow, Mapping, Record, read_assertions};

const BUFFER_BYTES: usize = 256 << 10;

pub struct Spool {
    file: File,
    /// The name of the user's file, without its folder.
    pub name: String,
    /// Raw assertions, the members of clusters included.
    pub rows: usize,
    pub contents: Contents,
    /// The names of its records' attributes.
    pub attributes: BTreeSet<String>,
    /// Some record has a `cluster`.
    pub is_consolidated: bool,
    /// Most records have Folkways ids, so the file is an export.
    pub is_export: bool,
}

/// An order-independent hash of a set of rows.
#[derive(Clone, Copy, Default)]
pub struct Contents(u128);

impl Contents {
    pub fn add(&mut self, ImportedRow { assertion: Assertion { concept, culture, text }, freq }: &ImportedRow) {
        let digest = Digest::of([one_line(concept), one_line(culture), one_line(text), freq.to_string()]);
        self.0 = self.0.wrapping_add(u128::from_le_bytes(digest.0));
    }

    pub fn digest(self) -> Digest {
        Digest(self.0.to_le_bytes())
    }
}

impl Spool {
    pub fn fill(path: &Path, map: &[Mapping]) -> Result<Self> {
        let records = read_assertions(path, map)?;
        let file = tempfile::tempfile().map_err(failed)?;
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, &file);
        let (mut rows, mut contents, mut is_consolidated) = (0, Contents::default(), false);
        let (mut count, mut exported, mut attributes) = (0_usize, 0_usize, BTreeSet::new());
        for record in records {
            let record = record?;
            rows += record.rows.len();
            attributes.extend(record.attributes.keys().cloned());
            record.rows.iter().for_each(|row| contents.add(row));
            is_consolidated |= record.published.is_some();
            let id = record.id.as_deref().and_then(|id| id.parse::<Id>().ok());
            let is_ours = |id| record.published.is_some() || id == Id::of_member(&record.rows[0].assertion);
            (count, exported) = (count + 1, exported + usize::from(id.is_some_and(is_ours)));
            serde_json::to_writer(&mut out, &record).map_err(failed)?;
            out.write_all(b"\n").map_err(failed)?;
        }
        out.flush().map_err(failed)?;
        drop(out);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { file, name, rows, contents, attributes, is_consolidated, is_export: 2 * exported > count })
    }

    /// The records from the first. Only one such iterator may be in use at a time.
    pub fn records(&self) -> Result<impl Iterator<Item = Result<Record>>> {
        (&self.file).rewind().map_err(failed)?;
        let lines = BufReader::with_capacity(BUFFER_BYTES, &self.file).lines();
        Ok(lines.map(|line| serde_json::from_str(&line.map_err(failed)?).map_err(failed)))
    }
}

fn failed(error: impl Display) -> Error {
    Error::storage(format!("cannot use a temporary file: {error}. Free some space, or name another folder in TMPDIR"))
}
