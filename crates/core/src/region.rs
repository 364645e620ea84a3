//! Puts each culture in exactly one part of the world, so that a chart of regions adds up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Culture, CultureKind};

/// A part of the world, or the reason why a culture has none.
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
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Region {
    MiddleEastAndNorthAfrica,
    SubSaharanAfrica,
    LatinAmericaAndCaribbean,
    Oceania,
    NorthAmerica,
    EastAsia,
    SoutheastAsia,
    SouthAsia,
    CentralAsia,
    Europe,
    /// A place that spans the others or lies outside them, such as Asia or the Arctic.
    Wider,
    /// A religion, a generation, a profession or the like.
    NoPlace,
    /// A name that the gazetteer does not know.
    Unknown,
}

/// The gazetteer's areas that make up each region. The first that fits wins: Mexico is in Latin America.
const AREAS: [(Region, &[&str]); 10] = [
    (Region::MiddleEastAndNorthAfrica, &["Middle East and North Africa"]),
    (Region::SubSaharanAfrica, &["Sub-Saharan Africa"]),
    (
        Region::LatinAmericaAndCaribbean,
        &["Latin America", "Caribbean", "South America", "Central America", "Mesoamerica"],
    ),
    (Region::Oceania, &["Oceania"]),
    (Region::NorthAmerica, &["North America"]),
    (Region::EastAsia, &["East Asia"]),
    (Region::SoutheastAsia, &["Southeast Asia"]),
    (Region::SouthAsia, &["South Asia"]),
    (Region::CentralAsia, &["Central Asia"]),
    (Region::Europe, &["Europe"]),
];

impl Region {
    pub fn of(culture: &Culture, ancestors: &[Culture]) -> Self {
        let line = || ancestors.iter().chain([culture]);
        match AREAS.iter().find(|(_, areas)| line().any(|wider| areas.contains(&wider.name.as_str()))) {
            Some(&(region, _)) => region,
            None if line().any(|wider| wider.kind.is_place()) => Self::Wider,
            None if line().all(|wider| matches!(wider.kind, CultureKind::Unknown | CultureKind::Ambiguous)) => {
                Self::Unknown
            }
            None => Self::NoPlace,
        }
    }

    pub fn is_on_the_map(self) -> bool {
        self < Self::Wider
    }

    /// The form that is used in URLs.
    pub fn key(self) -> &'static str {
        self.into()
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::MiddleEastAndNorthAfrica => "Middle East, North Africa",
            Self::SubSaharanAfrica => "Sub-Saharan Africa",
            Self::LatinAmericaAndCaribbean => "Latin America, Caribbean",
            Self::Oceania => "Oceania",
            Self::NorthAmerica => "North America",
            Self::EastAsia => "East Asia",
            Self::SoutheastAsia => "Southeast Asia",
            Self::SouthAsia => "South Asia",
            Self::CentralAsia => "Central Asia",
            Self::Europe => "Europe",
            Self::Wider => "Wider or other areas",
            Self::NoPlace => "Not tied to a place",
            Self::Unknown => "Not in the gazetteer",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Gazetteer;

    #[test]
    fn each_culture_has_one_region() {
        let gazetteer = Gazetteer::builtin();
        for (name, region) in [
            ("Egyptians", Region::MiddleEastAndNorthAfrica),
            ("Mexico", Region::LatinAmericaAndCaribbean),
            ("rural China", Region::EastAsia),
            ("Bavaria", Region::Europe),
            ("African", Region::Wider),
            ("nurses", Region::NoPlace),
        ] {
            let culture = gazetteer.resolve(name);
            assert_eq!(Region::of(&culture, &gazetteer.ancestors(&culture)), region, "{name}");
        }
    }
}
