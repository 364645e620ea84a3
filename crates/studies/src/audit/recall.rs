//! Measures recall: how many of people's answers the claims contain, with another culture's claims as a control.

pub mod report;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use folkways_core::{
    Assertion, ClaimCounts, Control, Culture, Difference, Gazetteer, Id, Result, Share, Unit, counted,
};
use folkways_pipeline::search::{Found, Query};
use serde::Serialize;

use super::questions::{About, Part, Question, QuestionOptions, Questions, Text, Unscored, parts};

/// How many of the dataset's own cultures serve as controls if the questions have no other culture.
const CONTROL_CULTURES: usize = 12;

#[derive(Debug, Clone, Serialize)]
pub struct Recall {
    #[serde(flatten)]
    pub total: Rates,
    /// The most claims that were read for a question.
    pub top: usize,
    pub unscored: Unscored,
    pub by_culture: Vec<Part<Rates>>,
    pub by_topic: Vec<Part<Rates>>,
    pub results: Vec<Recalled>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Rates {
    /// The share of the questions for which a retrieved claim holds one of people's answers.
    pub recall: f64,
    /// Its 95% interval.
    pub low: f64,
    pub high: f64,
    pub questions: u64,
    /// Those for which search found any claim.
    pub retrieved: u64,
    /// Those that were answered by a claim about a wider culture, as India is for Assam.
    pub from_wider: u64,
    /// Recall with another culture's claims. Absent if there is no other.
    pub control: Option<Share>,
    /// Recall less the control.
    pub difference: Option<Difference>,
}

/// What came of one question.
#[derive(Debug, Clone, Serialize)]
pub struct Recalled {
    #[serde(flatten)]
    pub about: About,
    #[serde(flatten)]
    pub own: Attempt,
    pub control: Option<Swapped>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Attempt {
    /// How many claims search found.
    pub retrieved: usize,
    /// The best of them that holds an answer.
    pub hit: Option<Holding>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Swapped {
    pub culture: String,
    #[serde(flatten)]
    pub attempt: Attempt,
}

#[derive(Debug, Clone, Serialize)]
pub struct Holding {
    pub answer: String,
    pub id: Id,
    #[serde(flatten)]
    pub claim: Assertion,
    /// The claim is about a culture that the question's lies within.
    pub is_wider: bool,
}

/// A retrieved claim.
struct Read {
    id: Id,
    claim: Assertion,
    is_wider: bool,
}

pub fn measure(
    questions: &Questions,
    options: &QuestionOptions,
    claim_counts: &ClaimCounts<'_>,
    search: impl Fn(&Query) -> Result<Found>,
    control: &Control,
) -> Result<Recall> {
    let gazetteer = &claim_counts.names.gazetteer;
    let task = control.begin("Searching", questions.list.len() as u64, Unit::Items);
    // Cultures are often asked the same question, so one's control search can be reused as another's own.
    let mut searched = HashMap::new();
    let mut attempt = |question: &Question, culture: &Culture| -> Result<Attempt> {
        let claims = match searched.entry((question.wording.subject.clone(), culture.key.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read(search(&question.query(culture, options))?, culture, gazetteer)),
        };
        Ok(Attempt { retrieved: claims.len(), hit: claims.iter().find_map(|claim| holding(question, claim)) })
    };
    let (mut others, mut results) = (HashMap::new(), Vec::new());
    for question in &questions.list {
        control.check()?;
        let others = others
            .entry(&question.culture.key)
            .or_insert_with(|| unrelated(&question.culture, questions, claim_counts));
        let other = others.get((question.lot % others.len().max(1) as u64) as usize);
        let swapped =
            other.map(|other| attempt(question, other).map(|attempt| Swapped { culture: other.name.clone(), attempt }));
        let (control, own) = (swapped.transpose()?, attempt(question, &question.culture)?);
        results.push(Recalled { about: question.about.clone(), own, control });
        task.advance(1);
    }
    Ok(Recall {
        total: Rates::of(&Vec::from_iter(&results)).expect("there is at least one question"),
        top: options.top,
        unscored: questions.unscored,
        by_culture: parts(&results, |result| Some(&result.about.culture), Rates::of),
        by_topic: parts(&results, |result| result.about.topic.as_deref(), Rates::of),
        results,
    })
}

fn read(found: Found, culture: &Culture, gazetteer: &Gazetteer) -> Vec<Read> {
    let is_wider = |about: &Assertion| !gazetteer.is_within(&gazetteer.resolve(&about.culture), &culture.key);
    let claims = found.hits.into_iter().map(|hit| hit.claim);
    claims.map(|claim| Read { id: claim.id, is_wider: is_wider(&claim.assertion), claim: claim.assertion }).collect()
}

/// The concept counts, since the sentence may call it "it".
fn holding(question: &Question, Read { id, claim, is_wider }: &Read) -> Option<Holding> {
    let answer = [&claim.text, &claim.concept].into_iter().find_map(|text| question.answer_in(&Text::new(text)))?;
    Some(Holding { answer: answer.into(), id: *id, claim: claim.clone(), is_wider: *is_wider })
}

/// The cultures to swap `culture` for: those of the other questions, or else the dataset's most covered.
fn unrelated<'a>(culture: &Culture, questions: &'a Questions, claim_counts: &'a ClaimCounts<'_>) -> Vec<&'a Culture> {
    let gazetteer = &claim_counts.names.gazetteer;
    let is_apart =
        |other: &&Culture| !gazetteer.is_within(other, &culture.key) && !gazetteer.is_within(culture, &other.key);
    // If either culture has no claims, the control would only measure coverage.
    let is_held = |it: &&Culture| {
        claim_counts
            .cultures
            .iter()
            .any(|group| group.claims() > 0 && group.keys_with_ancestors().any(|key| *key == it.key))
    };
    if !is_held(&culture) {
        return Vec::new();
    }
    let asked = Vec::from_iter(questions.cultures.iter().filter(is_apart).filter(is_held));
    if !asked.is_empty() {
        return asked;
    }
    let mut groups = Vec::from_iter(claim_counts.cultures.iter().filter(|group| group.claims() > 0));
    groups.sort_by_key(|group| std::cmp::Reverse(group.claims()));
    groups.into_iter().map(|group| &group.culture).filter(is_apart).take(CONTROL_CULTURES).collect()
}

impl Rates {
    fn of(results: &[&Recalled]) -> Option<Self> {
        let score = |attempt: &Attempt| f64::from(attempt.hit.is_some());
        let count = |counts: fn(&Attempt) -> bool| results.iter().filter(|result| counts(&result.own)).count() as u64;
        let own = Share::wilson(count(|own| own.hit.is_some()) as f64, results.len() as u64)?;
        let pairs = results.iter().filter_map(|it| Some((score(&it.own), score(&it.control.as_ref()?.attempt))));
        Some(Self {
            recall: own.value,
            low: own.low,
            high: own.high,
            questions: own.of,
            retrieved: count(|own| own.retrieved > 0),
            from_wider: count(|own| own.hit.as_ref().is_some_and(|hit| hit.is_wider)),
            control: Share::wilson(pairs.clone().map(|pair| pair.1).sum(), pairs.clone().count() as u64),
            difference: Difference::paired(pairs.map(|(own, other)| own - other)),
        })
    }

    /// Says why the difference is not that of the two shares, if it is not.
    pub fn note_on_control(&self) -> Option<String> {
        let of = counted(self.control.filter(|control| control.of < self.questions)?.of, "question");
        Some(format!("The control and the difference are of the {of} whose culture has claims."))
    }

    pub fn share(&self) -> Share {
        Share { value: self.recall, low: self.low, high: self.high, of: self.questions }
    }
}
