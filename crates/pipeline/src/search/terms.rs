//! Tokenises text in any script into search terms.

use folkways_core::english::{is_content, stem};
use folkways_core::text::{fold, is_unspaced, words};
use rust_stemmers::{Algorithm, Stemmer};

use super::vocabulary::VOCABULARY;

const ARABIC_ARTICLES: [&str; 6] = ["وال", "بال", "كال", "فال", "لل", "ال"];
const ARABIC_ENDINGS: [&str; 8] = ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"];

/// The terms of one of [`words`]: its stem, none for a stop word, or character unigrams and bigrams in an unspaced
/// script.
pub fn of_word(word: &str) -> Vec<String> {
    let word = fold(word);
    match word.chars().next() {
        None => Vec::new(),
        Some(first) if is_unspaced(first) => {
            let letters: Vec<char> = word.chars().collect();
            letters.windows(1).chain(letters.windows(2)).map(String::from_iter).collect()
        }
        Some(_) if !is_content(&word) || VOCABULARY.idle.has(&word) => Vec::new(),
        Some('\u{600}'..='\u{6ff}') => vec![arabic_stem(&word).to_owned()],
        Some('\u{400}'..='\u{4ff}') => vec![Stemmer::create(Algorithm::Russian).stem(&word).into_owned()],
        Some(_) => vec![stem(&word)],
    }
}

/// The distinct terms of `text`.
pub fn of_text(text: &str) -> Vec<String> {
    let mut terms: Vec<String> = words(text).flat_map(of_word).collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// A term's weight as a fraction of a word. A word of two unspaced letters has three terms, which add up to one.
pub fn size(term: &str) -> f32 {
    match term.chars().filter(|&c| is_unspaced(c)).count() {
        0 => 1.0,
        1 => 0.15,
        _ => 0.7,
    }
}

fn arabic_stem(word: &str) -> &str {
    let is_long = |rest: &&str, least: usize| rest.chars().count() >= least;
    let bare = ARABIC_ARTICLES.iter().find_map(|article| word.strip_prefix(article).filter(|rest| is_long(rest, 2)));
    let shorten = |word, ending| str::strip_suffix(word, ending).filter(|rest| is_long(rest, 3)).unwrap_or(word);
    ARABIC_ENDINGS.into_iter().fold(bare.unwrap_or(word), shorten)
}
