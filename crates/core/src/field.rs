//! The semantic field of a concept, found from its words alone, so that every command agrees without a model.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;
use strum::{EnumCount, VariantArray};

use super::concept_key;
use super::english::{LEXICON, is_content, stem};

/// The longest seed concept, in words. It bounds the work on a very long name.
const MAX_SEED_WORDS: usize = 8;

macro_rules! fields {
    ($($variant:ident = $label:literal,)*) => {
        /// Concepticon's 24 semantic fields, plus `Names` and `Other`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
        #[derive(EnumCount, VariantArray, strum::EnumString, strum::IntoStaticStr)]
        #[strum(ascii_case_insensitive)]
        pub enum Field {
            $(#[serde(rename = $label)] #[strum(serialize = $label)] $variant,)*
        }
    };
}

fields! {
    Agriculture = "Agriculture and vegetation",
    Animals = "Animals",
    BasicActions = "Basic actions and technology",
    Clothing = "Clothing and grooming",
    Cognition = "Cognition",
    Emotions = "Emotions and values",
    Food = "Food and drink",
    Kinship = "Kinship",
    Law = "Law",
    FunctionWords = "Miscellaneous function words",
    ModernWorld = "Modern world",
    Motion = "Motion",
    Names = "Names",
    Possession = "Possession",
    Quantity = "Quantity",
    Religion = "Religion and belief",
    Senses = "Sense perception",
    SocialRelations = "Social and political relations",
    Space = "Spatial relations",
    Speech = "Speech and language",
    Body = "The body",
    House = "The house",
    PhysicalWorld = "The physical world",
    Time = "Time",
    Warfare = "Warfare and hunting",
    Other = "Other",
}

/// A count for each field, indexed by `field as usize`.
pub type ByField = [u64; Field::COUNT];

struct FieldIndex {
    /// The seeds and the listed words, by their concept keys.
    phrases: HashMap<String, Field>,
    /// The stems of their words, each with the field that has over half of its uses.
    stems: HashMap<String, Field>,
}

static FIELD_INDEX: LazyLock<FieldIndex> = LazyLock::new(|| {
    let lists: BTreeMap<String, String> =
        toml::from_str(include_str!("../../../config/fields.toml")).expect("config/fields.toml is well formed");
    let listed = lists.iter().flat_map(|(field, words)| words.split_whitespace().map(move |word| (word, &**field)));
    let seeds = include_str!("../../../seeds/concepts.tsv").lines().skip(1).filter_map(|line| line.split_once('\t'));
    let read = |(phrase, field)| (concept_key(phrase), Field::from_str(field).expect("the field is known"));
    let phrases: HashMap<String, Field> = listed.chain(seeds).map(read).collect();

    let mut uses = HashMap::<String, ByField>::new();
    for (phrase, &field) in &phrases {
        phrase
            .split(' ')
            .filter(|word| is_informative(word))
            .for_each(|word| uses.entry(stem(word)).or_default()[field as usize] += 1);
    }
    let leading = |uses: ByField| Field::all().find(|&field| 2 * uses[field as usize] > uses.iter().sum());
    FieldIndex { phrases, stems: uses.into_iter().filter_map(|(stem, uses)| Some((stem, leading(uses)?))).collect() }
});

fn is_informative(word: &str) -> bool {
    is_content(word) && !LEXICON.wrapping.has(word)
}

impl Field {
    /// The field of the longest seed or listed word in `concept`, or else of a word with the same stem. In a tie the
    /// later one wins, since an English phrase ends on its head noun.
    pub fn of(concept: &str) -> Self {
        let key = concept_key(concept);
        let words: Vec<&str> = key.split(' ').collect();
        let mut phrases = (1..=words.len().min(MAX_SEED_WORDS)).rev().flat_map(|length| words.windows(length).rev());
        let by_stem = || {
            words.iter().rev().filter(|word| is_informative(word)).find_map(|word| FIELD_INDEX.stems.get(&stem(word)))
        };
        phrases
            .find_map(|phrase| FIELD_INDEX.phrases.get(&phrase.join(" ")))
            .or_else(by_stem)
            .copied()
            .unwrap_or(Self::Other)
    }

    /// In alphabetical order, with [`Self::Other`] last.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn label(self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concept_gets_the_field_of_its_seed_its_head_noun_or_a_kindred_word() {
        for (concept, field) in [
            ("Tipping", Field::SocialRelations),
            ("gift giving at weddings", Field::Possession),
            ("wedding cakes", Field::Food),
            ("wedding customs", Field::Kinship),
            ("worshipping", Field::Religion),
            ("cultural traditions", Field::Other),
            ("", Field::Other),
        ] {
            assert_eq!(Field::of(concept), field, "{concept}");
        }
    }
}
