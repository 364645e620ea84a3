//! Finds distractors: other cultures' claims that none of this culture's claims agree with.
//!
//! Dropping a good distractor costs little, but a true one spoils the question, so any doubt drops it.

use std::collections::{BTreeMap, HashSet};

use folkways_core::{Result, spelling_key};
use rand::seq::SliceRandom;

use super::catalogue::{Catalogue, Choice, Eligibility, Entry};
use super::{Ground, Random};
use crate::matching::pairs::PairScorer;
use crate::matching::weights::WEIGHTS;
use crate::matching::{LocalModels, Probabilities, Statement};

/// Other cultures' claims that are considered for one concept in one culture.
const CANDIDATES: usize = 16;
/// How many candidates may go through NLI for each distractor that is needed.
const NLI_CANDIDATES_PER_OPTION: usize = 4;
/// The most claims of the culture that one candidate is checked against with NLI.
const MAX_NLI_CLAIMS: usize = 4;
/// A summary can leave out what its members say, so the most frequent are compared too.
const MEMBERS: usize = 3;
/// The culture's claims on other concepts are compared too if their word overlap with a candidate reaches this.
const ALIKE_IN_WORDS: f32 = 0.5;
const FROM_OTHER_CONCEPTS: usize = 2;
/// Probability thresholds: to run NLI, to drop a candidate that agrees or is entailed, and to treat two as duplicates.
const NLI_THRESHOLD: f32 = 0.05;
const MAY_AGREE: f32 = 0.15;
const MAY_FOLLOW: f32 = 0.3;
const ALIKE: f32 = 0.5;
/// The NLI model tends to call unrelated sentences contradictions, so this is above the usual threshold for a conflict.
const CONTRADICTS: f32 = 0.75;
/// What this many other cultures say too is probably true of this one as well.
const WIDESPREAD: usize = 2;

pub struct Search<'a> {
    catalogue: &'a Catalogue<'a>,
    answer: &'a Choice<'a>,
    candidates: Vec<Choice<'a>>,
}

/// A sentence that is true, or may be true, of the culture.
struct Known<'a> {
    entry: &'a Entry,
    text: String,
}

impl<'a> Search<'a> {
    pub fn new(catalogue: &'a Catalogue<'a>, answer: &'a Choice<'a>, random: &mut Random) -> Result<Self> {
        let own = catalogue.group(answer.entry);
        let is_usable =
            |entry: &&Entry| entry.eligibility != Eligibility::Hidden && own.is_apart(catalogue.group(entry));
        let mut others: Vec<&Entry> = catalogue.on_concept_of(answer.entry).filter(is_usable).collect();
        others.shuffle(random);
        let choices = others.into_iter().filter_map(|entry| catalogue.choice(entry).transpose());
        Ok(Self { catalogue, answer, candidates: choices.take(CANDIDATES).collect::<Result<_>>()? })
    }

    pub fn candidates(&self) -> usize {
        self.candidates.len()
    }

    /// The candidates that pass, without duplicates. It stops once `needed` of them are contradicted.
    pub fn wrong_options(self, needed: usize, models: &mut LocalModels<'_>) -> Result<Vec<(Choice<'a>, Ground)>> {
        let known = self.known()?;
        let texts = self.candidates.iter().map(|choice| &choice.text).chain(known.iter().map(|known| &known.text));
        let (about, gazetteer) = (&self.answer.about, self.catalogue.gazetteer());
        let culture = gazetteer.resolve(&about.culture).key;
        let statements =
            Vec::from_iter(texts.map(|text| (Statement { concept: &about.concept, text, freq: 1 }, &culture)));
        let (scorer, count) = (&PairScorer::new(&statements, gazetteer, models)?, self.candidates.len());

        // Check the closest first: they say either the same or, at best, the opposite.
        let mut cases = Vec::from_iter((0..count).map(|at| (at, nearest(scorer, at, &known, count))));
        let closeness = |near: &[(usize, f32)]| near.first().map_or(0.0, |near| near.1);
        cases.sort_by(|a, b| closeness(&b.1).total_cmp(&closeness(&a.1)));
        let (mut passed, mut read) = (Vec::<(usize, Ground)>::new(), 0);
        for (at, near) in cases {
            if passed.iter().filter(|passed| passed.1 == Ground::Contradicted).count() == needed {
                break;
            }
            let is_said = |other: usize| spelling_key(scorer.text(other)) == spelling_key(scorer.text(at));
            let is_too_much =
                near.len() > MAX_NLI_CLAIMS || !near.is_empty() && read == NLI_CANDIDATES_PER_OPTION * needed;
            if is_too_much
                || (count..statements.len()).any(is_said)
                || passed.iter().any(|other| are_alike(scorer, at, other.0))
            {
                continue;
            }
            read += usize::from(!near.is_empty());
            let near = Vec::from_iter(near.iter().map(|&(other, _)| (other, known[other - count].entry)));
            let ground = self.check_with_nli(scorer, at, &near, models)?;
            passed.extend(
                ground
                    .filter(|&ground| ground == Ground::Contradicted || !self.is_widespread(scorer, at))
                    .map(|ground| (at, ground)),
            );
        }
        let grounds: BTreeMap<usize, Ground> = passed.into_iter().collect();
        Ok(self
            .candidates
            .into_iter()
            .enumerate()
            .filter_map(|(at, choice)| Some((choice, *grounds.get(&at)?)))
            .collect())
    }

