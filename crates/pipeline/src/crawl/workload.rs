//! Estimates a crawl's remaining requests, by replaying its cached answers and extrapolating.

use std::collections::HashSet;

use folkways_core::{Control, Result};
use folkways_llm::{Request, Workload, answer_text, estimate_tokens};
use folkways_store::Store;

use super::schedule::{Draw, Schedule};
use super::state::CrawlState;
use super::subject::Subject;
use super::{Crawl, MAX_REQUESTS_PER_ROUND, Stage};

/// MANGO found 41,000 names in 550,000 assertions; the first replies find new ones faster.
const NEW_SUBJECTS_PER_ASSERTION: f64 = 0.1;
/// With all of its fields, without its subject, and for each attribute.
const TOKENS_PER_ASSERTION: (u64, u64, u64) = (42, 34, 9);

type Visitor<'a> = dyn FnMut(&CrawlState<'_>, Draw) + 'a;

impl Crawl {
    /// What is left to ask, and how many assertions it should give.
    pub fn workload(&self, store: &Store) -> Result<(Workload, u64)> {
        self.replay(store, &mut |_, _| {})
    }

    /// Whether it would pay for a sample that the store already has an answer for, under other prompts or settings.
    pub fn asks_again(&self, store: &Store) -> Result<bool> {
        let past = store.lineage().past_questions()?.into_iter();
        let answered: HashSet<_> =
            past.filter_map(|past| Some((Subject::new(past.concept, past.culture)?, past.sample))).collect();
        let mut found = false;
        self.replay(store, &mut |state, draw| {
            found = found || answered.contains(&(state.subjects[draw.0 as usize].clone(), state.request(draw).sample));
        })?;
        Ok(found)
    }

    /// `visit` gets each sample that is known to have no cached answer.
    fn replay(&self, store: &Store, visit: &mut Visitor<'_>) -> Result<(Workload, u64)> {
        let control = Control::default();
        let mut state = CrawlState::new(self, store, None, &control)?;
        let (mut requests, mut tokens_a_request) = (0, 0);
        // The expected number of new subjects from the last round's uncached requests.
        let mut unknown: usize = 0;
        for stage in self.stages() {
            if requests > MAX_REQUESTS_PER_ROUND {
                break;
            }
            let schedule = self.begin(stage, &mut state)?;
            let follows = matches!(stage, Stage::Following(_));
            let guessed = if follows { std::mem::take(&mut unknown) } else { 0 };
            let mut in_round =
                guessed.min(self.most_subjects(state.round) - state.subjects.len()) as u64 * u64::from(self.samples);
            match schedule {
                Some(schedule) => {
                    self.translate(&mut state, |wanted| stored_texts(store, &wanted, &mut requests))?;
                    tokens_a_request = estimate_tokens(state.request((0, 0)).bytes());
                    in_round += unanswered(&mut state, schedule, visit)?;
                }
                None if follows && in_round == 0 => break,
                None => {}
            }
            requests += in_round;
            // Each round finds fewer new names, since it has seen more.
            let assertions = in_round as f64 * f64::from(self.prompts.count);
            unknown += (assertions * NEW_SUBJECTS_PER_ASSERTION / f64::from(state.round).powi(2)).round() as usize;
        }
        let assertions = requests * u64::from(self.prompts.count);
        let ((long, brief, attribute), rules) = (TOKENS_PER_ASSERTION, self.rules());
        let usual = if self.prompts.has_long_form { long } else { brief } + attribute * rules.attributes.len() as u64;
        let output_tokens = self.tokens_per_reply.map_or(assertions * usual, |seen| requests * seen);
        let input_tokens = requests * tokens_a_request;
        Ok((Workload { requests, input_tokens, output_tokens }, assertions))
    }
}

fn stored_texts(store: &Store, wanted: &[Request], missing: &mut u64) -> Result<Vec<Option<String>>> {
    let text = |request: &Request| {
        let reply = store.replies().reply(request.key())?;
        *missing += u64::from(reply.is_none());
        Ok(reply.map(|(_, body)| answer_text(&body)))
    };
    wanted.iter().map(text).collect()
}

/// The requests of a round that have no stored answer.
fn unanswered(state: &mut CrawlState<'_>, mut schedule: Schedule, visit: &mut Visitor<'_>) -> Result<u64> {
    let mut count = 0;
    loop {
        let (drawn, missing) = state.next_wave(&mut schedule)?;
        count += missing.len() as u64;
        missing.iter().for_each(|&draw| visit(state, draw));
        if drawn == 0 {
            return Ok(count);
        }
        // Later waves depend on this one, so if most of it is unanswered the round may take its whole budget.
        if missing.len() * 2 > drawn {
            return Ok(count + schedule.left());
        }
    }
}
