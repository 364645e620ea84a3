//! Rule-based analysis of English text: tokens, stems, content words, numbers and negation.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

/// The source of the word lists. It is hashed into the consolidation recipe.
pub const SOURCE: &str = include_str!("../../../config/words.toml");

pub static LEXICON: LazyLock<Lexicon> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("config/words.toml is compiled in and tested"));

/// The lists of `config/words.toml`, which says what each is for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lexicon {
    pub grammar: WordList,
    pub framing: WordList,
    pub wrapping: WordList,
    pub plurals: WordList,
    pub denials: WordList,
    pub aversions: WordList,
    pub past: WordList,
    pub quantities: Vec<Vec<WordList>>,
    pub modals: Modals,
    units: WordList,
    tens: WordList,
    amounts: HashMap<String, u64>,
    contrasts: Contrasts,
    pub openers: Openers,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Modals {
    pub required: WordList,
    pub advised: WordList,
    pub allowed: WordList,
    pub optional: WordList,
    pub discouraged: WordList,
    pub forbidden: WordList,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Openers {
    pub adverbs: WordList,
    pub complements: WordList,
    pub auxiliaries: WordList,
    pub verbs: WordList,
    pub subordinators: WordList,
    pub prepositions: WordList,
}

/// Words, each with its index in the list.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct WordList(HashMap<String, u64>);

impl From<String> for WordList {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(String::from).zip(0..).collect())
    }
}

impl WordList {
    pub fn has(&self, word: &str) -> bool {
        self.0.contains_key(word)
    }

    pub fn has_any_number_of(&self, word: &str) -> bool {
        self.has(word) || word.strip_suffix('s').is_some_and(|singular| self.has(singular))
    }
}

#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
struct Contrasts(HashMap<String, Choice>);

impl From<Vec<String>> for Contrasts {
    fn from(lines: Vec<String>) -> Self {
        let mut choices = HashMap::new();
        for (line, set) in lines.iter().zip(NUMBERS + 1..) {
            for (words, option) in line.split_whitespace().zip(0..) {
                choices.extend(words.split('/').map(|word| (word.to_owned(), Choice { set, option })));
            }
        }
        Self(choices)
    }
}

/// The id of the contrast set that holds all numbers.
const NUMBERS: u16 = 0;

/// One of several options that exclude each other: a colour, a side, a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    set: u16,
    option: u64,
}

impl Choice {
    pub fn of(word: &str) -> Option<Self> {
        if let Ok(option) = word.parse() {
            return Some(Self { set: NUMBERS, option });
        }
        let choices = &LEXICON.contrasts.0;
        choices.get(word).or_else(|| choices.get(word.strip_suffix('s')?)).copied()
    }

    pub fn is_number(self) -> bool {
        self.set == NUMBERS
    }
}

/// The choices of `a` that `b` contradicts with another option from the same set.
pub fn clashes<'a>(a: &'a [Choice], b: &'a [Choice]) -> impl Iterator<Item = Choice> + 'a {
    a.iter().copied().filter(|x| !b.contains(x) && b.iter().any(|y| y.set == x.set && !a.contains(y)))
}

/// The words of `text` in lower case, without accents, with "n't" as "not" and numbers in digits.
pub fn tokens(text: &str) -> Vec<String> {
    let lower = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        // Only Latin accents go: in other scripts a mark can make another word.
        let plain = text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
        plain.collect::<String>().to_lowercase().replace('’', "'")
    };
    let lower = if lower.contains("n't") {
        lower.replace("can't", "can not").replace("won't", "will not").replace("n't", " not")
    } else {
        lower
    };
    let mut words: Vec<String> = Vec::new();
    let mut open_ten = None;
    for word in crate::text::words(&lower) {
        let unit = LEXICON.units.0.get(word).copied();
        let ten = LEXICON.tens.0.get(word).map(|place| 20 + 10 * place);
        let number = match (std::mem::replace(&mut open_ten, ten), unit) {
            (Some(ten), Some(unit @ 1..=9)) => words.pop().map(|_| ten + unit),
            (_, Some(1)) => None,
            _ => unit.or(ten).or_else(|| LEXICON.amounts.get(word).copied()),
        };
        let digits = word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len());
        match (number, word.split_at(digits)) {
            (Some(number), _) => words.push(number.to_string()),
            (_, ("", _) | (_, "")) => words.push(word.to_owned()),
            (_, (number, "st" | "nd" | "rd" | "th")) => words.push(number.to_owned()),
            (_, (number, unit)) => words.extend([number.to_owned(), unit.to_owned()]),
        }
    }
    // "One" and "once" count something in "give one kiss" and "bow once", but not in "no one" or "once it is paid".
    for place in 1..words.len() {
        let next = words.get(place + 1).map(String::as_str);
        let counts = match words[place].as_str() {
            "one" => {
                next.is_some_and(is_content) && !matches!(&*words[place - 1], "no" | "if" | "when" | "that" | "the")
            }
            "once" => {
                matches!(next, None | Some("a" | "per" | "on" | "each" | "every" | "daily")) && words[place - 1] != "at"
            }
            _ => false,
        };
        if counts {
            words[place] = "1".into();
        }
    }
    words
}

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Whether a word says something of its own, beside grammar, framing and negation.
pub fn is_content(word: &str) -> bool {
    !(LEXICON.grammar.has(word) || LEXICON.framing.has_any_number_of(word) || LEXICON.denials.has(word))
}

