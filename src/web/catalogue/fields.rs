//! Which semantic field a concept belongs to, as far as the default seeds can tell.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::knowledge::concept_key;
use crate::settings::DefaultFile;

/// For a concept that is no seed and contains none.
pub const OTHER: &str = "Other";
/// No seed is longer, and it bounds the work on a name that is a paragraph.
const LONGEST_SEED: usize = 8;

static SEEDS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let rows = DefaultFile::CONCEPTS.text.lines().skip(1).filter_map(|line| line.split_once('\t'));
    rows.map(|(concept, field)| (concept_key(concept), field)).collect()
});

/// The field of the longest seed in `concept`. Of two as long the later wins, since English ends on the head noun.
pub fn field_of(concept: &str) -> &'static str {
    let key = concept_key(concept);
    let words: Vec<&str> = key.split(' ').collect();
    let mut phrases = (1..=words.len().min(LONGEST_SEED)).rev().flat_map(|length| words.windows(length).rev());
    phrases.find_map(|phrase| SEEDS.get(&phrase.join(" ")).copied()).unwrap_or(OTHER)
}

/// Every field by name, and then [`OTHER`].
pub fn all() -> Vec<&'static str> {
    let named: std::collections::BTreeSet<_> = SEEDS.values().copied().collect();
    named.into_iter().chain([OTHER]).collect()
}
