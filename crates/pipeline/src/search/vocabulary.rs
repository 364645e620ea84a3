//! The word lists in `config/search.toml`.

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
    pub titles: WordList,
    pub honorifics: WordList,
    pub roles: WordList,
    pub deeds: WordList,
    pub states: WordList,
    pub before_things: WordList,
    pub before_places: WordList,
    pub before_destinations: WordList,
    pub after_things: WordList,
    pub not_names: WordList,
    pub given_names: WordList,
    pub doubtful_names: WordList,
}
