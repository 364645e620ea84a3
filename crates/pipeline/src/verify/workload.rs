//! The requests that a verification would send, given what is stored.

use std::collections::HashSet;

use folkways_core::Result;
use folkways_llm::{Heard, Workload, estimate_tokens};
use folkways_store::Store;

use super::case::{Case, Steps};
use super::poll::{Answer, Poll};
use super::questions::Questionnaire;
use super::selection::{Chosen, Selection};

/// The workload if new answers come with token probabilities, and if they do not.
pub fn workloads(
    store: &Store,
    questionnaire: &Questionnaire,
    steps: &Steps,
    selection: &Selection,
) -> Result<[Workload; 2]> {
    let refused: HashSet<_> =
        store.failures()?.into_iter().filter(|failure| failure.1).map(|failure| failure.0).collect();
    let mut workloads = [Workload::default(); 2];
    for id in selection.ids(Chosen::needs_model) {
        let Some(case) = Case::open(store, id)? else { continue };
        for question in questionnaire.about(&case.claim.assertion, &Vec::from_iter(case.due(steps))) {
            let mut poll = Poll::new(question);
            let (prompt, text) = (poll.question.prompt, &poll.question.text);
            let key = prompt.request(text, 0).key();
            let stored = store.reply(key)?.map(|(_, body)| Answer::in_reply(&body));
            poll.heard.push(stored.unwrap_or(if refused.contains(&key) { Heard::Unusable } else { Heard::Pending }));
            let is_new = poll.heard[0].is_pending();
            let samples = [false, true].map(|by_votes| poll.samples(questionnaire.votes, by_votes));
            for sample in u32::from(!is_new)..samples[1] {
                let request = prompt.request(text, sample);
                if !is_new && (refused.contains(&request.key()) || store.reply(request.key())?.is_some()) {
                    continue;
                }
                for (workload, _) in workloads.iter_mut().zip(samples).filter(|(_, samples)| sample < *samples) {
                    workload.requests += 1;
                    workload.input_tokens += estimate_tokens(request.bytes());
                    workload.output_tokens += u64::from(prompt.reply(sample).tokens().0);
                }
            }
        }
    }
    Ok(workloads)
}
