//! Writes rows as JSON Lines, CSV or Parquet, and claims as Turtle. Each writer streams.

pub mod columns;
mod csv;
pub mod folder;
pub mod markdown;
mod parquet;
pub mod turtle;

use std::fmt::Display;
use std::io::Write;

use folkways_core::{Error, Result};
use serde::Serialize;

pub use self::csv::write_csv;
pub use self::parquet::write_parquet;

/// Hands each row to a visitor. It gives the same rows each time that it is called.
pub type Rows<'a, R> = &'a mut dyn FnMut(&mut dyn FnMut(&R) -> Result<()>) -> Result<()>;

pub fn write_line(out: &mut dyn Write, row: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(row).map_err(write_error)?;
    line.push(b'\n');
    out.write_all(&line).map_err(write_error)
}

pub fn write_error(error: impl Display) -> Error {
    Error::storage(format!("cannot write the export: {error}"))
}