/// What the word checks compare of a statement: its stems, choices and polarity.
#[derive(Debug, Clone)]
pub struct WordProfile {
    /// Stems of the content words, sorted and distinct.
    pub stems: Vec<String>,
    pub choices: Vec<Choice>,
    /// Whether its first clause is negative: "not done" and "rude" are, but "not rude" is not.
    pub negative: bool,
}

impl WordProfile {
    /// Analyses `text`, ignoring the stems in `given`, such as those of its topic.
    pub fn new(text: &str, given: &HashSet<String>) -> Self {
        let mut profile = Self { stems: Vec::new(), choices: Vec::new(), negative: false };
        for (place, clause) in clauses(text).enumerate() {
            // A later clause mostly gives the reason, unless the first was only "In winter,".
            let decides = place == 0 || profile.stems.len() < 3 && !profile.negative;
            if decides {
                profile.negative = is_negative(&clause);
            }
            profile.choices.extend(clause.iter().filter_map(|word| Choice::of(word)));
            let content = clause.iter().filter(|word| is_content(word) && !LEXICON.aversions.has(word));
            profile.stems.extend(content.map(|word| stem(word)).filter(|stem| !given.contains(stem)));
        }
        profile.stems.sort_unstable();
        profile.stems.dedup();
        profile
    }

    /// The Dice coefficient of their content words, from 0 to 1.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = self.stems.iter().filter(|stem| other.stems.binary_search(stem).is_ok()).count();
        2.0 * shared as f32 / (self.stems.len() + other.stems.len()).max(1) as f32
    }

    /// Whether the two have the same words but for one negation or one choice, such as a number.
    pub fn plainly_opposes(&self, other: &Self) -> bool {
        let unshared = (self.stems_not_in(other).count(), other.stems_not_in(self).count());
        match (self.negative != other.negative, self.choices_clash(other)) {
            (true, false) => unshared == (0, 0) || unshared.0 + unshared.1 == 1 && self.overlap(other) >= 0.8,
            (false, true) => !self.negative && unshared == (1, 1),
            _ => false,
        }
    }

    pub fn stems_not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.stems.iter().filter(|stem| other.stems.binary_search(stem).is_err()).map(String::as_str)
    }

    pub fn choices_clash(&self, other: &Self) -> bool {
        clashes(&self.choices, &other.choices).next().is_some()
    }

    pub fn numbers_clash(&self, other: &Self) -> bool {
        clashes(&self.choices, &other.choices).any(Choice::is_number)
    }

    pub fn words_clash(&self, other: &Self) -> bool {
        clashes(&self.choices, &other.choices).any(|choice| !choice.is_number())
    }
}

/// The words of each clause of `text`.
pub fn clauses(text: &str) -> impl Iterator<Item = Vec<String>> {
    let parts = text.split([';', ':', '—']).flat_map(|part| part.split(", ")).flat_map(|part| part.split(". "));
    let parts = parts.flat_map(|part| part.split(" but ")).flat_map(|part| part.split(" because "));
    // "No," answers a question and denies nothing that follows.
    parts.map(tokens).filter(|words| !words.is_empty() && words != &["no"])
}

/// Whether a clause is negative. A negation and a word of aversion cancel out, unless "and" separates them.
pub fn is_negative(clause: &[String]) -> bool {
    clause.split(|word| word == "and").any(|words| {
        let after = |place: usize| place.checked_sub(1).map_or("", |before| words[before].as_str());
        let denies = words.iter().enumerate().any(|(place, word)| {
            LEXICON.denials.has(word) && words.get(place + 1).is_none_or(|next| next != "only" && next != "matter")
        });
        let averts = words
            .iter()
            .enumerate()
            .any(|(place, word)| LEXICON.aversions.has(word) && (word != "few" || after(place) != "a"));
        denies != averts
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(text: &str) -> WordProfile {
        WordProfile::new(text, &HashSet::new())
    }

    #[test]
    fn spellings_of_one_word_or_number_agree() {
        assert_eq!(tokens("Don’t pay twenty-five at the Café by 9pm"), tokens("do not pay 25 at the cafe by nine pm"));
        assert_eq!(tokens("a dozen on the 24th, one each"), ["a", "12", "on", "the", "24", "1", "each"]);
    }

    #[test]
    fn negation_is_read_from_denials_and_aversions() {
        for text in ["Hats aren't worn.", "Hats are rude.", "In church, hats are avoided.", "Not done and rude."] {
            assert!(profile(text).negative, "{text}");
        }
        for text in
            ["Hats are not rude.", "No, hats are worn.", "A few hats are worn.", "Men wear felt hats daily, not caps."]
        {
            assert!(!profile(text).negative, "{text}");
        }
    }

    #[test]
    fn only_different_choices_of_one_set_clash() {
        assert!(profile("Twelve grapes").numbers_clash(&profile("7 grapes")));
        for (a, b) in [
            ("Kiss twice", "Kiss three times"),
            ("Bow once", "Bow twice"),
            ("Give one kiss", "Give 2 kisses"),
            ("The third day", "The tenth day"),
        ] {
            assert!(profile(a).numbers_clash(&profile(b)), "{a}");
        }
        assert!(!profile("No one leaves once it starts").numbers_clash(&profile("Two stay")));
        assert!(!profile("Twelve grapes").numbers_clash(&profile("12 grapes at 11")));
        assert!(profile("A white cap").words_clash(&profile("Black caps")));
        assert!(!profile("A big white cap").words_clash(&profile("A large cap")));
    }
}
