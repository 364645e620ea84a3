//! A table's typed columns, from which its CSV, its Parquet and their documentation all come.

use std::borrow::Cow;

use folkways_core::{Attributes, Citation, Member};

pub struct Column<R> {
    pub name: Cow<'static, str>,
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
    /// The attribute of this name.
    Attribute(String, ValueType, fn(&R) -> &Attributes),
}

/// The narrowest type that holds all of an attribute's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    Boolean,
    Integer,
    Real,
    Text,
}

impl ValueType {
    /// A number is one that reads back the same, so "007" stays text.
    pub fn of(value: &str) -> Self {
        let unsigned = value.strip_prefix('-').unwrap_or(value);
        let is_digits = |text: &str| (1..=15).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_whole = |text: &str| is_digits(text) && (text == "0" || !text.starts_with('0'));
        match unsigned.split_once('.') {
            _ if value.parse::<bool>().is_ok() => Self::Boolean,
            None if is_whole(unsigned) => Self::Integer,
            Some((whole, fraction))
                if is_whole(whole) && fraction.parse::<u64>().is_ok() && is_digits(&fraction[..1]) =>
            {
                Self::Real
            }
            _ => Self::Text,
        }
    }

    pub fn widened(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Integer, Self::Real) | (Self::Real, Self::Integer) => Self::Real,
            _ => Self::Text,
        }
    }
}

pub fn column<R>(name: &'static str, about: &'static str, read: Read<R>) -> Column<R> {
    Column { name: name.into(), about, read }
}

/// The fields of the records in a list: some texts, then one number.
pub struct Parts {
    pub texts: &'static [&'static str],
    pub number: &'static str,
    pub is_whole: bool,
}

impl<R> Read<R> {
    /// That of its values, or of its list's.
    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Integer(_) | Self::Time(_) => ValueType::Integer,
            Self::Real(_) => ValueType::Real,
            Self::Boolean(_) => ValueType::Boolean,
            Self::Attribute(_, kind, _) => *kind,
            _ => ValueType::Text,
        }
    }

    /// `None` unless the column is a list of records.
    pub fn parts(&self) -> Option<Parts> {
        match self {
            Self::Members(_) => {
                Some(Parts { texts: &["id", "concept", "culture", "assertion"], number: "freq", is_whole: true })
            }
            Self::Citations(_) => {
                Some(Parts { texts: &["document", "passage", "stance"], number: "score", is_whole: false })
            }
            _ => None,
        }
    }
}
