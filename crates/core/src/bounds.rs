//! The one check that a number from a user is in range.

use std::fmt::Display;

use crate::setting::Setting;
use crate::{Error, Result};

/// NaN is in no range.
pub fn within<T: PartialOrd + Display>(setting: Setting, value: T, least: T, most: T) -> Result<T> {
    if value >= least && value <= most {
        return Ok(value);
    }
    Err(Error::input(format!("{setting} is {value}. Give a number from {least} to {most}")))
}
