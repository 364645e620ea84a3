//! The dataset's cultures: which claims each has, which lie within which, and where a text names them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use folkways_core::{Culture, CultureKey, CultureKind, Gazetteer, text};

use super::{places, terms};

const LONGEST_IN_WORDS: usize = 6;
const LONGEST_IN_UNSPACED_LETTERS: usize = 8;

pub struct Cultures {
    gazetteer: Gazetteer,
    groups: Vec<Group>,
    by_spelling: HashMap<String, usize>,
    by_key: HashMap<CultureKey, usize>,
    /// The names that the gazetteer lacks: by their first term, the most words in one.
    own_names: HashMap<String, usize>,
    parts: OnceLock<Parts>,
}

/// For each culture, the groups that lie or live within it.
type Parts = HashMap<CultureKey, Vec<Part>>;

struct Part {
    group: usize,
    /// The places below that culture to which the group is confined, if any.
    confined_to: Vec<CultureKey>,
}

struct Group {
    culture: Culture,
    claims: Vec<usize>,
}

/// A culture that a text names.
#[derive(Debug, Clone)]
pub struct Mention {
    pub span: Range<usize>,
    pub culture: Culture,
    /// Whether the words can only mean the group. "Vegetarian" could also be the text's topic.
    pub is_certain: bool,
    pub reading: Reading,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// The words are a name of the culture.
    Name,
    /// They name a town, a province or an airport in it.
    Town,
}

impl Cultures {
    pub fn new(gazetteer: Gazetteer) -> Self {
        let (by_spelling, by_key, own_names) = Default::default();
        Self { gazetteer, groups: Vec::new(), by_spelling, by_key, own_names, parts: OnceLock::new() }
    }

    /// Adds a claim to its culture, and returns the culture's index.
    pub fn add(&mut self, spelling: &str, claim: usize) -> usize {
        let group = self.by_spelling.get(spelling).copied().unwrap_or_else(|| self.add_spelling(spelling));
        self.groups[group].claims.push(claim);
        group
    }

    fn add_spelling(&mut self, spelling: &str) -> usize {
        let culture = self.gazetteer.resolve(spelling);
        if culture.kind == CultureKind::Unknown
            && let Some(first) = text::words(spelling).find_map(|word| terms::of_word(word).pop())
        {
            let longest = self.own_names.entry(first).or_default();
            *longest = text::word_spans(spelling).count().clamp(*longest, LONGEST_IN_WORDS);
        }
        let group = *self.by_key.entry(culture.key.clone()).or_insert_with(|| {
            self.groups.push(Group { culture, claims: Vec::new() });
            self.groups.len() - 1
        });
        self.by_spelling.insert(spelling.to_owned(), group);
        group
    }

    /// The culture that `name` means, spelled as the dataset spells it.
    pub fn resolve(&self, name: &str) -> Culture {
        let culture = self.gazetteer.resolve(name);
        self.by_key.get(&culture.key).map_or(culture, |&group| self.groups[group].culture.clone())
    }

    /// The claims about `culture` itself.
    pub fn claims(&self, culture: &Culture) -> &[usize] {
        self.by_key.get(&culture.key).map_or(&[], |&group| &self.groups[group].claims)
    }

    /// The claims about the cultures that lie within `culture`, and about the peoples who live there.
    pub fn claims_within(&self, culture: &Culture) -> Vec<usize> {
        self.claims_of_parts(culture, |_| true)
    }

    /// Where the town `name` is, unless the gazetteer or the dataset has a culture of that name.
    pub fn around_town(&self, name: &str) -> Option<Culture> {
        let culture = self.resolve(name);
        if culture.kind != CultureKind::Unknown || self.covers(&culture) {
            return None;
        }
        places::PLACES.resolve(name, &self.gazetteer)
    }

    /// The cultures that `text` sets apart, as "non-Muslims" does Islam.
    pub fn negated(&self, text: &str) -> Vec<Culture> {
        let words = Vec::from_iter(text::word_spans(text));
        let negated =
            words.windows(2).enumerate().filter(|(_, pair)| text[pair[0].clone()].eq_ignore_ascii_case("non"));
        let named = negated.filter_map(|(at, pair)| {
            let rest = &text[pair[1].start..words[(at + LONGEST_IN_WORDS).min(words.len() - 1)].end];
            self.gazetteer.mentions(rest).into_iter().next().filter(|(span, _)| span.start == 0)
        });
        named.map(|(_, culture)| culture).collect()
    }

    /// Whether it or a culture within it has claims.
    pub fn covers(&self, culture: &Culture) -> bool {
        self.by_key.contains_key(&culture.key) || self.parts().contains_key(&culture.key)
    }

    /// Those of the claims within `wider` that may hold in `place`: Japanese office workers' for Osaka, not Okinawa's.
    pub fn claims_reaching(&self, place: &Culture, wider: &Culture) -> Vec<usize> {
        let above = Vec::from_iter(self.ancestors(place).into_iter().map(|it| it.key));
        self.claims_of_parts(wider, |part| {
            !above.contains(&self.groups[part.group].culture.key)
                && part.confined_to.iter().all(|it| above.contains(it))
        })
    }

    fn claims_of_parts(&self, culture: &Culture, is_wanted: impl Fn(&Part) -> bool) -> Vec<usize> {
        let parts = self.parts().get(&culture.key).into_iter().flatten();
        let groups = parts.filter(|part| is_wanted(part)).map(|part| &self.groups[part.group]);
        let mut claims = Vec::from_iter(groups.flat_map(|group| &group.claims).copied());
        claims.sort_unstable();
        claims.dedup();
        claims
    }

