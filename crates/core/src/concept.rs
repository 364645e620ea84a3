//! Normalises the name of a concept, without a model.

use super::english::LEXICON;
use super::spelling_key;

/// `name` without case, articles, possessives, hyphens and plurals. Names with one key are always one concept.
pub fn concept_key(name: &str) -> String {
    let spelling = spelling_key(name).replace('’', "'");
    let words: Vec<_> = spelling
        .split([' ', '-', '_'])
        .map(|word| word.trim_matches(['"', '\'', '“', '”', ',', '!', '?']))
        .map(|word| word.strip_suffix("'s").unwrap_or(word))
        .filter(|word| !word.is_empty())
        .collect();
    // A last "a" is a letter, as in "vitamin A".
    let is_article = |place: usize| matches!(words[place], "a" | "an" | "the") && place + 1 < words.len();
    let key: Vec<_> =
        (0..words.len()).filter(|&place| !is_article(place)).map(|place| singular(words[place])).collect();
    if key.is_empty() { spelling } else { key.join(" ") }
}

/// One form for a word and its plural. It need not be a word: "movie" and "movies" both give "movy".
fn singular(word: &str) -> String {
    if LEXICON.plurals.has(word) || word.len() < 4 || word.ends_with("ss") {
        return word.to_owned();
    }
    let bare = word.strip_suffix('s').unwrap_or(word);
    if let Some(root) = bare.strip_suffix("ie").filter(|root| root.len() > 1) {
        return format!("{root}y");
    }
    let takes_es = |root: &&str| ["ch", "sh", "ss", "x", "ato"].iter().any(|end| root.ends_with(end)) || *root == "bus";
    bare.strip_suffix('e').filter(takes_es).unwrap_or(bare).to_owned()
}
