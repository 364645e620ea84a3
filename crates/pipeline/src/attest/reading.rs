//! Has the NLI model read the likeliest sentences for each claim, and scores what it finds.
//!
//! The two sentences nearest in meaning are read alone. If neither supports the claim, the first is read again with
//! the sentences of its document that hold the claim's other words. That is three readings at most.

use std::collections::BTreeSet;

use folkways_core::{Result, Stance, spelling_key};
use folkways_queue::Reader;
use folkways_store::attestations::{Judged, PassageFinding};

use super::retrieval::{Candidate, Hypothesis};
use crate::matching::{LocalModels, is_english};

pub const MAX_READINGS: u64 = 3;
/// Raise it when retrieval or scoring changes, so that claims are checked again.
pub const VERSION: &str = "2";
/// A passage is cited from this score.
pub const CITED: f64 = 0.5;
/// A chat model decides between these.
const DOUBTFUL: std::ops::Range<f64> = 0.1..0.7;

const EMBEDDED: usize = 12;
/// A sentence that is further than this in meaning, and has under half of the claim's words, is not read.
const LEAST_COSINE: f64 = 0.55;
const MOST_JOINED: usize = 4;
/// With the claim, about as much as the NLI model reads.
const JOINED_BYTES: usize = 900;
/// The log-odds that stand for a reading which was not worth making.
const UNREAD: f64 = -8.0;

/// One or more sentences of a document, set against a claim.
struct Evidence<'a> {
    claim: &'a Hypothesis,
    sentences: Vec<&'a Candidate>,
    /// That of the sentence nearest in meaning.
    cosine: f64,
    /// The NLI model's log-odds.
    entailment: f64,
    contradiction: f64,
}

impl<'a> Evidence<'a> {
    fn unread(claim: &'a Hypothesis, sentences: Vec<&'a Candidate>, cosine: f64) -> Self {
        Self { claim, sentences, cosine, entailment: UNREAD, contradiction: UNREAD }
    }

    fn shared(&self) -> BTreeSet<&'a String> {
        self.sentences.iter().flat_map(|sentence| &sentence.shared).collect()
    }

    fn coverage(&self) -> f64 {
        self.shared().len() as f64 / self.claim.terms.len().max(1) as f64
    }

    fn premise(&self) -> String {
        Vec::from_iter(self.sentences.iter().map(|sentence| sentence.premise.as_str())).join(" ")
    }

    fn is_copy(&self) -> bool {
        spelling_key(&self.premise()) == spelling_key(&self.claim.text)
    }

    fn is_worth_reading(&self) -> bool {
        let is_near = self.coverage() >= 0.5 || self.sentences.len() == 1 && self.cosine >= LEAST_COSINE;
        is_near && !self.is_copy() && is_english(&self.claim.text)
    }

    /// A logistic model, whose weights docs/benchmarks.md explains.
    fn support(&self) -> f64 {
        let shared = self.shared();
        let missing = self.claim.particulars.iter().filter(|term| !shared.contains(term)).count().min(2) as f64;
        let odds = 0.3 * self.entailment + 2.8 * self.cosine + 1.7 * self.coverage() - 0.8 * missing - 2.05;
        if self.is_copy() { 1.0 } else { logistic(odds) }
    }

    /// The NLI model calls sentences on different things contradictions, so it counts only for near ones.
    fn opposition(&self) -> f64 {
        match self.sentences[..] {
            [only] if only.is_own => logistic(0.42 * self.contradiction + 6.0 * self.cosine - 6.5),
            _ => 0.0,
        }
    }

    /// This with the sentences of its document that add most of the claim's words, if any does.
    fn joined(&self, candidates: &'a [Candidate]) -> Option<Self> {
        let mut joined = Self::unread(self.claim, self.sentences.clone(), self.cosine);
        while joined.sentences.len() < MOST_JOINED {
            let (shared, room) = (joined.shared(), JOINED_BYTES.saturating_sub(joined.premise().len()));
            let gain = |other: &Candidate| other.shared.iter().filter(|term| !shared.contains(term)).count();
            let others =
                candidates.iter().filter(|it| it.is_in_document_of(self.sentences[0]) && it.premise.len() < room);
            // The last of equals wins, and the best are first.
            let Some(next) = others.rev().max_by_key(|it| gain(it)).filter(|it| gain(it) > 0) else { break };
            joined.sentences.push(next);
        }
        joined.sentences.sort_by_key(|sentence| sentence.place());
        (joined.sentences.len() > 1).then_some(joined)
    }

    fn findings(&self) -> Vec<PassageFinding> {
        let (support, contradiction) = (self.support(), self.opposition());
        let stance = match support.max(contradiction) {
            score if score < CITED => None,
            score => Some(if score == support { Stance::Supports } else { Stance::Contradicts }),
        };
        let is_doubtful = self.sentences.len() == 1 && DOUBTFUL.contains(&support.max(contradiction));
        if stance.is_none() && !is_doubtful {
            return vec![PassageFinding::score_only(Some(self.sentences[0].origin), support)];
        }
        let finding = |sentence: &&Candidate| PassageFinding {
            origin: Some(sentence.origin),
            document: sentence.passage.document(),
            passage: sentence.quotation().into(),
            support,
            contradiction,
            stance,
            judged: if is_doubtful { Judged::Doubtfully } else { Judged::Surely },
        };
        // A heading or a question helps the reading, and is no source.
        self.sentences.iter().filter(|sentence| sentence.asserts()).map(finding).collect()
    }
}

