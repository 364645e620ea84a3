//! What an export says of a claim's culture, for joining it to other data.

use folkways_core::{CultureKind, Gazetteer, Region};
use serde::Serialize;

#[derive(Serialize)]
pub struct CultureFields {
    #[serde(rename = "culture_kind")]
    pub kind: CultureKind,
    #[serde(rename = "culture_region")]
    pub region: Option<&'static str>,
    #[serde(rename = "culture_parents")]
    pub parents: Vec<String>,
    #[serde(rename = "culture_iso")]
    pub iso: Option<&'static str>,
}

impl CultureFields {
    pub fn of(name: &str, gazetteer: &Gazetteer) -> Self {
        let culture = gazetteer.resolve(name);
        let ancestors = gazetteer.ancestors(&culture);
        Self {
            kind: culture.kind,
            region: Some(Region::of(&culture, &ancestors)).filter(|region| region.is_on_the_map()).map(Region::label),
            parents: ancestors.into_iter().map(|wider| wider.name).collect(),
            iso: gazetteer.country_code(&culture),
        }
    }
}
