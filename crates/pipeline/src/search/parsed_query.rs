//! Parses a query into the cultures that it names and its topic, with people's names masked.

use std::ops::Range;

use folkways_core::english::WordList;
use folkways_core::{Culture, one_line, text};

use super::catalog::Catalog;
use super::cultures::Reading;
use super::query::{Query, Town};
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
    /// The cultures that the text names.
    pub named: Vec<Named>,
    /// Those that the query narrows the search to.
    pub asked: Vec<Named>,
    /// Those that it is not about.
    pub negated: Vec<Culture>,
    pub towns: Vec<Town>,
    /// The text without names and cultures, which would make unrelated claims seem similar.
    pub topic: String,
    pub terms: Vec<String>,
}

/// A culture to search.
pub struct Named {
    pub culture: Culture,
    /// Whether the search is limited to it.
    pub is_certain: bool,
    /// The terms that named it in the text. Empty if it was asked for, or a town stood for it.
    pub terms: Vec<String>,
}

impl ParsedQuery {
    pub fn new(query: &Query, catalog: &Catalog) -> Self {
        let text = query.text.as_str();
        let mut mentions = catalog.cultures.mentions(text, &|words| catalog.is_in_claims(words));
        let names = person_names::find(text, &mut mentions, catalog);

        let asked = query
            .cultures
            .iter()
            .map(|name| catalog.cultures.around_town(name).unwrap_or_else(|| catalog.cultures.resolve(name)));
        let asked = distinct(asked.map(|culture| Named { culture, is_certain: true, terms: Vec::new() }));
        if query.is_talk {
            mentions.retain(|mention| asked.iter().any(|named| named.culture.key == mention.culture.key));
        }
        let named = mentions.iter().map(|mention| Named {
            culture: mention.culture.clone(),
            is_certain: mention.is_certain,
            terms: terms::of_text(if mention.reading == Reading::Name { &text[mention.span.clone()] } else { "" }),
        });
        // The mosque in "Can non-Muslims enter a mosque?" is still Islam's.
        let uses =
            |cues: &WordList| !query.is_talk && text::words(text).any(|it| cues.has_any_number_of(&text::fold(it)));
        let implied = VOCABULARY.implied.iter().filter(|(_, cues)| uses(cues));
        let implied = implied.map(|(name, _)| catalog.cultures.resolve(name)).filter(|it| catalog.cultures.covers(it));
        let named =
            distinct(named.chain(implied.map(|culture| Named { culture, is_certain: false, terms: Vec::new() })));
        let towns = mentions.iter().filter(|mention| mention.reading == Reading::Town);
        let towns = towns.map(|it| Town { name: text[it.span.clone()].into(), culture: it.culture.name.clone() });
        let asked_town =
            |name: &String| Some(Town { name: name.clone(), culture: catalog.cultures.around_town(name)?.name });
        let towns =
            if asked.is_empty() { towns.collect() } else { query.cultures.iter().filter_map(asked_town).collect() };
        let mut negated = catalog.cultures.negated(text);
        negated.retain(|culture| named.iter().chain(&asked).all(|it| it.culture.key != culture.key));

        // The same whatever is asked for, so that narrowing a search does not change what it is about.
        let certain = mentions.iter().filter(|mention| mention.is_certain);
        let without_cultures = |mask| {
            let cultures = certain.clone().map(|mention| (with_preposition(text, &mention.span), " "));
            one_line(&replace(text, names.iter().map(|name| (name.clone(), mask)).chain(cultures)))
        };
        let (topic, terms) = (without_cultures(ANYONE), terms::of_text(&without_cultures(" ")));
        let masked = replace(text, names.iter().map(|name| (name.clone(), MASK)));
        Self { masked, named, asked, negated, towns, topic, terms }
    }

    /// The cultures to search.
    pub fn cultures(&self) -> &[Named] {
        if self.asked.is_empty() { &self.named } else { &self.asked }
    }

    /// Whether it asks about cultures as a whole: "Japan", "what should I know about Japanese etiquette?"
    pub fn is_general(&self) -> bool {
        let is_general = |word: &str| VOCABULARY.general.has(&text::fold(word)) || terms::of_word(word).is_empty();
        self.cultures().iter().any(|named| named.is_certain) && text::words(&self.topic).all(is_general)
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

fn distinct(all: impl Iterator<Item = Named>) -> Vec<Named> {
    let mut kept = Vec::<Named>::new();
    for named in all {
        match kept.iter_mut().find(|earlier| earlier.culture.key == named.culture.key) {
            Some(earlier) => earlier.is_certain |= named.is_certain,
            None => kept.push(named),
        }
    }
    kept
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
    if matches!(word.as_str(), "in" | "from" | "near" | "outside") { start..span.end } else { span.clone() }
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
