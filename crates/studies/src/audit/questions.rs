//! People's questions, as the audits of recall and of answers both use them.

pub mod jobs;
mod matching;
pub mod report;
mod wording;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use folkways_core::setting::TOP;
use folkways_core::{Culture, CultureKey, Digest, Error, Gazetteer, Result, within};
use folkways_pipeline::search::Query;
use folkways_settings::{ClaimFilter, SampleSize};
use matching::Key;
pub use matching::Text;
use serde::Serialize;
pub use wording::Wording;

use crate::audit::gold::read_gold;

const MAX_CLAIMS: usize = 100;
const CULTURES_LISTED: usize = 20;

/// Which questions to use, and which claims.
#[derive(Debug, Clone)]
pub struct QuestionOptions {
    /// Questions with people's answers: JSONL, CSV, TSV or BLEnD's own files, or a folder of them.
    pub gold: Vec<PathBuf>,
    /// Their columns or fields that have other names.
    pub map: Vec<folkways_formats::Mapping>,
    /// Only the questions for these cultures and the groups within them.
    pub culture: Vec<String>,
    /// Only a random sample.
    pub sample: Option<SampleSize>,
    /// Chooses the sample, and recall's swapped cultures.
    pub seed: u64,
    /// The most claims to retrieve for a question.
    pub top: usize,
    pub filter: ClaimFilter,
}

/// A question that has an answer to look for.
pub struct Question {
    pub about: About,
    pub culture: Culture,
    pub wording: Wording,
    /// Its place in a seeded order.
    pub lot: u64,
    keys: Vec<Key>,
}

/// A question as a result names it.
#[derive(Debug, Clone, Serialize)]
pub struct About {
    pub id: Option<String>,
    /// By its usual name.
    pub culture: String,
    pub topic: Option<String>,
    pub question: String,
    /// The answers that count.
    pub answers: Vec<String>,
}

/// The questions that were read and not scored.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Unscored {
    /// Nobody gave an answer.
    pub no_answer: u64,
    /// The question itself holds every answer.
    pub answer_in_question: u64,
    /// `culture` or `sample` passed over them.
    pub not_chosen: u64,
}

pub struct Questions {
    /// In the order of their lots, so that any first few are a random sample.
    pub list: Vec<Question>,
    /// Those of all the files, chosen or not, by their keys.
    pub cultures: Vec<Culture>,
    pub unscored: Unscored,
}

impl Questions {
    pub fn read(options: &QuestionOptions, gazetteer: &Gazetteer) -> Result<Self> {
        within(TOP, options.top, 1, MAX_CLAIMS)?;
        let (mut list, mut unscored) = (Vec::new(), Unscored::default());
        let (mut resolved, mut cultures) = (HashMap::new(), BTreeMap::<CultureKey, Culture>::new());
        for gold in read_gold(&options.gold, &options.map)? {
            let culture: &Culture = resolved.entry(gold.culture.clone()).or_insert_with(|| {
                let culture = gazetteer.resolve(&gold.culture);
                cultures.entry(culture.key.clone()).or_insert(culture).clone()
            });
            let wording = Wording::new(&gold.question, &gold.culture, culture, gazetteer);
            let had_answers = !gold.answers.is_empty();
            let (answers, keys): (Vec<_>, Vec<_>) = Key::all(gold.answers, &wording.asked).into_iter().unzip();
            if keys.is_empty() {
                *if had_answers { &mut unscored.answer_in_question } else { &mut unscored.no_answer } += 1;
                continue;
            }
            let lot =
                Digest::of([&options.seed.to_le_bytes(), culture.key.as_str().as_bytes(), gold.question.as_bytes()]);
            let about = About {
                id: gold.id,
                culture: culture.name.clone(),
                topic: gold.topic,
                question: gold.question,
                answers,
            };
            list.push(Question { about, culture: culture.clone(), wording, lot: lot.short(), keys });
        }
        let mut questions = Self { list, cultures: cultures.into_values().collect(), unscored };
        questions.list.sort_by_key(|question| question.lot);
        questions.keep_to(&options.culture, gazetteer)?;
        if questions.list.is_empty() {
            return Err(Error::input(
                "no question has an answer to look for. Add answers that the questions do not hold",
            ));
        }
        options.sample.into_iter().for_each(|sample| questions.cut_to(sample));
        Ok(questions)
    }

    fn keep_to(&mut self, names: &[String], gazetteer: &Gazetteer) -> Result<()> {
        let mut wanted = Vec::new();
        for name in names {
            let (key, before) = (gazetteer.resolve(name).key, wanted.len());
            wanted.extend(self.cultures.iter().filter(|it| gazetteer.is_within(it, &key)).map(|it| it.key.clone()));
            if wanted.len() == before {
                let known = Vec::from_iter(self.cultures.iter().take(CULTURES_LISTED).map(|it| it.name.as_str()));
                return Err(Error::input(format!("no question is for {name}. Name one such as: {}", known.join(", "))));
            }
        }
        let before = self.list.len();
        self.list.retain(|question| names.is_empty() || wanted.contains(&question.culture.key));
        self.unscored.not_chosen += (before - self.list.len()) as u64;
        Ok(())
    }

    pub fn cut_to(&mut self, sample: SampleSize) {
        let size = sample.of(self.list.len()).clamp(1, self.list.len());
        self.unscored.not_chosen += self.list.drain(size..).count() as u64;
    }
}

impl Question {
    /// The search for its claims in `culture`. Its text is the same whatever that is.
    pub fn query(&self, culture: &Culture, options: &QuestionOptions) -> Query {
        let (cultures, filter) = (vec![culture.name.clone()], options.filter.clone());
        Query { cultures, top: options.top, filter, ..Query::new(&self.wording.subject) }
    }

    /// The first of people's answers that `text` holds.
    pub fn answer_in(&self, text: &Text) -> Option<&str> {
        self.keys.iter().position(|key| text.holds(key)).map(|at| self.about.answers[at].as_str())
    }
}

/// Figures for the questions of one culture, topic or wording.
#[derive(Debug, Clone, Serialize)]
pub struct Part<F> {
    pub name: String,
    #[serde(flatten)]
    pub figures: F,
}

/// The figures of each group of `results` that `name` names, by name.
pub fn parts<R, F>(
    results: &[R],
    name: impl Fn(&R) -> Option<&str>,
    figures: impl Fn(&[&R]) -> Option<F>,
) -> Vec<Part<F>> {
    let mut groups = BTreeMap::<&str, Vec<&R>>::new();
    for (name, result) in results.iter().filter_map(|result| Some((name(result)?, result))) {
        groups.entry(name).or_default().push(result);
    }
    groups.into_iter().filter_map(|(name, group)| Some(Part { name: name.into(), figures: figures(&group)? })).collect()
}
