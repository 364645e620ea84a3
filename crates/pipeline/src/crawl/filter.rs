//! Parses a stored reply into raw assertions and rejections. That is free, so it is redone when the rules change.

use std::collections::{BTreeSet, HashSet};

use folkways_core::{
    Assertion, Culture, CultureKey, Error, NameResolver, Reason, Result, UserRule, one_line, spelling_key,
};
use folkways_llm::{answer_text, items};
use folkways_store::lineage::Completion;
use folkways_store::{Answer, FilterId, Kept, Mention, Store};
use serde::{Deserialize, Serialize};

use super::echo::Examples;
use super::junk::{groups_named, is_bad_concept, sentence_fault};
use super::scope::Scope;

/// The parser's version. Any release may parse differently, and the suffix marks a change between releases.
const PARSER_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+4");
/// How much of an unreadable reply its rejection quotes. The whole is in the replies table.
const QUOTED_CHARS: usize = 300;

/// The filter's settings, and those that a refresh needs to ask in the same way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rules {
    pub examples: Vec<String>,
    pub only_cultures: Vec<String>,
    pub exclude: BTreeSet<String>,
    pub names: Vec<UserRule>,
    pub max_words: usize,
    /// The field keeps this name because it is part of the stored JSON.
    pub manner: PromptSettings,
    /// The user's seeds that would otherwise be read as vague or as lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub odd_seeds: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rejects_moved_examples: bool,
}

/// The settings that shape the crawl's prompts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct PromptSettings {
    pub seed: u64,
    pub count: u32,
    pub own_language: bool,
}

#[derive(Debug)]
pub struct Filter {
    pub rules: Rules,
    names: NameResolver,
    examples: Examples,
    pub scope: Scope,
    /// Cultures that the user named. Each counts as one group, even if its name looks vague or like a list.
    given: HashSet<CultureKey>,
}

#[derive(Deserialize)]
struct Item {
    concept: Option<String>,
    culture: Option<String>,
    assertion: Option<String>,
    original: Option<String>,
}

pub struct ParsedReply {
    pub mentions: Vec<Mention>,
    pub rejected: usize,
    pub readable: bool,
}

impl Filter {
    pub fn new(rules: Rules) -> Result<Self> {
        let names = NameResolver::new(rules.names.clone()).map_err(Error::input)?;
        let scope = Scope::new(&rules.only_cultures, &rules.exclude, &names);
        let examples = Examples::new(&rules.examples, rules.rejects_moved_examples);
        let given = rules.only_cultures.iter().chain(&rules.odd_seeds).map(|name| names.gazetteer.resolve(name).key);
        let given = given.collect();
        Ok(Self { examples, rules, names, scope, given })
    }

    /// The same filter, which keeps each of these cultures as it is named.
    pub fn with_seeds(self, cultures: &[String]) -> Result<Self> {
        let is_odd = |name: &&String| self.groups(name, None).len() != 1;
        let odd_seeds = cultures.iter().filter(is_odd).cloned().collect();
        Self::new(Rules { odd_seeds, ..self.rules })
    }

    pub fn register(&self, store: &Store) -> Result<FilterId> {
        store.raw().filter_id(PARSER_VERSION, &self.rules)
    }

    /// Applies this filter's exclusions to every stored reply. The crawl alone would not, since it parses only the
    /// replies that it asks for, and never asks about an excluded name.
    pub fn bring_up_to_date(&self, store: &Store) -> Result<()> {
        reparse(store, &self.rules.exclude)
    }

