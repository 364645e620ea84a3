//! Retrieves the stored norms and claims that are relevant to a chunk.

use std::collections::HashSet;
use std::path::Path;

use folkways_core::english::{LEXICON, tokens};
use folkways_core::{Control, Culture, Gazetteer, Id, Result, spelling_key};
use folkways_pipeline::matching::{Encoders, LocalModels};
use folkways_pipeline::search::{Engine, Query};
use folkways_settings::{ClaimFilter, Settings};
use folkways_store::Store;
use ndarray::Array2;
use serde::Serialize;

use super::chunk::Chunk;

/// English has a function word in every two or three words. Other languages match only a few by accident.
const WORDS_TO_A_GRAMMAR_WORD: usize = 5;

/// A norm to check against.
#[derive(Debug, Clone, Serialize)]
pub struct Rule {
    pub norm: String,
    pub culture: Option<String>,
    pub source: RuleSource,
    /// The norm's or the claim's.
    pub id: Option<Id>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RuleSource {
    Given,
    Norm,
    Claim,
}

pub struct Retriever<'a> {
    pub top: usize,
    /// The norms that are in no claim. The rest are retrieved as claims, to which flags and review apply.
    norms: Vec<(Rule, Option<Culture>)>,
    embeddings: Option<Array2<f32>>,
    models: LocalModels<'a>,
    claims: Option<Engine>,
    filter: &'a ClaimFilter,
    gazetteer: &'a Gazetteer,
}

/// What retrieval reads from.
pub struct RetrievalSources<'a> {
    pub folder: &'a Path,
    pub store: &'a Store,
    pub models: LocalModels<'a>,
    pub settings: &'a Settings,
    pub control: &'a Control,
}

impl<'a> Retriever<'a> {
    pub fn open(
        sources: RetrievalSources<'a>,
        top: usize,
        filter: &'a ClaimFilter,
        gazetteer: &'a Gazetteer,
    ) -> Result<Self> {
        let RetrievalSources { folder, store, models, settings, control } = sources;
        let in_claims = store.conversations().consolidated_norms()?;
        let loose = store
            .conversations()
            .accepted_norms()?
            .into_iter()
            .filter(|norm| !norm.members().any(|id| in_claims.contains(&id)));
        let norms = loose.map(|norm| {
            let culture = norm.culture.as_deref().map(|name| gazetteer.resolve(name));
            (Rule { norm: norm.norm, culture: norm.culture, source: RuleSource::Norm, id: Some(norm.id) }, culture)
        });
        let claims = store
            .raw()
            .has_claims()?
            .then(|| Engine::open(folder, settings, gazetteer.clone(), control))
            .transpose()?;
        claims.iter().try_for_each(Engine::complete_index)?;
        Ok(Self { top, norms: norms.collect(), embeddings: None, models, claims, filter, gazetteer })
    }

    /// Whether the chunk must be summarised in English, which is all that the embedder reads.
    pub fn needs_english(&self, chunk: Chunk<'_>) -> bool {
        let words = tokens(&words_of(chunk));
        let grammar = words.iter().filter(|word| LEXICON.grammar.has(word)).count();
        (self.claims.is_some() || self.norms.len() > self.top) && grammar * WORDS_TO_A_GRAMMAR_WORD < words.len()
    }

    /// Norms and claims in turn, the nearest to `text` first. A culture's own apply only to those within it.
    pub fn find(&mut self, chunk: Chunk<'_>, text: &str) -> Result<Vec<Rule>> {
        let cultures = Vec::from_iter(chunk.cultures(self.gazetteer).into_keys());
        let mut lists = [self.norms(text, &cultures)?.into_iter(), self.claims(text, cultures)?.into_iter()];
        let in_turn = (0..2 * self.top).filter_map(|at| lists[at % 2].next());
        let mut seen = HashSet::new();
        Ok(in_turn
            .filter(|rule| seen.insert((spelling_key(&rule.norm), rule.culture.clone())))
            .take(self.top)
            .collect())
    }

    fn norms(&mut self, text: &str, cultures: &[String]) -> Result<Vec<Rule>> {
        let cultures = Vec::from_iter(cultures.iter().map(|name| self.gazetteer.resolve(name)));
        let applies =
            |of: &Culture| cultures.is_empty() || cultures.iter().any(|it| self.gazetteer.is_within(it, &of.key));
        let mut places =
            Vec::from_iter((0..self.norms.len()).filter(|&at| self.norms[at].1.as_ref().is_none_or(applies)));
        if places.len() > self.top || self.claims.is_some() && places.len() > self.top.div_ceil(2) {
            let embeddings = match &mut self.embeddings {
                Some(embeddings) => embeddings,
                none => {
                    none.insert(self.models.embed(&Vec::from_iter(self.norms.iter().map(|it| it.0.norm.as_str())))?)
                }
            };
            let similarity = embeddings.dot(&self.models.embed(&[text])?.row(0));
            places.sort_by(|&a, &b| similarity[b].total_cmp(&similarity[a]));
        }
        Ok(places.into_iter().take(self.top).map(|at| self.norms[at].0.clone()).collect())
    }

    fn claims(&self, text: &str, cultures: Vec<String>) -> Result<Vec<Rule>> {
        let Some(engine) = &self.claims else { return Ok(Vec::new()) };
        let query = Query { cultures, top: self.top, filter: self.filter.clone(), is_talk: true, ..Query::new(text) };
        let rules = engine.search(&query, None)?.hits.into_iter().map(|hit| Rule {
            norm: hit.claim.assertion.text,
            culture: Some(hit.claim.assertion.culture),
            source: RuleSource::Claim,
            id: Some(hit.claim.id),
        });
        Ok(rules.collect())
    }
}

/// What is said, without who says it, so that a name suggests no culture.
pub fn words_of(chunk: Chunk<'_>) -> String {
    Vec::from_iter(chunk.turns.iter().map(|turn| turn.text.as_str())).join(" ")
}
