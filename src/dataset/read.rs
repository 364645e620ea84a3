//! Reading a dataset. It works beside a job that is writing, and changes nothing.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::Dataset;
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use crate::knowledge::{Claim, Id};
use crate::store::{RawAssertion, Status, Store};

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

/// A claim and all that stands behind it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The claim. Its id differs from the one asked for if that one is retired.
    #[serde(flatten)]
    pub claim: Claim,
    /// A model wrote its sentence; otherwise that is its most central member's.
    pub summarized: bool,
    /// The method, judge and models that made it.
    pub recipe: String,
    /// Each occurrence of each member, with the prompt and model or the file that it came from.
    pub occurrences: Vec<RawAssertion>,
    /// The claims that it contradicts.
    pub conflicting: Vec<Claim>,
}

impl Dataset {
    /// Counts and spend.
    pub fn status(&self) -> Result<Status, Error> {
        Store::read(&self.folder)?.status()
    }

    /// Visits the claims of the last consolidation, by concept and culture.
    pub fn each_claim(&self, mut visit: impl FnMut(Claim)) -> Result<(), Error> {
        Store::read(&self.folder)?.each_claim(|stored| {
            visit(stored.claim);
            Ok(())
        })
    }

    /// The claim with this id, or its successor if it was merged into another.
    pub fn evidence(&self, id: Id) -> Result<Option<Evidence>, Error> {
        let store = Store::read(&self.folder)?;
        let Some(stored) = store.claim(id)? else { return Ok(None) };
        let claim = stored.claim;
        let members: HashSet<Id> = claim.cluster.iter().map(|member| member.id).collect();
        let sentences: Vec<&str> = claim.cluster.iter().map(|member| member.assertion.text.as_str()).collect();
        let mut occurrences = Vec::new();
        store.each_raw(Some(&sentences), |raw| {
            occurrences.extend(members.contains(&raw.id).then_some(raw));
            Ok(())
        })?;
        let conflicting = claim.conflicts.iter().filter_map(|&other| store.claim(other).transpose());
        let conflicting = conflicting.map(|other| Ok(other?.claim)).collect::<Result<_>>()?;
        Ok(Some(Evidence {
            claim,
            summarized: stored.written,
            recipe: store.recipe(stored.recipe)?,
            occurrences,
            conflicting,
        }))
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

pub(super) fn export_file(store: &Store, table: Table, file: &Path) -> Result<u64> {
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
            Table::Claims => store.each_claim(|stored| self.row(&stored.claim)),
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
