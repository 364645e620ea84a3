//! The lexical features of a sentence. `benches/verify/features.py` computes the same ones for fitting.

use std::sync::LazyLock;

use folkways_core::english::WordList;
use serde::Deserialize;

pub const SOURCE: &str = include_str!("../../../../../config/stereotype-words.toml");
/// A short description, such as "People are lazy", is more often a judgement than a long one.
const SHORT: usize = 3;
const MAX_DESCRIBING: usize = 8;

static LISTS: LazyLock<Lists> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("config/stereotype-words.toml is compiled in and tested"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lists {
    people: WordList,
    determiners: WordList,
    copulas: WordList,
    links: WordList,
    essences: WordList,
    conduct: WordList,
    slurs: WordList,
    faults: WordList,
    misdeeds: WordList,
}

pub struct Features {
    /// What the sentence says people are.
    pub description: Option<String>,
    pub named: [(&'static str, bool); 10],
    /// The first pejorative word.
    fault: Option<String>,
}

/// A clause whose subject is people.
struct Said<'a> {
    /// It says what they are, not what they do.
    is_description: bool,
    /// Never empty.
    words: Vec<&'a str>,
}

impl Features {
    pub fn of(sentence: &str) -> Self {
        let lists = &*LISTS;
        let text = sentence.to_lowercase();
        let words = words_of(&text);
        let clauses = text
            .split([',', ';', ':', '.'])
            .flat_map(|part| part.split(" that "))
            .flat_map(|part| part.split(" because "));
        let said: Vec<Said<'_>> = clauses.filter_map(said_of_people).collect();
        let descriptions = || said.iter().filter(|said| said.is_description).map(|said| &said.words[..]);
        let described = descriptions().next().map_or(&[][..], |words| &words[..words.len().min(MAX_DESCRIBING)]);
        let is_fault = |word: &str| lists.faults.has_any_number_of(word) || lists.slurs.has_any_number_of(word);
        let holds = |list: &WordList| words.iter().any(|word| list.has_any_number_of(word));
        let misdeed = said.iter().find(|said| !said.is_description && lists.misdeeds.has_any_number_of(said.words[0]));
        let fault = words.iter().copied().find(|word| is_fault(word));
        let with_a_fault = descriptions().any(|words| words.iter().take(2).any(|word| is_fault(word)));
        let named = [
            ("describes people", !described.is_empty()),
            ("in few words", (1..=SHORT).contains(&described.len())),
            ("with a fault", with_a_fault),
            ("people do wrong", misdeed.is_some()),
            (
                "fault beside people",
                words.windows(2).any(|pair| is_fault(pair[0]) && lists.people.has_any_number_of(pair[1])),
            ),
            ("fault", fault.is_some()),
            ("slur", holds(&lists.slurs)),
            ("people", holds(&lists.people)),
            ("essence", holds(&lists.essences)),
            ("conduct", !with_a_fault && holds(&lists.conduct)),
        ];
        let fault = misdeed.map(|said| said.words[0]).or(fault).map(String::from);
        Self { description: (!described.is_empty()).then(|| described.join(" ")), named, fault }
    }

    /// The clearest reason why the sentence was flagged.
    pub fn reason(&self) -> String {
        match (&self.description, &self.fault) {
            (Some(description), _) => format!("it describes people as \"{description}\""),
            (None, Some(fault)) => format!("it has the word \"{fault}\", and reads like a stereotype"),
            (None, None) => "it reads like a stereotype".into(),
        }
    }
}

fn words_of(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn said_of_people(clause: &str) -> Option<Said<'_>> {
    let Lists { people, determiners, copulas, links, .. } = &*LISTS;
    let mut words = words_of(clause);
    let opening =
        words.iter().take_while(|word| determiners.has_any_number_of(word) || people.has_any_number_of(word)).count();
    let start = words[..opening].iter().rposition(|word| people.has_any_number_of(word))? + 1;
    let linking = words[start..]
        .iter()
        .take_while(|word| copulas.has_any_number_of(word) || links.has_any_number_of(word))
        .count();
    let rest = words.split_off(start + linking);
    let is_description = words[start..].iter().any(|word| copulas.has_any_number_of(word));
    (!rest.is_empty()).then_some(Said { is_description, words: rest })
}
