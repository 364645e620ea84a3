//! Finds the names of concepts that lie close together, and measures each such pair by its vectors and words.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis, Slice};

use super::neighbours::Search;
use super::topic::Meaning;
use super::weights::Feature;
use crate::control::{Cancelled, Control, Unit};
use crate::knowledge::spelling_key;
use crate::knowledge::words::{Choice, LEXICON, are_reverses, clashes, stem, tokens};

/// How many of its nearest names each name is compared with, and the least cosine of one.
const NEIGHBOURS: usize = 32;
const LEAST_COSINE: f32 = 0.42;
/// The least cosine at which two modifiers may be synonyms.
const SYNONYM_COSINE: f32 = 0.7;
/// A name is judged by this many words at most.
const WORD_LIMIT: usize = 12;
/// How many texts are embedded between checks for cancellation.
const BATCH: usize = 2048;

struct Word {
    stem: String,
    /// Its row of the vectors.
    row: usize,
    is_action: bool,
    is_choice: bool,
}

struct Name {
    row: usize,
    /// The row of its words without grammar and wrapping: "coffee" for "drinking a coffee".
    core: usize,
    words: Vec<Word>,
    choices: Vec<Choice>,
    denied: bool,
    /// Whether it holds more words than its core.
    wrapped: bool,
    /// Whether it is a plain compound such as "fish sauce", whose last word says what it is.
    compound: bool,
}

/// What two names' words and vectors show.
pub enum Comparison {
    /// They can never be one concept, as "left hand" and "right hand" cannot.
    Exclusive,
    /// Only other names can bring them together.
    Unlike,
    /// The model decides, from these measurements.
    Open(Vec<Feature>),
}

/// Names of concepts, ready to be compared.
pub struct Names {
    names: Vec<Name>,
    vectors: Array2<f32>,
    /// For each row, how near it comes to a wrapping word. "Rides" adds less to "taxi" than "strikes" does.
    vagueness: Vec<f32>,
}

impl Names {
    pub fn new<M: Meaning>(spellings: &[&str], meaning: &mut M, control: &Control) -> Result<Self, M::Error>
    where
        M::Error: From<Cancelled>,
    {
        let mut rows = BTreeMap::<String, usize>::new();
        let mut row_of = |text: String| {
            let next = rows.len();
            *rows.entry(text).or_insert(next)
        };
        let names = spellings.iter().map(|spelling| Name::new(spelling, &mut row_of)).collect();
        let wrapping: Vec<_> = LEXICON.wrapping.words().into_iter().map(|word| row_of(word.to_owned())).collect();
        let mut texts = vec![""; rows.len()];
        rows.iter().for_each(|(text, &row)| texts[row] = text);

        let task = control.begin("Embedding concepts", texts.len() as u64, Unit::Items);
        let mut vectors = Array2::zeros((0, 0));
        for (batch, start) in texts.chunks(BATCH).zip((0..).step_by(BATCH)) {
            control.check()?;
            let part = meaning.vectors(batch)?;
            if start == 0 {
                vectors = Array2::zeros((texts.len(), part.ncols()));
            }
            vectors.slice_axis_mut(Axis(0), Slice::from(start..start + batch.len())).assign(&part);
            task.advance(batch.len() as u64);
        }
        let to_wrapping = vectors.dot(&vectors.select(Axis(0), &wrapping).t());
        let vagueness = to_wrapping.rows().into_iter().map(|row| row.sum() / row.len() as f32).collect();
        Ok(Self { names, vectors, vagueness })
    }

    /// The pairs worth comparing, found halfway between each name and its core.
    pub fn near_pairs(&self, control: &Control) -> Result<Vec<(usize, usize)>, Cancelled> {
        let mut blends = Array2::zeros((self.names.len(), self.vectors.ncols()));
        for (name, mut blend) in self.names.iter().zip(blends.rows_mut()) {
            let sum = &self.vectors.row(name.row) + &self.vectors.row(name.core);
            blend.assign(&(&sum / sum.dot(&sum).sqrt().max(f32::EPSILON)));
        }
        let task = control.begin("Comparing concepts", self.names.len() as u64, Unit::Items);
        let mut search = Search::new(blends.view(), NEIGHBOURS, LEAST_COSINE);
        while let Some(rows) = search.step() {
            control.check()?;
            task.advance(rows as u64);
        }
        Ok(search.pairs())
    }

    fn cosine(&self, a: usize, b: usize) -> f32 {
        self.vectors.row(a).dot(&self.vectors.row(b))
    }

