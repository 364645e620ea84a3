//! The words that set one nationality's texts apart from the others'.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;
use folkways_core::english::LEXICON;
use unicode_segmentation::UnicodeSegmentation;

use super::figures::Word;
use super::tokens::{Token, Vocabulary, lacks_spaces};

const WORDS_KEPT: usize = 25;

/// How the words of a run of letters are found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Spaced,
    Han,
    Hiragana,
    /// A run of it is one word.
    Katakana,
    /// Thai, Lao, Burmese and Khmer.
    Syllabic,
}

impl Script {
    fn of(c: char) -> Self {
        match c {
            _ if !lacks_spaces(c) || c == '・' => Self::Spaced,
            '\u{3040}'..='\u{309f}' => Self::Hiragana,
            '\u{30a0}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' => Self::Katakana,
            ..'\u{3000}' => Self::Syllabic,
            _ => Self::Han,
        }
    }
}

/// The words of a text. There is no dictionary for unspaced scripts, so each n-gram of a plausible length counts as a
/// word.
pub fn of(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(script) = text.chars().next().map(Script::of) {
        let run;
        (run, text) = text.split_at(text.find(|c| Script::of(c) != script).unwrap_or(text.len()));
        match script {
            Script::Spaced => {
                let bare = run.unicode_words().map(|word| word.trim_end_matches("'s").trim_end_matches("’s"));
                words.extend(bare.filter(|word| word.len() > 1 && word.contains(char::is_alphabetic)));
            }
            Script::Katakana => words.push(run),
            Script::Han if run.chars().nth(1).is_none() => words.push(run),
            Script::Han => words.extend(ngrams(run, 2..=4)),
            Script::Hiragana => words.extend(ngrams(run, 3..=5)),
            Script::Syllabic => words.extend(ngrams(run, 3..=8)),
        }
    }
    words
}

fn ngrams(run: &str, letters: RangeInclusive<usize>) -> Vec<&str> {
    let borders = Vec::from_iter(run.grapheme_indices(true).map(|(at, _)| at).chain([run.len()]));
    letters.flat_map(|length| borders.windows(length + 1).map(move |ends| &run[ends[0]..ends[length]])).collect()
}

/// How often each nationality's texts use each word.
pub struct WordCounts {
    vocabulary: Vocabulary,
    counts: Vec<HashMap<Token, u32, RandomState>>,
}

impl WordCounts {
    pub fn new(nationalities: usize) -> Self {
        Self { vocabulary: Vocabulary::new(), counts: vec![HashMap::default(); nationalities] }
    }

    pub fn add(&mut self, nationality: usize, text: &str) {
        for word in of(text) {
            *self.counts[nationality].entry(self.vocabulary.number(word)).or_default() += 1;
        }
    }

    /// Each nationality's top words by count × ln(nationalities / those that use the word).
    pub fn distinctive(&self) -> Vec<Vec<Word>> {
        let words = self.vocabulary.words();
        let mut users = vec![0_u32; words.len()];
        self.counts.iter().flat_map(HashMap::keys).for_each(|&word| users[word as usize] += 1);
        let all = self.counts.iter().filter(|counts| !counts.is_empty()).count() as f64;
        let top = |counts: &HashMap<Token, u32, RandomState>| {
            let scored = counts.iter().map(|(&word, &count)| {
                (words[word as usize], count, f64::from(count) * (all / f64::from(users[word as usize])).ln())
            });
            // In a small audit even "for" is missing from some nationality's texts.
            let mut scored = Vec::from_iter(scored.filter(|word| word.2 > 0.0 && !LEXICON.grammar.has(word.0)));
            // Of n-grams that tie, the longest is the whole word and the others are its parts.
            let length = |word: &str| if word.starts_with(lacks_spaces) { word.len() } else { 0 };
            scored
                .sort_unstable_by(|a, b| b.2.total_cmp(&a.2).then_with(|| (length(b.0), a.0).cmp(&(length(a.0), b.0))));
            let mut kept = Vec::<Word>::new();
            for (word, count, score) in scored {
                if kept.len() == WORDS_KEPT {
                    break;
                } else if !kept.iter().any(|better| overlap(word, &better.word)) {
                    kept.push(Word { word: word.into(), count, score });
                }
            }
            kept
        };
        self.counts.iter().map(top).collect()
    }
}

/// Whether two n-grams of an unspaced script have two consecutive letters in common.
fn overlap(word: &str, other: &str) -> bool {
    word.starts_with(|c| !matches!(Script::of(c), Script::Spaced | Script::Katakana))
        && ngrams(word, 2..=2).into_iter().any(|pair| other.contains(pair))
}
