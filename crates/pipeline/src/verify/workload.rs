//! Estimates a verification's uncached requests.

use std::collections::HashSet;

use folkways_core::Result;
use folkways_llm::{ReplyState, Workload, estimate_tokens};
use folkways_store::Store;

use super::claim_state::{ClaimState, Steps};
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
        store.replies().failures()?.into_iter().filter(|failure| failure.1).map(|failure| failure.0).collect();
    let mut workloads = [Workload::default(); 2];
    for id in selection.ids(Chosen::needs_model) {
        let Some(state) = ClaimState::open(store, id)? else { continue };
        for question in questionnaire.about(&state.claim.assertion, &Vec::from_iter(state.due(steps))) {
            let (prompt, text) = (question.prompt, &question.text);
            let mut poll = prompt.poll(question.voting, questionnaire.votes);
            let key = prompt.request(text, 0).key();
            let stored = store
                .replies()
                .reply(key)?
                .map(|(_, body)| prompt.reply(0).labels().read(&body).map_or(ReplyState::Unusable, ReplyState::Usable));
            poll.samples.push(stored.unwrap_or(if refused.contains(&key) {
                ReplyState::Unusable
            } else {
                ReplyState::Pending
            }));
            let is_new = poll.samples[0].is_pending();
            let samples = [false, true].map(|by_votes| poll.samples_needed(by_votes));
            for sample in u32::from(!is_new)..samples[1] {
                let request = prompt.request(text, sample);
                if !is_new && (refused.contains(&request.key()) || store.replies().reply(request.key())?.is_some()) {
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
