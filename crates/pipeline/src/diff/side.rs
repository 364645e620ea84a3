//! One dataset's claims, cut down to what a comparison needs, so that two large datasets fit in memory.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use folkways_core::{Assertion, Claim, Control, Culture, Digest, Id, Member, NameResolver, Result, spelling_key};
use folkways_store::Store;
use serde::{Deserialize, Serialize};

use crate::matching::{Statement, stands_alone};

/// How many of a claim's wordings the judge sees.
const WORDINGS: usize = 3;

/// A hash that is equal for all spellings of one concept, culture or statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(u64);

impl Key {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn of_concept(name: &str, names: &NameResolver) -> Self {
        Self::of(names.concept_key(name))
    }

    pub fn of_culture(culture: &Culture) -> Self {
        Self::of(&culture.key)
    }
}

/// A claim.
pub struct Entry {
    pub id: Id,
    pub concept: Rc<str>,
    pub concept_key: Key,
    pub culture: Rc<Culture>,
    pub culture_key: Key,
    pub freq: u64,
    pub from_conversations: u64,
    /// Its sentence, and then its commonest members that are worded otherwise, each with its concept.
    wordings: Box<[(Rc<str>, Box<str>)]>,
    /// The key of its sentence alone.
    pub sentence: Key,
    /// The keys of its sentence and then of each member. They include the culture and, where the meaning depends on it,
    /// the concept.
    pub statements: Box<[Key]>,
    pub members: Box<[Id]>,
    /// The other concepts that its members name.
    pub other_concepts: Box<[Key]>,
    pub conflicts: Box<[Id]>,
}

impl Entry {
    pub fn text(&self) -> &str {
        &self.wordings[0].1
    }

    pub fn wording(&self, at: usize) -> Statement<'_> {
        Statement { concept: &self.wordings[at].0, text: &self.wordings[at].1, freq: 1 }
    }

    pub fn wordings(&self) -> impl Iterator<Item = Statement<'_>> {
        (0..self.wordings.len()).map(|at| self.wording(at))
    }
}

/// The claims of the old dataset or of the new one.
#[derive(Default)]
pub struct Side {
    pub claims: Vec<Entry>,
    concepts: HashMap<String, (Rc<str>, Key)>,
    cultures: HashMap<String, (Rc<Culture>, Key)>,
}

impl Side {
    /// The claims as consolidation left them, without reviewers' rewordings.
    pub fn read(store: &Store, names: &NameResolver, control: &Control) -> Result<Self> {
        let mut side = Self::default();
        store.claims().each_claim(|stored| {
            side.push(&stored.claim, names);
            Ok(control.check()?)
        })?;
        side.claims.shrink_to_fit();
        Ok(side)
    }

    /// Changes when the claims or their order do, whatever their ids.
    pub fn key(&self) -> Key {
        // It is stored, and the standard hasher may change with Rust.
        let line =
            |claim: &Entry| format!("{} {} {}", claim.culture.key, claim.statements.len(), claim.wording(0).text);
        Key(Digest::of(self.claims.iter().map(line)).short())
    }

    fn push(&mut self, claim: &Claim, names: &NameResolver) {
        let ((concept, concept_key), (culture, culture_key)) = self.names_of(&claim.assertion, names);
        let sentence = Key::of(spelling_key(&claim.assertion.text));
        let key = |concept: Key, sentence: Key, text: &str| {
            Key::of(((!stands_alone(text)).then_some(concept), culture_key, sentence))
        };
        let mut wordings = vec![(sentence, concept.clone(), claim.assertion.text.as_str())];
        let mut statements = vec![key(concept_key, sentence, &claim.assertion.text)];
        let mut other_concepts = Vec::new();
        for Member { assertion, .. } in &claim.cluster {
            let ((own_concept, own_key), _) = self.names_of(assertion, names);
            let own = Key::of(spelling_key(&assertion.text));
            if own != sentence || own_key != concept_key {
                statements.push(key(own_key, own, &assertion.text));
            }
            other_concepts.extend((own_key != concept_key).then_some(own_key));
            if wordings.len() < WORDINGS && wordings.iter().all(|known| known.0 != own) {
                wordings.push((own, own_concept, &assertion.text));
            }
        }
        self.claims.push(Entry {
            id: claim.id,
            concept,
            concept_key,
            culture,
            culture_key,
            freq: claim.freq,
            from_conversations: claim.from_conversations,
            wordings: wordings.into_iter().map(|(_, concept, text)| (concept, text.into())).collect(),
            sentence,
            statements: statements.into(),
            members: claim.cluster.iter().map(|member| member.id).collect(),
            other_concepts: distinct(other_concepts),
            conflicts: claim.conflicts.as_slice().into(),
        });
    }

    fn names_of(&mut self, assertion: &Assertion, names: &NameResolver) -> ((Rc<str>, Key), (Rc<Culture>, Key)) {
        let concept =
            memoised(&mut self.concepts, &assertion.concept, |name| (name.into(), Key::of_concept(name, names)));
        let culture = memoised(&mut self.cultures, &assertion.culture, |name| {
            let culture = names.gazetteer.resolve(name);
            let key = Key::of_culture(&culture);
            (Rc::new(culture), key)
        });
        (concept, culture)
    }
}

fn memoised<T: Clone>(known: &mut HashMap<String, T>, name: &str, resolve: impl FnOnce(&str) -> T) -> T {
    match known.get(name) {
        Some(found) => found.clone(),
        None => known.entry(name.to_owned()).or_insert(resolve(name)).clone(),
    }
}

fn distinct(mut keys: Vec<Key>) -> Box<[Key]> {
    keys.sort_unstable();
    keys.dedup();
    keys.as_slice().into()
}
