//! A group of people that an assertion is about.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What sort of group a culture is.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CultureKind {
    /// A state, such as Japan. The label takes no side on recognition.
    Country,
    /// A dependent, autonomous or disputed territory, such as Greenland.
    Territory,
    /// An area that spans countries, such as the Middle East.
    Region,
    /// A part of a country, such as Bavaria.
    Subnational,
    /// A city.
    City,
    /// A religion or denomination.
    Religion,
    /// An ethnic or Indigenous people.
    EthnicGroup,
    /// People of one heritage in another place, such as Mexican Americans.
    Diaspora,
    /// A state or civilisation of the past, such as the Soviet Union.
    Historical,
    /// A generation or age group.
    Generation,
    /// An occupation.
    Profession,
    /// Any other community, such as vegans.
    SocialGroup,
    /// A name that several cultures share, such as "Congolese".
    Ambiguous,
    /// Not in the gazetteer, though a part of its name may be ("rural China").
    Unknown,
}

impl CultureKind {
    /// Whether cultures of this kind are present-day geographic areas.
    pub fn is_place(self) -> bool {
        matches!(self, Self::Country | Self::Territory | Self::Region | Self::Subnational | Self::City)
    }
}

/// The identity of a culture, equal for all of its spellings. Not for display.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CultureKey(pub(super) String);

impl CultureKey {
    /// The key as text, for storing and hashing.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for CultureKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A name as the gazetteer resolved it. Compare cultures by `key`: the `name` of an unknown one varies.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Culture {
    /// What all its spellings share.
    pub key: CultureKey,
    /// The canonical name when there is one, else the spelling as given, tidied. It resolves to `key` again.
    pub name: String,
    /// What sort of group it is.
    pub kind: CultureKind,
}
