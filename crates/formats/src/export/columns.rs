//! A table's typed columns, from which its CSV, its Parquet and their documentation all come.

use std::borrow::Cow;

use folkways_core::{Citation, Member};

pub struct Column<R> {
    pub name: &'static str,
    pub about: &'static str,
    pub read: Read<R>,
}

/// A column's type, and how to read it from a row.
pub enum Read<R> {
    Text(fn(&R) -> Option<Cow<'_, str>>),
    Integer(fn(&R) -> Option<u64>),
    Real(fn(&R) -> Option<f64>),
    Boolean(fn(&R) -> Option<bool>),
    /// Unix seconds.
    Time(fn(&R) -> u64),
    Texts(fn(&R) -> Vec<String>),
    Members(fn(&R) -> &[Member]),
    Citations(fn(&R) -> &[Citation]),
}

pub fn column<R>(name: &'static str, about: &'static str, read: Read<R>) -> Column<R> {
    Column { name, about, read }
}

/// The fields of the records in a list: some texts, then one number.
pub struct Parts {
    pub texts: &'static [&'static str],
    pub number: &'static str,
    pub is_whole: bool,
}

impl<R> Read<R> {
    /// `None` unless the column is a list of records.
    pub fn parts(&self) -> Option<Parts> {
        match self {
            Self::Members(_) => Some(Parts { texts: &["id", "concept", "culture", "assertion"], number: "freq", is_whole: true }),
            Self::Citations(_) => Some(Parts { texts: &["document", "passage", "stance"], number: "score", is_whole: false }),
            _ => None,
        }
    }
}
