//! Reads a stored reply into raw assertions and rejections. It costs nothing, so it is redone when its rules change.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::junk::{is_bad_concept, is_vague_culture, sentence_fault};
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::knowledge::{Assertion, NameBook, Reason, UserRule, one_line, spelling_key};
use crate::llm::{answer_text, items};
use crate::store::{Answer, FilterId, Kept, Mention, Store};

/// Any release may read replies differently. The number after it marks a change between releases.
const READER: &str = concat!(env!("CARGO_PKG_VERSION"), "+2");
/// The share of words that an echo has in common with its example.
const ECHO_OVERLAP: f64 = 0.7;
/// How much of an unreadable reply its rejection quotes. The whole is in the replies table.
const QUOTED_CHARS: usize = 300;

/// All that the filter depends on, beside its code, and what a refresh needs to ask in the same way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rules {
    pub examples: Vec<String>,
    pub only_cultures: Vec<String>,
    pub exclude: BTreeSet<String>,
    pub names: Vec<UserRule>,
    pub max_words: usize,
    pub manner: Manner,
}

/// The settings that a question was worded with.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Manner {
    pub seed: u64,
    pub count: u32,
    pub own_language: bool,
}

#[derive(Debug)]
pub struct Filter {
    pub rules: Rules,
    names: NameBook,
    examples: Vec<BTreeSet<String>>,
    example_words: HashSet<String>,
    pub scope: Scope,
}

#[derive(Deserialize)]
struct Item {
    concept: Option<String>,
    culture: Option<String>,
    assertion: Option<String>,
    original: Option<String>,
}

pub struct Reading {
    pub mentions: Vec<Mention>,
    pub rejected: usize,
    pub readable: bool,
}

impl Filter {
    pub fn new(rules: Rules) -> Result<Self> {
        let names = NameBook::new(rules.names.clone()).map_err(Error::input)?;
        let scope = Scope::new(&rules.only_cultures, &rules.exclude, &names);
        let examples: Vec<_> = rules.examples.iter().map(|example| word_set(example)).collect();
        Ok(Self { example_words: examples.iter().flatten().cloned().collect(), examples, rules, names, scope })
    }

    pub fn register(&self, store: &Store) -> Result<FilterId> {
        store.filter_id(READER, &self.rules)
    }

    /// Applies this filter's exclusions to every stored reply. The crawl itself reads again only the replies that
    /// it asks for, and it does not ask about what is excluded.
    pub fn bring_up_to_date(&self, store: &Store) -> Result<()> {
        reread(store, &self.rules.exclude)
    }

    /// Records what a reply says. `language` is the one that its question asked for.
    pub fn read(&self, store: &Store, answer: &Answer, text: &str, language: Option<&str>) -> Result<Reading> {
        let quoted = |text: &str| Assertion {
            concept: String::new(),
            culture: String::new(),
            text: text.chars().take(QUOTED_CHARS).collect(),
        };
        let (mut kept, mut rejected) = (Vec::new(), Vec::new());
        let found = items::<Item>(text, "assertions", &["concept", "culture", "assertion"]);
        let readable = found.is_some();
        if !readable {
            rejected.push((quoted(text), Reason::Unreadable));
        }
        let mut said = HashSet::new();
        for item in found.into_iter().flatten() {
            let item = match item {
                Ok(item) => item,
                Err(source) => {
                    rejected.push((quoted(source), Reason::Malformed));
                    continue;
                }
            };
            let tidy = |field: Option<String>| one_line(&field.unwrap_or_default());
            let assertion =
                Assertion { concept: tidy(item.concept), culture: tidy(item.culture), text: tidy(item.assertion) };
            match self.fault(&assertion, &mut said) {
                Some(reason) => rejected.push((assertion, reason)),
                None => {
                    let original = Some(tidy(item.original)).filter(|original| !original.is_empty());
                    let language = language.filter(|_| original.is_some()).map(str::to_owned);
                    kept.push(Kept { assertion, original, language });
                }
            }
        }
        Ok(Reading { mentions: store.put_answer(answer, &kept, &rejected)?, rejected: rejected.len(), readable })
    }

    /// `said` holds what the reply has said so far.
    fn fault(
        &self,
        Assertion { concept, culture, text }: &Assertion,
        said: &mut HashSet<[String; 3]>,
    ) -> Option<Reason> {
        if [concept, culture, text].iter().any(|field| field.is_empty()) {
            return Some(Reason::Malformed);
        }
        let resolved = self.names.gazetteer.resolve(culture);
        (is_vague_culture(culture, &resolved, &self.names.gazetteer).then_some(Reason::VagueCulture))
            .or_else(|| is_bad_concept(concept).then_some(Reason::BadConcept))
            .or_else(|| sentence_fault(text, self.rules.max_words))
            .or_else(|| self.is_echo(text).then_some(Reason::Echo))
            .or_else(|| self.scope.bars_concept(concept, &self.names))
            .or_else(|| self.scope.bars_culture(&resolved, &self.names))
            .or_else(|| {
                let key = [spelling_key(concept), resolved.key.as_str().to_owned(), spelling_key(text)];
                (!said.insert(key)).then_some(Reason::Repeat)
            })
    }

    fn is_echo(&self, text: &str) -> bool {
        let words = word_set(text);
        // Most sentences share too little with all the examples together, which is much quicker to see.
        let familiar = words.iter().filter(|word| self.example_words.contains(*word)).count();
        if (familiar as f64) < ECHO_OVERLAP * words.len() as f64 {
            return false;
        }
        self.examples.iter().any(|example| {
            let shared = example.intersection(&words).count();
            shared as f64 >= ECHO_OVERLAP * example.len().max(words.len()) as f64
        })
    }
}

fn word_set(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Reads again, under the rules that they had, the replies that another version of Folkways read.
pub fn reread_outdated(store: &Store) -> Result<()> {
    reread(store, &BTreeSet::new())
}

/// Reads again the replies that another version read, or that were read without some of `exclude`.
fn reread(store: &Store, exclude: &BTreeSet<String>) -> Result<()> {
    store.transaction(|| {
        for (outdated, reader, mut rules) in store.filters::<Rules>()? {
            let before = rules.exclude.len();
            rules.exclude.extend(exclude.iter().cloned());
            if reader == READER && rules.exclude.len() == before {
                continue;
            }
            let filter = Filter::new(rules)?;
            let current = filter.register(store)?;
            for answer in store.answers_read_with(outdated)? {
                let culture = answer.culture.map(|id| store.name(id)).transpose()?;
                let culture = culture.map(|name| filter.names.gazetteer.resolve(&name));
                let language = culture.as_ref().and_then(|culture| filter.names.gazetteer.language(culture));
                let text = answer_text(&store.reply_body(answer.reply)?);
                filter.read(store, &Answer { filter: current, ..answer }, &text, language)?;
            }
            store.remove_filter(outdated)?;
        }
        Ok(())
    })
}
