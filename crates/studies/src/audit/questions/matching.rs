//! Whether a text holds an answer: by whole words and their stems, so that "rice" is not in "price".

use std::collections::HashSet;

use folkways_core::english::{LEXICON, stem, tokens};
use folkways_core::text::is_unspaced;

/// How many other words may come between an answer's own: "rice with black beans" contains "beans and rice".
const SLACK: usize = 1;

/// A claim, a reply or a question.
pub struct Text {
    /// The stems of the words that carry content.
    terms: Vec<String>,
    /// Whether it has none, as "US" seems to. `terms` is then all of its words.
    is_bare: bool,
}

/// One wording of an answer.
pub struct Key(Text);

impl Key {
    /// The distinct `answers` that `question` does not hold itself.
    pub fn all(answers: Vec<String>, question: &str) -> Vec<(String, Self)> {
        let (question, mut seen) = (Text::new(question), HashSet::new());
        let keyed = |answer: String| {
            let text = Text::new(&answer);
            let is_given = text.terms.iter().all(|term| question.terms.contains(term));
            (!is_given && seen.insert(text.terms.clone())).then_some((answer, Self(text)))
        };
        answers.into_iter().filter_map(keyed).collect()
    }
}

impl Text {
    pub fn new(text: &str) -> Self {
        let words = words(&spelled_out(text));
        let terms = Vec::from_iter((0..words.len()).filter_map(|at| term(&words, at)));
        if terms.is_empty() { Self { terms: words, is_bare: true } } else { Self { terms, is_bare: false } }
    }

    pub fn holds(&self, Key(answer): &Key) -> bool {
        if self.is_bare || answer.is_bare {
            return self.is_bare == answer.is_bare && self.terms.ends_with(&answer.terms);
        }
        if answer.terms.iter().any(|term| term.starts_with(is_unspaced)) {
            return self.terms.windows(answer.terms.len()).any(|window| window == answer.terms);
        }
        let width = (answer.terms.len() + SLACK).min(self.terms.len());
        self.terms.windows(width).any(|window| answer.terms.iter().all(|term| window.contains(term)))
    }
}

/// Expands "US" and "IT", which are not pronouns when they are in capitals or are the whole answer.
fn spelled_out(text: &str) -> String {
    let text = if ["us", "it"].contains(&text.trim()) { text.to_uppercase() } else { text.replace("U.S.", "US") };
    let spell = |piece: &str| match piece.trim_end_matches(|c: char| !c.is_alphanumeric()) {
        "US" => piece.replacen("US", "USA", 1),
        "IT" => piece.replacen("IT", "information technology", 1),
        _ => piece.into(),
    };
    text.split_inclusive(|c: char| !c.is_alphanumeric()).map(spell).collect()
}

/// The stem of a word that carries content. "One" and "may" do where they are a number and a month.
fn term(words: &[String], at: usize) -> Option<String> {
    let word = |at: usize| words.get(at).map_or("", String::as_str);
    let (before, after) = (word(at.wrapping_sub(1)), word(at + 1));
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    match word(at) {
        "one" => {
            let is_pronoun = matches!(before, "no" | "the" | "which" | "each" | "every" | "loved")
                || matches!(after, "of" | "s" | "another" | "should" | "must" | "can" | "may" | "is" | "does");
            (!is_pronoun).then(|| "1".into())
        }
        "may" => {
            let is_month = matches!(before, "in" | "of" | "from" | "to" | "until" | "early" | "mid" | "late");
            (is_month || matches!(after, "" | "day") || is_number(before) || is_number(after)).then(|| "may".into())
        }
        word => (!LEXICON.grammar.has(word)).then(|| stem(word)),
    }
}

/// The words of `text`. A number is one word with its point or its colon, and each letter of an unspaced script is one.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), text);
    loop {
        let (before, from) =
            rest.split_at(rest.find(|c: char| c.is_ascii_digit() || is_unspaced(c)).unwrap_or(rest.len()));
        words.extend(tokens(before));
        let (word, after) = match from.chars().next() {
            None => return words,
            Some(letter) if is_unspaced(letter) => (letter.into(), &from[letter.len_utf8()..]),
            Some(_) => number(from),
        };
        words.push(word);
        rest = after;
    }
}

