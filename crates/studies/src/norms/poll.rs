//! Asks classification questions: each one once, and then the further votes that it needs.

use std::collections::HashMap;
use std::sync::Arc;

use folkways_core::Result;
use folkways_llm::{Labels, Model, Poll, PromptPrefix, ReplyState, Request, Sample, Verdict, Voting};

use super::llm_runner::LlmRunner;

pub struct Question {
    pub request: Request,
    pub voting: Arc<PromptPrefix>,
    pub labels: &'static Labels,
}

impl<'a> LlmRunner<'a> {
    pub fn poll(
        &mut self,
        model: &'a Model,
        label: &str,
        questions: &[Question],
        votes: u32,
    ) -> Result<Vec<ReplyState<Verdict>>> {
        let firsts = questions.iter().map(|question| (question, question.request.clone()));
        let (mut polls, mut further) = (Vec::new(), Vec::new());
        for (question, first) in questions.iter().zip(self.sample(model, label, firsts)?) {
            let mut poll = Poll::new(question.labels, Voting::Always, votes, &question.voting);
            poll.samples.push(first);
            let vote = |sample| Request { prefix: question.voting.clone(), sample, ..question.request.clone() };
            further.extend((1..poll.samples_needed(false)).map(|sample| (question, vote(sample))));
            polls.push(poll);
        }
        let mut further = self.sample(model, "Taking votes", further.into_iter())?.into_iter();
        let verdict = |mut poll: Poll| {
            poll.samples.extend(further.by_ref().take(poll.samples_needed(false) as usize - 1));
            poll.verdict().and_then(|verdict| Some(Verdict { confidence: rounded(verdict.confidence), ..verdict }))
        };
        Ok(polls.into_iter().map(verdict).collect())
    }

    fn sample<'q>(
        &mut self,
        model: &'a Model,
        label: &str,
        asked: impl Iterator<Item = (&'q Question, Request)>,
    ) -> Result<Vec<ReplyState<Sample>>> {
        let (questions, requests): (Vec<_>, Vec<_>) = asked.unzip();
        let kinds = HashMap::<_, _>::from_iter(questions.iter().map(|it| (it.labels.field, it.labels)));
        let has_label = |text: &str| kinds.values().any(|labels| labels.are_in(text)).then_some(());
        let (replies, mut samples) = (self.ask(model, label, &requests, has_label)?, Vec::new());
        for ((reply, request), question) in replies.into_iter().zip(&requests).zip(questions) {
            let sample =
                question.labels.read(&self.store.conversations().checked_body(request.key())?.unwrap_or_default());
            self.spent.unreadable += u64::from(reply.usable().is_some() && sample.is_none());
            samples.push(reply.and_then(|()| sample));
        }
        Ok(samples)
    }
}

pub fn rounded(share: f64) -> f64 {
    (share * 1e4).round() / 1e4
}
