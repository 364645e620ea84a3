//! Reads the aliases file, in which a user joins names or keeps them apart.

use std::path::Path;

use folkways_core::spelling_key;

use super::InputError;
use super::error::quoted;
use super::source::Source;
use super::table::{Row, Table};
use super::values::tidy_name;

/// What a rule's two names are names of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    /// Concepts, such as "tipping".
    Concept,
    /// Cultures, such as "Japan".
    Culture,
}

/// What a rule says of its two names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameRelation {
    /// They name one thing.
    Same,
    /// They must never be merged.
    Apart,
}

/// One row of the aliases file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NameLine {
    /// Whether the names are concepts or cultures.
    pub kind: NameKind,
    /// The name that the rule is about.
    pub name: String,
    /// How it stands to `other`.
    pub rule: NameRelation,
    /// The name that it joins or stays apart from.
    pub other: String,
    /// Where the row starts.
    pub line: u64,
}

/// Reads a table with the columns `kind`, `name`, `rule` and `other`. It may have no rows.
pub fn read_name_rules(path: &Path) -> Result<Vec<NameLine>, InputError> {
    name_rules(Source::open(path)?)
}

pub(super) fn name_rules(source: Source) -> Result<Vec<NameLine>, InputError> {
    let (mut table, columns) = Table::with_columns(source.small(), ["kind", "name", "rule", "other"])?;
    let mut rules = Vec::new();
    while let Some(row) = table.next_row()? {
        rules.push(name_line(&row, columns).map_err(|problem| table.error(row.line, problem))?);
    }
    Ok(rules)
}

fn name_line(row: &Row, columns: [usize; 4]) -> Result<NameLine, String> {
    let [kind, name, rule, other] = columns.map(|column| row.get(column));
    Ok(NameLine {
        kind: either("kind", kind, [("culture", NameKind::Culture), ("concept", NameKind::Concept)])?,
        name: tidy_name("name", name)?,
        rule: either("rule", rule, [("same", NameRelation::Same), ("apart", NameRelation::Apart)])?,
        other: tidy_name("other", other)?,
        line: row.line,
    })
}

fn either<T: Copy>(field: &str, value: &str, choices: [(&str, T); 2]) -> Result<T, String> {
    let chosen = choices.iter().find(|(word, _)| spelling_key(value) == *word).map(|&(_, choice)| choice);
    chosen.ok_or_else(|| format!("\"{field}\" is {}. Write {} or {}.", quoted(value), choices[0].0, choices[1].0))
}
