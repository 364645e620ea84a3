//! CSV and TSV: finds the separator and the header, then yields rows that fit the header.

use super::csv_fields::{Fields, MAX_COLUMNS, RowReader, UNCLOSED_QUOTE, split_loosely, tight_separators};
use super::error::{quoted, quoted_list};
use super::mapping::{how_to_map, renamed};
use super::source::{Line, Source, is_filler};
use super::values::is_invisible;
use super::{InputError, Mapping};

pub const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];
/// How many lines of titles and notes may stand above a header, besides comments.
pub const MAX_TITLE_LINES: usize = 20;

/// Whether `cell` is the column name `name`, whatever its letter case and spacing.
pub fn is_named(cell: &str, name: &str) -> bool {
    fn key(text: &str) -> impl Iterator<Item = char> {
        text.chars()
            .filter(|&c| !c.is_whitespace() && !is_invisible(c) && !matches!(c, '_' | '-' | '*'))
            .flat_map(char::to_lowercase)
    }
    key(cell).eq(key(name))
}

/// The first lines of a file, from which its layout is guessed.
pub struct Opening {
    pub lines: Vec<Line>,
    /// The separator that Excel's `sep=;` line declares.
    pub declared: Option<char>,
    map: Vec<Mapping>,
}

impl Opening {
    /// Unlike [`Self::read`], it leaves Excel's `sep=` line in the source.
    pub fn peek(source: &mut Source) -> Result<Self, InputError> {
        Ok(Self { lines: source.preview()?, declared: source.is_exact.then_some(','), map: source.map().to_vec() })
    }

    pub fn read(source: &mut Source) -> Result<Self, InputError> {
        let Self { mut lines, declared: known, map } = Self::peek(source)?;
        let declared = lines.first().and_then(|line| {
            let (word, rest) = line.text.trim_start_matches([' ', '"']).split_once('=')?;
            let mut rest = rest.chars();
            let separator = rest.next().filter(|c| c.is_ascii() && !c.is_alphanumeric() && *c != '"')?;
            (word.eq_ignore_ascii_case("sep") && rest.all(|c| !c.is_alphanumeric())).then_some(separator)
        });
        if declared.is_some() {
            source.skip_to(lines.remove(0).number + 1);
        }
        if let Some(line) = lines.iter().find(|line| SEPARATORS.iter().any(|&s| is_too_wide(&line.text, s))) {
            return Err(source.error(line.number, too_wide()));
        }
        Ok(Self { lines, declared: known.or(declared), map })
    }

    pub fn separators(&self) -> Vec<char> {
        self.declared.map_or(SEPARATORS.to_vec(), |separator| vec![separator])
    }

    /// Each way to read one of the first lines as a header: its index in `lines`, the separator and the cells.
    pub fn possible_headers(&self) -> impl Iterator<Item = (usize, char, Vec<String>)> {
        self.lines.iter().take(MAX_TITLE_LINES + 1).enumerate().flat_map(move |(index, line)| {
            self.separators().into_iter().map(move |s| (index, s, mapped(&self.map, split_loosely(&line.text, s))))
        })
    }
}

fn mapped(map: &[Mapping], cells: Vec<String>) -> Vec<String> {
    cells.into_iter().map(|cell| renamed(map, &cell).unwrap_or(cell)).collect()
}

pub struct Row {
    pub line: u64,
    pub values: Vec<String>,
}

impl Row {
    /// The trimmed field in `column`; blank where the row stops short.
    pub fn get(&self, column: usize) -> &str {
        self.values.get(column).map_or("", String::as_str)
    }
}

pub struct Table {
    rows: RowReader,
    separator: char,
    header: Row,
    /// The header's cells, as they are mapped.
    pub(super) names: Vec<String>,
    header_is_spaced: bool,
}

