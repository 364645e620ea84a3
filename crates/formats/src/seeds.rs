//! Reads lists of concepts or cultures: plain text with one name a line, or one column of a table.

pub mod list;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use folkways_core::setting::COLUMN;
use list::without_comment;

use super::InputError;
use super::csv_fields::{split_loosely, tight_separators};
use super::error::{quoted, quoted_list};
use super::json::looks_like_json;
use super::source::{Line, Source, is_sheet};
use super::table::{Opening, Row, Table, is_named};
use super::values::tidy_name;

const CONCEPT_HEADS: &[&str] = &["concept", "concepts"];
const CATEGORY_HEADS: &[&str] = &["category", "categories"];
const CULTURE_HEADS: &[&str] = &["culture", "cultures"];
/// Words that mark the first row of a table as its header, when no column is asked for by name.
const COMMON_HEADS: &[&str] = &[
    "category",
    "code",
    "countries",
    "country",
    "gloss",
    "id",
    "iso",
    "label",
    "name",
    "names",
    "nationality",
    "notes",
    "region",
    "seed",
    "seeds",
    "term",
    "terms",
    "topic",
    "topics",
];

/// What a seed file lists, which decides the column to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeedKind {
    /// The `concept` column.
    Concept,
    /// The `culture` column.
    Culture,
    /// Both columns, as in a list of names to leave out. It may be empty.
    Any,
}

impl SeedKind {
    fn heads(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::Concept => &[CONCEPT_HEADS],
            Self::Culture => &[CULTURE_HEADS],
            Self::Any => &[CONCEPT_HEADS, CULTURE_HEADS],
        }
    }
}

/// What a seed file holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Seeds {
    /// In order, and with repeats.
    pub names: Vec<String>,
    /// By name, from a table's `category` column. Of two for one name, the first counts.
    pub categories: BTreeMap<String, String>,
}

/// `column` is a name or a number from 1.
pub fn read_seeds(path: &Path, kind: SeedKind, column: Option<&str>) -> Result<Seeds, InputError> {
    let mut categories = BTreeMap::new();
    Ok(Seeds { names: seeds(Source::open(path)?, kind, column, &mut categories)?, categories })
}

/// The names of [`read_seeds`], for text in memory. `label` stands for the file.
pub fn parse_seeds(label: &Path, text: &str, kind: SeedKind, column: Option<&str>) -> Result<Vec<String>, InputError> {
    seeds(Source::from_bytes(label, text.as_bytes()), kind, column, &mut BTreeMap::new())
}

pub(super) fn seeds(
    source: Source,
    kind: SeedKind,
    column: Option<&str>,
    categories: &mut BTreeMap<String, String>,
) -> Result<Vec<String>, InputError> {
    let mut source = source.small();
    let path = source.path().to_owned();
    if looks_like_json(&mut source)? {
        return Err(InputError::new(&path, None, "the file is JSON. Give seeds one a line, or as CSV or TSV."));
    }
    let opening = Opening::read(&mut source)?;
    let request = Request { kind, column: column.map(str::trim), is_sheet: is_sheet(&path) };
    let names = if opening.lines.is_empty() {
        Vec::new()
    } else if let Some((index, separator)) = request.named_header(&opening) {
        without_total(request.read_named(Table::below_header(source, &opening, index, separator)?, categories)?)
    } else if let Some(separator) = request.separator(&opening) {
        without_total(request.read_by_position(Table::without_header(source, separator))?)
    } else {
        request.read_list(source, &opening)?
    };
    if names.is_empty() && kind != SeedKind::Any {
        return Err(InputError::new(&path, None, "the file has no seeds. Write one name a line."));
    }
    if names.iter().filter(|name| is_id(name)).count() * 2 > names.len() {
        let first = names.iter().find(|name| is_id(name)).map(|name| quoted(name)).unwrap_or_default();
        let fix = format!("A model needs names: list those, or pick their column with {COLUMN}.");
        return Err(InputError::new(&path, None, format!("the file lists numbers or ids, such as {first}. {fix}")));
    }
    Ok(names)
}

/// "1000001", "3.5", or Wikidata's "Q17".
fn is_id(name: &str) -> bool {
    let number = name.strip_prefix('Q').unwrap_or(name);
    number.contains(|c: char| c.is_ascii_digit()) && number.chars().all(|c| c.is_ascii_digit() || "-.,".contains(c))
}

struct Request<'a> {
    kind: SeedKind,
    column: Option<&'a str>,
    /// Whether the file's name says that it is a table.
    is_sheet: bool,
}

