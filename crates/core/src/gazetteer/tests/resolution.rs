//! Which names are one culture, what lies within what, and what running text mentions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{assert_groups, lineage};
use crate::{CultureKind, Gazetteer};

fn groups(groups: &[&[&str]]) {
    assert_groups(&Gazetteer::builtin(), groups);
}

fn is_within(name: &str, ancestor: &str) -> bool {
    let gazetteer = Gazetteer::builtin();
    gazetteer.is_within(&gazetteer.resolve(name), &gazetteer.resolve(ancestor).key)
}

#[test]
fn spelling_and_wrapping_do_not_matter() {
    groups(&[
        &["United States", "U.S.", "the U. S. A.", "americans", "people in the US", "American society"],
        &["Japan", " JAPANESE ", "culture of Japan", "Japan's culture", "the Japanese people", "Ｊａｐａｎ", "日本"],
        &["Peru", "Peruvian culture and traditions", "people living in Peru", "Peru (Peruvian)"],
        &["Côte d’Ivoire", "cote d'ivoire", "Ivory Coast", "Ivorians"],
        &["St. Kitts & Nevis", "Saint Kitts and Nevis"],
        &["Māori", "Maoris", "Ma\u{304}ori community", "Maori (New Zealand)"],
        &["France", "Frenchmen"],
        &["Andes", "Andean countries"],
        &["Navajo", "Navajo Nation", "Diné", "Navajo Indians"],
        &["Sunni Islam", "Sunni Muslims"],
        &["Bavaria", "Bavaria, Germany", "Bavarian Germans"],
    ]);
}

#[test]
fn lookalikes_stay_apart() {
    let names = "Korea, North Korea, South Korea, Niger, Nigeria, Guinea, Guinea-Bissau, Equatorial Guinea, \
        New Guinea, Czechia, Czechoslovakia, Slovakia, Slovenia, Austria, Australia, Iran, Iraq, \
        Papua New Guinea, Dominica, Dominican Republic, Dominican, Congo, Congolese, DR Congo, Congo-Brazzaville, \
        Sudanese, South Sudanese, Samoan, American Samoan, Georgia, Georgia (US state), Indians, American Indians, \
        Indian Americans, West Indians, Soviet Union, Russia, England, UK, Arabs, Muslims, America, Americas, \
        South America, Southern US, South Africa, Southern Africa, Macedonians, Greek Macedonians, Malays, Malaysians, \
        Ireland, Northern Ireland, Roma, Rome, Romania, Hawaiians, Native Hawaiians, China, Taiwan, Catholics, \
        Catholic countries, Basques, Basques in Spain, Spanish, Spanish speakers, Turkey, European Turkey";
    let names: Vec<_> = names.split(", ").collect();
    groups(&names.chunks(1).collect::<Vec<_>>());
    groups(&[&["Niger", "Nigeriens"], &["Nigeria", "Nigerians"], &["South America"], &["South US"], &["Central US"]]);
}

#[test]
fn qualifiers_matter() {
    groups(&[
        &["China"],
        &["rural China", "rural Chinese", "people in rural China", "Rural Chinese communities"],
        &["urban China"],
        &["Mexico"],
        &["Mexican Americans", "Mexican-American culture"],
        &["Greece"],
        &["ancient Greece", "Ancient Greeks"],
        &["Southern Italy", "southern Italians"],
        &["Chinese American"],
        &["American Chinese"],
        &["Latvian Americans", "Latvian-American community"],
        &["non-Americans"],
    ]);
}

#[test]
fn unknown_groups_join_only_on_spelling() {
    groups(&[
        &["Beekeepers", "the beekeeper community"],
        &["hippies", "hippie culture"],
        &["host families", "host family"],
        &["Japn"],
        &["Japan"],
        &["C programmers"],
        &["C++ programmers"],
        &["客家人"],
        &["苗族"],
        &["バリ"],
        &["パリ"],
        &["Буряты", "буряты"],
        &["कुल"],
        &["कल"],
        &["🇯🇵"],
        &["🇰🇷"],
        &["?"],
        &[""],
        &["culture"],
    ]);
    let culture = Gazetteer::builtin().resolve(" \"rural   China\" ");
    assert_eq!((culture.name.as_str(), culture.kind), ("rural China", CultureKind::Unknown));
}

#[test]
fn lineage_runs_from_nearest_to_widest() {
    let gazetteer = Gazetteer::builtin();
    assert_eq!(lineage(&gazetteer, "rural China"), ["China", "East Asia", "Asia"]);
    assert_eq!(lineage(&gazetteer, "Bavarians")[..4], ["Germany", "Western Europe", "Central Europe", "Europe"]);
    assert_eq!(lineage(&gazetteer, "Indian Muslims"), ["India", "Islam", "South Asia", "Asia"]);
    assert_eq!(lineage(&gazetteer, "Japan and China"), ["East Asia", "Asia"]);
    assert!(lineage(&gazetteer, "beekeepers").is_empty());
}

#[test]
fn a_culture_is_within_only_what_holds_it() {
    for (name, ancestor) in [
        ("beekeepers", "beekeeper"),
        ("South Korea", "Korea"),
        ("Latvian Americans", "USA"),
        ("western China", "China"),
        ("Shia Muslims in Iraq", "Islam"),
    ] {
        assert!(is_within(name, ancestor), "{name} in {ancestor}");
    }
    for (name, other) in [
        ("Asia", "Japan"),
        ("Mexican Americans", "Mexico"),
        ("Latvian Americans", "Latvia"),
        ("non-Japanese", "Japan"),
        ("western China", "Western world"),
        ("Black Sea villages", "Black people"),
        ("San Antonio", "San people"),
        ("Asian Canadians", "Asia"),
        ("New Spain", "Spain"),
        ("Italian speakers", "Italy"),
        ("rural Hopi Indians", "India"),
        ("Plains Indians", "India"),
        ("Martinique", "Europe"),
        ("Soviet Union", "Russia"),
    ] {
        assert!(!is_within(name, other), "{name} in {other}");
    }
}

