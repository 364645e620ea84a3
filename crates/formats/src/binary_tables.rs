//! Gives a Parquet file or an Excel workbook as CSV with every cell quoted, so that one reader serves all tables.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde::{Serialize, Serializer};
use zip::ZipArchive;

use super::InputError;
use super::unpack::{self, Bounded, one_part, piped};

/// A workbook's strings are held in memory.
const MAX_WORKBOOK_BYTES: u64 = 512 << 20;

pub fn is_binary_table(extension: &str) -> bool {
    matches!(extension, "parquet" | "pq" | "xlsx" | "xlsm")
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, InputError> {
    let (file, is_workbook) = (unpack::open_seekable(path)?, unpack::extension(path).starts_with("xls"));
    let kind = if is_workbook { "a workbook" } else { "Parquet" };
    let refuse = |error: io::Error| InputError::new(path, None, format!("cannot be read as {kind}: {error}"));
    let size = file.metadata().map_err(refuse)?.len();
    if !is_workbook {
        let reader = SerializedFileReader::new(file).map_err(damaged).map_err(refuse)?;
        return Ok(Box::new(Bounded::of_size(piped(move |out| write_rows(reader, out)).map_err(refuse)?, size)));
    }
    let mut book = workbook(file, size).map_err(refuse)?;
    let (file, wanted) = unpack::split_part(path);
    let shown = book.sheets_metadata().iter().filter(|sheet| {
        sheet.typ == SheetType::WorkSheet && (wanted.is_some() || sheet.visible == SheetVisible::Visible)
    });
    let mut names = Vec::from_iter(shown.map(|sheet| sheet.name.clone()));
    names.retain(|name| !matches!(each_cell(&mut book, name, |_, _| Ok(false)), Ok(false)));
    // After an archive's name, the part is its file.
    let wanted = wanted.filter(|_| file.extension().is_none_or(|last| !last.eq_ignore_ascii_case("zip")));
    let name = one_part(&file, names, wanted, "sheet")?;
    Ok(Box::new(Bounded::of_size(piped(move |out| write_sheet(book, &name, out)).map_err(refuse)?, size)))
}

fn damaged(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{error}. Check that it is whole and has no password, or save it as CSV."))
}

fn write_cell(out: &mut impl Write, is_first: bool, text: &str) -> io::Result<()> {
    write!(out, "{}\"{}\"", if is_first { "" } else { "," }, text.replace('"', "\"\""))
}

type Workbook = Xlsx<BufReader<File>>;

fn workbook(mut file: File, size: u64) -> io::Result<Workbook> {
    // The sizes that an archive states may be false, so it is unpacked once to measure it.
    let mut archive = ZipArchive::new(file.try_clone()?).map_err(damaged)?;
    let all = piped(move |mut out| {
        (0..archive.len()).try_for_each(|at| io::copy(&mut archive.by_index(at)?, &mut out).map(drop)).map_err(damaged)
    });
    if io::copy(&mut Bounded::of_size(all?, size).take(MAX_WORKBOOK_BYTES), &mut io::sink())? == MAX_WORKBOOK_BYTES {
        return Err(io::Error::other(format!("it unpacks to over {} MiB. Save it as CSV.", MAX_WORKBOOK_BYTES >> 20)));
    }
    file.rewind()?;
    Xlsx::new(BufReader::new(file)).map_err(damaged)
}

/// Visits the filled cells by row and column, while `visit` says so. Returns whether there is any.
fn each_cell(
    book: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut((u32, u32), &str) -> io::Result<bool>,
) -> io::Result<bool> {
    let (mut cells, mut is_filled) = (book.worksheet_cells_reader(sheet).map_err(damaged)?, false);
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let text = match cell.get_value() {
            DataRef::DateTime(time) if !time.is_duration() => match time.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
                (year, month, day, h, m, s, _) => format!("{year}-{month:02}-{day:02} {h:02}:{m:02}:{s:02}"),
            },
            value => calamine::Data::from(value.clone()).to_string(),
        };
        is_filled |= !text.is_empty();
        if !text.is_empty() && !visit(cell.get_position(), &text)? {
            break;
        }
    }
    Ok(is_filled)
}

fn write_sheet(mut book: Workbook, name: &str, out: impl Write) -> io::Result<()> {
    // Rows have one width, as when a spreadsheet saves them.
    let mut width = 0;
    each_cell(&mut book, name, |(_, column), _| {
        width = width.max(column.saturating_add(1));
        Ok(true)
    })?;
    let (mut out, mut next) = (BufWriter::new(out), (0, 0));
    let pad = |out: &mut BufWriter<_>, from: u32, to: u32| (from..to).try_for_each(|at| write_cell(out, at == 0, ""));
    each_cell(&mut book, name, |(row, column), text| {
        if (row, column) < next {
            return Err(damaged("its cells are out of order"));
        }
        while next.0 < row {
            pad(&mut out, next.1, if next.1 > 0 { width } else { 0 })?;
            out.write_all(b"\n")?;
            next = (next.0 + 1, 0);
        }
        pad(&mut out, next.1, column)?;
        next.1 = column.saturating_add(1);
        write_cell(&mut out, column == 0, text).map(|()| true)
    })?;
    pad(&mut out, next.1, width)?;
    out.flush()
}

fn write_rows(reader: SerializedFileReader<File>, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for (at, field) in reader.metadata().file_metadata().schema().get_fields().iter().enumerate() {
        write_cell(&mut out, at == 0, field.name())?;
    }
    for row in reader.get_row_iter(None).map_err(damaged)?.with_batch_size(128) {
        out.write_all(b"\n")?;
        for (at, (name, field)) in row.map_err(damaged)?.get_column_iter().enumerate() {
            let text = match field {
                Field::Null => String::new(),
                Field::Double(number) if number.is_nan() => String::new(),
                Field::Float(number) if number.is_nan() => String::new(),
                Field::Double(number) => number.to_string(),
                Field::Float(number) => number.to_string(),
                Field::Str(text) => text.clone(),
                Field::Bytes(bytes) => bytes.as_utf8().map(str::to_owned).map_err(|_| {
                    io::Error::other(format!("the column {name:?} holds bytes that are not text. Leave it out."))
                })?,
                Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
                    serde_json::to_string(&Json(field))?
                }
                other => other.to_string(),
            };
            write_cell(&mut out, at == 0, &text)?;
        }
    }
    out.flush()
}

struct Json<'a>(&'a Field);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Field::Null => out.serialize_none(),
            Field::Bool(value) => out.serialize_bool(*value),
            Field::Int(number) => out.serialize_i32(*number),
            Field::Long(number) => out.serialize_i64(*number),
            Field::Float(number) => out.serialize_f32(*number),
            Field::Double(number) => out.serialize_f64(*number),
            Field::Str(text) => out.serialize_str(text),
            Field::Group(row) => out.collect_map(row.get_column_iter().map(|(name, field)| (name, Json(field)))),
            Field::ListInternal(list) => out.collect_seq(list.elements().iter().map(Json)),
            Field::MapInternal(map) => out.collect_map(map.entries().iter().map(|(key, it)| (Json(key), Json(it)))),
            other => out.collect_str(other),
        }
    }
}
