//! A model's accuracy on people's questions: alone, with retrieved claims, and with no culture named.

mod figures;
mod prompts;
pub mod report;

use std::collections::HashMap;

pub use figures::Accuracy;
use folkways_core::setting::SAMPLE;
use folkways_core::{Control, Id, Result, Share, Unit, public_model_name};
use folkways_llm::{Model, ModelSession, ReplyState, Request, Stop, Traffic};
use folkways_pipeline::search::{Found, Query};
use folkways_settings::{SampleSize, Settings};
use prompts::{Prompts, read_reply};
use serde::Serialize;

use super::questions::{About, Part, Question, QuestionOptions, Questions, Text, Unscored, parts};
use crate::dialogue::Grounding;

/// A question takes the embedded model ten seconds or more.
const QUESTIONS_IN_PROCESS: usize = 20;

pub struct Quiz<'a> {
    pub model: Model,
    options: &'a QuestionOptions,
    questions: Questions,
    prompts: Prompts,
}

#[derive(Debug, Clone, Serialize)]
pub struct Answers {
    pub model: String,
    /// Absent if no question has all of its replies.
    #[serde(flatten)]
    pub total: Option<Accuracy>,
    /// The same on the questions for which search found a claim.
    pub where_retrieved: Option<Accuracy>,
    /// The questions that the model alone got right in every wording, or wrong in every one.
    pub consistency: Option<Share>,
    pub top: usize,
    pub unscored: Unscored,
    /// Questions that are not scored because a request was refused or kept failing.
    pub failed: u64,
    /// Questions that are not scored because the run stopped first.
    pub pending: u64,
    /// Replies with no answer in them. They count as wrong.
    pub unreadable: u64,
    pub by_wording: Vec<Part<Accuracy>>,
    pub by_culture: Vec<Part<Accuracy>>,
    pub by_topic: Vec<Part<Accuracy>>,
    pub results: Vec<Answered>,
    pub traffic: Traffic,
    pub stopped: Option<Stop>,
}