#[test]
fn places_inherit_a_language_and_peoples_do_not() {
    let gazetteer = Gazetteer::builtin();
    for (name, language) in [
        ("Japanese", Some("Japanese")),
        ("Munich", Some("German")),
        ("Montreal", Some("French")),
        ("rural China", Some("Chinese")),
        ("Japanese students", Some("Japanese")),
        ("Japanese Peruvians", None),
        ("overseas Vietnamese", None),
        ("non-Japanese", None),
        ("Ainu", None),
        ("Texas", None),
        ("Switzerland", None),
        ("beekeepers", None),
    ] {
        assert_eq!(gazetteer.language(&gazetteer.resolve(name)), language, "{name}");
    }
}

#[test]
fn mentions_are_the_longest_names_and_not_ordinary_words() {
    let mentioned = |text: &str| -> Vec<String> {
        let mentions = Gazetteer::builtin().mentions(text);
        mentions.into_iter().map(|(span, culture)| format!("{}={}", &text[span], culture.name)).collect()
    };
    assert_eq!(
        mentioned("In Côte d’Ivoire and South Sudan, unlike japan's towns"),
        ["Côte d’Ivoire=Côte d'Ivoire", "South Sudan=South Sudan", "japan=Japan"]
    );
    assert_eq!(mentioned("Mexican-Americans"), ["Mexican-Americans=Mexican Americans"]);
    assert_eq!(mentioned("Mexican, American"), ["Mexican=Mexico", "American=United States"]);
    assert_eq!(
        mentioned("the US, Turkey and St. Lucia"),
        ["US=United States", "Turkey=Turkey", "St. Lucia=Saint Lucia"]
    );
    assert_eq!(mentioned("Let us polish the china, eat turkey and wear black for a teacher."), [""; 0]);
    assert_eq!(mentioned("Children give parents and teachers gifts"), [""; 0]);
    assert_eq!(mentioned("vegans and millennials"), ["vegans=Vegans", "millennials=Millennials"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_resolves_stably(name in "(the |of |people|Japan|rural |'s|[.,&'\" -]|U\\.S|\\PC){0,8}") {
        let gazetteer = Gazetteer::builtin();
        let culture = gazetteer.resolve(&name);
        prop_assert_eq!(&gazetteer.resolve(&culture.name).key, &culture.key);
        prop_assert!(gazetteer.ancestors(&culture).iter().all(|wider| wider.key != culture.key));
        for (span, _) in gazetteer.mentions(&name) {
            prop_assert!(name.get(span).is_some());
        }
    }
}

#[test]
fn a_wrapper_does_not_split_a_culture() {
    let gazetteer = Gazetteer::builtin();
    let key = |name| gazetteer.resolve(name).key;
    for (wrapped, plain) in [
        ("Yoruba (Nigeria)", "Yoruba"),
        ("the Maasai of Kenya and Tanzania", "Maasai"),
        ("Hausa people, Nigeria", "Hausa"),
        ("Chinese-American families", "Chinese Americans"),
        ("Latvian-American households", "Latvian Americans"),
        ("office workers in Japan", "Japanese office workers"),
        ("Muslims of India", "Indian Muslims"),
    ] {
        assert_eq!(key(wrapped), key(plain), "{wrapped}");
    }
    for (one, other) in [
        ("Yoruba (Brazil)", "Yoruba"),
        ("Americans in China", "Chinese Americans"),
        ("immigrants in Japan", "Japanese immigrants"),
        ("Japanese host families", "Japan"),
        ("office workers in Japan", "office workers in China"),
    ] {
        assert_ne!(key(one), key(other), "{one}");
    }
}

#[test]
fn official_names_and_codes_resolve_in_any_order_and_abbreviated() {
    let gazetteer = Gazetteer::builtin();
    assert_groups(
        &gazetteer,
        &[
            &["Venezuela", "Venezuela, RB", "Venezuela (Bolivarian Republic of)", "VEN"],
            &["South Korea", "Korea, Rep.", "Korea South", "KOR"],
            &["North Korea", "Korea, Dem. People's Rep."],
            &["Republic of the Congo", "Congo, Rep.", "COG"],
            &["DR Congo", "Congo, Dem. Rep.", "Congo, The Democratic Republic of the"],
            &["Laos", "Lao PDR"],
            &["Micronesia, Fed. Sts.", "FSM"],
            &["Egypt", "Egypt, Arab Rep."],
            &["Dominican Rep", "Dominican Republic"],
            &["Dominica"],
            &["American Samoa"],
            &["Samoan American"],
            &["Congo"],
            &["Western world"],
            &["Western Region"],
            &["can"],
            &["Canada", "CAN"],
        ],
    );
    let code = |name| gazetteer.country_code(&gazetteer.resolve(name));
    assert_eq!(
        ["Georgia", "rural China", "Bavaria", "Asia", "Kurds"].map(code),
        [Some("GEO"), Some("CHN"), Some("DEU"), None, None]
    );
    let uncoded = gazetteer.countries().into_iter().filter(|country| gazetteer.country_code(country).is_none());
    assert_eq!(Vec::from_iter(uncoded.map(|country| country.name)), ["Kosovo"]);
}