    /// The claims on this concept about the culture, its parents and its children, and its similar claims on other
    /// concepts.
    fn known(&self) -> Result<Vec<Known<'a>>> {
        let (catalogue, own) = (self.catalogue, self.answer.entry);
        let is_nested = |entry: &&Entry| catalogue.group(own).is_nested(catalogue.group(entry));
        let mut entries: Vec<&Entry> = catalogue.on_concept_of(own).filter(is_nested).collect();
        for candidate in &self.candidates {
            let elsewhere = catalogue.in_culture_of(own).filter(|entry| entry.concept != own.concept);
            let alike = elsewhere.map(|entry| (entry.words.overlap(candidate.entry.words), entry));
            let mut alike = Vec::from_iter(alike.filter(|alike| alike.0 >= ALIKE_IN_WORDS));
            alike.sort_by(|a, b| b.0.total_cmp(&a.0));
            entries.extend(alike.into_iter().take(FROM_OTHER_CONCEPTS).map(|alike| alike.1));
        }
        let (mut known, mut seen) = (Vec::new(), HashSet::new());
        for entry in entries.into_iter().filter(|entry| seen.insert(entry.id)) {
            let claim = catalogue.claim(entry)?;
            let members = claim.cluster.iter().map(|member| &member.assertion);
            let members = members.filter(|member| member.text != claim.assertion.text);
            let wordings =
                [&claim.assertion].into_iter().chain(members.take(if entry.group == own.group { MEMBERS } else { 0 }));
            known.extend(wordings.map(|said| Known { entry, text: catalogue.neutral(said, entry) }));
        }
        Ok(known)
    }

    /// Why the candidate at `at` is wrong. `None` if it may agree with one of `near`.
    fn check_with_nli(
        &self,
        scorer: &PairScorer,
        at: usize,
        near: &[(usize, &Entry)],
        models: &mut LocalModels<'_>,
    ) -> Result<Option<Ground>> {
        let mut ground = Ground::Unattested;
        for &(other, entry) in near {
            let [[forward, backward]] = scorer.read(&[(at, other)], models)?[..] else { return Ok(None) };
            let Probabilities { same, opposed } =
                WEIGHTS.read.predict(&scorer.features_with_nli((at, other), [forward, backward]));
            let follows = forward[1].max(backward[1]).exp();
            let is_reverse = scorer.are_plain_opposites((at, other));
            if !is_reverse && (same >= MAY_AGREE || follows >= MAY_FOLLOW) {
                return Ok(None);
            }
            if is_reverse || opposed >= WEIGHTS.thresholds.conflict {
                match entry.eligibility {
                    // The opposite of a claim that is in doubt may well be true.
                    Eligibility::Contested if entry.group == self.answer.entry.group => return Ok(None),
                    Eligibility::Answer
                        if entry.group == self.answer.entry.group && (is_reverse || opposed >= CONTRADICTS) =>
                    {
                        ground = Ground::Contradicted
                    }
                    _ => {}
                }
            }
        }
        Ok(Some(ground))
    }

    fn is_widespread(&self, scorer: &PairScorer, at: usize) -> bool {
        let alike = self.candidates.iter().enumerate().filter(|&(other, _)| are_alike(scorer, at, other));
        let groups: HashSet<usize> = alike.map(|(_, choice)| choice.entry.group).collect();
        groups.len() > WIDESPREAD
    }
}

fn without_nli(scorer: &PairScorer, a: usize, b: usize) -> Probabilities {
    WEIGHTS.unread.predict(&scorer.features_without_nli((a, b)))
}

fn are_alike(scorer: &PairScorer, a: usize, b: usize) -> bool {
    scorer.text(a) == scorer.text(b) || without_nli(scorer, a, b).same >= ALIKE && !scorer.has_opposite_polarity((a, b))
}

/// For each known claim that may be related to the candidate at `at`: its closest wording and the probability,
/// likeliest first.
fn nearest(scorer: &PairScorer, at: usize, known: &[Known<'_>], first: usize) -> Vec<(usize, f32)> {
    let mut by_claim = BTreeMap::new();
    for (known, other) in known.iter().zip(first..) {
        let probability = without_nli(scorer, at, other).related();
        if probability >= NLI_THRESHOLD
            && by_claim.get(&known.entry.id).is_none_or(|&(_, best): &(usize, f32)| probability > best)
        {
            by_claim.insert(known.entry.id, (other, probability));
        }
    }
    let mut near: Vec<(usize, f32)> = by_claim.into_values().collect();
    near.sort_by(|a, b| b.1.total_cmp(&a.1));
    near
}