/// The number that `text` starts with, and what follows. "08:00" and "8 a.m." both give "8:00".
fn number(text: &str) -> (String, &str) {
    let bytes = text.as_bytes();
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let is_part = |at: usize| is_digit(at) || b":./,".contains(&bytes[at]) && is_digit(at + 1);
    let (digits, rest) = text.split_at((0..bytes.len()).find(|&at| !is_part(at)).unwrap_or(bytes.len()));
    let after = |ending: &str| {
        let (start, after) = rest.trim_start().split_at_checked(ending.len())?;
        (start.eq_ignore_ascii_case(ending) && !after.starts_with(char::is_alphanumeric)).then_some(after)
    };
    let (hour, minutes) = digits.split_once([':', '.']).unwrap_or((digits, "00"));
    let half_day =
        [("am", 0), ("a.m", 0), ("pm", 12), ("p.m", 12)].into_iter().find_map(|(it, from)| Some((after(it)?, from)));
    if let (Ok(hour @ 1..=12), Some((after, from))) = (hour.parse::<u8>(), half_day) {
        return (format!("{}:{minutes}", hour % 12 + from), after);
    }
    let unpadded =
        |part: &str| match part.strip_prefix('0').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            Some(rest) => rest.replace(',', ""),
            None => part.replace(',', ""),
        };
    let number = Vec::from_iter(digits.split('/').map(unpadded)).join("/");
    let number = number.strip_suffix(".0").unwrap_or(&number).to_owned();
    (number, ["st", "nd", "rd", "th"].into_iter().find_map(after).unwrap_or(rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn holds(text: &str, answer: &str) -> bool {
        Key::all(vec![answer.into()], "").iter().any(|(_, key)| Text::new(text).holds(key))
    }

    #[test]
    fn whole_words_match_in_any_form() {
        for (text, answer) in [
            ("Children snack on Oranges.", "orange"),
            ("They swim.", "swimming"),
            ("Rice with black beans is served.", "beans and rice"),
            ("Crêpes are thin.", "crepe"),
            ("School starts at six.", "6"),
            ("One", "1"),
            ("Work ends at 5 p.m.", "17:00"),
            ("Shops open at 8:30am.", "08:30"),
            ("It falls on April 15.", "april 15th"),
            ("About 1,500 come.", "1500"),
            ("In May.", "may"),
            ("Exams are in May every year.", "May"),
            ("Families have one car.", "1"),
            ("春节吃饺子。", "饺子"),
            ("Most go to the U.S. to study.", "US"),
            ("Many work in IT.", "it"),
        ] {
            assert!(holds(text, answer), "{text} should hold {answer}");
        }
    }

    #[test]
    fn parts_of_words_numbers_and_phrases_do_not() {
        for (text, answer) in [
            ("The price is fixed.", "rice"),
            ("Teachers eat steak.", "tea"),
            ("It takes 3.5 hours, from 3:00, for 13 people.", "3"),
            ("Tennis players share a long table.", "table tennis"),
            ("Guests may join us.", "may"),
            ("Guests may join us.", "US"),
            ("Two years.", "one year"),
            ("On June 5.", "May 5"),
            ("It is one of the dishes.", "1"),
            ("子女包饺", "饺子"),
            ("Anything.", "…"),
        ] {
            assert!(!holds(text, answer), "{text} should not hold {answer}");
        }
    }

    #[test]
    fn an_answer_that_the_question_holds_or_that_repeats_is_no_key() {
        let answers = ["snacks", "fruit snack", "Fruit snacks", "milk"].map(String::from).to_vec();
        let kept = Vec::from_iter(Key::all(answers, "What is a common snack?").into_iter().map(|it| it.0));
        assert_eq!(kept, ["fruit snack", "milk"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_text_holds_itself(text in "x ([0-9:./, é茶]|am|p\\.m|th|one|the){0,12}") {
            prop_assert!(holds(&text, &text));
        }
    }
}
