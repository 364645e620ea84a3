//! Warnings about the records of an imported file.

use std::fmt;

use serde::Serialize;

const LINES_KEPT: usize = 5;

/// Something odd about some of a file's records. It displays as a sentence that says what was done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImportWarning {
    /// What is odd.
    pub kind: ImportWarningKind,
    /// How many records it is true of.
    pub records: usize,
    /// The lines of the first few.
    pub lines: Vec<u64>,
}

/// What can be odd about a record of a consolidated file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportWarningKind {
    /// It has no `cluster`, though others do.
    NoCluster,
    /// Its `cluster` is empty.
    EmptyCluster,
    /// Its `freq` is not the sum of its members'.
    WrongFreq,
    /// A member of it is in an earlier cluster too.
    SharedMember,
    /// Its id is an earlier record's, or that of a claim in the dataset.
    TakenId,
    /// Its `conflicts` names no other claim of the file or the dataset.
    UnknownConflict,
    /// A member of it is in one of the dataset's claims.
    Overlap,
}

#[derive(Default)]
pub struct Warnings(pub Vec<ImportWarning>);

impl Warnings {
    pub fn note(&mut self, kind: ImportWarningKind, line: u64) {
        let Some(warning) = self.0.iter_mut().find(|warning| warning.kind == kind) else {
            return self.0.push(ImportWarning { kind, records: 1, lines: vec![line] });
        };
        warning.records += 1;
        if warning.lines.len() < LINES_KEPT {
            warning.lines.push(line);
        }
    }
}

impl fmt::Display for ImportWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ImportWarningKind as Kind;
        let (fault, remedy) = match self.kind {
            Kind::NoCluster => ("no cluster", "Each is a claim with itself as its one member"),
            Kind::EmptyCluster => ("an empty cluster", "Each is a claim with itself as its one member"),
            Kind::WrongFreq => {
                ("a freq that is not the members' sum", "The sum counts, and the file's figure is kept as source_freq")
            }
            Kind::SharedMember => (
                "a member that is in an earlier cluster too",
                "It counts in both, until `folkways consolidate` puts it in one",
            ),
            Kind::TakenId => ("an id that is taken", "Each got a new id, and the file's is kept as source_id"),
            Kind::UnknownConflict => ("a conflict that names no other claim", "That link is left out"),
            Kind::Overlap => (
                "members that the dataset's claims hold already",
                "Those claims stay as they are, and only occurrences beyond the dataset's were added, as raw \
                 assertions. To keep the file's own clusters, import it into a new dataset; `folkways merge` adds \
                 two datasets up",
            ),
        };
        let plural = if self.records == 1 { "" } else { "s" };
        let lines = Vec::from_iter(self.lines.iter().map(u64::to_string)).join(", ");
        let more = if self.records > self.lines.len() { ", …" } else { "" };
        write!(f, "{} record{plural} with {fault} (line{plural} {lines}{more}). {remedy}", self.records)
    }
}
