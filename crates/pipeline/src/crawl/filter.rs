//! Parses a stored reply into raw assertions and rejections. That is free, so it is redone when the rules change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use folkways_core::{
    Assertion, Attribute, Attributes, Culture, CultureKey, Error, NameResolver, Reason, Result, UserRule, WrongValue,
    one_line, spelling_key,
};
use folkways_formats::table::is_named;
use folkways_llm::{answer_text, items};
use folkways_settings::KeptPrompts;
use folkways_store::lineage::Completion;
use folkways_store::{Answer, FilterId, Kept, Mention, Store};
use serde::de::IgnoredAny;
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub theme: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    /// Whether the prompts on a concept, a culture and a pair are of the short form, whose replies omit the subject.
    #[serde(default, skip_serializing_if = "has_none")]
    pub brief: [bool; 3],
    /// The templates, if any is of the short form. Those of the long form can be recovered from requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompts: Option<KeptPrompts>,
}

fn has_none(brief: &[bool; 3]) -> bool {
    !brief.contains(&true)
}

impl Rules {
    /// `subject` holds the concept and the culture of a question.
    pub fn is_brief(&self, subject: [Option<&str>; 2]) -> bool {
        self.brief[match subject {
            [_, None] => 0,
            [None, _] => 1,
            _ => 2,
        }]
    }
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
    #[serde(flatten)]
    others: BTreeMap<String, Given>,
}

/// What a model wrote under an attribute's name.
#[derive(Deserialize)]
#[serde(untagged)]
enum Given {
    Text(Option<String>),
    Number(serde_json::Number),
    Truth(bool),
    Other(IgnoredAny),
}

/// What the filter makes of a reply.
#[derive(Default)]
pub struct Reading {
    pub kept: Vec<Kept>,
    pub rejected: Vec<(Assertion, Reason)>,
    /// Values that were dropped from assertions which were not.
    pub wrong_attributes: u64,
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
    pub fn read(
        &self,
        store: &Store,
        answer: &Answer,
        text: &str,
        language: Option<&str>,
    ) -> Result<(Reading, Vec<Mention>)> {
        let is_replayed = match store.lineage().record_completion(answer.reply, text)? {
            Completion::New => false,
            Completion::Replayed => true,
            Completion::Unnamed(misjudged) => {
                let mut misjudged = misjudged.iter().filter(|other| other.filter == answer.filter);
                misjudged.try_for_each(|other| self.parse_stored(store, other)).map(|()| false)?
            }
        };
        let name = |id: Option<_>| id.map(|id| store.raw().name(id)).transpose();
        let mut reading =
            self.parse(text, [name(answer.concept)?.as_deref(), name(answer.culture)?.as_deref()], language);
        if is_replayed {
            reading.rejected.extend(reading.kept.drain(..).map(|kept| (kept.assertion, Reason::Replayed)));
        }
        let mentions = store.raw().put_answer(answer, &reading.kept, &reading.rejected)?;
        Ok((reading, mentions))
    }

    /// `subject` holds the concept and the culture of the question.
    pub fn parse(&self, text: &str, subject: [Option<&str>; 2], language: Option<&str>) -> Reading {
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
        let (asked, mut said) = (subject[1].map(|name| self.names.gazetteer.resolve(name).key), HashSet::new());
        let (implied, mut wrong_attributes) = (subject.map(|name| name.filter(|_| self.rules.is_brief(subject))), 0);
        for item in found.into_iter().flatten() {
            let item = match item {
                Ok(item) => item,
                Err(source) => {
                    rejected.push((quoted(source), Reason::Malformed));
                    continue;
                }
            };
            let tidy = |field: Option<String>| one_line(&unescaped(field.unwrap_or_default()));
            let named = |field: Option<String>, implied: Option<&str>| tidy(field.or(implied.map(Into::into)));
            let (concept, culture) = (named(item.concept, implied[0]), named(item.culture, implied[1]));
            let assertion = Assertion { concept, culture, text: tidy(item.assertion) };
            let (attributes, wrong) = self.attributes(&item.others);
            let groups = self.groups(&assertion.culture, asked.as_ref());
            if [&assertion.concept, &assertion.culture, &assertion.text]
                .iter()
                .any(|field| field.is_empty() || field.contains("\\u"))
            {
                rejected.push((assertion, Reason::Malformed));
                continue;
            }
            rejected.extend(groups.is_empty().then(|| (assertion.clone(), Reason::VagueCulture)));
            let original = Some(tidy(item.original)).filter(|original| !original.is_empty());
            let language = language.filter(|_| original.is_some()).map(str::to_owned);
            for (name, culture) in groups {
                let assertion = Assertion { culture: name, ..assertion.clone() };
                match self.fault(&assertion, &culture, &mut said) {
                    Some(reason) => rejected.push((assertion, reason)),
                    None => {
                        let (original, language, attributes) = (original.clone(), language.clone(), attributes.clone());
                        kept.push(Kept { assertion, original, language, attributes });
                        wrong_attributes += wrong;
                    }
                }
            }
        }
        Reading { kept, rejected, wrong_attributes, readable }
    }

    /// The values that pass, and the number that do not.
    fn attributes(&self, given: &BTreeMap<String, Given>) -> (Attributes, u64) {
        let (mut attributes, mut wrong) = (Attributes::new(), 0);
        for attribute in &self.rules.attributes {
            let read = match given.iter().find(|(key, _)| is_named(key, &attribute.name)).map(|(_, value)| value) {
                None | Some(Given::Text(None)) => Ok(None),
                Some(Given::Text(Some(text))) => attribute.read(text),
                Some(Given::Number(number)) => attribute.read(&number.to_string()),
                Some(Given::Truth(truth)) => {
                    attribute.read(&truth.to_string()).or_else(|_| attribute.read(if *truth { "yes" } else { "no" }))
                }
                Some(Given::Other(_)) => Err(WrongValue),
            };
            wrong += u64::from(read.is_err());
            attributes.extend(read.ok().flatten().map(|value| (attribute.name.clone(), value)));
        }
        (attributes, wrong)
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

/// Some models escape their accents twice, so that `\u0101` is left in the text.
fn unescaped(text: String) -> String {
    let read = text.contains("\\u").then(|| serde_json::from_str(&format!("\"{}\"", text.replace('"', "\\\""))).ok());
    read.flatten().unwrap_or(text)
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
