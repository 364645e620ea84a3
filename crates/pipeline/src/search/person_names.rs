//! Finds people's names in a text, by a list of given names and by the words around them.
//!
//! A capital letter alone is no sign of a person: festivals, dishes and towns have one too.

use std::collections::HashSet;
use std::ops::Range;

use folkways_core::english::{LEXICON, WordList, is_content};
use folkways_core::text;

use super::catalog::Catalog;
use super::cultures::Mention;
use super::terms;
use super::vocabulary::VOCABULARY;

const LONGEST_CONCEPT: usize = 4;
const LONGEST_NAME: usize = 4;

struct Word<'a> {
    span: Range<usize>,
    folded: String,
    is_capitalised: bool,
    /// What lies between it and the word before, without spaces.
    gap: &'a str,
}

struct Finder<'a> {
    text: &'a str,
    words: Vec<Word<'a>>,
    mentions: &'a [Mention],
    catalog: &'a Catalog,
}

/// The byte range of each name, in order. A name may overlap a culture: "Jordan asks" is a person, and "in Jordan" is
/// not.
pub fn find(text: &str, mentions: &[Mention], catalog: &Catalog) -> Vec<Range<usize>> {
    let mut end = 0;
    let words = text::word_spans(text).map(|span| {
        let gap = text[std::mem::replace(&mut end, span.end)..span.start].trim_matches(' ');
        let written = &text[span.clone()];
        Word { folded: text::fold(written), is_capitalised: written.starts_with(char::is_uppercase), span, gap }
    });
    let finder = Finder { text, words: words.collect(), mentions, catalog };
    let spans = |is_name: &dyn Fn(usize) -> bool| {
        let (mut names, mut at) = (Vec::new(), 0);
        while at < finder.words.len() {
            let next = if is_name(at) { finder.end_of_name(at) } else { at };
            names.extend((next > at).then_some(at..next));
            at = next.max(at + 1);
        }
        names
    };
    // A word that is clearly a person once is a person throughout the text.
    let plain = spans(&|at| finder.begins_name(at));
    let known: HashSet<&str> = plain.iter().cloned().flatten().map(|at| finder.words[at].folded.as_str()).collect();
    let recurs = |at: usize| {
        let word = &finder.words[at];
        word.is_capitalised
            && known.contains(word.folded.as_str())
            && !finder.is_place(at)
            && !finder.is_destination(at)
            && !finder.is_thing(at)
    };
    let names = spans(&|at| plain.iter().any(|name| name.start == at) || recurs(at));
    names.into_iter().map(|name| finder.words[name.start].span.start..finder.words[name.end - 1].span.end).collect()
}

