//! Puts each culture in one world region.

use crate::knowledge::{Culture, Gazetteer};

/// A culture that lies in several, as Egypt and Mexico do, goes to the first.
const REGIONS: [&str; 15] = [
    "Middle East and North Africa",
    "Sub-Saharan Africa",
    "Caribbean",
    "Latin America",
    "North America",
    "East Asia",
    "Southeast Asia",
    "South Asia",
    "Central Asia",
    "West Asia",
    "Oceania",
    "Europe",
    "Africa",
    "Americas",
    "Asia",
];
/// For religions, professions, and names that the gazetteer does not know.
const NO_REGION: &str = "No one region";

pub struct Regions<'a> {
    gazetteer: &'a Gazetteer,
    regions: [Culture; REGIONS.len()],
}

impl<'a> Regions<'a> {
    pub fn new(gazetteer: &'a Gazetteer) -> Self {
        Self { gazetteer, regions: REGIONS.map(|name| gazetteer.resolve(name)) }
    }

    pub fn of(&self, culture: &Culture) -> &str {
        let found = self.regions.iter().find(|region| self.gazetteer.is_within(culture, &region.key));
        found.map_or(NO_REGION, |region| &region.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_culture_has_one_region() {
        let gazetteer = Gazetteer::builtin();
        let regions = Regions::new(&gazetteer);
        for (name, region) in [
            ("Egyptians", "Middle East and North Africa"),
            ("Mexico", "Latin America"),
            ("rural China", "East Asia"),
            ("Bavaria", "Europe"),
            ("African", "Africa"),
            ("nurses", NO_REGION),
        ] {
            assert_eq!(regions.of(&gazetteer.resolve(name)), region, "{name}");
        }
    }
}
