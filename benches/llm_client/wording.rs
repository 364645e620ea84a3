//! Invented concepts and sentences of a realistic length, and a model that never runs out of them.

use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;

pub const ASSERTIONS_A_REPLY: usize = 6;

pub static CULTURES: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("../../seeds/cultures.txt").lines().collect());

const SYLLABLES: [&str; 16] =
    ["ba", "do", "fu", "ga", "ho", "ju", "ka", "lo", "mu", "na", "po", "ru", "sa", "to", "vu", "za"];
const KINDS: [&str; 7] = ["feast", "greeting", "dance", "market", "blessing", "soup", "procession"];
const WHO: [&str; 8] =
    ["families", "older neighbours", "newly married couples", "hosts", "children", "shopkeepers", "guests", "farmers"];
const HOW_OFTEN: [&str; 4] = ["usually", "often", "traditionally", "commonly"];
const DO: [&str; 8] = ["share", "prepare", "bring", "exchange", "set aside", "give away", "display", "bless"];
const WHAT: [&str; 8] = [
    "sweet bread",
    "small coins",
    "fresh flowers",
    "woven cloth",
    "dried fruit",
    "painted lanterns",
    "spiced tea",
    "handwritten notes",
];
const WHEN: [&str; 6] = ["before", "after", "during", "on the eve of", "at the close of", "in the week of"];

#[derive(Serialize)]
pub struct Assertion {
    concept: String,
    culture: String,
    assertion: String,
}

impl Assertion {
    pub fn new(concept: String, culture: String, random: &mut impl Rng) -> Self {
        let mut pick = |words: &[&'static str]| words[random.gen_range(0..words.len())];
        let (who, how_often, act, what, when) = (pick(&WHO), pick(&HOW_OFTEN), pick(&DO), pick(&WHAT), pick(&WHEN));
        let assertion = format!("In {culture}, {who} {how_often} {act} {what} {when} the {concept}.");
        Self { concept, culture, assertion }
    }

    /// The claim that `own` picks, with one of its three parts in words that `random` picks.
    pub fn reworded(concept: String, culture: String, own: &mut impl Rng, random: &mut impl Rng) -> Self {
        let mut parts = [WHO, DO, WHAT].map(|words| words[own.gen_range(0..words.len())]);
        let part = random.gen_range(0..parts.len());
        parts[part] = [WHO, DO, WHAT][part][random.gen_range(0..WHO.len())];
        let ([who, act, what], how_often) = (parts, HOW_OFTEN[random.gen_range(0..HOW_OFTEN.len())]);
        Self {
            assertion: format!("In {culture}, {who} {how_often} {act} {what} during the {concept}."),
            concept,
            culture,
        }
    }
}

/// A different name for each index.
pub fn concept(index: u64) -> String {
    let digits = std::iter::successors(Some(index + 256), |rest| Some(rest / 16).filter(|&rest| rest > 0));
    let word: String = digits.map(|rest| SYLLABLES[rest as usize % 16]).collect();
    format!("{word} {}", KINDS[index as usize % KINDS.len()])
}

/// A reply that depends on `seed` alone. One assertion in six names a related concept, out of three times `seeds`,
/// and one in twenty a culture that the gazetteer does not list.
pub fn endless(subject: &str, seed: u64, seeds: u64) -> Vec<Assertion> {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let assertion = |_| {
        let concept = match subject.strip_prefix("Concept: ") {
            Some(asked) if !random.gen_ratio(1, 6) => asked.to_owned(),
            _ => concept(random.gen_range(0..seeds * 3)),
        };
        let listed = CULTURES[random.gen_range(0..CULTURES.len())];
        let culture = match subject.strip_prefix("Culture: ") {
            Some(asked) => asked.to_owned(),
            None if random.gen_ratio(1, 20) => format!("coastal {listed}"),
            None => listed.to_owned(),
        };
        Assertion::new(concept, culture, random)
    };
    (0..ASSERTIONS_A_REPLY).map(assertion).collect()
}
