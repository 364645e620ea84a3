//! Finds people's names in a text. To an embedder, a name is a large part of what a short sentence is about.

use std::ops::Range;
use std::sync::LazyLock;

use folkways_core::english::is_content;
use folkways_core::text;

use super::catalog::Catalog;
use super::cultures::{Mention, Reading};
use super::vocabulary::VOCABULARY;

/// A text of no more words is a topic, and has no people in it.
const WORDS_IN_A_PHRASE: usize = 3;

/// Sorted.
static GIVEN_NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    include_str!("../../../../config/given-names.txt").lines().skip(1).flat_map(str::split_whitespace).collect()
});

/// The byte range of each name. A mention that turns out to be a person is taken out of `mentions`.
pub fn find(text: &str, mentions: &mut Vec<Mention>, catalog: &Catalog) -> Vec<Range<usize>> {
    if text::words(text).nth(WORDS_IN_A_PHRASE).is_none() {
        return Vec::new();
    }
    let people = take_people(text, mentions);
    let mut names = Vec::<Range<usize>>::new();
    for span in text::word_spans(text) {
        let (written, word) = (&text[span.clone()], text::fold(&text[span.clone()]));
        // What the claims speak of is a topic: "Victoria sponge", "St Patrick".
        let may_be_name = || {
            written.starts_with(char::is_uppercase)
                && (is_content(&word) || word == "o")
                && !mentions.iter().any(|mention| mention.span.contains(&span.start))
                && !catalog.is_in_claims(&word)
        };
        let is_listed = || GIVEN_NAMES.binary_search(&word.as_str()).is_ok() && !marks_a_thing(&text[..span.start]);
        match names.last_mut().map(|last| (&text[last.end..span.start], last)) {
            Some(("-", last)) => last.end = span.end,
            Some((" " | "'" | "’", last)) if may_be_name() => last.end = span.end,
            _ if people.contains(&span) || (is_listed() && may_be_name()) => names.push(span),
            _ => {}
        }
    }
    names
}

/// Beside a clear culture, as in "Jordan visits Peru", a name that people have too is a person's. With none, it is
/// searched as a culture, but does not limit the search.
fn take_people(text: &str, mentions: &mut Vec<Mention>) -> Vec<Range<usize>> {
    let may_be_person = |mention: &Mention| {
        let before = &text[..mention.span.start];
        mention.reading == Reading::Name
            && VOCABULARY.people.has(&text::fold(&text[mention.span.clone()]))
            && !marks_a_thing(before)
            && !VOCABULARY.before_towns_or_people.has(&last_word(before))
    };
    if mentions.iter().any(|mention| mention.is_certain && !may_be_person(mention)) {
        return mentions.extract_if(.., |mention| may_be_person(mention)).map(|mention| mention.span).collect();
    }
    mentions.iter_mut().filter(|mention| may_be_person(mention)).for_each(|mention| mention.is_certain = false);
    Vec::new()
}

/// "In Victoria", "a Bloody Mary".
fn marks_a_thing(before: &str) -> bool {
    let is_capitalised = |word: &str| word.starts_with(char::is_uppercase) && word.ends_with(char::is_alphabetic);
    let leading_up = before.trim_end_matches(' ').rsplit(' ').find(|word| !is_capitalised(word)).unwrap_or_default();
    let word = last_word(before);
    VOCABULARY.before_towns.has(&word)
        || VOCABULARY.before_things.has(&word)
        || matches!(leading_up, "a" | "an" | "the")
}

/// The word that leads straight up to the end of `before`, if one does.
fn last_word(before: &str) -> String {
    text::fold(before.trim_end_matches(' ').rsplit(char::is_whitespace).next().unwrap_or_default())
}
