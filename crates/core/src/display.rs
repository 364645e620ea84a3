//! Formats counts and times for people.

use std::time::{Duration, UNIX_EPOCH};

use indicatif::HumanCount;

/// "170,000".
pub fn number(count: u64) -> String {
    HumanCount(count).to_string()
}

/// "1 claim", "170,000 claims".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Unix seconds in RFC 3339.
pub fn timestamp(seconds: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}
