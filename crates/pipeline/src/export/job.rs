//! One export: picks the rows and the writer.

use std::io::Write;
use std::path::Path;

use folkways_core::setting::OUTPUT;
use folkways_core::{Error, Result};
use folkways_formats::export::turtle::{DEFAULT_BASE, TurtleWriter};
use folkways_formats::export::{write_csv, write_line, write_parquet};
use folkways_store::{ReplyRecord, Store};
use serde::Serialize;

use super::excluded_text::Withheld;
use super::mcq::Unasked;
use super::options::{ExportFormat, ExportOptions, Table};
use super::selection::{Omitted, Selected, Selection};
use super::{chat, hub, mcq, norms, redact};
use crate::export::Tabular;
use crate::matching::LocalModels;
use crate::review::ReviewSummary;

/// What one export holds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// The format that was written.
    pub format: ExportFormat,
    /// Rows, claims, conversations or questions.
    pub rows: u64,
    /// Claims, or rows of another table, that the filter turned away.
    pub left_out: Omitted,
    /// For a benchmark, the claims that gave no question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unasked: Option<Unasked>,
    /// For the hub, the claims that neither a person nor the stereotype check has read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unscreened: Option<u64>,
}

impl ExportReport {
    pub(super) fn new(format: ExportFormat, rows: u64, left_out: Omitted) -> Self {
        Self { format, rows, left_out, unasked: None, unscreened: None }
    }
}

pub struct Export<'a> {
    pub selection: Selection<'a>,
    pub options: &'a ExportOptions,
    pub format: ExportFormat,
    pub dataset: &'a Path,
    pub embedder: &'a str,
}

impl Export<'_> {
    pub fn to_stream(&self, out: &mut dyn Write) -> Result<ExportReport> {
        let (selection, options, format) = (&self.selection, self.options, self.format);
        let (rows, left_out) = match (format, options.table) {
            (ExportFormat::Hub, _) => {
                return Err(Error::input(format!("the hub format is a folder. Name it with {OUTPUT}")));
            }
            (ExportFormat::Mcq, _) => return self.benchmark(out),
            (ExportFormat::Turtle, _) => {
                let base = options.base_iri.as_deref().unwrap_or(DEFAULT_BASE);
                let mut turtle = TurtleWriter::new(out, base, &selection.names.gazetteer)?;
                let counts =
                    counted::<Selected>(|visit| selection.each_claim(visit), &mut |row| turtle.add(&row.claim))?;
                turtle.finish()?;
                counts
            }
            (ExportFormat::Chat, _) => counted::<Selected>(|visit| selection.each_claim(visit), &mut |row| {
                write_line(out, &chat::conversation(row, selection, options.seed.unwrap_or(0))?)
            })?,
            (_, Table::Claims) => table(format, selection.store, out, |visit| selection.each_claim(visit))?,
            (_, Table::Raw) => table(format, selection.store, out, |visit| selection.each_raw(None, visit))?,
            (_, Table::Rejected) => table(format, selection.store, out, |visit| selection.each_rejection(visit))?,
            (_, Table::Norms) => {
                table(format, selection.store, out, |visit| norms::each(selection, options.source_lines, visit))?
            }
            (_, Table::Replies) => table(format, selection.store, out, |visit| self.each_reply(visit))?,
        };
        Ok(ExportReport::new(format, rows, left_out))
    }

    pub fn to_hub(&self, folder: &Path, review: Option<ReviewSummary>) -> Result<ExportReport> {
        hub::write(&self.selection, self.options, review, folder)
    }

    fn each_reply(&self, visit: &mut dyn FnMut(&ReplyRecord) -> Result<()>) -> Result<Omitted> {
        let (mut left_out, withheld) = (Omitted::default(), Withheld::of(&self.selection)?);
        self.selection.store.views().each_reply(self.options.source_lines, |mut reply| {
            self.selection.control.check()?;
            if let Some(why) = withheld.found_in(&reply.body).or_else(|| withheld.found_in(reply.messages.get())) {
                left_out.count(why);
                return Ok(());
            }
            redact::reply(&mut reply);
            visit(&reply)
        })?;
        Ok(left_out)
    }

    fn benchmark(&self, out: &mut dyn Write) -> Result<ExportReport> {
        // What the models compute is kept in the dataset, unless that is read-only.
        let writable =
            Store::write_unlocked(self.dataset).and_then(|store| store.transaction(|| Ok(())).map(|()| store));
        let cache = writable.or_else(|_| Store::empty())?;
        let mut models =
            LocalModels::new(&cache, self.embedder, self.selection.control).borrowing(self.selection.store);
        let (rows, left_out, unasked) = mcq::write(&self.selection, self.options, &mut models, out)?;
        Ok(ExportReport { unasked: Some(unasked), ..ExportReport::new(self.format, rows, left_out) })
    }
}

/// Writes a table as CSV, as Parquet, or else as JSON Lines.
pub fn table<R: Tabular>(
    format: ExportFormat,
    store: &Store,
    out: &mut dyn Write,
    mut each: impl FnMut(&mut dyn FnMut(&R) -> Result<()>) -> Result<Omitted>,
) -> Result<(u64, Omitted)> {
    let mut counts = Default::default();
    let mut rows = |visit: &mut dyn FnMut(&R) -> Result<()>| -> Result<()> {
        counts = counted(&mut each, visit)?;
        Ok(())
    };
    match format {
        ExportFormat::Csv => write_csv(out, &R::columns_in(store)?, &mut rows),
        ExportFormat::Parquet => write_parquet(out, &R::columns_in(store)?, &mut rows),
        _ => rows(&mut |row| write_line(out, row)),
    }?;
    Ok(counts)
}

fn counted<R>(
    each: impl FnOnce(&mut dyn FnMut(&R) -> Result<()>) -> Result<Omitted>,
    visit: &mut dyn FnMut(&R) -> Result<()>,
) -> Result<(u64, Omitted)> {
    let mut rows = 0;
    let left_out = each(&mut |row| {
        rows += 1;
        visit(row)
    })?;
    Ok((rows, left_out))
}
