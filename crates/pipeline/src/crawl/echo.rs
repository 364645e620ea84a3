//! Tells a sentence that repeats one of the prompt's examples, for the example's culture or for another.

use std::collections::HashSet;

use folkways_core::english::{is_content, stem};
use folkways_core::text::lowercase_words;

/// A copy has this share of the words of the longer of the two sentences.
const COPY_SHARE: f64 = 0.7;
/// A moved custom has this many of an example's content words, and this share of those of the shorter sentence.
const MOVED_WORDS: usize = 4;
const MOVED_SHARE: f64 = 0.6;

#[derive(Debug)]
pub struct Examples {
    words: Vec<HashSet<String>>,
    stems: Vec<HashSet<String>>,
    familiar: HashSet<String>,
}

impl Examples {
    /// Cultures do share customs, so `rejects_moved` is for small models, which seldom know that.
    pub fn new(sentences: &[String], rejects_moved: bool) -> Self {
        let words = Vec::from_iter(sentences.iter().map(|sentence| HashSet::from_iter(lowercase_words(sentence))));
        let stems = if rejects_moved { words.iter().map(stems).collect() } else { Vec::new() };
        Self { familiar: words.iter().flatten().cloned().collect(), words, stems }
    }

    pub fn are_echoed_by(&self, text: &str) -> bool {
        let said = HashSet::from_iter(lowercase_words(text));
        let shares =
            |example: &HashSet<String>, of: usize| said.intersection(example).count() as f64 >= COPY_SHARE * of as f64;
        // Most sentences share too few words even with all the examples together.
        let is_copy =
            shares(&self.familiar, said.len()) && self.words.iter().any(|it| shares(it, it.len().max(said.len())));
        is_copy || !self.stems.is_empty() && self.are_moved_by(&stems(&said))
    }

    fn are_moved_by(&self, said: &HashSet<String>) -> bool {
        self.stems.iter().any(|example| {
            let shared = example.intersection(said).count();
            shared >= MOVED_WORDS && shared as f64 >= MOVED_SHARE * example.len().min(said.len()) as f64
        })
    }
}

fn stems(words: &HashSet<String>) -> HashSet<String> {
    words.iter().filter(|word| is_content(word)).map(|word| stem(word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_custom_is_an_echo_and_another_on_its_concept_is_not() {
        let sentences = [
            "Children traditionally throw a lost tooth onto the roof and ask a magpie for a new one.".into(),
            "Tea is green.".into(),
        ];
        let examples = Examples::new(&sentences, true);
        assert!(!Examples::new(&sentences, false).are_echoed_by("A lost tooth is thrown onto the roof by children."));
        for echo in [
            "In Nigeria, children throw their lost tooth on the roof and ask a lizard to bring a new one.",
            "A lost tooth is thrown onto the roof by children.",
            "The tea is green.",
        ] {
            assert!(examples.are_echoed_by(echo), "{echo}");
        }
        for other in ["Children put a lost tooth in a glass of water overnight.", "Green tea is poured for guests."] {
            assert!(!examples.are_echoed_by(other), "{other}");
        }
    }
}
