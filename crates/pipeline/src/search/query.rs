//! What a search is asked, and what it answers.

use folkways_core::setting::TOP;
use folkways_core::{Claim, Error, Result};
use folkways_settings::ClaimFilter;
use folkways_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_CHARACTERS: usize = 20_000;
const MAX_HITS: usize = 1000;
const MAX_CULTURES: usize = 500;
const LONGEST_CULTURE: usize = 500;

/// What to look for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// A phrase, a question or a whole situation in plain words, of at most 20,000 characters. It has no operators.
    pub text: String,
    /// The cultures to search, by any of their names. If empty, those that the text names, or else all.
    #[serde(default)]
    pub cultures: Vec<String>,
    /// The most claims to return, from 1 to 1,000.
    #[serde(default = "default_top")]
    #[schemars(range(min = 1, max = MAX_HITS))]
    pub top: usize,
    /// Conditions on a claim. The default leaves out those that are flagged or that reviewers rejected.
    #[serde(default)]
    pub filter: ClaimFilter,
    /// The text is a conversation, in which "French wine" says nothing of whose customs apply.
    #[serde(skip)]
    pub is_talk: bool,
}

fn default_top() -> usize {
    10
}

/// What a search found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Found {
    /// The relevant claims, best first. Empty when nothing is relevant.
    pub hits: Vec<Hit>,
    /// The cultures that were asked for or that the text names, by their usual names.
    pub cultures: Vec<String>,
    /// The towns, provinces and airports in the text that were read as a culture.
    pub towns: Vec<Town>,
    /// Where hits are about a wider culture than the one named.
    pub fallbacks: Vec<Fallback>,
    /// Those of `cultures` about which nothing relevant is known.
    pub uncovered: Vec<String>,
    /// Those of `cultures` whose relevant claims all fail the filter.
    pub filtered_cultures: Vec<String>,
    /// There are no hits because of the filter or of the cultures searched, though relevant claims exist.
    pub is_narrowed_to_nothing: bool,
    /// The text, with each person's name as `[name]`.
    pub masked: String,
    /// How many claims could be matched by their words only, because the index is still being built.
    pub unindexed: usize,
}

/// One relevant claim.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The claim, in a reviewer's wording if it has one.
    #[serde(flatten)]
    pub claim: Claim,
    /// What hits are ordered by, from 0 to 1: relevance, less for a hit whose culture or concept has a better one.
    pub score: f32,
    /// The claims that say the opposite.
    pub conflicting: Vec<Claim>,
}

/// A culture had nothing as relevant as one that it lies within.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Fallback {
    /// The culture that was named.
    pub from: String,
    /// The wider culture whose claims were returned. They may not hold of every part of it.
    pub to: String,
}

/// A place that was read as the culture in which it lies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Town {
    /// As the text has it.
    pub name: String,
    /// Its province if the gazetteer has that, and otherwise its country.
    pub culture: String,
}

impl Query {
    /// A query for the ten best claims.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            cultures: Vec::new(),
            top: default_top(),
            filter: ClaimFilter::default(),
            is_talk: false,
        }
    }

    pub fn check(&self, store: &Store) -> Result<()> {
        let length = self.text.chars().count();
        let problem = if length > MAX_CHARACTERS {
            format!("the text has {length} characters. Search for at most {MAX_CHARACTERS} at a time")
        } else if self.text.trim().is_empty() && self.cultures.is_empty() {
            "there is nothing to search for. Give a phrase, a situation or a culture".into()
        } else if !(1..=MAX_HITS).contains(&self.top) {
            format!("{TOP} is {}. Give a number from 1 to {MAX_HITS}", self.top)
        } else if self.cultures.len() > MAX_CULTURES {
            format!("{} cultures are named. Name at most {MAX_CULTURES}, or a region", self.cultures.len())
        } else if self.cultures.iter().any(|name| name.trim().is_empty() || name.chars().count() > LONGEST_CULTURE) {
            format!("a culture's name is blank or over {LONGEST_CULTURE} characters. Give a name such as Japan")
        } else {
            return self.filter.check(&store.claims().supporting_models()?);
        };
        Err(Error::input(problem))
    }
}

impl Found {
    /// What a reader of the hits should also know, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let fallbacks = self.fallbacks.iter().map(|Fallback { from, to }| {
            format!("nothing as relevant is known of {from} itself, so the search fell back to {to}")
        });
        let towns = self.towns.chunk_by(|a, b| a.name == b.name).map(|namesakes| {
            let cultures = Vec::from_iter(namesakes.iter().map(|town| town.culture.as_str()));
            format!("{} was read as a place in {}", namesakes[0].name, cultures.join(" or "))
        });
        let mut notes = Vec::from_iter(towns.chain(fallbacks));
        if !self.filtered_cultures.is_empty() {
            notes.push(format!(
                "the filters leave out all that is relevant of {}",
                self.filtered_cultures.join(" and ")
            ));
        }
        if !self.uncovered.is_empty() {
            let elsewhere =
                if self.is_narrowed_to_nothing { ", though other cultures have relevant claims" } else { "" };
            notes.push(format!("nothing relevant is known of {}{elsewhere}", self.uncovered.join(" or ")));
        } else if self.hits.is_empty() && self.filtered_cultures.is_empty() {
            let is_filtered = self.is_narrowed_to_nothing;
            notes.push(
                if is_filtered { "the filters leave out all relevant claims" } else { "nothing relevant was found" }
                    .into(),
            );
        }
        if self.unindexed > 0 {
            let count = self.unindexed;
            notes.push(format!("the index is not complete, so {count} of the claims were matched by words only"));
        }
        notes
    }
}