impl Request<'_> {
    fn number(&self) -> Option<usize> {
        self.column?.parse().ok()
    }

    /// Whether `cell` heads the column that is asked for by name.
    fn wants(&self, cell: &str) -> bool {
        match self.column {
            Some(name) => self.number().is_none() && is_named(cell, name),
            None => self.kind.heads().iter().any(|heads| is_any(cell, heads)),
        }
    }

    /// The index and separator of a header that has the wanted column among several.
    fn named_header(&self, opening: &Opening) -> Option<(usize, char)> {
        let found = opening.possible_headers().find(|(index, separator, cells)| {
            // Further down, "art, culture" may be just a name in a list. A header has rows below it.
            let below = &opening.lines[index + 1..];
            let has_rows = *index == 0 || most(below, |line| line.contains(*separator));
            cells.len() > 1 && has_rows && cells.iter().any(|cell| self.wants(cell))
        });
        found.map(|(index, separator, _)| (index, separator))
    }

    /// The separator of a table with no known header, or `None` for a plain list.
    fn separator(&self, opening: &Opening) -> Option<char> {
        let expects_table = self.is_sheet || self.number().is_some_and(|number| number > 1);
        let divides = |line: &str, separator: char| {
            let line =
                if expects_table { line } else { without_comment(list::without_mark(line).unwrap_or(line)).trim() };
            split_loosely(line, separator).len() > 1 && (expects_table || tight_separators(line, separator) > 0)
        };
        // A header for the other kind of seed shows a table too, however it is spaced.
        let heads_table = |separator: char| {
            let cells = split_loosely(&opening.lines[0].text, separator);
            cells.len() > 1 && cells.iter().any(|cell| is_seed_head(cell))
        };
        let fits = |&separator: &char| heads_table(separator) || most(&opening.lines, |line| divides(line, separator));
        opening.separators().into_iter().find(fits)
    }

    fn read_named(
        &self,
        mut table: Table,
        categories: &mut BTreeMap<String, String>,
    ) -> Result<Vec<String>, InputError> {
        let mut columns = Vec::new();
        match self.column {
            Some(name) => columns.extend(table.column(&[name])?),
            None => {
                for heads in self.kind.heads() {
                    columns.extend(table.column(heads)?);
                }
            }
        }
        // Two lists side by side need not be equally long.
        let lists = [CONCEPT_HEADS, CULTURE_HEADS].map(|heads| table.column(heads).ok().flatten());
        let category = if self.kind == SeedKind::Concept { table.column(CATEGORY_HEADS)? } else { None };
        let (mut names, mut spellings) = (Vec::new(), BTreeMap::new());
        while let Some(row) = table.next_row()? {
            let in_a_list = lists.iter().flatten().any(|&list| !row.get(list).is_empty());
            for &column in columns.iter().filter(|&&column| !(in_a_list && row.get(column).is_empty())) {
                let at_row = |problem| table.error(row.line, problem);
                let name = self.name(row.get(column)).map_err(at_row)?;
                if let Some(given) =
                    category.filter(|&at| at != column).map(|at| row.get(at)).filter(|it| !it.is_empty())
                {
                    // "Food" and "food" are one, as it was first spelt.
                    let given = tidy_name("category", given).map_err(at_row)?;
                    let spelling = spellings.entry(given.to_lowercase()).or_insert(given);
                    categories.entry(name.clone()).or_insert_with(|| spelling.clone());
                }
                names.push(name);
            }
        }
        Ok(names)
    }

    fn read_by_position(&self, mut table: Table) -> Result<Vec<String>, InputError> {
        let mut rows = std::iter::from_fn(|| table.next_row().transpose()).collect::<Result<Vec<Row>, _>>()?;
        let filled = |row: &Row| (0..row.values.len()).filter(|&at| !row.get(at).is_empty()).collect::<Vec<_>>();
        let used: BTreeSet<usize> = rows.iter().flat_map(filled).collect();
        let has_title = used.len() > 1 && rows.len() > 1 && filled(&rows[0]).len() == 1 && self.heads(&rows[1..], true);
        rows.drain(..usize::from(has_title));
        let Some(first) = rows.first() else { return Ok(Vec::new()) };
        let column = match (self.column, self.number(), used.first()) {
            (_, Some(number), _) if number > 0 && used.contains(&(number - 1)) => number - 1,
            (None, _, Some(&only)) if used.len() == 1 && !is_seed_head(first.get(only)) => only,
            _ => return Err(table.error(first.line, self.no_column(&first.values))),
        };
        let has_header = self.heads(&rows, used.len() > 1);
        let name = |row: &Row| self.name(row.get(column)).map_err(|problem| table.error(row.line, problem));
        rows.iter().skip(usize::from(has_header)).map(name).collect()
    }

    /// Whether the first of `rows` is a header: it has a usual column name, or a word above a column of numbers.
    /// A word that recurs in its column, like a category, is data.
    fn heads(&self, rows: &[Row], is_wide: bool) -> bool {
        let recurs = |column: usize, cell: &str| rows[1..].iter().any(|row| row.get(column) == cell);
        let is_number = |cell: &str| cell.parse::<f64>().is_ok();
        let tops_numbers = |column: usize, cell: &str| {
            let is_word = cell.contains(char::is_alphabetic) && !is_number(cell);
            is_wide && is_word && rows.len() > 2 && rows[1..].iter().all(|row| is_number(row.get(column)))
        };
        let mut cells = rows[0].values.iter().enumerate();
        cells.any(|(at, cell)| (self.is_head(cell, is_wide) && !recurs(at, cell)) || tops_numbers(at, cell))
    }

    /// In a plain list, "name" may be a concept, but it is never a culture.
    fn is_head(&self, cell: &str, is_wide: bool) -> bool {
        is_seed_head(cell)
            || ((is_wide || self.is_sheet || self.kind == SeedKind::Culture) && is_any(cell, COMMON_HEADS))
    }

    fn read_list(&self, mut source: Source, opening: &Opening) -> Result<Vec<String>, InputError> {
        let entries = list::entries(&mut source, opening.declared)?;
        let Some(first) = entries.first() else { return Ok(Vec::new()) };
        // Only a gap or a named column tells a title from a seed that happens to come before the word "culture".
        let has_title = entries.get(1).is_some_and(|second| {
            self.wants(&second.text) && (second.number > first.number + 1 || self.column.is_some() || self.is_sheet)
        });
        // One `column` serves both seed files, and the other may be the table.
        let is_text = source.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
        let has_own_head = self.kind.heads().iter().any(|heads| is_any(&first.text, heads));
        let is_other_file = has_own_head || (is_text && self.column.is_some() && !is_seed_head(&first.text));
        let above_names = if self.wants(&first.text) {
            1
        } else if has_title {
            2
        } else if self.number() == Some(1) || (self.column.is_none() && !is_seed_head(&first.text)) || is_other_file {
            usize::from(self.is_head(&first.text, false))
        } else {
            return Err(source.error(first.number, self.no_column(std::slice::from_ref(&first.text))));
        };
        let name = |entry: &Line| self.name(&entry.text).map_err(|problem| source.error(entry.number, problem));
        // Lists that were joined repeat their head.
        let head = above_names.checked_sub(1).map(|at| &entries[at].text);
        let is_name = |entry: &&Line| head.is_none_or(|head| !head.eq_ignore_ascii_case(&entry.text));
        entries.iter().skip(above_names).filter(is_name).map(name).collect()
    }

    fn label(&self) -> &str {
        match self.kind {
            SeedKind::Concept => "concept",
            SeedKind::Culture => "culture",
            SeedKind::Any => "name",
        }
    }

    fn name(&self, cell: &str) -> Result<String, String> {
        tidy_name(self.column.filter(|_| self.number().is_none()).unwrap_or(self.label()), cell)
    }

    fn no_column(&self, cells: &[String]) -> String {
        let found = quoted_list(cells);
        let missing = match (self.number(), self.column, self.kind) {
            (Some(number), ..) => {
                return format!("no names in column {number}; found {found}. {COLUMN} counts from 1.");
            }
            (_, Some(name), _) => quoted(name),
            (.., SeedKind::Any) => "\"concept\" or \"culture\"".into(),
            _ => quoted(self.label()),
        };
        let fix = match self.kind {
            SeedKind::Any => "Rename the one to read.".into(),
            _ => format!("Pick one with {COLUMN}, by name or by number; for other files than seeds, rename it."),
        };
        format!("no {missing} column; found {found}. {fix}")
    }
}

/// A pivot table ends in a row of sums.
fn without_total(mut names: Vec<String>) -> Vec<String> {
    names.pop_if(|name| is_any(name, &["total", "totals", "grand total"]));
    names
}

fn is_any(cell: &str, heads: &[&str]) -> bool {
    heads.iter().any(|head| is_named(cell, head))
}

fn is_seed_head(cell: &str) -> bool {
    is_any(cell, CONCEPT_HEADS) || is_any(cell, CULTURE_HEADS)
}

/// Whether `test` holds for more than half of the lines that are not comments, nor the rest of a quoted cell.
fn most(lines: &[Line], test: impl Fn(&str) -> bool) -> bool {
    let (mut starts, mut is_open) = (Vec::new(), false);
    for line in lines.iter().filter(|line| !line.text.trim_start().starts_with('#')) {
        starts.extend((!is_open).then_some(line));
        is_open ^= line.text.matches('"').count() % 2 == 1;
    }
    let lines = starts.into_iter();
    lines.clone().filter(|line| test(&line.text)).count() * 2 > lines.count()
}