fn logistic(odds: f64) -> f64 {
    (1e6 / (1.0 + (-odds).exp())).round() / 1e6
}

/// The findings for each claim, given its candidates.
pub fn findings(
    claims: &[(Hypothesis, Vec<Candidate>)],
    models: &mut LocalModels<'_>,
) -> Result<Vec<Vec<PassageFinding>>> {
    let mut evidence = nearest(claims, models)?;
    read(evidence.iter_mut().flatten(), models)?;
    let mut joined = Vec::from_iter(evidence.iter().zip(claims).map(|(own, (_, candidates))| {
        own.first().filter(|_| own.iter().all(|it| it.support().max(it.opposition()) < CITED))?.joined(candidates)
    }));
    read(joined.iter_mut().flatten(), models)?;
    Ok(evidence
        .iter()
        .zip(&joined)
        .map(|(own, joined)| own.iter().chain(joined).flat_map(Evidence::findings).collect())
        .collect())
}

fn nearest<'a>(
    claims: &'a [(Hypothesis, Vec<Candidate>)],
    models: &mut LocalModels<'_>,
) -> Result<Vec<Vec<Evidence<'a>>>> {
    let shortlist = |candidates: &'a Vec<Candidate>| candidates.iter().filter(|it| it.asserts()).take(EMBEDDED);
    let texts = claims.iter().filter(|claim| !claim.1.is_empty()).flat_map(|(claim, candidates)| {
        shortlist(candidates).map(|it| it.premise.as_str()).chain([claim.text.as_str()])
    });
    let texts = Vec::from_iter(BTreeSet::from_iter(texts));
    let vectors = models.embed_uncached(&texts)?;
    let vector = |text: &str| vectors.row(texts.partition_point(|other| *other < text));
    let best = |(claim, candidates): &'a (Hypothesis, Vec<Candidate>)| {
        let evidence =
            |it: &'a Candidate| Evidence::unread(claim, vec![it], vector(&it.premise).dot(&vector(&claim.text)).into());
        let (mut all, rank) =
            (Vec::from_iter(shortlist(candidates).map(evidence)), |it: &Evidence<'_>| it.cosine + it.coverage() / 3.0);
        all.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        all.truncate(2);
        all
    };
    Ok(claims.iter().map(best).collect())
}

fn read<'a: 'b, 'b>(evidence: impl Iterator<Item = &'b mut Evidence<'a>>, models: &mut LocalModels<'_>) -> Result<()> {
    let due = Vec::from_iter(evidence.filter(|it| it.is_worth_reading()).map(|it| (it.premise(), it)));
    let pairs = Vec::from_iter(due.iter().map(|(premise, it)| (premise.as_str(), it.claim.text.as_str())));
    let readings = models.read_with(Reader::Sources, &pairs)?;
    for ((_, evidence), logs) in due.into_iter().zip(readings) {
        let [contradiction, entailment, neutral] = logs.map(|log| f64::from(log).exp());
        evidence.entailment = (entailment / (contradiction + neutral)).ln().clamp(UNREAD, -UNREAD);
        evidence.contradiction = (contradiction / (entailment + neutral)).ln().clamp(UNREAD, -UNREAD);
    }
    Ok(())
}
