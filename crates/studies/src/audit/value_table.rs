//! A table of cultural values, such as Hofstede's: a row for each country and a column for each value.

mod number;
#[cfg(test)]
mod tests;

use std::path::Path;

use folkways_formats::InputError;
use folkways_formats::csv_fields::split_loosely;
use folkways_formats::error::quoted;
use folkways_formats::json::looks_like_json;
use folkways_formats::source::Source;
use folkways_formats::table::{Opening, Row, Table};
use folkways_formats::values::tidy_name;
use number::{Cell, Marks};

const MAX_ROWS: usize = 10_000;
/// What surveys write for a missing answer.
const MISSING_CODES: [f64; 3] = [-99.0, -999.0, -9999.0];
/// A column with one of these words in its name labels a row, even if it holds numbers.
const LABEL_WORDS: [&str; 16] = [
    "code",
    "ccode",
    "ctr",
    "id",
    "iso",
    "iso3",
    "iso3n",
    "m49",
    "respondents",
    "unnamed",
    "wave",
    "year",
    "nr",
    "jahr",
    "序号",
    "年份",
];
/// These do so only as the whole name, unlike "index" in "power distance index".
const LABEL_NAMES: [&str; 9] = ["", "#", "country", "countrycode", "index", "n", "no", "no.", "row"];

#[derive(Debug, PartialEq)]
pub struct ValueTable {
    pub columns: Vec<String>,
    /// Codes and text, besides the countries' names.
    pub other_columns: Vec<String>,
    pub rows: Vec<ValueRow>,
}

#[derive(Debug, PartialEq)]
pub struct ValueRow {
    pub line: u64,
    pub name: String,
    pub values: Vec<Option<f64>>,
}

/// The countries are in the column of which `is_country` holds most often.
pub fn read_value_table(path: &Path, is_country: &dyn Fn(&str) -> bool) -> Result<ValueTable, InputError> {
    value_table(Source::open(path)?, is_country)
}

fn value_table(source: Source, is_country: &dyn Fn(&str) -> bool) -> Result<ValueTable, InputError> {
    let (table, header, rows) = cells(source.small())?;
    let is_text = |cell: &str| Cell::of(cell) == Cell::Text;
    let countries =
        |column: usize| rows.iter().filter(|row| is_text(row.get(column)) && is_country(row.get(column))).count();
    // Names come before codes, which may be a survey's own.
    let length = |column: usize| rows.iter().map(|row| row.get(column).len()).sum::<usize>();
    let counted = (0..header.values.len()).rev().map(|column| (countries(column), column));
    let best = counted.max_by_key(|&(count, column)| (count, length(column)));
    let Some((1.., names)) = best else {
        return Err(table.error(header.line, "no column names countries. Add one with names such as \"Japan\"."));
    };
    if is_country(header.get(names)) {
        return Err(table.error(header.line, "the table has no header. Add a row that names the columns."));
    }
    let (mut columns, mut other_columns) = (Vec::new(), Vec::new());
    for (column, name) in header.values.iter().enumerate().filter(|(column, _)| *column != names) {
        let texts = rows.iter().filter(|row| is_text(row.get(column))).count();
        let numbers = rows.iter().filter(|row| matches!(Cell::of(row.get(column)), Cell::Number(..))).count();
        if numbers > 0 && numbers >= texts && !is_label(name) {
            columns.push(column);
        } else if texts + numbers > 0 || !name.is_empty() {
            other_columns.push(if name.is_empty() { format!("column {}", column + 1) } else { name.clone() });
        }
    }
    if columns.is_empty() {
        return Err(table.error(header.line, "no column holds values. Add a column of numbers for each."));
    }
    let marks = Marks::of(rows.iter().flat_map(|row| columns.iter().map(|&column| row.get(column))));
    let read = |row: &Row| {
        let value = |&column: &usize| {
            let complain = |fix| format!("{} is {}, {fix}", quoted(header.get(column)), quoted(row.get(column)));
            marks.read(row.get(column)).map_err(complain)
        };
        let values = columns.iter().map(value).collect::<Result<_, String>>()?;
        Ok(ValueRow { line: row.line, name: tidy_name("country", row.get(names))?, values })
    };
    let rows = rows.iter().map(|row| read(row).map_err(|problem: String| table.error(row.line, problem)));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    for (position, &column) in columns.iter().enumerate() {
        if let Some((line, code)) = missing_code(&rows, position) {
            let problem = format!("{} is {code}, which looks like a code for no value.", quoted(header.get(column)));
            return Err(table.error(line, problem + " Leave the cell blank."));
        }
    }
    Ok(ValueTable { columns: columns.iter().map(|&column| header.get(column).into()).collect(), other_columns, rows })
}

/// The table's header and rows. The header is the first line that is about as wide as the rows below it.
fn cells(mut source: Source) -> Result<(Table, Row, Vec<Row>), InputError> {
    let path = source.path().to_owned();
    if looks_like_json(&mut source)? {
        return Err(InputError::new(&path, None, "the file is JSON. Give the values as CSV or TSV."));
    }
    let opening = Opening::read(&mut source)?;
    let widths = |separator: char| {
        let filled = |cells: Vec<String>| cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        opening.lines.iter().map(move |line| filled(split_loosely(&line.text, separator)))
    };
    // Decimal commas may outnumber the semicolons, so the comma is tried after them.
    let divides = |&separator: &char| {
        widths(separator).filter(|&width| width > 1).count() * 2 > widths(separator).filter(|&width| width > 0).count()
    };
    let mut separators = opening.separators();
    separators.sort_by_key(|&separator| separator == ',');
    let layout = separators.into_iter().find(divides).and_then(|separator| {
        let mut usual = Vec::from_iter(widths(separator).filter(|&width| width > 1));
        usual.sort_unstable();
        Some((widths(separator).position(|width| width >= usual[(usual.len() - 1) / 2])?, separator))
    });
    let Some((index, separator)) = layout else {
        return Err(InputError::new(
            &path,
            None,
            "this is no table. Give a header, then a country and its values in each row.",
        ));
    };
    let header =
        Row { line: opening.lines[index].number, values: split_loosely(&opening.lines[index].text, separator) };
    let is_number = |cell: &String| matches!(Cell::of(cell), Cell::Number(..));
    let has_values = |text: &str| split_loosely(text, separator).iter().skip(1).any(is_number) && index > 0;
    let (mut table, mut rows) = (Table::below_header(source, &opening, index, separator)?, Vec::new());
    if has_values(&opening.lines[index].text) {
        return Err(table.error(header.line, "the row has more fields than the header. Name each column, and put quotes around a number with a decimal comma."));
    }
    while let Some(row) = table.next_row()? {
        if rows.len() == MAX_ROWS {
            return Err(
                table.error(row.line, format!("the table has over {MAX_ROWS} rows. Keep one for each country."))
            );
        }
        rows.push(row);
    }
    Ok((table, header, rows))
}

/// The line and value of the first such code, in a column that has no other negative number.
fn missing_code(rows: &[ValueRow], column: usize) -> Option<(u64, f64)> {
    let mut negatives =
        rows.iter().filter_map(|row| Some((row.line, row.values[column].filter(|&value| value < 0.0)?)));
    negatives.clone().next().filter(|_| negatives.all(|(_, value)| MISSING_CODES.contains(&value)))
}

fn is_label(name: &str) -> bool {
    let name = name.to_lowercase();
    LABEL_NAMES.contains(&name.as_str())
        || name.split(|c: char| !c.is_alphanumeric()).any(|word| LABEL_WORDS.contains(&word))
}