impl Table {
    /// Opens a table whose header has all the `required` columns, and gives their positions.
    pub fn with_columns<const N: usize>(
        mut source: Source,
        required: [&str; N],
    ) -> Result<(Self, [usize; N]), InputError> {
        let opening = Opening::read(&mut source)?;
        let fix = format!("It needs a header with the columns {}.", quoted_list(required));
        let best = opening.possible_headers().min_by_key(|(index, _, cells)| {
            let missing = required.iter().filter(|name| !cells.iter().any(|cell| is_named(cell, name))).count();
            (missing, *index, std::cmp::Reverse(cells.len()))
        });
        let Some((index, separator, _)) = best else {
            return Err(InputError::new(source.path(), None, format!("the file is empty. {fix}")));
        };
        let table = Self::below_header(source, &opening, index, separator)?;
        let mut positions = [0; N];
        for (position, name) in positions.iter_mut().zip(required) {
            *position = table.column(&[name])?.ok_or_else(|| {
                let found = quoted_list(&table.header.values);
                let fix =
                    if table.rows.source().map.is_some() { format!("{fix} {}", how_to_map(name)) } else { fix.clone() };
                table.error(table.header.line, format!("no {} column; found {found}. {fix}", quoted(name)))
            })?;
        }
        Ok((table, positions))
    }

    /// Opens a table whose header is `opening.lines[index]`. Titles may stand above it, but rows may not.
    pub fn below_header(source: Source, opening: &Opening, index: usize, separator: char) -> Result<Self, InputError> {
        let header_line = opening.lines[index].number;
        let mut table = Self::without_header(source, separator);
        table.rows.source_mut().skip_to(header_line);
        if let Some((line, fields)) = table.next_fields()? {
            (table.header, table.header_is_spaced) = (Row { line, values: fields.values }, fields.spaced);
        }
        table.names = mapped(&opening.map, table.header.values.clone());
        if let Some(lost) = opening.map.iter().find(|it| !table.header.values.iter().any(|cell| it.names(cell))) {
            return Err(
                table.error(header_line, format!("{} Found {}.", lost.unmatched(), quoted_list(&table.header.values)))
            );
        }
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_row = |line: &&Line| {
            let is_delimited = table.header_is_spaced || tight_separators(&line.text, separator) > 0;
            let is_full = filled(&split_loosely(&line.text, separator)) >= filled(&table.header.values).max(3);
            is_delimited && is_full && !line.text.starts_with('#')
        };
        if let Some(row) = opening.lines[..index].iter().find(is_row) {
            let problem = format!("a row stands above the header on line {header_line}. Move the header to the top.");
            return Err(table.error(row.number, problem));
        }
        Ok(table)
    }

    pub fn without_header(source: Source, separator: char) -> Self {
        Self {
            rows: RowReader::new(source, separator),
            separator,
            header: Row { line: 1, values: Vec::new() },
            names: Vec::new(),
            header_is_spaced: false,
        }
    }

    pub fn error(&self, line: u64, problem: impl Into<String>) -> InputError {
        self.rows.source().error(line, problem)
    }

    pub(super) fn is_exact(&self) -> bool {
        self.rows.source().is_exact
    }

