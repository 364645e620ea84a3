//! The size of a random sample.

use std::str::FromStr;

use folkways_core::setting::SAMPLE;
use folkways_core::{Error, Result};

/// Keeps 0.07 of a hundred from coming to eight.
const ROUNDING: f64 = 1e-9;

/// How many items a sample holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SampleSize {
    /// This many.
    Count(usize),
    /// This many in a hundred, rounded up.
    Percent(f64),
}

impl SampleSize {
    pub fn check(self) -> Result<Self> {
        match self {
            Self::Count(0) => Err(Error::input(format!("{SAMPLE} is 0. Give a number from 1, or a share such as 5%"))),
            Self::Percent(percent) if !(percent > 0.0 && percent <= 100.0) => {
                Err(Error::input(format!("{SAMPLE} is {percent}%. Give a share above 0% and up to 100%")))
            }
            _ => Ok(self),
        }
    }

    /// How many to choose of `total`.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count.min(total),
            Self::Percent(percent) => (total as f64 * percent / 100.0 - ROUNDING).ceil() as usize,
        }
    }
}

/// Reads `200`, `5%` or `0.05`.
impl FromStr for SampleSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let size = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(Self::Percent),
            None if text.contains('.') => text.trim().parse().ok().map(|share: f64| Self::Percent(share * 100.0)),
            None => text.trim().parse().ok().map(Self::Count),
        };
        size.ok_or_else(|| Error::input("give a number, such as 200, or a share, such as 5%"))?.check()
    }
}
