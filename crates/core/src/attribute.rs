//! Further things that a crawl asks of each assertion.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{one_line, spelling_key};

const MAX_NAME_CHARS: usize = 40;
const MAX_VALUES: usize = 50;
const MAX_SPEC_CHARS: usize = 1000;
/// The keys that a reply has anyway.
const RESERVED: [&str; 5] = ["concept", "culture", "assertion", "assertions", "original"];
/// What models write for a free text that they do not have.
const BLANKS: [&str; 7] = ["", "n/a", "na", "none", "null", "unknown", "not applicable"];

/// Values by their attributes' names.
pub type Attributes = BTreeMap<String, String>;

/// One more thing to ask of each assertion, written `NAME=A|B|C`, or `NAME=DESCRIPTION` for free text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Attribute {
    pub name: String,
    pub kind: AttributeKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AttributeKind {
    OneOf(Vec<String>),
    /// With its description.
    Text(String),
}

/// A model's value that is none of those that were asked for, or is too long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WrongValue;

impl Attribute {
    pub const MAX_TEXT_CHARS: usize = 200;

    /// The value as it is stored. `None` if the model has left it blank.
    pub fn read(&self, given: &str) -> Result<Option<String>, WrongValue> {
        let key = |text: &str| spelling_key(&text.replace(['_', '-'], " "));
        let (given, is_blank) = (one_line(given), BLANKS.contains(&key(given).as_str()));
        match &self.kind {
            AttributeKind::OneOf(values) => {
                let exact = values.iter().find(|value| **value == given);
                match exact.or_else(|| values.iter().find(|value| key(value) == key(&given))) {
                    None if !is_blank => Err(WrongValue),
                    value => Ok(value.cloned()),
                }
            }
            AttributeKind::Text(_) if given.chars().count() > Self::MAX_TEXT_CHARS => Err(WrongValue),
            AttributeKind::Text(_) => Ok((!is_blank && given.contains(char::is_alphanumeric)).then_some(given)),
        }
    }
}

impl FromStr for Attribute {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_once('=').map_or((text, ""), |(name, rest)| (name.trim(), rest.trim()));
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.len() <= MAX_NAME_CHARS
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        let values = Vec::from_iter(rest.split('|').map(one_line));
        let repeats = |at: usize| values[..at].iter().any(|other| other.eq_ignore_ascii_case(&values[at]));
        let problem = if rest.is_empty() {
            "write NAME=A|B|C, or NAME=DESCRIPTION for free text, in quotes".into()
        } else if !is_plain {
            format!("a name starts with a letter, and has up to {MAX_NAME_CHARS} letters, digits, _ and -")
        } else if RESERVED.contains(&name.to_lowercase().as_str()) {
            format!("a reply has \"{name}\" already. Choose another name")
        } else if values.len() > MAX_VALUES || text.chars().count() > MAX_SPEC_CHARS {
            format!("give at most {MAX_VALUES} values, and {MAX_SPEC_CHARS} characters")
        } else if (0..values.len()).any(|at| values[at].is_empty() || repeats(at)) {
            "a value is blank or is given twice".into()
        } else {
            let kind =
                if values.len() > 1 { AttributeKind::OneOf(values) } else { AttributeKind::Text(one_line(rest)) };
            return Ok(Self { name: name.into(), kind });
        };
        Err(problem)
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            AttributeKind::OneOf(values) => write!(f, "{}={}", self.name, values.join("|")),
            AttributeKind::Text(description) => write!(f, "{}={description}", self.name),
        }
    }
}

impl TryFrom<String> for Attribute {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Attribute> for String {
    fn from(attribute: Attribute) -> Self {
        attribute.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_matched_loosely_and_wrong_ones_are_told_from_blank_ones() {
        let strength: Attribute = " strength = strong norm | taboo | none".parse().unwrap();
        let read = ["Strong_norm", "None", "", "mild"].map(|given| strength.read(given));
        assert_eq!(read, [Ok(Some("strong norm".into())), Ok(Some("none".into())), Ok(None), Err(WrongValue)]);
        assert_eq!(strength.to_string().parse(), Ok(strength));
        let term: Attribute = "term=its name, if a=b".parse().unwrap();
        let read = ["お土産", "N/A", &"a".repeat(201)].map(|given| term.read(given));
        assert_eq!(read, [Ok(Some("お土産".into())), Ok(None), Err(WrongValue)]);
        for bad in ["strength", "=a|b", "Culture=a|b", "a b=c", "a=b||c", "a=b|B"] {
            assert!(bad.parse::<Attribute>().is_err(), "{bad}");
        }
    }
}
