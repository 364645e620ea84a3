//! How the core types are held in SQLite columns, and what its errors mean.

use rusqlite::types::{FromSql, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{ErrorCode, ToSql};

use crate::{Action, Digest, Error, Flag, Id, Reason, Usd};

/// Stores a newtype as the value that it wraps.
#[macro_export]
macro_rules! stored_as_inner {
    ($($name:ty),*) => {$(
        impl rusqlite::ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<rusqlite::types::ToSqlOutput<'_>> {
                rusqlite::ToSql::to_sql(&self.0)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                rusqlite::types::FromSql::column_result(value).map(Self)
            }
        }
    )*};
}
stored_as_inner!(Digest, Usd);

/// Stores an enum under its variants' names.
#[macro_export]
macro_rules! stored_by_name {
    ($($name:ty),*) => {$(
        impl rusqlite::ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<rusqlite::types::ToSqlOutput<'_>> {
                Ok(self.to_string().into())
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
                serde::Deserialize::deserialize(name).map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))
            }
        }
    )*};
}
stored_by_name!(Action, Flag, Reason);

impl ToSql for Id {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.cast_signed().into())
    }
}

impl FromSql for Id {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(value.as_i64()?.cast_unsigned()))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::storage(match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => format!(
                "the dataset's store could not be written ({error}). What it holds is safe; \
                 free some space on the disk, and the same command resumes"
            ),
            _ => format!("the dataset's store failed: {error}"),
        })
        .with_source(error)
    }
}
