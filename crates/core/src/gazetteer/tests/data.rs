//! The table and the default seeds are consistent.

use std::collections::{BTreeMap, BTreeSet};

use super::super::normalise;
use super::super::table::{BUILTIN, Row, rows};
use super::lineage;
use crate::{CultureKind, Gazetteer, spelling_key};

const CULTURES: &str = include_str!("../../../../../seeds/cultures.txt");
const CONCEPTS: &str = include_str!("../../../../../seeds/concepts.tsv");
const CONTINENTS: [&str; 5] = ["Africa", "Americas", "Asia", "Europe", "Oceania"];

fn table() -> Vec<Row> {
    rows(BUILTIN).unwrap()
}

#[test]
fn no_spelling_or_plural_is_claimed_twice() {
    let normalised = |spelling| normalise::join(&normalise::split(spelling));
    let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
    for (line, row) in table().iter().enumerate() {
        let exact = row.spellings().map(|spelling| ("spelling", normalised(spelling)));
        let stems = row.countable_spellings().map(|spelling| ("stem", normalise::stem(&normalised(spelling))));
        for form in exact.chain(stems) {
            owners.entry(form).or_default().insert((row.name, line));
        }
    }
    owners.retain(|_, rows| rows.len() > 1);
    assert!(owners.is_empty(), "{owners:?}");
}

#[test]
fn every_spelling_resolves_to_its_row() {
    let gazetteer = Gazetteer::builtin();
    assert!(table().len() >= 750);
    for row in table() {
        for spelling in row.spellings() {
            assert_eq!(spelling, spelling.trim());
            assert_eq!(gazetteer.resolve(spelling).name, row.name);
            assert_eq!(gazetteer.resolve(&format!("the {} culture", spelling.to_uppercase())).name, row.name);
        }
    }
}

#[test]
fn parents_exist_and_form_no_cycle() {
    let gazetteer = Gazetteer::builtin();
    for row in table() {
        for parent in row.parents {
            assert_eq!(gazetteer.resolve(parent).name, parent);
            assert!(!gazetteer.is_within(&gazetteer.resolve(parent), &gazetteer.resolve(row.name).key), "{parent}");
        }
    }
}

#[test]
fn every_country_is_on_a_continent_and_in_no_other_country() {
    let gazetteer = Gazetteer::builtin();
    for row in table().iter().filter(|row| row.kind == CultureKind::Country) {
        let above = gazetteer.ancestors(&gazetteer.resolve(row.name));
        assert!(above.iter().any(|culture| CONTINENTS.contains(&culture.name.as_str())), "{}", row.name);
        assert!(above.iter().all(|culture| culture.kind == CultureKind::Region), "{}", row.name);
    }
}

#[test]
fn seed_cultures_are_distinct_known_entries_and_include_every_country() {
    let gazetteer = Gazetteer::builtin();
    let mut names = BTreeSet::new();
    for line in CULTURES.lines() {
        let culture = gazetteer.resolve(line);
        assert!(!matches!(culture.kind, CultureKind::Unknown | CultureKind::Ambiguous), "{line}");
        assert!(names.insert(culture.name), "{line} is repeated");
    }
    assert!(names.len() >= 450, "{}", names.len());
    let countries: Vec<_> = table().into_iter().filter(|row| row.kind == CultureKind::Country).collect();
    assert!(countries.len() >= 195);
    assert!(countries.iter().all(|row| names.contains(row.name)));
}

#[test]
fn the_first_seed_cultures_are_varied() {
    let gazetteer = Gazetteer::builtin();
    let above: Vec<_> = CULTURES.lines().take(40).flat_map(|name| lineage(&gazetteer, name)).collect();
    assert!(CONTINENTS.iter().all(|continent| above.iter().any(|name| name == continent)));
    let kinds: BTreeSet<_> = CULTURES.lines().take(40).map(|name| gazetteer.resolve(name).kind).collect();
    assert!(kinds.len() >= 5, "{kinds:?}");
}

#[test]
fn seed_concepts_are_distinct_and_cover_every_field() {
    assert_eq!(CONCEPTS.lines().next(), Some("concept\tfield"));
    let rows: Vec<_> = CONCEPTS.lines().skip(1).map(|line| line.split_once('\t').unwrap()).collect();
    let mut seen = BTreeSet::new();
    let mut sizes = BTreeMap::<_, usize>::new();
    for &(concept, field) in &rows {
        assert_eq!(concept, spelling_key(concept));
        assert!(seen.insert(normalise::stem(concept)), "{concept} is repeated");
        *sizes.entry(field).or_default() += 1;
    }
    assert!(rows.len() >= 1100, "{}", rows.len());
    assert_eq!(sizes.len(), 25, "{sizes:?}");
    assert!(sizes.values().all(|&size| size >= 15), "{sizes:?}");
    assert!(rows[..40].iter().map(|(_, field)| field).collect::<BTreeSet<_>>().len() >= 20);
}

#[test]
fn homelands_are_known_places_of_known_peoples() {
    let gazetteer = Gazetteer::builtin();
    for (people, places) in super::super::HOMELANDS.lines().filter_map(|line| line.split_once('\t')) {
        let homelands = gazetteer.homelands(&gazetteer.resolve(people));
        assert_eq!(homelands.len(), places.split("; ").count(), "{people}");
        assert!(homelands.iter().all(|place| place.kind.is_place()), "{people}");
    }
    assert_eq!(gazetteer.homelands(&gazetteer.resolve("Maasai herders")).len(), 2);
    assert_eq!(gazetteer.homelands(&gazetteer.resolve("Kurds in Germany")), []);
}
