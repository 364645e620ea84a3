//! Which label a model gives and how surely: from token probabilities or, where it gives none, from votes.

use std::collections::HashMap;
use std::sync::Arc;

use folkways_core::{Basis, Result};
use folkways_llm::{Confidence, Form, Heard, Model, Reading, Request, gives_label, read_synonym};

use super::inquiry::Inquiry;

/// The field that holds a label, and the sets of words for the labels. The first set is the one that is asked for.
pub struct Labels {
    pub field: &'static str,
    pub words: &'static [&'static [&'static str]],
}

pub struct Question {
    pub request: Request,
    pub voting: Arc<Form>,
    pub labels: &'static Labels,
}

pub struct Answer {
    pub label: usize,
    /// P(label) / (P(label) + P(its best rival)).
    pub confidence: f64,
    pub basis: Basis,
    /// The first reply that gave this label.
    pub text: String,
}

type Vote = (Reading, String);

impl<'a> Inquiry<'a> {
    pub fn poll(
        &mut self,
        model: &'a Model,
        label: &str,
        questions: &[Question],
        votes: u32,
    ) -> Result<Vec<Heard<Answer>>> {
        let firsts = self.hear(model, label, questions.iter().map(|question| (question, question.request.clone())))?;
        // At temperature 0 every vote would be the same.
        let samples = |(question, first): (&Question, &Heard<Vote>)| match first {
            Heard::Usable((Reading { confidence: None, .. }, _)) if question.voting.temperature() > 0.0 => votes,
            _ => 1,
        };
        let samples = Vec::from_iter(questions.iter().zip(&firsts).map(samples));
        let further = questions.iter().zip(&samples).flat_map(|(question, &samples)| {
            let vote = |sample| Request { form: question.voting.clone(), sample, ..question.request.clone() };
            (1..samples).map(move |sample| (question, vote(sample)))
        });
        let mut further = self.hear(model, "Taking votes", further)?.into_iter();
        let answer = |((question, first), samples): ((&Question, Heard<Vote>), u32)| {
            let heard = Vec::from_iter([first].into_iter().chain(further.by_ref().take(samples as usize - 1)));
            tally(&heard, question.labels.words[0].len())
        };
        Ok(questions.iter().zip(firsts).zip(samples).map(answer).collect())
    }

    fn hear<'q>(
        &mut self,
        model: &'a Model,
        label: &str,
        asked: impl Iterator<Item = (&'q Question, Request)>,
    ) -> Result<Vec<Heard<Vote>>> {
        let (questions, requests): (Vec<_>, Vec<_>) = asked.unzip();
        let kinds =
            HashMap::<_, _>::from_iter(questions.iter().map(|question| (question.labels.field, question.labels.words)));
        let has_label = |text: &str| {
            kinds.iter().any(|(field, words)| gives_label(text, field, &words.concat())).then(|| text.to_owned())
        };
        let (heard, mut votes) = (self.ask(model, label, &requests, has_label)?, Vec::new());
        for ((heard, request), question) in heard.into_iter().zip(&requests).zip(questions) {
            let body = self.store.checked_body(request.key())?.unwrap_or_default();
            let reading = read_synonym(&body, question.labels.field, question.labels.words);
            self.spent.unreadable += u64::from(heard.usable().is_some() && reading.is_none());
            votes.push(heard.and_then(|text| Some((reading?, text))));
        }
        Ok(votes)
    }
}

/// A missing vote leaves its whole question open. Of labels that tie, the earliest stands.
fn tally(heard: &[Heard<Vote>], labels: usize) -> Heard<Answer> {
    if heard.iter().any(Heard::is_pending) {
        return Heard::Pending;
    }
    if !heard.iter().all(Heard::is_final) {
        return Heard::SetAside;
    }
    Heard::Usable(Vec::from_iter(heard.iter().filter_map(Heard::usable))).and_then(|votes| {
        let confidence = Confidence::of_samples(heard.iter().map(|heard| Some(&heard.usable()?.0)), labels)?;
        let (reading, text) =
            votes.iter().min_by(|a, b| confidence.of(b.0.label).total_cmp(&confidence.of(a.0.label)))?;
        let (label, basis) = (reading.label, confidence.basis);
        Some(Answer { label, confidence: rounded(confidence.of(label)), basis, text: text.clone() })
    })
}

pub fn rounded(share: f64) -> f64 {
    (share * 1e4).round() / 1e4
}