    /// The position of the column that has one of `names`.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, InputError> {
        let cells = self.names.iter().enumerate();
        let mut matches = cells.filter(|(_, cell)| names.iter().any(|name| is_named(cell, name)));
        match (matches.next(), matches.next()) {
            (Some(_), Some((_, twin))) => {
                Err(self.error(self.header.line, format!("two columns are named {}. Rename one.", quoted(twin))))
            }
            (first, _) => Ok(first.map(|(position, _)| position)),
        }
    }

    pub fn next_row(&mut self) -> Result<Option<Row>, InputError> {
        while let Some((line, fields)) = self.next_fields()? {
            if !self.repeats_header(line, &fields.values)? {
                self.check_width(line, &fields)?;
                return Ok(Some(Row { line, values: fields.values }));
            }
        }
        Ok(None)
    }

    /// Files that were joined repeat their header. One with its columns in another order is refused.
    fn repeats_header(&self, line: u64, cells: &[String]) -> Result<bool, InputError> {
        let header = &self.header.values;
        let is_same = |cell: &String, name: &String| !cell.is_empty() && cell.eq_ignore_ascii_case(name);
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let named = cells.iter().filter(|cell| header.iter().any(|name| is_same(cell, name))).count();
        if named == 0 || named < filled(header) && (named < 2 || named < filled(cells)) {
            return Ok(false);
        }
        if named == cells.iter().zip(header).filter(|(cell, name)| is_same(cell, name)).count() {
            return Ok(true);
        }
        Err(self
            .error(line, "this is a second header, with its columns in another order. Give the two files separately."))
    }

    /// Refuses a row that an unquoted separator has pushed past the header's last column.
    fn check_width(&self, line: u64, fields: &Fields) -> Result<(), InputError> {
        if self.is_exact() {
            return Ok(());
        }
        let used = |cells: &[String]| cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let (header, row) = (&self.header.values, &fields.values);
        let splits_sentence = fields.spaced && !self.header_is_spaced && self.separator != '\t';
        let spills = used(row) > header.len()
            || (splits_sentence && (used(row) > used(header) || (row.len() > header.len() && used(row) > 1)));
        // It may also have filled a column that the row leaves off.
        let is_cut = |pair: &[String]| {
            let is_open = pair[0].matches(' ').count() >= 2 && pair[0].ends_with(char::is_alphanumeric);
            is_open && pair[1].starts_with(char::is_lowercase) && pair[1].ends_with('.')
        };
        if !header.is_empty() && !spills && splits_sentence && row.windows(2).any(is_cut) {
            let separator = self.separator;
            return Err(self
                .error(line, format!("a {separator:?} seems to cut a sentence in two. Put double quotes around it.")));
        }
        if header.is_empty() || !spills {
            return Ok(());
        }
        let (found, named, separator) = (row.len(), used(header), self.separator);
        let fix = format!("Put double quotes around a field that holds {separator:?}.");
        Err(self.error(line, format!("the row has {found} fields, but the header has {named}. {fix}")))
    }

    fn next_fields(&mut self) -> Result<Option<(u64, Fields)>, InputError> {
        let is_exact = self.is_exact();
        while let Some(line) = self.rows.source_mut().next_line()? {
            let text = line.text.trim_start_matches(is_invisible);
            let is_comment = text.trim_start().starts_with('#') && !text.contains(self.separator);
            if is_filler(text) || is_comment || is_rule(text) {
                continue;
            }
            let (fields, text) = self.rows.read(line.number, text)?;
            if fields.values.len() > MAX_COLUMNS {
                return Err(self.error(line.number, too_wide()));
            }
            if !is_exact && swallows_rows(text, &fields, self.separator, self.header_is_spaced) {
                return Err(self.error(line.number, UNCLOSED_QUOTE));
            }
            if fields.values.iter().any(|value| !value.is_empty()) {
                return Ok(Some((line.number, fields)));
            }
        }
        Ok(None)
    }
}

/// Whether two stray quotes have paired up, so that the first and last lines of `text` are each a whole row.
fn swallows_rows(text: &str, fields: &Fields, separator: char, is_spaced: bool) -> bool {
    let needed = fields.values.len().saturating_sub(1).max(1);
    let separators =
        |line: &str| if is_spaced { line.matches(separator).count() } else { tight_separators(line, separator) };
    let ends = text.split_once('\n').zip(text.rsplit_once('\n'));
    ends.is_some_and(|((first, _), (_, last))| separators(first).min(separators(last)) >= needed)
}

/// The line under the header of a table in Markdown, or in `psql`'s output.
fn is_rule(line: &str) -> bool {
    line.chars().all(|c| matches!(c, '-' | '|' | '+' | ':' | ' ')) && line.contains(['|', '+']) && line.contains("--")
}

/// Quoted separators are not counted, so a long cell of prose is fine.
fn is_too_wide(line: &str, separator: char) -> bool {
    line.len() >= MAX_COLUMNS
        && line.split('"').step_by(2).map(|part| tight_separators(part, separator)).sum::<usize>() >= MAX_COLUMNS
}

fn too_wide() -> String {
    format!("the row has over {MAX_COLUMNS} columns. Put one row on a line.")
}