    /// Parses a reply and stores the result. `language` is the one that the question asked for.
    pub fn read(&self, store: &Store, answer: &Answer, text: &str, language: Option<&str>) -> Result<ParsedReply> {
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
        let is_replayed = match store.lineage().record_completion(answer.reply, text)? {
            Completion::New => false,
            Completion::Replayed => true,
            Completion::Unnamed(misjudged) => {
                let mut misjudged = misjudged.iter().filter(|other| other.filter == answer.filter);
                misjudged.try_for_each(|other| self.parse_stored(store, other)).map(|()| false)?
            }
        };
        let asked = answer.culture.map(|id| store.raw().name(id)).transpose()?;
        let (asked, mut said) = (asked.map(|name| self.names.gazetteer.resolve(&name).key), HashSet::new());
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
            let groups = self.groups(&assertion.culture, asked.as_ref());
            if [&assertion.concept, &assertion.culture, &assertion.text].iter().any(|field| field.is_empty()) {
                rejected.push((assertion, Reason::Malformed));
                continue;
            }
            rejected.extend(groups.is_empty().then(|| (assertion.clone(), Reason::VagueCulture)));
            let original = Some(tidy(item.original)).filter(|original| !original.is_empty());
            let language = language.filter(|_| original.is_some()).map(str::to_owned);
            for (name, culture) in groups {
                let assertion = Assertion { culture: name, ..assertion.clone() };
                match self.fault(&assertion, &culture, &mut said).or(is_replayed.then_some(Reason::Replayed)) {
                    Some(reason) => rejected.push((assertion, reason)),
                    None => kept.push(Kept { assertion, original: original.clone(), language: language.clone() }),
                }
            }
        }
        Ok(ParsedReply {
            mentions: store.raw().put_answer(answer, &kept, &rejected)?,
            rejected: rejected.len(),
            readable,
        })
    }

    fn parse_stored(&self, store: &Store, answer: &Answer) -> Result<()> {
        let culture = answer.culture.map(|id| store.raw().name(id)).transpose()?;
        let culture = culture.map(|name| self.names.gazetteer.resolve(&name));
        let language = culture.as_ref().and_then(|culture| self.names.gazetteer.language(culture));
        self.read(store, answer, &answer_text(&store.replies().reply_body(answer.reply)?), language).map(drop)
    }

    /// The cultures to store an assertion under, given that the model wrote `name`. `asked` is the culture of its
    /// question.
    fn groups(&self, name: &str, asked: Option<&CultureKey>) -> Vec<(String, Culture)> {
        let culture = self.names.gazetteer.resolve(name);
        if asked == Some(&culture.key) || self.given.contains(&culture.key) {
            return vec![(name.to_owned(), culture)];
        }
        groups_named(name, culture, &self.names.gazetteer)
    }

    /// The reason to reject an assertion, if any. `said` holds the reply's earlier assertions.
    fn fault(
        &self,
        Assertion { concept, text, .. }: &Assertion,
        resolved: &Culture,
        said: &mut HashSet<[String; 3]>,
    ) -> Option<Reason> {
        (is_bad_concept(concept).then_some(Reason::BadConcept))
            .or_else(|| sentence_fault(text, self.rules.max_words))
            .or_else(|| self.examples.are_echoed_by(text).then_some(Reason::Echo))
            .or_else(|| self.scope.bars_concept(concept, &self.names))
            .or_else(|| self.scope.bars_culture(resolved, &self.names))
            .or_else(|| {
                let key = [spelling_key(concept), resolved.key.as_str().to_owned(), spelling_key(text)];
                (!said.insert(key)).then_some(Reason::Repeat)
            })
    }
}

/// Parses again, under their original rules, the replies that another version of Folkways parsed.
pub fn reparse_outdated(store: &Store) -> Result<()> {
    reparse(store, &BTreeSet::new())
}

/// Parses again the replies that another version parsed, or whose rules lack some of `exclude`.
fn reparse(store: &Store, exclude: &BTreeSet<String>) -> Result<()> {
    store.transaction(|| {
        for (outdated, parser_version, mut rules) in store.raw().filters::<Rules>()? {
            let before = rules.exclude.len();
            rules.exclude.extend(exclude.iter().cloned());
            if parser_version == PARSER_VERSION && rules.exclude.len() == before {
                continue;
            }
            let filter = Filter::new(rules)?;
            let current = filter.register(store)?;
            for answer in store.raw().answers_parsed_with(outdated)? {
                filter.parse_stored(store, &Answer { filter: current, ..answer })?;
            }
            store.raw().remove_filter(outdated)?;
        }
        Ok(())
    })
}
