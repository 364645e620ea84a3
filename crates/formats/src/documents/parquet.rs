//! Streams documents out of Parquet, reading only their columns.

use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::Type;

use super::{Document, TEXT_FIELDS, filled, no_text};
use crate::error::quoted_list;
use crate::table::is_named;
use crate::{InputError, unpack};

pub fn read(path: &Path) -> Result<impl Iterator<Item = Result<Document, InputError>> + use<>, InputError> {
    let owned = path.to_owned();
    let damaged = move |error: &dyn std::fmt::Display| {
        InputError::new(&owned, None, format!("cannot be read as Parquet: {error}. Check that it is whole."))
    };
    let reader = SerializedFileReader::new(unpack::open_seekable(path)?).map_err(|error| damaged(&error))?;
    let schema = reader.metadata().file_metadata().schema();
    let column =
        |name: &str| schema.get_fields().iter().find(|it| it.is_primitive() && is_named(it.name(), name)).cloned();
    let text = TEXT_FIELDS.into_iter().find_map(column).ok_or_else(|| {
        InputError::new(path, None, no_text(&quoted_list(schema.get_fields().iter().map(|field| field.name()))))
    })?;
    let columns = [text].into_iter().chain(["title", "url", "culture"].into_iter().filter_map(column)).collect();
    let wanted =
        Type::group_type_builder(schema.name()).with_fields(columns).build().map_err(|error| damaged(&error))?;
    let rows = RowIter::from_file_into(Box::new(reader)).project(Some(wanted)).map_err(|error| damaged(&error))?;
    // The default holds a thousand documents at once, however long they are.
    Ok(rows
        .with_batch_size(32)
        .zip(1..)
        .map(move |(row, line)| Ok(document(row.map_err(|error| damaged(&error))?, line))))
}

fn document(row: Row, line: u64) -> Document {
    let mut document = Document { line: Some(line), ..Document::default() };
    for (name, value) in row.into_columns() {
        let value = match value {
            Field::Str(text) => text,
            Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into_owned(),
            Field::Null => continue,
            other => other.to_string(),
        };
        let named = [("title", &mut document.title), ("url", &mut document.url), ("culture", &mut document.culture)];
        match named.into_iter().find(|field| is_named(&name, field.0)) {
            Some((_, field)) => *field = filled(&value),
            None => document.text = value,
        }
    }
    document
}
