//! Hears cases: vectors propose pairs of an old and a new claim, and the NLI model reads the ones that are in doubt.

use std::collections::BTreeSet;
use std::ops::Range;

use ndarray::{Array2, Axis, Slice};

use super::super::side::Side;
use super::DiffJudge;
use super::cases::Case;
use super::links::{NEW, OLD};
use super::odds::Finding;
use crate::consolidate::neighbours::across;
use crate::consolidate::pairs::{Pair, Prepared, prepare};
use crate::consolidate::restate::restate;
use crate::consolidate::topic::{Meaning, Statement, Topic};
use crate::consolidate::weights::{Chances, WEIGHTS};
use crate::knowledge::Gazetteer;

/// In each round a claim may have one pair read, in both directions.
const ROUNDS: usize = 3;
/// How many of the other side's claims each claim is weighed against.
const CANDIDATES: usize = 5;
/// Which wordings of two claims are read against each other, as far as they have them.
const WITNESSES: [(usize, usize); 7] = [(0, 0), (1, 1), (2, 2), (0, 1), (1, 0), (0, 2), (2, 0)];
const MOST_WITNESSES: usize = 3;
/// A pair is not read if it has less chance than this of changing anything.
const WORTH_READING: f32 = 0.04;
/// A claim with this chance of having found its match asks for no more readings.
const SETTLED: f32 = 0.85;

const SAME: Chances = Chances { same: 1.0, opposed: 0.0 };
const OPPOSED: Chances = Chances { same: 0.0, opposed: 1.0 };

/// What the judge makes of the likeliest pairs of each case.
pub fn hear<M: Meaning>(
    cases: &[&Case],
    sides: [&Side; 2],
    judge: DiffJudge,
    gazetteer: &Gazetteer,
    meaning: &mut M,
) -> Result<Vec<Finding>, M::Error> {
    let texts = Vec::from_iter(cases.iter().map(|case| statements(case, sides, gazetteer)));
    let topics = cases.iter().zip(&texts).map(|(case, texts)| {
        let first = &sides[OLD].claims[case.claims[OLD][0]];
        let statements = texts.iter().map(|text| Statement { text, freq: 1 }).collect();
        Topic { concept: &first.concept, culture: &first.culture.name, statements }
    });
    let prepared = prepare(&Vec::from_iter(topics), gazetteer, meaning)?;
    let mut trials = Vec::from_iter(cases.iter().zip(&prepared).map(|(case, topic)| Trial::new(case, sides, topic)));
    match judge {
        DiffJudge::None => trials.iter_mut().for_each(Trial::judge_by_vectors),
        DiffJudge::Local => (0..ROUNDS).try_for_each(|_| read_one_round(&mut trials, meaning))?,
    }
    Ok(trials.iter().flat_map(Trial::findings).collect())
}

/// The wordings of a case's old claims and then of its new ones.
fn statements(case: &Case, sides: [&Side; 2], gazetteer: &Gazetteer) -> Vec<String> {
    let claims =
        [OLD, NEW].into_iter().flat_map(|side| case.claims[side].iter().map(move |&at| &sides[side].claims[at]));
    let wordings = claims.flat_map(|claim| claim.wordings.iter().map(move |text| (claim, text)));
    wordings
        .map(|(claim, text)| match case.is_one_topic() {
            // A fragment keeps its own subject, or "Common." would be one claim whatever it is about.
            false => restate(text, &claim.concept, &claim.culture.key, gazetteer),
            true => text.to_string(),
        })
        .collect()
}

fn read_one_round<M: Meaning>(trials: &mut [Trial<'_>], meaning: &mut M) -> Result<(), M::Error> {
    let asked = Vec::from_iter(trials.iter().map(Trial::ask));
    let mut texts = Vec::new();
    for (trial, candidates) in trials.iter().zip(&asked) {
        let topic = trial.topic;
        for &(old, new) in candidates.iter().filter_map(|&at| trial.candidates[at].unread.last()) {
            let (old, new) = (topic.texts[old].as_str(), topic.texts[new].as_str());
            texts.extend([(old, new), (new, old)]);
        }
    }
    let readings = meaning.readings(&texts)?;
    let mut both_ways = readings.as_chunks::<2>().0.iter().copied();
    for (trial, candidates) in trials.iter_mut().zip(asked) {
        candidates.into_iter().zip(&mut both_ways).for_each(|(candidate, both)| trial.record(candidate, both));
    }
    Ok(())
}

/// An old and a new claim that may agree or conflict.
struct Candidate {
    /// Positions among the case's old and new claims.
    ends: [usize; 2],
    /// The chance that they are related, by vectors and words.
    promise: f32,
    /// Pairs of their wordings, the next to be read last.
    unread: Vec<Pair>,
    votes: Vec<Chances>,
}

impl Candidate {
    fn chances(&self) -> Chances {
        let mean =
            |chance: fn(&Chances) -> f32| self.votes.iter().map(chance).sum::<f32>() / self.votes.len().max(1) as f32;
        Chances { same: mean(|vote| vote.same), opposed: mean(|vote| vote.opposed) }
    }

    /// The chance that one more reading changes what is made of the pair.
    fn doubt(&self) -> f32 {
        let chances = self.chances();
        match (self.unread.is_empty(), self.votes.is_empty()) {
            (true, _) => 0.0,
            (false, true) => self.promise,
            (false, false) => 1.0 - chances.same.max(chances.opposed).max(1.0 - chances.related()),
        }
    }
}

struct Trial<'a> {
    case: &'a Case,
    topic: &'a Prepared,
    candidates: Vec<Candidate>,
}