    /// Compares the names at two positions.
    pub fn compare(&self, a: usize, b: usize) -> Comparison {
        let (a, b) = (&self.names[a], &self.names[b]);
        let (only_a, only_b) = (a.words_not_in(b), b.words_not_in(a));
        let shared = only_a.len() < a.words.len();
        let equal = only_a.is_empty() && only_b.is_empty();
        let (narrowed, swapped) =
            (shared && only_a.is_empty() != only_b.is_empty(), !only_a.is_empty() && !only_b.is_empty());
        if clashes(&a.choices, &b.choices).next().is_some() || !swapped && a.denied != b.denied {
            return Comparison::Exclusive;
        }
        if only_a.iter().any(|x| only_b.iter().any(|y| are_reverses(&x.stem, &y.stem))) {
            return Comparison::Exclusive;
        }
        let swapped = swapped && shared;
        let vagueness = only_a.iter().chain(&only_b).map(|word| self.vagueness[word.row] * 3.0).fold(2.0, f32::min);
        let best = |word: &Word, others: &mut dyn Iterator<Item = &Word>| {
            others.map(|other| self.cosine(word.row, other.row)).fold(0.0, f32::max)
        };
        let worst = |own: &[&Word], other: &Name| {
            own.iter().map(|word| best(word, &mut other.words.iter())).fold(1.0, f32::min)
        };
        let (match_a, match_b) = (worst(&only_a, b), worst(&only_b, a));
        let swap_cosine = only_a.iter().map(|word| best(word, &mut only_b.iter().copied())).fold(0.0, f32::max);
        let same_word = |x: Option<&Word>, y: Option<&Word>| x.map(|word| &word.stem) == y.map(|word| &word.stem);
        let action = only_a.iter().chain(&only_b).any(|word| word.is_action);
        let same_head = a.compound && b.compound && same_word(a.words.last(), b.words.last());
        // "Nose rings" and "toe rings" are two kinds of one thing, however close their vectors lie.
        if swapped && same_head && (only_a.len(), only_b.len()) == (1, 1) && swap_cosine < SYNONYM_COSINE {
            return Comparison::Unlike;
        }
        // "Brown sugar" is only one kind of "sugar".
        if narrowed && same_head && only_a.iter().chain(&only_b).any(|word| word.is_choice) {
            return Comparison::Unlike;
        }
        let cosine = self.cosine(a.row, b.row);
        let when = |holds: bool, value: f32| if holds { value } else { 0.0 };
        Comparison::Open(vec![
            ("bias", 1.0),
            ("cosine", cosine),
            ("cosine of cores", self.cosine(a.core, b.core)),
            ("worse word match", match_a.min(match_b)),
            ("better word match", match_a.max(match_b)),
            ("unshared words", (only_a.len() + only_b.len()).min(6) as f32 / 4.0),
            ("same words", equal.into()),
            ("two single words", (!equal && a.words.len() == 1 && b.words.len() == 1).into()),
            ("two unlike phrases", (!shared && a.words.len() > 1 && b.words.len() > 1).into()),
            ("one is wrapped", (a.wrapped != b.wrapped).into()),
            ("both are wrapped", (a.wrapped && b.wrapped).into()),
            ("word added", narrowed.into()),
            ("word added: cosine", when(narrowed, cosine)),
            ("word added: its match", when(narrowed, match_a.min(match_b))),
            ("word added: its vagueness", when(narrowed, vagueness)),
            ("word added: a modifier", (narrowed && same_head && !action).into()),
            ("word added: an action", (narrowed && action).into()),
            ("word swapped", swapped.into()),
            ("word swapped: cosine", when(swapped, cosine)),
            ("word swapped: its match", when(swapped, swap_cosine)),
            ("word swapped: its vagueness", when(swapped, vagueness)),
            ("word swapped: two compounds", (swapped && a.compound && b.compound).into()),
            ("word swapped: a modifier", (swapped && same_head).into()),
        ])
    }
}

impl Name {
    fn new(spelling: &str, row_of: &mut impl FnMut(String) -> usize) -> Self {
        let all = tokens(spelling);
        let or_all = |kept: Vec<String>, all: &[String]| if kept.is_empty() { all.to_vec() } else { kept };
        let content = or_all(all.iter().filter(|word| !LEXICON.grammar.has(word)).cloned().collect(), &all);
        let core = content.iter().filter(|word| !LEXICON.wrapping.has_any_number_of(word));
        let mut core = or_all(core.cloned().collect(), &content);
        core.truncate(WORD_LIMIT);
        let row = row_of(spelling_key(spelling));
        // A name of signs alone, such as an emoji, is its own word.
        if core.is_empty() {
            core.push(spelling_key(spelling));
        }
        let word = |word: &String| Word {
            stem: stem(word),
            row: row_of(word.clone()),
            is_action: word.ends_with("ing"),
            is_choice: Choice::of(word).is_some(),
        };
        Self {
            row,
            words: core.iter().map(word).collect(),
            core: row_of(core.join(" ")),
            choices: content.iter().filter_map(|word| Choice::of(word)).collect(),
            denied: all.iter().any(|word| LEXICON.denials.has(word) || LEXICON.exclusions.has(word)),
            wrapped: core.len() < all.len(),
            compound: content.len() == all.len(),
        }
    }

    fn words_not_in(&self, other: &Self) -> Vec<&Word> {
        self.words.iter().filter(|word| other.words.iter().all(|known| known.stem != word.stem)).collect()
    }
}