/// What came of one question.
#[derive(Debug, Clone, Serialize)]
pub struct Answered {
    #[serde(flatten)]
    pub about: About,
    /// The claims that the model was shown.
    pub claims: Vec<Id>,
    /// For each wording.
    pub replies: Vec<Replies>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Replies {
    pub ungrounded: Reply,
    pub grounded: Reply,
    pub no_culture: Reply,
}

impl Replies {
    pub fn are_unreadable(&self) -> bool {
        [&self.ungrounded, &self.grounded, &self.no_culture].iter().all(|reply| reply.answer.is_none())
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Reply {
    pub answer: Option<String>,
    pub correct: bool,
}

impl<'a> Quiz<'a> {
    pub fn check(
        mut questions: Questions,
        options: &'a QuestionOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Self> {
        let model = Model::check(&settings.speaker, settings)?;
        let prompts = Prompts::load(&model, settings)?;
        if model.in_process() && options.sample.is_none() && questions.list.len() > QUESTIONS_IN_PROCESS {
            control.notice(format!(
                "{} runs on this machine, so it gets {QUESTIONS_IN_PROCESS} questions. {SAMPLE} 100% asks all",
                model.name
            ));
            questions.cut_to(SampleSize::Count(QUESTIONS_IN_PROCESS));
        }
        Ok(Self { model, options, questions, prompts })
    }

    /// The claims for each question.
    pub fn ground(&self, search: impl Fn(&Query) -> Result<Found>, control: &Control) -> Result<Vec<Grounding>> {
        let task = control.begin("Searching", self.questions.list.len() as u64, Unit::Items);
        let ground = |question: &Question| {
            control.check()?;
            task.advance(1);
            Ok(Grounding::of(&search(&question.query(&question.culture, self.options))?))
        };
        self.questions.list.iter().map(ground).collect()
    }

    /// The replies to each question: for each wording, the three of [`Replies`].
    ///
    /// A question's requests go together, so a run that is stopped has whole questions.
    pub fn ask(
        &self,
        groundings: &[Grounding],
        session: &mut ModelSession<'_>,
    ) -> Result<Vec<ReplyState<Vec<String>>>> {
        let (mut requests, mut places, mut wanted) = (Vec::new(), HashMap::new(), Vec::new());
        for (question, grounding) in self.questions.list.iter().zip(groundings) {
            // Cultures share a question that names none, and one with no claims is the same with them and without.
            let place = |request: Request| {
                *places.entry(request.key()).or_insert_with(|| {
                    requests.push(request);
                    requests.len() - 1
                })
            };
            wanted.push(Vec::from_iter(self.prompts.requests(&question.wording, grounding).into_iter().map(place)));
        }
        let heard = session.ask("Answering", requests)?;
        let gather = |places: Vec<usize>| {
            let text = |&at: &usize| heard[at].usable().cloned();
            match places.iter().map(text).collect() {
                Some(texts) => ReplyState::Usable(texts),
                None if places.iter().any(|&at| heard[at].has_failed()) => ReplyState::Unusable,
                None => ReplyState::Pending,
            }
        };
        Ok(wanted.into_iter().map(gather).collect())
    }

    pub fn score(
        &self,
        groundings: &[Grounding],
        heard: Vec<ReplyState<Vec<String>>>,
        (traffic, stopped): (Traffic, Option<Stop>),
    ) -> Answers {
        let (mut results, mut failed, mut pending) = (Vec::new(), 0, 0);
        for ((question, grounding), heard) in self.questions.list.iter().zip(groundings).zip(heard) {
            match heard {
                ReplyState::Usable(texts) => results.push(Answered::new(question, grounding, &texts)),
                ReplyState::Unusable | ReplyState::SetAside => failed += 1,
                ReplyState::Pending => pending += 1,
            }
        }
        let replies = results.iter().flat_map(|result| &result.replies).flat_map(Replies::all);
        let is_consistent = |result: &&Answered| {
            result.replies.iter().all(|it| it.ungrounded.correct == result.replies[0].ungrounded.correct)
        };
        let consistency = Share::wilson(results.iter().filter(is_consistent).count() as f64, results.len() as u64);
        let in_wording = |(at, name): (usize, &String)| {
            Some(Part { name: name.clone(), figures: Accuracy::of(results.iter().map(|it| &it.replies[at..=at]))? })
        };
        let accuracy = |results: &[&Answered]| Accuracy::of(results.iter().map(|result| &result.replies[..]));
        Answers {
            model: public_model_name(&self.model.name),
            total: accuracy(&Vec::from_iter(&results)),
            where_retrieved: accuracy(&Vec::from_iter(results.iter().filter(|result| !result.claims.is_empty()))),
            consistency: consistency.filter(|_| self.prompts.wordings.len() > 1),
            top: self.options.top,
            unscored: self.questions.unscored,
            unreadable: replies.filter(|reply| reply.answer.is_none()).count() as u64,
            by_wording: self.prompts.wordings.iter().enumerate().filter_map(in_wording).collect(),
            by_culture: parts(&results, |result| Some(&result.about.culture), accuracy),
            by_topic: parts(&results, |result| result.about.topic.as_deref(), accuracy),
            failed,
            pending,
            results,
            traffic,
            stopped,
        }
    }
}

impl Answered {
    fn new(question: &Question, grounding: &Grounding, texts: &[String]) -> Self {
        let reply = |text: &String| {
            let answer = read_reply(text);
            Reply { correct: answer.as_ref().is_some_and(|it| question.answer_in(&Text::new(it)).is_some()), answer }
        };
        let replies = texts.as_chunks().0.iter().map(|texts: &[String; 3]| {
            let [ungrounded, grounded, no_culture] = texts.each_ref().map(reply);
            Replies { ungrounded, grounded, no_culture }
        });
        let claims = grounding.shown().iter().map(|claim| claim.id).collect();
        Self { about: question.about.clone(), claims, replies: replies.collect() }
    }
}

impl Replies {
    pub fn all(&self) -> [&Reply; 3] {
        [&self.ungrounded, &self.grounded, &self.no_culture]
    }
}
