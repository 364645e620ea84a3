//! Demographic proxies, such as region, religion and age, by which the literature classifies cultures.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::english::tokens;
use super::{Culture, CultureKind, Gazetteer};

/// What defines a group.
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
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
pub enum Proxy {
    Region,
    Language,
    Ethnicity,
    Religion,
    Race,
    Age,
    Gender,
    Class,
    Caste,
    Education,
    Occupation,
    /// Two or more of the above, as in "Japanese women".
    Intersection,
    /// None of them, as with vegans, or a name that says too little.
    Other,
}

/// Words that give a group's proxy where its kind does not. Plurals count too.
const CUES: [(Proxy, &str); 8] = [
    (Proxy::Language, "speaker speaking anglophone francophone bilingual"),
    (Proxy::Religion, "atheist humanist religious believer"),
    (Proxy::Age, "young youth teenage teen elderly senior older retiree children kid generation adult"),
    (Proxy::Gender, "women woman men man female male girl boy mother father transgender nonbinary lgbtq"),
    (Proxy::Class, "class wealthy rich poor affluent income elite aristocracy aristocrat homeless"),
    (Proxy::Caste, "caste dalit brahmin kshatriya vaishya shudra burakumin"),
    (Proxy::Education, "student graduate undergraduate educated pupil alumni"),
    (Proxy::Occupation, "worker employee professional staff manager engineer"),
];
/// The gazetteer lists these among peoples and diasporas.
const RACES: [&str; 7] = [
    "Black people",
    "White people",
    "People of colour",
    "African Americans",
    "White Americans",
    "Asian Americans",
    "Black British people",
];

impl Proxy {
    /// One proxy, or for a name of several parts each of theirs and [`Self::Intersection`].
    pub fn of(culture: &Culture, gazetteer: &Gazetteer) -> BTreeSet<Self> {
        let mut proxies = BTreeSet::new();
        for part in gazetteer.parts(culture).iter().chain([culture]) {
            match part.kind {
                _ if RACES.contains(&part.name.as_str()) => proxies.extend([Self::Race]),
                CultureKind::EthnicGroup | CultureKind::Diaspora => proxies.extend([Self::Ethnicity]),
                CultureKind::Religion => proxies.extend([Self::Religion]),
                CultureKind::Generation => proxies.extend([Self::Age]),
                CultureKind::Profession => proxies.extend([Self::Occupation]),
                CultureKind::SocialGroup | CultureKind::Unknown => proxies.extend(Self::cued_by(&part.name)),
                _ => proxies.extend([Self::Region]),
            }
        }
        match proxies.len() {
            0 => proxies.extend([Self::Other]),
            1 => {}
            _ => proxies.extend([Self::Intersection]),
        }
        proxies
    }

    fn cued_by(name: &str) -> impl Iterator<Item = Self> {
        let words = tokens(name);
        let is_said = move |cue: &str| words.iter().any(|word| word == cue || word.strip_suffix('s') == Some(cue));
        CUES.into_iter().filter(move |(_, cues)| cues.split(' ').any(&is_said)).map(|(proxy, _)| proxy)
    }

    pub fn label(self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::Proxy::*;
    use super::*;

    #[test]
    fn a_name_has_the_proxies_of_its_parts_and_not_of_where_it_lies() {
        let gazetteer = Gazetteer::builtin();
        for (name, proxies) in [
            ("Bavaria", &[Region][..]),
            ("rural China", &[Region]),
            ("French speakers", &[Language]),
            ("Yoruba", &[Ethnicity]),
            ("Sikhs", &[Religion]),
            ("African Americans", &[Race]),
            ("Gen Z", &[Age]),
            ("women", &[Gender]),
            ("working class", &[Class]),
            ("Dalits", &[Caste]),
            ("college students", &[Education]),
            ("nurses", &[Occupation]),
            ("Japanese women", &[Region, Gender, Intersection]),
            ("wealthy Muslims", &[Religion, Class, Intersection]),
            ("vegans", &[Other]),
            ("Zorbland", &[Other]),
        ] {
            assert_eq!(Vec::from_iter(Proxy::of(&gazetteer.resolve(name), &gazetteer)), proxies, "{name}");
        }
    }
}