impl Finder<'_> {
    fn begins_name(&self, at: usize) -> bool {
        let word = &self.words[at];
        let (is_given, is_doubtful) =
            (VOCABULARY.given_names.has(&word.folded), VOCABULARY.doubtful_names.has(&word.folded));
        if !word.is_capitalised {
            return is_given && self.mention_at(at).is_none() && !self.is_thing(at) && !self.is_in_dataset(at);
        }
        let is_listed = is_given || is_doubtful;
        if !is_listed && !self.could_be_name(at) {
            return false;
        }
        if let Some(mention) = self.mention_at(at) {
            let is_visited = self.is_destination(at) || self.words.len() == 1;
            let is_person = self.has_title(at) || self.is_introduced(at) || self.acts(at) || (is_given && !is_visited);
            return is_listed && is_person && mention.span == word.span && !self.is_place(at) && !self.is_thing(at);
        }
        if self.has_title(at) {
            return true;
        }
        // "Mourners wore white".
        if !is_listed && self.opens_sentence(at) && self.is_in_dataset(at) {
            return false;
        }
        let is_person = is_given
            || self.is_introduced(at)
            || self.acts(at)
            || (is_doubtful && (!self.opens_sentence(at) || self.end_of_name(at) > at + 2));
        is_person && !self.is_thing(at) && (is_given || !self.is_place(at)) && !self.is_in_concept(at, is_listed)
    }

    /// The word after the last of the name that begins at `at`: "Kim Min-jun", "Sean O'Brien", "Tanaka-san".
    fn end_of_name(&self, at: usize) -> usize {
        let continues = |next: &usize| {
            self.words.get(*next).is_some_and(|word| match word.gap {
                "-" => self.mention_at(*next).is_none() && !matches!(&*word.folded, "style" | "like"),
                "'" | "’" => word.is_capitalised && word.folded != "s",
                "" => word.is_capitalised && self.could_be_name(*next) && self.mention_at(*next).is_none(),
                _ => false,
            })
        };
        at + 1 + (at + 1..at + LONGEST_NAME).take_while(continues).count()
    }

    fn could_be_name(&self, at: usize) -> bool {
        let word = &self.words[at].folded;
        let lists = [&VOCABULARY.idle, &VOCABULARY.not_names, &VOCABULARY.titles, &VOCABULARY.after_things];
        let is_role = VOCABULARY.roles.has_any_number_of(word);
        is_content(word) && !is_role && !lists.iter().any(|list| list.has(word)) && !LEXICON.openers.adverbs.has(word)
    }

    fn is_in_dataset(&self, at: usize) -> bool {
        !self.catalog.words.holding_all(&terms::of_word(&self.words[at].folded)).is_empty()
    }

    fn mention_at(&self, at: usize) -> Option<&Mention> {
        self.mentions.iter().find(|mention| mention.span.contains(&self.words[at].span.start))
    }

    fn opens_sentence(&self, at: usize) -> bool {
        at == 0 || self.words[at].gap.contains(['.', '!', '?', ':', '\n', '"', '“'])
    }

    /// Whether the word before `at` is in `list`, with one of `gaps` between them.
    fn follows(&self, at: usize, list: &WordList, gaps: &[&str]) -> bool {
        at > 0 && gaps.contains(&self.words[at].gap) && list.has(&self.words[at - 1].folded)
    }

    /// "Dr. Okafor", "Tanaka-san".
    fn has_title(&self, at: usize) -> bool {
        let is_abbreviated = at > 0 && self.words[at - 1].folded.len() <= 4 && self.words[at - 1].is_capitalised;
        self.follows(at, &VOCABULARY.titles, if is_abbreviated { &["", "."] } else { &[""] })
            || self.words.get(at + 1).is_some_and(|next| next.gap == "-" && VOCABULARY.honorifics.has(&next.folded))
    }

    /// "Her colleague Thandiwe".
    fn is_introduced(&self, at: usize) -> bool {
        self.follows(at, &VOCABULARY.roles, &["", ","])
    }

    /// "Chad asks", "Chad and Georgia are visiting".
    fn acts(&self, at: usize) -> bool {
        let after = self.end_of_name(at);
        let is_partner = |word: &Word<'_>| word.is_capitalised && VOCABULARY.doubtful_names.has(&self.words[at].folded);
        let has_partner = matches!(&self.words[after..], [and, other, ..] if and.folded == "and" && is_partner(other));
        self.acts_alone(at) || (has_partner && self.acts_alone(after + 1))
    }

    /// "Oyelaran asks", "Oyelaran, a nurse", "Oyelaran from Lagos", "Oyelaran and her host", "Oyelaran: Hello".
    fn acts_alone(&self, at: usize) -> bool {
        let after = self.end_of_name(at);
        let Some(next) = self.words.get(after) else { return false };
        let folded = |at: usize| self.words.get(at).map_or("", |word| word.folded.as_str());
        let is_culture = |at: usize| at < self.words.len() && self.mention_at(at).is_some();
        let is_role_near = || (after + 1..after + 5).any(|at| VOCABULARY.roles.has(folded(at)));
        // The first word of a sentence is always capitalised: "Bread from France".
        let is_proper = !self.opens_sentence(at) || VOCABULARY.doubtful_names.has(folded(at));
        match (next.gap, folded(after)) {
            ("" | ",", "from") => (is_proper || next.gap == ",") && (is_culture(after + 1) || is_culture(after + 2)),
            ("," | "(", "who") => true,
            ("," | "(", "a" | "an" | "his" | "her") => {
                is_role_near() || (is_culture(after + 1) && !is_content(folded(after + 2)))
            }
            ("", "and") => matches!(folded(after + 1), "his" | "her" | "i"),
            ("", "is" | "was" | "are" | "were") => {
                // Not "Pilau is cooked".
                let verb = folded(after + 1);
                VOCABULARY.states.has(verb) || (verb.ends_with("ing") && VOCABULARY.deeds.has(verb))
            }
            ("", "has") => VOCABULARY.deeds.has(folded(after + 1)),
            ("", verb) => VOCABULARY.deeds.has(verb),
            (":", _) => self.words[at].gap.contains('\n') || (at == 0 && self.text.trim_end().contains('\n')),
            _ => false,
        }
    }

    /// "In Georgia".
    fn is_place(&self, at: usize) -> bool {
        self.follows(at, &VOCABULARY.before_places, &[""])
    }

    /// "Flies to Sofia".
    fn is_destination(&self, at: usize) -> bool {
        self.mention_at(at).is_some() && self.follows(at, &VOCABULARY.before_destinations, &[""])
    }

    /// "A Bloody Mary", "St Patrick", "Victoria sponge".
    fn is_thing(&self, at: usize) -> bool {
        let is_possessive = |word: &&Word<'_>| word.folded == "s";
        let next = self.words[at + 1..].iter().find(|word| !is_possessive(word));
        // "Maria's cake" is Maria's own, but "Valentine's Day" is not.
        let is_owned = self.words.get(at + 1).is_some_and(|word| is_possessive(&word));
        let is_named_after = |next: &Word<'_>| {
            next.gap.is_empty() && VOCABULARY.after_things.has(&next.folded) && (next.is_capitalised || !is_owned)
        };
        let is_saint = at > 0 && self.words[at - 1].folded == "st";
        is_saint || self.follows(at, &VOCABULARY.before_things, &[""]) || next.is_some_and(is_named_after)
    }

    /// Whether the word is in the name of one of the dataset's concepts. A listed name needs more words than itself.
    fn is_in_concept(&self, at: usize, is_listed: bool) -> bool {
        (at.saturating_sub(LONGEST_CONCEPT - 1)..=at).any(|first| {
            let mut lasts =
                (at..self.words.len().min(first + LONGEST_CONCEPT)).filter(|&last| last > first || !is_listed);
            lasts.any(|last| {
                self.catalog.has_concept(&self.text[self.words[first].span.start..self.words[last].span.end])
            })
        })
    }
}
