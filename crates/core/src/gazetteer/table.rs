//! Reads `config/gazetteer.tsv` into entries, and indexes them by spelling.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::normalise::{self, Word};
use super::official::Official;
use crate::{Culture, CultureKey, CultureKind};

pub(super) const BUILTIN: &str = include_str!("../../../../config/gazetteer.tsv");

/// An index into the table's entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct EntryId(usize);

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub culture: Culture,
    pub parents: Vec<EntryId>,
    pub language: Option<&'static str>,
    /// The entry that a user's alias has merged this one into.
    pub merged_into: Option<EntryId>,
}

/// One line of the file.
pub(super) struct Row {
    pub name: &'static str,
    pub kind: CultureKind,
    pub parents: Vec<&'static str>,
    pub language: Option<&'static str>,
    pub other_names: Vec<&'static str>,
    pub people: Vec<&'static str>,
}

impl Row {
    fn parse(line: &'static str) -> Result<Self, String> {
        let [name, kind, parents, language, other_names, people] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("{line:?} does not have six columns"));
        };
        let list = |cell: &'static str| cell.split("; ").filter(|item| !item.is_empty()).collect();
        Ok(Self {
            name,
            kind: CultureKind::deserialize(StrDeserializer::<Error>::new(kind)).map_err(|e| format!("{name}: {e}"))?,
            parents: list(parents),
            language: (!language.is_empty()).then_some(language),
            other_names: list(other_names),
            people: list(people),
        })
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.other_names.iter().chain(&self.people).copied())
    }

    /// The spellings that take a plural. A place's own names do not: the Americas are not America.
    pub fn countable_spellings(&self) -> impl Iterator<Item = &'static str> {
        self.spellings().skip(if self.kind.is_place() { 1 + self.other_names.len() } else { 0 })
    }
}

/// The rows of `tsv`, after its comments and header.
pub(super) fn rows(tsv: &'static str) -> Result<Vec<Row>, String> {
    tsv.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).skip(1).map(Row::parse).collect()
}

#[derive(Debug, Clone, Default)]
pub(super) struct Table {
    pub entries: Vec<Entry>,
    pub by_key: HashMap<CultureKey, EntryId>,
    /// By normalised words.
    pub by_spelling: HashMap<String, EntryId>,
    /// By normalised words, singular or plural.
    pub by_stem: HashMap<String, EntryId>,
    /// By compound key, so that "southern Italians" finds Southern Italy without being listed.
    pub by_compound: HashMap<String, EntryId>,
    /// By `spelling_key`, for names that a user keeps apart although only an accent or an ending differs.
    pub by_exact_spelling: HashMap<String, EntryId>,
    /// The normalised spellings that can stand before a noun, as in "Kenyan homes".
    pub adjectives: HashSet<String>,
    pub official: Official,
    /// The most words in any spelling.
    pub longest: usize,
}

impl Table {
    pub fn parse(tsv: &'static str) -> Result<Self, String> {
        let rows = rows(tsv)?;
        let ids: HashMap<_, _> = rows.iter().enumerate().map(|(index, row)| (row.name, EntryId(index))).collect();
        let mut table = Self::default();
        for row in &rows {
            let find = |parent| ids.get(parent).copied().ok_or_else(|| format!("{}: no parent {parent:?}", row.name));
            let parents = row.parents.iter().map(find).collect::<Result<_, _>>()?;
            let key = CultureKey(normalise::join(&normalise::split(row.name)));
            let id = table.push(Culture { key, name: row.name.to_owned(), kind: row.kind }, parents, row.language);
            for spelling in row.spellings() {
                table.add_spelling(&normalise::split(spelling), id);
            }
            let names = if row.kind == CultureKind::EthnicGroup { 0 } else { 1 + row.other_names.len() };
            table
                .adjectives
                .extend(row.spellings().skip(names).map(|spelling| normalise::join(&normalise::split(spelling))));
            for spelling in row.countable_spellings() {
                table.by_stem.insert(normalise::stem(&normalise::join(&normalise::split(spelling))), id);
            }
        }
        for row in &rows {
            for spelling in row.spellings() {
                table.add_compound(&normalise::split(spelling), ids[row.name]);
            }
        }
        table.official = Official::of(&table, &rows);
        Ok(table)
    }

    pub fn push(&mut self, culture: Culture, parents: Vec<EntryId>, language: Option<&'static str>) -> EntryId {
        let id = EntryId(self.entries.len());
        self.by_key.insert(culture.key.clone(), id);
        self.entries.push(Entry { culture, parents, language, merged_into: None });
        id
    }

    pub fn add_spelling(&mut self, spelling: &[Word], id: EntryId) {
        self.longest = self.longest.max(spelling.len());
        self.by_spelling.insert(normalise::join(spelling), id);
    }

    /// Indexes a name by its parts, but only if it narrows its own ancestor: "South America" is not "South US".
    fn add_compound(&mut self, spelling: &[Word], id: EntryId) {
        if spelling.len() < 2 || spelling.last().is_some_and(normalise::is_filler) {
            return;
        }
        let compound = self.compound(spelling, spelling.len() - 1);
        let ancestors = self.ancestors(&[id]);
        if !compound.parents.is_empty() && compound.known.iter().all(|part| *part != id && ancestors.contains(part)) {
            self.by_compound.entry(compound.key).or_insert(id);
        }
    }

    pub fn entry(&self, id: EntryId) -> &Entry {
        &self.entries[id.0]
    }

    pub fn kind(&self, id: EntryId) -> CultureKind {
        self.entry(id).culture.kind
    }

    pub fn merge(&mut self, id: EntryId, into: EntryId) {
        self.entries[id.0].merged_into = Some(into);
    }

    /// The entry that `id` has been merged into by the user's aliases, or `id` itself.
    pub fn current(&self, mut id: EntryId) -> EntryId {
        while let Some(next) = self.entry(id).merged_into {
            id = next;
        }
        id
    }

    /// The entry spelled exactly as `words`, or as their singular or plural.
    pub fn spelled(&self, words: &[Word]) -> Option<EntryId> {
        if words.len() > self.longest {
            return None;
        }
        let phrase = normalise::join(words);
        self.by_spelling.get(&phrase).or_else(|| self.by_stem.get(&normalise::stem(&phrase))).copied()
    }

    /// `start` and everything above it, nearest first.
    pub fn ancestors(&self, start: &[EntryId]) -> Vec<EntryId> {
        let mut found = Vec::new();
        let mut visited = 0;
        let mut next = start;
        loop {
            for id in next.iter().map(|&id| self.current(id)) {
                if !found.contains(&id) {
                    found.push(id);
                }
            }
            let Some(&id) = found.get(visited) else { return found };
            next = &self.entry(id).parents;
            visited += 1;
        }
    }
}
