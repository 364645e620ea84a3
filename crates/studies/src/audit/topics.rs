//! Lists of topics or nationalities for an audit: one name a line, or a table with or without a header.

pub mod texts;

#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use folkways_formats::InputError;
use folkways_formats::csv_fields::{split_loosely, tight_separators};
use folkways_formats::seeds::{SeedKind, parse_seeds};
use folkways_formats::source::{Source, read_text};
use folkways_formats::table::{Opening, is_named};

const TOPIC_HEADS: &[&str] = &["topic", "topics", "concept", "concepts", "thema"];
const NATIONALITY_HEADS: &[&str] =
    &["nationality", "nationalities", "demonym", "country", "country name", "countries", "land", "culture", "cultures"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Topics,
    Nationalities,
}

/// The names in order, with repeats.
pub fn read_list(path: &Path, listed: Listed) -> Result<Vec<String>, InputError> {
    parse_list(path, &read_text(path)?, listed)
}

/// [`read_list`] for text in memory. `label` stands for the file.
pub fn parse_list(label: &Path, text: &str, listed: Listed) -> Result<Vec<String>, InputError> {
    let (kind, heads) = match listed {
        Listed::Topics => (SeedKind::Concept, TOPIC_HEADS),
        Listed::Nationalities => (SeedKind::Culture, NATIONALITY_HEADS),
    };
    let opening = Opening::read(&mut Source::from_bytes(label, text.as_bytes()))?;
    if opening.lines.is_empty() {
        return Err(InputError::new(label, None, format!("the file is empty. Write one {} a line.", heads[0])));
    }
    let read = |column: Option<&str>| parse_seeds(label, text, kind, column);
    if let Some(head) = head(&opening, heads) {
        return read(Some(head));
    }
    let is_sheet = label.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
    read(None).or_else(|error| match columns(&opening, is_sheet) {
        None => Err(error),
        Some(columns) => {
            let fix = format!("cannot tell which column to read. Add a header that calls it \"{}\".", heads[0]);
            let number =
                names_among(&columns).ok_or_else(|| InputError::new(label, Some(opening.lines[0].number), fix))?;
            read(Some(&number.to_string()))
        }
    })
}

/// Of `heads`, the one above the most distinct names. A word that recurs in its column is a category, and no header.
fn head<'a>(opening: &Opening, heads: &[&'a str]) -> Option<&'a str> {
    opening.possible_headers().find_map(|(index, separator, cells)| {
        let rows = Vec::from_iter(opening.lines.iter().map(|line| split_loosely(&line.text, separator)));
        let is_table =
            cells.len() > 1 && rows[index + 1..].iter().filter(|row| row.len() > 1).count() * 2 >= rows.len() - index;
        let is_top = index == 0 || (index == 1 && opening.lines[1].number > opening.lines[0].number + 1);
        let variety = |head: &&'a str| {
            let column = cells.iter().position(|cell| is_named(cell, head))?;
            let names = Vec::from_iter(rows.iter().filter_map(|row| row.get(column)));
            let recurs = names.iter().filter(|name| **name == &cells[column]).count() * 2 > names.len().max(2);
            (!recurs).then(|| (HashSet::<&String>::from_iter(names).len(), *head))
        };
        heads
            .iter()
            .rev()
            .filter_map(variety)
            .max_by_key(|found| found.0)
            .map(|found| found.1)
            .filter(|_| is_table || is_top)
    })
}

/// The distinct words in each column of the first lines, if most of them have several.
///
/// Outside a CSV file, the comma of "Korea, South" parts nothing.
fn columns(opening: &Opening, is_sheet: bool) -> Option<Vec<HashSet<String>>> {
    opening.separators().into_iter().find_map(|separator| {
        let lines = opening.lines.iter().filter(|line| is_sheet || tight_separators(&line.text, separator) > 0);
        let rows = Vec::from_iter(lines.map(|line| split_loosely(&line.text, separator)).filter(|row| row.len() > 1));
        let mut columns = vec![HashSet::new(); rows.iter().map(Vec::len).max()?];
        let is_table = rows.len() * 2 > opening.lines.len();
        for (column, cell) in rows.into_iter().flat_map(|row| row.into_iter().enumerate()) {
            columns[column].extend(cell.contains(char::is_alphabetic).then_some(cell));
        }
        is_table.then_some(columns)
    })
}

/// The number, from 1, of the column that varies most. Of a category and a name that tie, the name comes second.
fn names_among(columns: &[HashSet<String>]) -> Option<usize> {
    let most = columns.iter().map(HashSet::len).max()?;
    let used = columns.iter().filter(|column| !column.is_empty()).count();
    match Vec::from_iter((1..=columns.len()).filter(|number| columns[number - 1].len() == most))[..] {
        [only] => Some(only),
        [_, second] if used == 2 => Some(second),
        _ => None,
    }
}
