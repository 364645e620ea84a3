//! Spreadsheets that people open, fill in and save. Text in them stays text.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use rust_xlsxwriter::{Format, Workbook};

use super::InputError;
use super::source::Source;
use super::table::Table;

/// A spreadsheet takes a cell that starts with one of these for a formula, even after spaces.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Where Excel expects semicolons, it starts a cell after each of these, even within a field of ours.
const OTHER_SEPARATORS: [char; 3] = [';', '\t', '\n'];
const TEXT_MARK: char = '\'';
/// Room for a row on each of half a million claims.
const MAX_SHEET_BYTES: usize = 256 << 20;

/// One cell. Only a number may start with a minus.
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(f64),
    Blank,
}

impl<'a> Cell<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn number(number: Option<f64>) -> Self {
        number.map_or(Self::Blank, Self::Number)
    }
}

/// Writes CSV in UTF-8 with a byte order mark, without which Excel misreads other scripts.
pub struct SheetWriter<W: Write>(csv::Writer<W>);

impl<W: Write> SheetWriter<W> {
    pub fn new(mut out: W, header: &[&str]) -> io::Result<Self> {
        out.write_all("\u{feff}".as_bytes())?;
        let mut sheet = Self(csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out));
        sheet.row(header.iter().map(|&name| Cell::text(name)))?;
        Ok(sheet)
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> io::Result<()> {
        let field = |cell| match cell {
            Cell::Text(text) => marked(&text),
            Cell::Number(number) => number.to_string(),
            Cell::Blank => String::new(),
        };
        self.0.write_record(cells.into_iter().map(field)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn is_workbook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xlsx"))
}

/// Writes one sheet, whose cells are typed and so need no marks.
pub fn write_workbook<'a, R: IntoIterator<Item = Cell<'a>>>(
    mut out: impl Write,
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> io::Result<()> {
    let write = || {
        let mut book = Workbook::new();
        let (sheet, text) = (book.add_worksheet(), Format::new().set_num_format("@").set_text_wrap());
        sheet.write_row_with_format(0, 0, header.iter().copied(), &Format::new().set_bold())?.set_freeze_panes(1, 0)?;
        for (cells, row) in rows.into_iter().zip(1..) {
            for (cell, column) in cells.into_iter().zip(0..) {
                match cell {
                    Cell::Text(value) => sheet.write_string_with_format(row, column, value, &text),
                    Cell::Number(number) => sheet.write_number(row, column, number),
                    Cell::Blank => sheet.write_blank(row, column, &text),
                }?;
            }
        }
        sheet.set_column_range_width(0, header.len().saturating_sub(1) as u16, 28)?;
        book.save_to_buffer()
    };
    out.write_all(&write().map_err(io::Error::other)?)
}

fn marked(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    for piece in text.split_inclusive(OTHER_SEPARATORS) {
        marked.extend(looks_like_formula(piece).then_some(TEXT_MARK));
        marked.push_str(piece);
    }
    marked
}

/// A cell's text without the marks that [`SheetWriter`] adds.
pub(super) fn unmarked(text: &str) -> String {
    let pieces = text.split_inclusive(OTHER_SEPARATORS);
    pieces.map(|piece| piece.strip_prefix(TEXT_MARK).filter(|rest| looks_like_formula(rest)).unwrap_or(piece)).collect()
}

/// One that is marked already counts too, so that it gets its own mark back.
fn looks_like_formula(text: &str) -> bool {
    let text = text.trim_start_matches(TEXT_MARK);
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(FORMULA_STARTS)
}

/// One row of a sheet that people have filled in.
pub struct SheetRow<const R: usize, const O: usize> {
    pub line: u64,
    pub required: [String; R],
    /// Blank where the sheet has no such column.
    pub optional: [String; O],
}

/// Reads the named columns of a table, without the marks that [`SheetWriter`] adds.
pub fn read_sheet<const R: usize, const O: usize>(
    path: &Path,
    required: [&str; R],
    optional: [&str; O],
) -> Result<Vec<SheetRow<R, O>>, InputError> {
    let (mut table, required) = Table::with_columns(Source::open(path)?.at_most(MAX_SHEET_BYTES), required)?;
    let mut present = [None; O];
    for (column, name) in present.iter_mut().zip(optional) {
        *column = table.column(&[name])?;
    }
    let mut rows = Vec::new();
    while let Some(row) = table.next_row()? {
        let cell = |column: usize| if table.is_exact() { row.get(column).into() } else { unmarked(row.get(column)) };
        let optional = present.map(|column| column.map(cell).unwrap_or_default());
        rows.push(SheetRow { line: row.line, required: required.map(cell), optional });
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_separator_starts_a_formula_and_the_marks_come_off() {
        for (text, written) in [("Tea; hot", "Tea; hot"), ("=1;=2; @3", "'=1;'=2;' @3"), ("a\t'+1\n-2", "a\t''+1\n'-2")]
        {
            assert_eq!((marked(text).as_str(), unmarked(written).as_str()), (written, text));
        }
    }
}
