//! The raw assertions, sorted into topics: one concept in one culture.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::topic::{Statement, Topic};
use crate::control::Control;
use crate::error::Result;
use crate::knowledge::{Assertion, Digest, Id, Member, spelling_key};
use crate::store::Store;

/// Every distinct raw assertion, in the order of its wording, so that the order of arrival changes nothing.
pub fn distinct_rows(store: &Store, control: &Control) -> Result<Vec<Member>> {
    let mut freqs = HashMap::<Assertion, u64>::new();
    store.each_occurrence(|assertion, freq| {
        *freqs.entry(assertion).or_default() += freq;
        Ok(control.check()?)
    })?;
    let member = |(assertion, freq)| Member { id: Id::of_member(&assertion), assertion, freq };
    let mut rows: Vec<Member> = freqs.into_iter().map(member).collect();
    rows.sort_unstable_by(|a, b| a.assertion.cmp(&b.assertion));
    Ok(rows)
}

/// Each spelling of one field with its frequency, in order.
pub fn spellings<'a>(rows: &'a [Member], field: impl Fn(&'a Assertion) -> &'a str) -> Vec<(&'a str, u64)> {
    let mut freqs = BTreeMap::new();
    for row in rows {
        *freqs.entry(field(&row.assertion)).or_default() += row.freq;
    }
    freqs.into_iter().collect()
}

/// The spelling that stands for several: the most frequent, and among equals the shortest, in lower case.
pub fn usual<'a>(spellings: impl IntoIterator<Item = (&'a str, u64)>) -> &'a str {
    spellings.into_iter().max_by_key(|&(text, freq)| (freq, Reverse(text.len()), text)).map_or("", |usual| usual.0)
}

/// Spellings in groups whose statements are judged together. A group has one or more parts, each surely one name.
#[derive(Default)]
pub struct Groups<'a> {
    part_of: HashMap<&'a str, usize>,
    pub parts: Vec<Part>,
    names: Vec<String>,
}

pub struct Part {
    pub name: String,
    pub freq: u64,
    group: usize,
}

impl<'a> Groups<'a> {
    /// Adds a group, from each part's name and spellings.
    pub fn add(&mut self, parts: impl IntoIterator<Item = (String, Vec<(&'a str, u64)>)>) {
        let (first, group) = (self.parts.len(), self.names.len());
        for (name, spellings) in parts {
            self.part_of.extend(spellings.iter().map(|spelling| (spelling.0, self.parts.len())));
            self.parts.push(Part { name, freq: spellings.iter().map(|spelling| spelling.1).sum(), group });
        }
        self.names.push(usual(self.parts[first..].iter().map(|part| (part.name.as_str(), part.freq))).to_owned());
    }

    pub fn part_of(&self, spelling: &str) -> usize {
        self.part_of[spelling]
    }

    pub fn group_of(&self, spelling: &str) -> usize {
        self.parts[self.part_of(spelling)].group
    }
}

/// A topic, and the rows behind each of its statements.
pub struct Dossier<'a> {
    pub topic: Topic<'a>,
    pub rows: Vec<Vec<usize>>,
    /// Changes when a statement comes or goes.
    pub digest: u64,
}

/// In the order of their names.
pub fn dossiers<'a>(rows: &'a [Member], concepts: &'a Groups<'_>, cultures: &'a Groups<'_>) -> Vec<Dossier<'a>> {
    let mut topics = HashMap::<(usize, usize), Vec<usize>>::new();
    for (at, Member { assertion, .. }) in rows.iter().enumerate() {
        topics
            .entry((concepts.group_of(&assertion.concept), cultures.group_of(&assertion.culture)))
            .or_default()
            .push(at);
    }
    let dossier = |((concept, culture), members): ((usize, usize), Vec<usize>)| {
        let mut by_spelling = BTreeMap::<String, Vec<usize>>::new();
        for at in members {
            by_spelling.entry(spelling_key(&rows[at].assertion.text)).or_default().push(at);
        }
        let statement = |members: &Vec<usize>| {
            let worded = members.iter().map(|&at| &rows[at]).max_by_key(|row| (row.freq, Reverse(&row.assertion.text)));
            Statement {
                text: worded.map_or("", |row| &row.assertion.text),
                freq: members.iter().map(|&at| rows[at].freq).sum(),
            }
        };
        let statements = by_spelling.values().map(statement).collect();
        let topic = Topic { concept: &concepts.names[concept], culture: &cultures.names[culture], statements };
        Dossier { topic, digest: Digest::of(by_spelling.keys()).short(), rows: by_spelling.into_values().collect() }
    };
    let mut dossiers: Vec<_> = topics.into_iter().map(dossier).collect();
    dossiers.sort_unstable_by_key(|dossier| (dossier.topic.concept, dossier.topic.culture, dossier.rows[0][0]));
    dossiers
}
