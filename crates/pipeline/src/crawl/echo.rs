//! Tells a sentence that repeats one of the prompt's examples, for the example's culture or for another.

use std::collections::HashSet;

use folkways_core::english::{is_content, stem};
use folkways_core::text::lowercase_words;

/// An echo has this many of an example's content words, and this share of those of the shorter of the two.
const LEAST_SHARED: usize = 4;
const LEAST_SHARE: f64 = 0.6;

#[derive(Debug)]
pub struct Examples(Vec<HashSet<String>>);

impl Examples {
    pub fn new(sentences: &[String]) -> Self {
        Self(sentences.iter().map(|sentence| stems(sentence)).collect())
    }

    pub fn are_echoed_by(&self, text: &str) -> bool {
        let said = stems(text);
        self.0.iter().any(|example| {
            let shared = example.intersection(&said).count();
            let is_copy = shared > 0 && *example == said;
            is_copy || shared >= LEAST_SHARED && shared as f64 >= LEAST_SHARE * example.len().min(said.len()) as f64
        })
    }
}

fn stems(text: &str) -> HashSet<String> {
    lowercase_words(text).iter().filter(|word| is_content(word)).map(|word| stem(word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_custom_is_an_echo_and_another_on_its_concept_is_not() {
        let examples = Examples::new(&[
            "Children traditionally throw a lost tooth onto the roof and ask a magpie for a new one.".into(),
            "Tea is green.".into(),
        ]);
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
