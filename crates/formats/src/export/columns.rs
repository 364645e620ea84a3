//! A table's typed columns, from which its CSV, its Parquet and their documentation all come.

use std::borrow::Cow;

use folkways_core::Member;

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
}

pub fn column<R>(name: &'static str, about: &'static str, read: Read<R>) -> Column<R> {
    Column { name, about, read }
}

/// The text fields of a member. `freq` follows them.
pub const MEMBER_TEXTS: [&str; 4] = ["id", "concept", "culture", "assertion"];
