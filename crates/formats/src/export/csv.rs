//! CSV that a spreadsheet opens whole: no cell is a formula, and none is longer than a cell may be.

use std::borrow::Cow;
use std::io::Write;

use folkways_core::{Result, timestamp, to_json};

use super::columns::{Column, Read, ValueType};
use super::{Rows, write_error};
use crate::{Cell, SheetWriter};

/// Excel spills what is past 32,767 into new rows, where it could start a formula.
const CELL_UNITS: usize = 32_000;

/// Lists are JSON. A text that is too long for one cell goes on in the columns `NAME_2`, `NAME_3` and so on.
pub fn write_csv<R: serde::Serialize>(out: &mut dyn Write, columns: &[Column<R>], rows: Rows<'_, R>) -> Result<()> {
    let mut widths = vec![1; columns.len()];
    rows(&mut |row| {
        for (column, width) in columns.iter().zip(&mut widths) {
            if let Cell::Text(text) = cell(&column.read, row) {
                *width = pieces(&text).count().max(*width);
            }
        }
        Ok(())
    })?;
    let names = columns.iter().zip(&widths).flat_map(|(column, &width)| {
        (1..=width).map(|part| if part == 1 { column.name.to_string() } else { format!("{}_{part}", column.name) })
    });
    let names: Vec<String> = names.collect();
    let mut sheet = SheetWriter::new(out, &Vec::from_iter(names.iter().map(String::as_str))).map_err(write_error)?;
    rows(&mut |row| {
        let mut cells = Vec::with_capacity(names.len());
        for (column, &width) in columns.iter().zip(&widths) {
            let end = cells.len() + width;
            match cell(&column.read, row) {
                Cell::Text(text) if width > 1 => cells.extend(pieces(&text).map(|piece| Cell::text(piece.to_owned()))),
                whole => cells.push(whole),
            }
            cells.resize_with(end, || Cell::Blank);
        }
        sheet.row(cells).map_err(write_error)
    })?;
    sheet.finish().map_err(write_error)
}

fn cell<'a, R>(read: &Read<R>, row: &'a R) -> Cell<'a> {
    let text: Option<Cow<'a, str>> = match read {
        Read::Integer(read) => return Cell::number(read(row).map(|number| number as f64)),
        Read::Real(read) => return Cell::number(read(row)),
        Read::Attribute(name, ValueType::Integer | ValueType::Real, read) => {
            return Cell::number(read(row).get(name).and_then(|value| value.parse().ok()));
        }
        Read::Attribute(name, _, read) => read(row).get(name).map(Cow::from),
        Read::Text(read) => read(row),
        Read::Boolean(read) => read(row).map(|value| value.to_string().into()),
        Read::Time(read) => Some(timestamp(read(row)).into()),
        Read::Texts(read) => Some(to_json(&read(row)).into()),
        Read::Members(read) => Some(to_json(&read(row)).into()),
        Read::Citations(read) => Some(to_json(&read(row)).into()),
    };
    text.map_or(Cell::Blank, Cell::Text)
}

/// Readers trim a cell, so a cut is made where no space touches it.
fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = rest.len();
        if end > CELL_UNITS {
            let (mut units, mut clean, mut after_space) = (0, None, true);
            for (at, c) in rest.char_indices() {
                if !after_space && !c.is_whitespace() {
                    clean = Some(at);
                }
                after_space = c.is_whitespace();
                units += c.len_utf16();
                if units > CELL_UNITS {
                    end = clean.unwrap_or(at);
                    break;
                }
            }
        }
        let piece;
        (piece, rest) = rest.split_at(end);
        Some(piece).filter(|piece| !piece.is_empty())
    })
}
