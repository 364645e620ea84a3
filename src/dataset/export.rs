//! Writes a dataset's tables to files.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::Dataset;
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use crate::settings::ClaimFilter;
use crate::store::Store;

/// A kind of row that can be exported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Table {
    /// Claims with their members, as in assertions.jsonl
    Claims,
    /// Each kept occurrence, with its source
    Raw,
    /// What the filter turned away, with the reason
    Rejected,
    /// Each prompt and its reply, verbatim, with its cost
    Replies,
}

impl Dataset {
    /// Writes `assertions.jsonl`: the claims that the default filter admits.
    pub(super) fn publish(&self, store: &Store) -> Result<()> {
        export_file(store, Table::Claims, &self.claims_file()).map(drop)
    }

    /// Writes a table as JSON Lines, replacing `file` only once it is whole. It gives the number of rows.
    pub fn export(&self, table: Table, file: impl AsRef<Path>) -> Result<u64, Error> {
        let file = file.as_ref();
        if Store::owns(&self.folder, file) {
            return Err(Error::input(format!("{} is the dataset's own store. Name another file", file.display())));
        }
        export_file(&Store::read(&self.folder)?, table, file)
    }

    /// Writes a table as JSON Lines to `out`. A reader that stops listening is no error.
    pub fn export_to(&self, table: Table, out: impl Write) -> Result<u64, Error> {
        let mut lines = Lines { out: io::BufWriter::new(out), rows: 0, failure: None };
        let written = lines.table(&Store::read(&self.folder)?, table);
        match lines.failure.map_or_else(|| lines.out.flush(), Err) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(lines.rows),
            Err(error) => Err(Error::storage(format!("cannot write the export: {error}"))),
            Ok(()) => written.map(|()| lines.rows),
        }
    }
}

fn export_file(store: &Store, table: Table, file: &Path) -> Result<u64> {
    let write = |out: &mut dyn Write| {
        let mut lines = Lines { out, rows: 0, failure: None };
        let written = lines.table(store, table);
        lines.failure.map_or_else(|| written.map(|()| lines.rows).map_err(io::Error::other), Err)
    };
    write_atomically(file, write)
        .map_err(|error: io::Error| Error::storage(format!("cannot write {}: {error}", file.display())))
}

struct Lines<W> {
    out: W,
    rows: u64,
    failure: Option<io::Error>,
}

impl<W: Write> Lines<W> {
    fn table(&mut self, store: &Store, table: Table) -> Result<()> {
        match table {
            Table::Claims => store
                .each_assessed(|claim| if ClaimFilter::default().admits(&claim) { self.row(&claim) } else { Ok(()) }),
            Table::Raw => store.each_raw(None, |raw| self.row(&raw)),
            Table::Rejected => store.each_rejection(|rejection| self.row(&rejection)),
            Table::Replies => store.each_reply(|reply| self.row(&reply)),
        }
    }

    fn row(&mut self, row: &impl Serialize) -> Result<()> {
        let written =
            serde_json::to_writer(&mut self.out, row).map_err(io::Error::from).and_then(|()| self.out.write_all(b"\n"));
        self.rows += u64::from(written.is_ok());
        written.map_err(|error| Error::storage(self.failure.insert(error)))
    }
}