impl<'a> Trial<'a> {
    fn new(case: &'a Case, sides: [&Side; 2], topic: &'a Prepared) -> Self {
        let mut end = 0;
        let spans: [Vec<Range<usize>>; 2] = [OLD, NEW].map(|side| {
            let span = |&at: &usize| {
                let start = end;
                end += sides[side].claims[at].wordings.len();
                start..end
            };
            case.claims[side].iter().map(span).collect()
        });
        let [old, new] = spans.each_ref().map(|spans| centres(topic, spans));
        let candidate = |(old, new): (usize, usize)| {
            let pair = |(a, b)| spans[OLD][old].clone().nth(a).zip(spans[NEW][new].clone().nth(b));
            let mut unread = Vec::from_iter(WITNESSES.into_iter().filter_map(pair).take(MOST_WITNESSES));
            unread.reverse();
            let promise = unread.iter().map(|&pair| by_vectors(topic, pair).related()).fold(0.0, f32::max);
            let mut candidate = Candidate { ends: [old, new], promise, unread, votes: Vec::new() };
            // Without their culture's name, two sentences may be one.
            if case.is_one_topic() && candidate.unread.iter().any(|&(a, b)| topic.texts[a] == topic.texts[b]) {
                (candidate.unread, candidate.votes) = (Vec::new(), vec![SAME]);
            }
            candidate
        };
        let candidates = across(old.view(), new.view(), CANDIDATES, f32::MIN).into_iter().map(candidate).collect();
        Self { case, topic, candidates }
    }

    /// As consolidation's `none` judge does, it takes no swapped word for a synonym and finds only plain opposites.
    fn judge_by_vectors(&mut self) {
        let topic = self.topic;
        let vote = |pair: Pair| {
            let (old, new) = (&topic.gists[pair.0], &topic.gists[pair.1]);
            let same = by_vectors(topic, pair).same;
            if old.plainly_opposes(new) {
                OPPOSED
            } else if topic.guarded(pair) || old.swaps_one_word(new) {
                Chances::default()
            } else {
                Chances { same, opposed: 0.0 }
            }
        };
        self.candidates.iter_mut().for_each(|candidate| candidate.votes.extend(candidate.unread.drain(..).map(vote)));
    }

    /// The candidates to read next: for each claim that has not found its match, the one that is most in doubt.
    fn ask(&self) -> BTreeSet<usize> {
        let least = WORTH_READING / self.case.one_concept;
        let mut asked = BTreeSet::new();
        for side in [OLD, NEW] {
            let mut wishes = vec![(least, None); self.case.claims[side].len()];
            for (at, candidate) in self.candidates.iter().enumerate() {
                let (wish, doubt) = (&mut wishes[candidate.ends[side]], candidate.doubt());
                if candidate.chances().same >= SETTLED {
                    *wish = (f32::MAX, None);
                } else if doubt > wish.0 {
                    *wish = (doubt, Some(at));
                }
            }
            asked.extend(wishes.into_iter().filter_map(|wish| wish.1));
        }
        asked
    }

    fn record(&mut self, candidate: usize, readings: [[f32; 3]; 2]) {
        let candidate = &mut self.candidates[candidate];
        let Some(pair) = candidate.unread.pop() else { return };
        let (old, new) = (&self.topic.gists[pair.0], &self.topic.gists[pair.1]);
        let read = WEIGHTS.read.chances(&self.topic.read_features(pair, readings));
        candidate.votes.push(read);
        // The model is often blind to a number, so the words have a vote too.
        candidate.votes.extend(old.plainly_opposes(new).then_some(OPPOSED));
    }

    fn findings(&self) -> impl Iterator<Item = Finding> {
        self.candidates.iter().filter(|candidate| !candidate.votes.is_empty()).map(|candidate| Finding {
            ends: [OLD, NEW].map(|side| self.case.claims[side][candidate.ends[side]]),
            chances: candidate.chances(),
            one_concept: self.case.one_concept,
        })
    }
}

fn by_vectors(topic: &Prepared, pair: Pair) -> Chances {
    WEIGHTS.unread.chances(&topic.unread_features(pair))
}

/// For each claim, the unit vector in the middle of its wordings.
fn centres(topic: &Prepared, spans: &[Range<usize>]) -> Array2<f32> {
    let mut centres = Array2::zeros((spans.len(), topic.vectors.ncols()));
    for (span, mut centre) in spans.iter().zip(centres.rows_mut()) {
        let sum = topic.vectors.slice_axis(Axis(0), Slice::from(span.clone())).sum_axis(Axis(0));
        centre.assign(&(&sum / sum.dot(&sum).sqrt().max(f32::EPSILON)));
    }
    centres
}
