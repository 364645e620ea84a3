//! Applies a user's aliases and forbidden merges to a table.

use super::compound::ParsedName;
use super::normalise;
use super::table::{EntryId, Table};
use crate::{Culture, CultureKey, CultureKind, spelling_key};

/// A user's correction to the gazetteer.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameRule {
    /// `name` means the culture `of`. If `name` is a canonical name, all of its spellings move with it.
    Alias {
        /// The spelling that moves.
        name: String,
        /// Any name of the culture that it joins.
        of: String,
    },
    /// `name` and `from` are different cultures.
    Apart {
        /// The spelling that becomes a culture of its own, unless it is the canonical name: then `from` does.
        name: String,
        /// The spelling that it must not join.
        from: String,
    },
}

/// A rule that is invalid or contradicts another.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct RuleError {
    /// The rule's index in the list.
    pub index: usize,
    /// What is wrong, and how to fix it.
    pub problem: String,
}

impl Table {
    /// Every name gets its own entry before any are merged, so a rule may depend on a later one.
    pub fn apply(&mut self, rules: &[NameRule]) -> Result<(), RuleError> {
        let fail = |index, problem| Err(RuleError { index, problem });
        let mut aliases = Vec::new();
        let mut separations = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let (NameRule::Alias { name, of: other } | NameRule::Apart { name, from: other }) = rule;
            if normalise::split(name).is_empty() || normalise::split(other).is_empty() {
                return fail(index, "a rule needs two names, and one is blank; fill it in".to_owned());
            }
            match rule {
                NameRule::Alias { .. } => aliases.push((index, name, other)),
                NameRule::Apart { .. } => separations.push((index, name, other)),
            }
        }
        for &(index, name, from) in &separations {
            if exact_spelling(name) == exact_spelling(from) {
                return fail(index, format!("\"{name}\" cannot be kept apart from itself; remove the rule"));
            }
            self.separate(name, from);
        }

        aliases.retain(|(_, name, of)| self.root(name) != self.root(of) || self.key_of(name) != self.key_of(of));
        let mut merges: Vec<_> = aliases.iter().map(|&(index, name, of)| (index, name, of, self.own(name))).collect();
        // The key of "rural Persia" depends on what "Persia" is merged into, so compound targets go last.
        merges.sort_by_cached_key(|(_, _, of, _)| matches!(self.read(of), ParsedName::Compound(_)));
        let mut repeated = Vec::new();
        for (index, name, of, id) in merges {
            let target = self.intern(of);
            if self.entry(id).merged_into.is_some() {
                repeated.push((index, name, of));
            } else if self.current(target) != id {
                self.merge(id, target);
            } else if target != id {
                return fail(index, format!("\"{name}\" and \"{of}\" are aliases of each other; remove one rule"));
            }
        }

        if let Some((index, name, of)) = repeated.into_iter().find(|(_, a, b)| self.key_of(a) != self.key_of(b)) {
            let first = self.resolve(name).name;
            return fail(index, format!("\"{name}\" is an alias of both \"{first}\" and \"{of}\"; remove one rule"));
        }
        if let Some((index, name, from)) = separations.into_iter().find(|(_, a, b)| self.key_of(a) == self.key_of(b)) {
            return fail(index, format!("an alias joins \"{name}\" and \"{from}\", which must stay apart; remove one"));
        }
        Ok(())
    }

    fn key_of(&self, name: &str) -> CultureKey {
        self.resolve(name).key
    }

    /// The stem of `name` without filler, which it shares with its plural.
    fn root(&self, name: &str) -> String {
        normalise::stem(&normalise::join(self.core(&normalise::split(name)).0))
    }

    fn separate(&mut self, name: &str, from: &str) {
        if self.key_of(name) != self.key_of(from) {
            return;
        }
        let staying = self.intern(from);
        let canonical = self.entry(staying).culture.name.clone();
        if self.root(name) == self.root(from) {
            let leaving = if exact_spelling(name) == exact_spelling(&canonical) { from } else { name };
            let id = self.push_sibling(leaving, format!("=={}", exact_spelling(leaving)), staying);
            self.by_exact_spelling.insert(exact_spelling(leaving), id);
        } else {
            self.split_off(if self.root(name) == self.root(&canonical) { from } else { name }, staying);
        }
    }

    /// The entry whose canonical name is `name`. It is created if there is none.
    fn own(&mut self, name: &str) -> EntryId {
        let id = self.intern(name);
        if self.root(name) == self.root(&self.entry(id).culture.name) { id } else { self.split_off(name, id) }
    }

    /// The entry that `name` resolves to. It is created if there is none.
    fn intern(&mut self, name: &str) -> EntryId {
        let compound = match self.read(name) {
            ParsedName::Entry(id) => return id,
            ParsedName::Compound(compound) => compound,
        };
        let language = self.language_of_compound(&compound);
        let id = self.push(unknown(name, compound.key.clone()), compound.parents, language);
        self.by_compound.insert(compound.key, id);
        self.bind(name, id);
        id
    }

    fn split_off(&mut self, name: &str, old: EntryId) -> EntryId {
        let root = self.root(name);
        let id = self.push_sibling(name, format!("={root}"), old);
        self.bind(name, id);
        for (spelling, owner) in &mut self.by_spelling {
            if *owner == old && normalise::stem(spelling) == root {
                *owner = id;
            }
        }
        id
    }

    fn push_sibling(&mut self, name: &str, key: String, sibling: EntryId) -> EntryId {
        let sibling = self.entry(sibling).clone();
        self.push(unknown(name, key), sibling.parents, sibling.language)
    }

    fn bind(&mut self, name: &str, id: EntryId) {
        let words = normalise::split(name);
        let (core, _) = self.core(&words);
        self.by_stem.insert(normalise::stem(&normalise::join(core)), id);
        self.add_spelling(core, id);
    }
}

fn exact_spelling(name: &str) -> String {
    spelling_key(&normalise::tidy(name))
}

fn unknown(name: &str, key: String) -> Culture {
    Culture { key: CultureKey(key), name: normalise::tidy(name), kind: CultureKind::Unknown }
}
