//! The questions that a dataset's crawl asked, and the claims that each reply supports.

use std::collections::{BTreeMap, HashMap};

use folkways_core::{Control, NameResolver, Result};
use folkways_store::Store;

use super::outcome::Asked;
use super::side::{Entry, Key, Side};

/// A question's subject. It is equal in two datasets that spell its names differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub concept: Option<Key>,
    pub culture: Option<Key>,
}

/// The indices of the claims that one reply said, sorted and distinct.
pub type Reply = Vec<usize>;

pub struct Questions {
    /// Oldest first.
    pub replies: BTreeMap<Question, Vec<Reply>>,
    /// For each claim, the questions that it answered.
    sources: Vec<Vec<Question>>,
    /// The other dataset asked all of these too, as when a refresh repeats a sample of its questions.
    is_repeat: bool,
}

impl Questions {
    pub fn of_both(
        stores: [&Store; 2],
        sides: &[Side; 2],
        names: &NameResolver,
        control: &Control,
    ) -> Result<[Self; 2]> {
        let [old, new] = [0, 1].map(|side| Self::read(stores[side], &sides[side], names, control));
        let (old, mut new) = (old?, new?);
        new.is_repeat = new.replies.keys().all(|question| old.replies.contains_key(question));
        Ok([old, new])
    }

    /// Skips replies that are not consolidated yet, since they are in no claim.
    fn read(store: &Store, side: &Side, names: &NameResolver, control: &Control) -> Result<Self> {
        let claims = side.claims.iter().enumerate();
        let claim_of: HashMap<_, _> =
            claims.flat_map(|(at, claim)| claim.members.iter().map(move |&id| (id, at))).collect();
        let mut questions =
            Self { replies: BTreeMap::new(), sources: vec![Vec::new(); side.claims.len()], is_repeat: false };
        store.raw().each_sample(|sample| {
            let question = Question {
                concept: sample.concept.map(|name| Key::of_concept(&name, names)),
                culture: sample.culture.map(|name| Key::of_culture(&names.gazetteer.resolve(&name))),
            };
            if let Some(said) = sample.said.iter().map(|id| claim_of.get(id).copied()).collect() {
                questions.add(question, said);
            }
            Ok(control.check()?)
        })?;
        Ok(questions)
    }

    fn add(&mut self, question: Question, mut said: Reply) {
        said.sort_unstable();
        said.dedup();
        for &claim in &said {
            if !self.sources[claim].contains(&question) {
                self.sources[claim].push(question);
            }
        }
        self.replies.entry(question).or_default().push(said);
    }

    /// Whether `other` asked a question that gave this side's claim `at`, or one on its concept or its culture.
    pub fn asked_in(&self, other: &Self, at: usize, claim: &Entry) -> Asked {
        if other.replies.is_empty() {
            return Asked::Unknown;
        }
        if claim.from_conversations == claim.freq {
            // No question of a crawl gave it.
            return Asked::Never;
        }
        let culture = Some(claim.culture_key);
        let concepts = claim.other_concepts.iter().chain([&claim.concept_key]).map(|&concept| Some(concept));
        let on_concepts = concepts.flat_map(|concept| [None, culture].map(|culture| Question { concept, culture }));
        // In a sampled refresh, only the question that gave the claim counts. One on "Japan" need not repeat what one
        // on "tea" gave.
        let is_sampled = other.is_repeat && !self.sources[at].is_empty();
        let related = on_concepts.chain([Question { concept: None, culture }]).filter(|_| !is_sampled);
        let mut fitting = related.chain(self.sources[at].iter().copied());
        if fitting.any(|question| other.replies.contains_key(&question)) { Asked::NotSaid } else { Asked::Never }
    }
}
