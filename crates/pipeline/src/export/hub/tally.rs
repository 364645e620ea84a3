//! Counts over the claims that are exported.

use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Assertion, Claim, Culture, Flag, Gazetteer, Id, ReviewState, Scores};

use crate::attest::AttestedTally;
use crate::export::tables::Provenance;

type Score = (&'static str, fn(&Scores) -> Option<f64>);

pub const SCORES: [Score; 4] = [
    ("confidence", |scores| scores.confidence),
    ("correctness", |scores| scores.correctness),
    ("agreement", |scores| scores.agreement),
    ("specificity", |scores| scores.specificity),
];

#[derive(Default)]
pub struct Tally {
    pub claims: u64,
    pub occurrences: u64,
    pub said_once: u64,
    pub in_conflict: u64,
    pub flagged: u64,
    /// Those that neither a person nor the stereotype check has read.
    pub unscreened: u64,
    /// Those whose verdicts were all given on another sentence.
    pub reviewed_earlier: u64,
    pub from_conversations: u64,
    pub concepts: HashSet<String>,
    pub models: BTreeMap<String, u64>,
    pub provenance: BTreeMap<Provenance, u64>,
    pub review: BTreeMap<ReviewState, u64>,
    /// For each verifier, how many claims have each of [`SCORES`], and their sum.
    pub verifiers: BTreeMap<String, [(u64, f64); SCORES.len()]>,
    pub attested: AttestedTally,
    /// How often each is cited.
    pub documents: BTreeMap<String, u64>,
    /// For each spelling of a culture: its number of claims, and its most frequent uncontested claim.
    cultures: HashMap<String, (u64, Option<Example>)>,
}

pub type Example = (u64, Assertion);

pub struct Covered<'a> {
    pub culture: Culture,
    pub claims: u64,
    pub example: Option<&'a Example>,
}

impl Tally {
    pub fn add(&mut self, claim: &Claim, screened_wording: Option<Id>) {
        self.claims += 1;
        let is_screened = screened_wording == Some(Id::of_member(&claim.assertion))
            || claim.flags.contains(&Flag::Stereotype)
            || Provenance::of(claim) == Provenance::PersonChecked;
        self.unscreened += u64::from(!is_screened);
        self.reviewed_earlier += u64::from(claim.review.as_ref().is_some_and(|review| review.outdated));
        self.occurrences += claim.freq;
        self.said_once += u64::from(claim.freq == 1);
        self.in_conflict += u64::from(!claim.conflicts.is_empty());
        self.flagged += u64::from(claim.flags.contains(&Flag::Stereotype));
        self.from_conversations += u64::from(claim.from_conversations > 0);
        self.concepts.insert(claim.assertion.concept.clone());
        claim.models.iter().for_each(|model| *self.models.entry(model.clone()).or_default() += 1);
        *self.provenance.entry(Provenance::of(claim)).or_default() += 1;
        *self.review.entry(claim.review_state()).or_default() += 1;
        self.attested.add(claim);
        claim.sources.iter().for_each(|source| *self.documents.entry(source.document.clone()).or_default() += 1);
        if let Some(scores) = claim.scores.as_ref().filter(|scores| SCORES.iter().any(|it| it.1(scores).is_some())) {
            for ((count, sum), (_, read)) in
                self.verifiers.entry(scores.verifier.clone()).or_default().iter_mut().zip(SCORES)
            {
                *count += u64::from(read(scores).is_some());
                *sum += read(scores).unwrap_or(0.0);
            }
        }
        let (claims, example) = self.cultures.entry(claim.assertion.culture.clone()).or_default();
        *claims += 1;
        let is_plain =
            claim.flags.is_empty() && claim.conflicts.is_empty() && claim.review_state() <= ReviewState::Accepted;
        if is_plain && example.as_ref().is_none_or(|best| claim.freq > best.0) {
            *example = Some((claim.freq, claim.assertion.clone()));
        }
    }

    /// Each culture with all its spellings together, the most covered first.
    pub fn cultures(&self, gazetteer: &Gazetteer) -> Vec<Covered<'_>> {
        let mut by_key = BTreeMap::new();
        for (name, (claims, example)) in BTreeMap::from_iter(&self.cultures) {
            let culture = gazetteer.resolve(name);
            let covered = by_key.entry(culture.key.clone()).or_insert(Covered { culture, claims: 0, example: None });
            covered.claims += claims;
            covered.example = covered.example.max(example.as_ref());
        }
        let mut cultures: Vec<Covered<'_>> = by_key.into_values().collect();
        cultures.sort_by_key(|covered| std::cmp::Reverse(covered.claims));
        cultures
    }
}
