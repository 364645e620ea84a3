//! The user's word on which of a file's columns holds a field.

use std::str::FromStr;

use folkways_core::setting::MAP;

use super::error::quoted;
use super::table::is_named;

/// Says which column holds a field. It is written `FIELD=COLUMN`, as in `culture=group`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    field: String,
    column: String,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').map(|(field, column)| (field.trim(), column.trim()));
        let filled = parts.filter(|(field, column)| !field.is_empty() && !column.is_empty());
        let (field, column) =
            filled.ok_or("write FIELD=COLUMN, as in culture=group, and leave out the commas in a name")?;
        Ok(Self { field: field.into(), column: column.into() })
    }
}

impl Mapping {
    /// A comma parts two mappings, so a column is matched without its own.
    pub(super) fn names(&self, column: &str) -> bool {
        is_named(&column.replace(',', ""), &self.column)
    }

    pub(super) fn unmatched(&self) -> String {
        format!("{MAP} names {}, which the file does not have. Check its spelling.", quoted(&self.column))
    }
}

/// The new name of a column, if it has one. One that has a mapped field's name gives it up.
pub(super) fn renamed(map: &[Mapping], name: &str) -> Option<String> {
    let mapped = map.iter().find(|it| it.names(name)).map(|it| it.field.clone());
    mapped.or_else(|| map.iter().any(|it| is_named(name, &it.field)).then(|| format!("original_{name}")))
}

/// The fix for a missing field.
pub fn how_to_map(field: &str) -> String {
    format!("If another holds it, name that with {MAP} {field}=NAME.")
}
