//! Norms as users see them: each groups the occurrences that the judge found to be the same.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use folkways_core::{Basis, Digest, Id, Result};
use serde::Serialize;

use super::{Frame, NormForm, NormOccurrence, NormStatus, Passage, Place, Ratings, Turn};
use crate::tables;

/// One norm. Only `sources` holds anything from a transcript.
#[derive(Debug, Clone, Serialize)]
pub struct Norm {
    pub id: Id,
    pub norm: String,
    pub concept: String,
    pub culture: Option<String>,
    pub forms: BTreeSet<NormForm>,
    pub frame: Option<Frame>,
    pub status: NormStatus,
    /// The passages in which it was found.
    pub freq: u64,
    pub conflicts: Vec<Id>,
    pub models: BTreeSet<String>,
    pub verifier: String,
    pub correctness: Option<f64>,
    pub basis: Option<Basis>,
    /// The verifier's reason for `correctness`. It was shown the norm alone.
    pub explanation: Option<String>,
    pub grounding: Option<f64>,
    pub ratings: Option<Ratings>,
    /// The one that gives its sentence is first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<NormSource>,
}

/// One time that a norm was found, with the lines that it was found in.
#[derive(Debug, Clone, Serialize)]
pub struct NormSource {
    #[serde(skip)]
    pub passage: Digest,
    #[serde(flatten)]
    pub place: Place,
    pub model: String,
    #[serde(flatten)]
    pub occurrence: NormOccurrence,
    pub lines: Vec<Turn>,
}

impl tables::Conversations<'_> {
    /// The norms of every status: the accepted first, and then the most frequent.
    pub fn norms(&self) -> Result<Vec<Norm>> {
        let (wordings, ratings) = (self.norm_wordings()?, self.norm_ratings()?);
        let mut groups = BTreeMap::<(NormStatus, Id), Vec<NormSource>>::new();
        for Passage { digest, model, place, turns, occurrences, .. } in self.passages()? {
            for occurrence in occurrences {
                let judged = wordings.get(&occurrence.wording()).filter(|_| occurrence.status == NormStatus::Accepted);
                let key = (occurrence.status, judged.map_or_else(|| occurrence.wording(), |judged| judged.norm));
                let (place, model, lines) = (place.clone(), model.clone(), turns.clone());
                groups.entry(key).or_default().push(NormSource { passage: digest, place, model, occurrence, lines });
            }
        }
        let accepted: HashSet<Id> =
            groups.keys().filter(|key| key.0 == NormStatus::Accepted).map(|key| key.1).collect();
        let norm = |((status, id), mut sources): ((NormStatus, Id), Vec<NormSource>)| {
            let judged = |source: &NormSource| wordings.get(&source.occurrence.wording());
            sources.sort_by_cached_key(|source| !judged(source).is_some_and(|judged| judged.speaks));
            let opposed = sources.iter().filter_map(judged).flat_map(|judged| judged.conflicts.iter().copied());
            let conflicts =
                opposed.filter(|other| status == NormStatus::Accepted && *other != id && accepted.contains(other));
            let (first, occurrences) = (&sources[0].occurrence, || sources.iter().map(|source| &source.occurrence));
            Norm {
                id,
                norm: first.norm.clone(),
                concept: first.concept.clone(),
                culture: first.culture.clone(),
                forms: occurrences().map(|occurrence| occurrence.form).collect(),
                frame: occurrences().find_map(|occurrence| occurrence.frame.clone()),
                status,
                freq: HashSet::<Digest>::from_iter(sources.iter().map(|source| source.passage)).len() as u64,
                conflicts: BTreeSet::from_iter(conflicts).into_iter().collect(),
                models: sources.iter().map(|source| source.model.clone()).collect(),
                verifier: first.verifier.clone(),
                correctness: first.correctness.as_ref().map(|score| score.confidence),
                basis: first.correctness.as_ref().map(|score| score.basis),
                explanation: first.correctness.as_ref().and_then(|score| score.explanation.clone()),
                grounding: first.grounding.as_ref().map(|grounding| grounding.confidence),
                ratings: ratings.get(&first.wording()).cloned(),
                sources,
            }
        };
        let mut norms: Vec<Norm> = groups.into_iter().map(norm).collect();
        norms.sort_by_cached_key(|norm| (norm.status, Reverse(norm.freq), norm.culture.clone(), norm.norm.clone()));
        Ok(norms)
    }

    pub fn accepted_norms(&self) -> Result<Vec<Norm>> {
        Ok(self.norms()?.into_iter().filter(|norm| norm.status == NormStatus::Accepted).collect())
    }
}

impl Norm {
    /// The ids that its raw assertions have as members of claims.
    pub fn members(&self) -> impl Iterator<Item = Id> {
        self.sources.iter().filter_map(|source| source.occurrence.assertion()).map(|raw| Id::of_member(&raw))
    }
}
