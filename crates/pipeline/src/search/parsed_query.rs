//! Parses a query into the cultures that it names and its topic, with people's names masked.

use std::ops::Range;

use folkways_core::{Culture, one_line, text};

use super::catalog::Catalog;
use super::query::Query;
use super::vocabulary::VOCABULARY;
use super::{person_names, terms};

/// An embedding blurs as its text grows, so a text of more words than this is embedded in parts.
const MAX_WORDS_AT_ONCE: usize = 70;
const WORDS_IN_A_PART: usize = 30;
const MASK: &str = "[name]";
/// What the embedder reads in place of a name.
const ANYONE: &str = "someone";

pub struct ParsedQuery {
    pub masked: String,
    pub cultures: Vec<Named>,
    /// The text without names and cultures, which would make unrelated claims seem similar.
    pub topic: String,
    pub terms: Vec<String>,
}

/// A culture to search.
pub struct Named {
    pub culture: Culture,
    /// Whether the search is limited to it.
    pub is_certain: bool,
    /// The terms that named it in the text. Empty if it was asked for.
    pub terms: Vec<String>,
}

impl ParsedQuery {
    pub fn new(query: &Query, catalog: &Catalog) -> Self {
        let text = query.text.as_str();
        let mut mentions = catalog.cultures.mentions(text);
        let names = person_names::find(text, &mentions, catalog);
        mentions.retain(|mention| {
            names.iter().all(|name| name.end <= mention.span.start || mention.span.end <= name.start)
        });

        let mut cultures: Vec<Named> = Vec::new();
        let asked = query.cultures.iter().map(|name| (catalog.cultures.resolve(name), true, Vec::new()));
        let noticed = mentions
            .iter()
            .filter(|_| query.cultures.is_empty() && !query.is_talk)
            .map(|mention| (mention.culture.clone(), mention.is_certain, terms::of_text(&text[mention.span.clone()])));
        for (culture, is_certain, terms) in asked.chain(noticed) {
            match cultures.iter_mut().find(|named| named.culture.key == culture.key) {
                Some(named) => named.is_certain |= is_certain,
                None => cultures.push(Named { culture, is_certain, terms }),
            }
        }

        let is_searched =
            |culture: &Culture| cultures.iter().any(|named| named.is_certain && named.culture.key == culture.key);
        let searched = mentions.iter().filter(|mention| is_searched(&mention.culture));
        let without_cultures = |mask| {
            let cultures = searched.clone().map(|mention| (with_preposition(text, &mention.span), " "));
            one_line(&replace(text, names.iter().map(|name| (name.clone(), mask)).chain(cultures)))
        };
        let (topic, terms) = (without_cultures(ANYONE), terms::of_text(&without_cultures(" ")));
        let masked = replace(text, names.iter().map(|name| (name.clone(), MASK)));
        Self { masked, cultures, topic, terms }
    }

    /// Whether it asks about cultures as a whole: "Japan", "what should I know about Japanese etiquette?"
    pub fn is_general(&self) -> bool {
        let is_general = |word: &str| VOCABULARY.general.has(&text::fold(word)) || terms::of_word(word).is_empty();
        self.cultures.iter().any(|named| named.is_certain) && text::words(&self.topic).all(is_general)
    }

    /// The topic in parts, cut between sentences where it can be.
    pub fn parts(&self) -> Vec<String> {
        let words: Vec<&str> = self.topic.split(' ').collect();
        if words.len() <= MAX_WORDS_AT_ONCE {
            return vec![self.topic.clone()];
        }
        let mut parts: Vec<Vec<&str>> = Vec::new();
        let sentences = words.split_inclusive(|word| word.ends_with(['.', '!', '?']));
        for sentence in sentences.flat_map(|sentence| sentence.chunks(MAX_WORDS_AT_ONCE)) {
            match parts.last_mut() {
                Some(part) if part.len() + sentence.len() <= WORDS_IN_A_PART => part.extend(sentence),
                _ => parts.push(sentence.to_vec()),
            }
        }
        parts.iter().map(|part| part.join(" ")).collect()
    }
}

/// `span` with the "in", "from the" or the like before it.
fn with_preposition(text: &str, span: &Range<usize>) -> Range<usize> {
    let last_word = |end: usize| {
        let before = text[..end].trim_end_matches(' ');
        let word = before.rsplit(char::is_whitespace).next().unwrap_or(before);
        (before.len() - word.len(), word.to_ascii_lowercase())
    };
    let (mut start, mut word) = last_word(span.start);
    if word == "the" {
        (start, word) = last_word(start);
    }
    if matches!(word.as_str(), "in" | "from") { start..span.end } else { span.clone() }
}

fn replace<'a>(text: &str, replacements: impl Iterator<Item = (Range<usize>, &'a str)>) -> String {
    let mut replacements = Vec::from_iter(replacements);
    replacements.sort_by_key(|(span, _)| span.start);
    let (mut replaced, mut done) = (String::new(), 0);
    for (span, replacement) in replacements {
        replaced.extend([&text[done..span.start.max(done)], replacement]);
        done = span.end.max(done);
    }
    replaced + &text[done..]
}
