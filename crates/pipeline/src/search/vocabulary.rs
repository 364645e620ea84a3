//! The word lists in `config/search.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use folkways_core::english::WordList;
use serde::Deserialize;

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../config/search.toml")).expect("config/search.toml is well formed")
});

/// The file says what each list is for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    pub idle: WordList,
    pub general: WordList,
    pub before_towns: WordList,
    pub after_places: WordList,
    pub before_towns_or_people: WordList,
    pub before_things: WordList,
    pub people: WordList,
    pub implied: BTreeMap<String, WordList>,
}
