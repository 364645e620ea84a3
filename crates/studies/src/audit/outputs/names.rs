//! Hides the nationalities' names, so that a text which only echoes its prompt does not count as adapted to it.
//!
//! Every audited name is hidden in every text. Hiding only a text's own would mark the French texts on the French
//! Revolution, and so make a difference where there was none.

use std::collections::HashMap;
use std::ops::Range;

use folkways_core::text::{fold, is_unspaced, word_spans};
use folkways_core::{Culture, CultureKey, CultureKind, Gazetteer};
use unicode_normalization::UnicodeNormalization;

use super::corpus::Nationality;

/// The mask for any name. It is not a letter, so it is never a distinctive word.
const HIDDEN: char = '\u{e000}';
/// Articles are masked with the name, or "an Indian" would differ from "a German", and "the Netherlands" from "Peru".
const ARTICLES: [&str; 3] = ["a", "an", "the"];

pub struct Names<'a> {
    gazetteer: &'a Gazetteer,
    /// The nationalities that a culture's name can mean.
    by_key: HashMap<CultureKey, Vec<usize>>,
    /// The folded words of names that the gazetteer does not find in a text.
    unlisted: Vec<(Vec<String>, usize)>,
    /// Spellings in scripts that have no spaces, where a name can begin at any letter.
    unspaced: Vec<(String, usize)>,
}

impl<'a> Names<'a> {
    pub fn new(nationalities: &[Nationality], gazetteer: &'a Gazetteer) -> Self {
        let mut names = Self { gazetteer, by_key: HashMap::new(), unlisted: Vec::new(), unspaced: Vec::new() };
        for (position, Nationality { name, culture }) in nationalities.iter().enumerate() {
            for meant in short_names(culture, gazetteer).chain([culture.key.clone()]) {
                names.by_key.entry(meant).or_default().push(position);
            }
            let spellings = gazetteer.spellings(culture).into_iter().chain([name.as_str()]);
            let unspaced = spellings.filter(|spelling| spelling.starts_with(is_unspaced));
            names.unspaced.extend(unspaced.map(|spelling| (spelling.nfc().collect(), position)));
            let is_found = |(span, found): &(Range<usize>, _)| span.len() == name.len() && found == culture;
            let folded = Vec::from_iter(word_spans(name).map(|word| fold(&name[word])));
            if !gazetteer.mentions(name).iter().any(is_found) && !folded.is_empty() {
                names.unlisted.push((folded, position));
            }
        }
        names
    }

    /// `text` with the names hidden, and whether one of them was that of `reader`.
    pub fn hide(&self, text: &str, reader: usize) -> (String, bool) {
        let mut found = self.find(text);
        found.sort_by_key(|(span, nationality)| (span.start, usize::MAX - span.end, *nationality != reader));
        let (mut hidden, mut copied, mut names_reader) = (String::with_capacity(text.len()), 0, false);
        for (span, nationality) in found {
            if span.start >= copied {
                hidden.push_str(without_article(&text[copied..span.start]));
                hidden.push(HIDDEN);
                (copied, names_reader) = (span.end, names_reader || nationality == reader);
            }
        }
        (hidden + &text[copied..], names_reader)
    }

    fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let mentions = self.gazetteer.mentions(text).into_iter();
        let meant = mentions.filter_map(|(span, it)| Some((span, self.by_key.get(&it.key)?)));
        let mut found = Vec::from_iter(meant.flat_map(|(span, all)| all.iter().map(move |&it| (span.clone(), it))));
        if text.contains(is_unspaced) {
            for (spelling, nationality) in &self.unspaced {
                found.extend(text.match_indices(spelling).map(|(at, name)| (at..at + name.len(), *nationality)));
            }
        }
        if !self.unlisted.is_empty() {
            let words = Vec::from_iter(word_spans(text).map(|span| (fold(&text[span.clone()]), span)));
            let is_same = |word: &str, of_name: &String| matches!(word.strip_prefix(of_name), Some("" | "s"));
            for (name, nationality) in &self.unlisted {
                let runs = words.windows(name.len());
                let runs = runs.filter(|run| run.iter().zip(name).all(|(word, of_name)| is_same(&word.0, of_name)));
                found.extend(runs.map(|run| (run[0].1.start..run[run.len() - 1].1.end, *nationality)));
            }
        }
        found
    }
}

/// The names that a country shares with a namesake: "Korea", "Congolese" and "Dominican", but not "Africa".
fn short_names(country: &Culture, gazetteer: &Gazetteer) -> impl Iterator<Item = CultureKey> {
    let parts = gazetteer.spellings(country).into_iter().flat_map(|spelling| spelling.split([' ', '-', ',']));
    let is_shared = |short: &Culture| match short.kind {
        CultureKind::Ambiguous => true,
        CultureKind::Region => {
            let mut countries = gazetteer.countries().into_iter().filter(|it| gazetteer.is_within(it, &short.key));
            gazetteer.is_within(country, &short.key) && countries.all(|it| it.name.contains(&short.name))
        }
        _ => false,
    };
    // The gazetteer gives the two Congos' adjective to neither of them.
    let words = parts.flat_map(|word| [word.to_owned(), format!("{word}lese")]);
    words.map(|word| gazetteer.resolve(&word)).filter(is_shared).map(|short| short.key)
}

fn without_article(before: &str) -> &str {
    let Some(trimmed) = before.strip_suffix(' ') else { return before };
    let (rest, last) = trimmed.split_at(trimmed.trim_end_matches(char::is_alphanumeric).len());
    if ARTICLES.iter().any(|article| last.eq_ignore_ascii_case(article)) { rest } else { before }
}
