//! Prepares a statement for the embedder, the NLI model and the word rules.

use std::collections::HashSet;

use folkways_core::english::{LEXICON, WordProfile, is_content, stem, tokens};
use folkways_core::{CultureKey, Gazetteer, Result, spelling_key};
use ndarray::Array2;
use rayon::prelude::*;
use whichlang::Lang;

use super::restate::{is_fragment, restate};
use super::{Encoders, Statement};

pub struct Sentence {
    /// Without its culture's name, and with its concept wherever it needs that to be understood.
    pub text: String,
    pub words: Vec<String>,
    pub profile: WordProfile,
    pub concept_stems: Vec<String>,
    /// The local models read English only.
    pub is_english: bool,
}

impl Sentence {
    pub fn new(statement: Statement<'_>, culture: &CultureKey, gazetteer: &Gazetteer) -> Self {
        let mut text = restate(statement.text, statement.concept, culture, gazetteer);
        let concept_stems = stems(statement.concept);
        if refers_to_concept(&text) && !stems(&text).iter().any(|stem| concept_stems.contains(stem)) {
            text = format!("{}: {text}", statement.concept);
        }
        let (words, profile) = (tokens(&text), WordProfile::new(&text, &HashSet::new()));
        Self { is_english: is_english(statement.text), text, words, profile, concept_stems }
    }
}

fn stems(text: &str) -> Vec<String> {
    tokens(text).iter().filter(|word| is_content(word)).map(|word| stem(word)).collect()
}

/// Whether `text` means the same under any concept, as "Served hot" and "It is served hot" do not.
pub fn stands_alone(text: &str) -> bool {
    !is_fragment(text) && !refers_to_concept(text)
}

fn refers_to_concept(text: &str) -> bool {
    let words = tokens(text);
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        // The "it" of "it is rude to point" stands for nothing.
        ["it", rest @ ..] => !rest.iter().any(|&word| word == "to" || word == "that"),
        ["they" | "she" | "he" | "its" | "their" | "this" | "these", ..] => true,
        [start @ .., "it" | "them"] => !start.iter().any(|word| LEXICON.openers.subordinators.has(word)),
        _ => false,
    }
}

pub fn is_english(text: &str) -> bool {
    // An English sentence may quote a word in another script.
    let latin = String::from_iter(text.chars().filter(|&c| !is_other_script(c)));
    let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
    // The detector errs on a sentence of three or four words.
    let has_english_words = || {
        let lists = [&LEXICON.grammar, &LEXICON.aversions, &LEXICON.openers.complements];
        let words = tokens(&latin);
        2 * words.iter().filter(|word| lists.iter().any(|list| list.has(word))).count() > words.len()
    };
    2 * letters(&latin) > letters(text) && (whichlang::detect_language(&latin) == Lang::Eng || has_english_words())
}

/// Whether `c` lies beyond the Latin alphabets.
pub fn is_other_script(c: char) -> bool {
    c > '\u{2ff}' && !('\u{1e00}'..='\u{1eff}').contains(&c)
}

/// One unit-length embedding for each statement, which comes with its culture.
pub fn embed(
    statements: &[(Statement<'_>, &CultureKey)],
    gazetteer: &Gazetteer,
    encoders: &mut dyn Encoders,
) -> Result<Array2<f32>> {
    let texts: Vec<_> =
        statements.par_iter().map(|&(statement, culture)| keywords(statement, culture, gazetteer)).collect();
    encoders.embed(&Vec::from_iter(texts.iter().map(String::as_str)))
}

/// The concept and the sentence, without function words and the culture's name.
/// That is a third fewer tokens to embed, and finds neighbours as well.
fn keywords(statement: Statement<'_>, culture: &CultureKey, gazetteer: &Gazetteer) -> String {
    let mut text = statement.text.to_owned();
    for (span, _) in gazetteer.mentions(&text).into_iter().rev().filter(|(_, named)| named.key == *culture) {
        text.replace_range(span, "");
    }
    let content_words = |text| Vec::from_iter(tokens(text).into_iter().filter(|word| !LEXICON.grammar.has(word)));
    let (concept, mut words) = (content_words(statement.concept), content_words(&text));
    let is_said = |name: &String| words.iter().any(|word| word.trim_end_matches('s') == name.trim_end_matches('s'));
    if !concept.iter().all(is_said) {
        words.splice(0..0, concept);
    }
    if words.is_empty() { spelling_key(statement.text) } else { words.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_languages_are_told_from_short_english() {
        for text in ["Guests bring wine.", "Rarely eaten raw.", "Hosts serve kimchi.", "Elders are greeted with 您好."]
        {
            assert!(is_english(text), "{text}");
        }
        for text in [
            "Los invitados no llegan nunca a la hora.",
            "Man zieht die Schuhe nicht aus, wenn man zu Besuch ist.",
            "On apporte des fleurs quand on est invité.",
            "Tamu tidak boleh memakai sepatu di dalam rumah.",
            "Гости снимают обувь.",
            "客人进门要脱鞋。",
            "🍵",
        ] {
            assert!(!is_english(text), "{text}");
        }
    }

    #[test]
    fn a_sentence_that_leans_on_its_concept_gets_it() {
        let gazetteer = Gazetteer::builtin();
        let peru = gazetteer.resolve("Peru").key;
        for (text, expected) in [
            ("It is drunk at dawn.", "mate: It is drunk at dawn."),
            ("Most Peruvians love it.", "mate: Most people love it."),
            ("Drunk at dawn.", "Mate is drunk at dawn."),
            ("It is rude to refuse a cup.", "It is rude to refuse a cup."),
        ] {
            assert_eq!(Sentence::new(Statement { concept: "mate", text, freq: 1 }, &peru, &gazetteer).text, expected);
            assert_eq!(stands_alone(text), text == expected);
        }
    }

    #[test]
    fn keywords_hold_the_concept_once_and_not_the_culture() {
        let gazetteer = Gazetteer::builtin();
        let of = |concept| {
            let statement = Statement { concept, text: "In Peru, gifts are not opened at once.", freq: 1 };
            keywords(statement, &gazetteer.resolve("Peru").key, &gazetteer)
        };
        assert_eq!([of("a gift"), of("birthdays")], ["gifts not opened once", "birthdays gifts not opened once"]);
    }
}