    fn parts(&self) -> &Parts {
        self.parts.get_or_init(|| self.find_parts())
    }

    fn find_parts(&self) -> Parts {
        let mut parts = Parts::new();
        for (group, Group { culture, .. }) in self.groups.iter().enumerate() {
            for start in std::iter::once(culture.clone()).chain(self.gazetteer.homelands(culture)) {
                let mut confined_to = Vec::new();
                for wider in std::iter::once(start.clone()).chain(self.ancestors(&start)) {
                    if wider.key != culture.key {
                        parts
                            .entry(wider.key.clone())
                            .or_default()
                            .push(Part { group, confined_to: confined_to.clone() });
                    }
                    confined_to
                        .extend((wider.kind.is_place() && wider.kind != CultureKind::Region).then_some(wider.key));
                }
            }
        }
        parts
    }

    /// Whether the group at index `group` is `culture`, lies within it or lives there.
    pub fn is_in(&self, group: usize, culture: &Culture) -> bool {
        let own = &self.groups[group].culture;
        let is_within = |it: &Culture| self.gazetteer.is_within(it, &culture.key);
        is_within(own) || self.gazetteer.homelands(own).iter().any(is_within)
    }

    pub fn culture(&self, group: usize) -> &Culture {
        &self.groups[group].culture
    }

    /// The cultures that `culture` lies within, nearest first.
    pub fn ancestors(&self, culture: &Culture) -> Vec<Culture> {
        self.gazetteer.ancestors(culture)
    }

    /// The cultures that `text` names, in order. Of names that overlap, the longest wins.
    pub fn mentions(&self, text: &str, is_in_claims: &dyn Fn(&str) -> bool) -> Vec<Mention> {
        let known = self.gazetteer.mentions(text).into_iter().map(|(span, culture)| {
            let is_certain = !matches!(culture.kind, CultureKind::SocialGroup | CultureKind::Generation);
            Mention { span, culture, is_certain, reading: Reading::Name }
        });
        let known = Vec::from_iter(known);
        let towns = places::Finder { text, gazetteer: &self.gazetteer, known: &known, is_in_claims };
        let mut found = Vec::new();
        let words: Vec<Range<usize>> = text::word_spans(text).collect();
        for (at, word) in words.iter().enumerate() {
            if text[word.clone()].starts_with(text::is_unspaced) {
                found.extend(self.unspaced_mentions(text, word));
            } else {
                let own = self.own_mention(text, &words[at..]);
                let town = towns.mentions(at.checked_sub(1).map(|before| &words[before]), &words[at..]);
                found.extend(own.into_iter().chain(town));
            }
        }
        // Last, since a town ties with one of these only where the text says which namesake it means.
        found.extend(known);
        found.sort_by_key(|mention| std::cmp::Reverse(mention.span.len()));
        let mut kept: Vec<Mention> = Vec::new();
        for mention in found {
            let is_apart =
                |other: &Mention| other.span.end <= mention.span.start || mention.span.end <= other.span.start;
            let is_namesake = |other: &Mention| other.span == mention.span && mention.reading == Reading::Town;
            if kept.iter().all(|other| is_apart(other) || is_namesake(other)) {
                kept.push(mention);
            }
        }
        kept.sort_by_key(|mention| mention.span.start);
        kept
    }

    /// The longest name that only the dataset knows and that begins at the first of `words`.
    fn own_mention(&self, text: &str, words: &[Range<usize>]) -> Option<Mention> {
        let is_outsiders = text[words[0].clone()].eq_ignore_ascii_case("non");
        let first_term = terms::of_word(&text[words.get(usize::from(is_outsiders))?.clone()]).pop()?;
        let longest = *self.own_names.get(&first_term)?;
        words.iter().take(longest).rev().find_map(|last| {
            let span = words[0].start..last.end;
            let name = Some(&text[span.clone()]).filter(|name| !name.contains([',', ';', '!', '?', '\n']))?;
            let culture = self.resolve(name);
            if culture.kind != CultureKind::Unknown || self.claims(&culture).is_empty() {
                return None;
            }
            let opens_sentence =
                !text[..span.start].trim_end_matches(' ').ends_with(|c| c == ',' || char::is_alphanumeric(c));
            let is_proper = name.starts_with(char::is_uppercase) && !opens_sentence;
            let is_certain =
                is_proper || is_outsiders || self.ancestors(&culture).iter().any(|wider| wider.kind.is_place());
            Some(Mention { span, culture, is_certain, reading: Reading::Name })
        })
    }

    /// Without spaces a name can begin at any letter.
    fn unspaced_mentions(&self, text: &str, run: &Range<usize>) -> Vec<Mention> {
        let starts = text[run.clone()].char_indices().map(|(at, _)| run.start + at);
        let borders: Vec<usize> = starts.chain([run.end]).collect();
        let longest_from = |at: usize| {
            borders[at..].iter().take(LONGEST_IN_UNSPACED_LETTERS + 1).skip(2).rev().find_map(|&end| {
                let span = borders[at]..end;
                let culture = self.resolve(&text[span.clone()]);
                let is_culture = culture.kind != CultureKind::Unknown || !self.claims(&culture).is_empty();
                is_culture.then_some(Mention { span, culture, is_certain: true, reading: Reading::Name })
            })
        };
        (0..borders.len()).filter_map(longest_from).collect()
    }
}
