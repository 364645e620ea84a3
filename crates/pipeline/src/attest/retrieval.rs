//! Proposes sentences of the documents for a claim, by their words.

use std::collections::BTreeSet;
use std::sync::Arc;

use folkways_core::text::words;
use folkways_core::{Assertion, CultureKey, Gazetteer, Result};
use folkways_formats::documents::sentences::unmarked;
use folkways_store::attestations::Origin;

use super::index::PassageIndex;
use super::passage::{Passage, terms};
use super::scope::Scope;
use crate::matching::restate::restate;
use crate::verify::neutral;

const PASSAGES: usize = 20;
/// A longer claim is searched by its first words. The NLI model reads no more either.
const MAX_TERMS: usize = 64;

type Terms = BTreeSet<String>;

/// A claim as it is compared with passages.
pub struct Hypothesis {
    /// Without its culture's name, since the passages are that culture's whatever they call it.
    pub text: String,
    pub terms: Terms,
    /// The terms of its names and numbers, which a paraphrase keeps.
    pub particulars: Terms,
    /// Other cultures that it names.
    others: Vec<CultureKey>,
}

/// A sentence that counts for the claim's culture.
pub struct Candidate {
    pub passage: Arc<Passage>,
    pub origin: Origin,
    sentence: usize,
    /// As the NLI model reads it.
    pub premise: String,
    /// Those of the claim's terms that it has.
    pub shared: Terms,
    /// It is about that very culture, and not a part or a whole, so it can contradict.
    pub is_own: bool,
    length: usize,
}

impl Hypothesis {
    pub fn of(assertion: &Assertion, gazetteer: &Gazetteer) -> Self {
        let text = neutral(assertion, &assertion.concept, gazetteer, |_| false);
        let own = Terms::from_iter(terms(&text).into_iter().take(MAX_TERMS));
        let is_particular = |word: &&str| word.starts_with(|c: char| c.is_uppercase() || c.is_numeric());
        let (named, concept) = (words(&text).skip(1).filter(is_particular).flat_map(terms), terms(&assertion.concept));
        // A page need not repeat its own topic.
        let particulars = named.filter(|term| own.contains(term) && !concept.contains(term)).collect();
        let others = gazetteer.mentions(&text).into_iter().map(|(_, culture)| culture.key).collect();
        Self { text, terms: own, particulars, others }
    }

    /// The sentences that share a word with it, the best match first.
    pub fn candidates(
        &self,
        scope: &Scope,
        indexes: &[PassageIndex<'_>],
        gazetteer: &Gazetteer,
    ) -> Result<Vec<Candidate>> {
        let (mut found, words) = (Vec::new(), Vec::from_iter(self.terms.iter().cloned()));
        for index in indexes {
            for passage in index.search(scope, &words, PASSAGES)?.into_iter().map(Arc::new) {
                let Some(file) = index.collection.files.get(&passage.file) else { continue };
                let sentences = 0..passage.sentences.len();
                found.extend(sentences.filter_map(|at| self.candidate(&passage, at, file.origin, scope, gazetteer)));
            }
        }
        // A word that few of them have says more than the topic's own name does.
        let rarity = |term: &String| {
            (1.0 + found.len() as f32 / found.iter().filter(|it| it.shared.contains(term)).count().max(1) as f32).ln()
        };
        let weights = Vec::from_iter(words.iter().map(|term| (term, rarity(term))));
        let weight = |it: &Candidate| {
            weights.iter().filter(|(term, _)| it.shared.contains(*term)).map(|it| it.1).sum::<f32>()
                / (1.0 + 0.03 * it.length as f32)
        };
        found.sort_by(|a, b| weight(b).total_cmp(&weight(a)).then_with(|| a.place().cmp(&b.place())));
        // Crawls repeat pages.
        let mut seen = BTreeSet::new();
        found.retain(|it| seen.insert(it.premise.clone()));
        Ok(found)
    }

    fn candidate(
        &self,
        passage: &Arc<Passage>,
        at: usize,
        origin: Origin,
        scope: &Scope,
        gazetteer: &Gazetteer,
    ) -> Option<Candidate> {
        let sentence = &passage.sentences[at];
        let plain = unmarked(&passage.text[sentence.range.clone()]);
        let own_terms = terms(&plain);
        let shared = Terms::from_iter(own_terms.iter().filter(|term| self.terms.contains(*term)).cloned());
        let meets = |a: &[CultureKey], b: &[CultureKey]| a.iter().any(|key| b.contains(key));
        let names_it = |terms: &[String]| scope.name_terms.iter().all(|term| terms.contains(term));
        let is_own = meets(&sentence.about, &scope.own)
            || meets(&passage.page, &scope.own)
                && (self.others.iter().any(|other| gazetteer.mentions(&plain).iter().any(|it| it.1.key == *other)))
            || passage.page.is_empty()
                && !scope.name_terms.is_empty()
                && (names_it(&own_terms) || sentence.about.is_empty() && names_it(&passage.title_terms()));
        if shared.is_empty() || !(is_own || meets(&sentence.wholes, &scope.own) || meets(&sentence.about, &scope.wider))
        {
            return None;
        }
        let whole = if passage.lacks_subject { format!("People {}.", plain.trim_end_matches('.')) } else { plain };
        let premise = restate(&whole, passage.title.as_deref().unwrap_or("it"), &scope.culture.key, gazetteer);
        Some(Candidate {
            passage: passage.clone(),
            origin,
            sentence: at,
            premise,
            shared,
            is_own,
            length: own_terms.len(),
        })
    }
}

impl Candidate {
    /// Exactly as the document has it.
    pub fn quotation(&self) -> &str {
        &self.passage.text[self.passage.sentences[self.sentence].range.clone()]
    }

    /// A heading or a question asserts nothing alone.
    pub fn asserts(&self) -> bool {
        !self.passage.sentences[self.sentence].is_heading && !self.quotation().ends_with('?')
    }

    pub fn is_in_document_of(&self, other: &Self) -> bool {
        (self.origin, &self.passage.file, self.passage.line) == (other.origin, &other.passage.file, other.passage.line)
    }

    /// Orders sentences as their files do.
    pub fn place(&self) -> (&str, Option<u64>, usize, usize) {
        (&self.passage.file, self.passage.line, self.passage.start, self.sentence)
    }
}
