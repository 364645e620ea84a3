//! Asks a few of a crawl's first questions. Their replies are cached, and add nothing to the dataset until it runs.

use folkways_core::{Assertion, Attributes, Control, Reason, Result};
use folkways_llm::{Caps, LlmClient, Outcome, Stop, Traffic, estimate_tokens};
use folkways_store::Store;
use serde::Serialize;

use super::state::CrawlState;
use super::subject::Subject;
use super::{Crawl, Stage, translation};

const QUESTIONS: usize = 6;

/// One question of a preview, and what the filter makes of its reply.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Previewed {
    /// The prompt's last message.
    pub question: String,
    /// The kept assertions, and then the others.
    pub assertions: Vec<PreviewedAssertion>,
}

#[derive(Debug, Clone, Serialize)]
pub struct PreviewedAssertion {
    #[serde(flatten)]
    pub assertion: Assertion,
    #[serde(skip_serializing_if = "Attributes::is_empty")]
    pub attributes: Attributes,
    /// Why the filter turns it away, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Reason>,
}

impl Crawl {
    /// Later estimates of this crawl go by the size of these replies.
    pub fn preview(
        &mut self,
        store: &Store,
        caps: Caps,
        control: &Control,
    ) -> Result<(Vec<Previewed>, Traffic, Option<Stop>)> {
        let mut client = LlmClient::open(store, &self.model, caps, control)?;
        let mut state = CrawlState::new(self, store, None, control)?;
        state.begin(Stage::Seeds)?;
        // Evenly from each kind of subject, since seed files are often sorted by topic.
        let (concepts, others): (Vec<_>, Vec<_>) =
            state.subjects.drain(..).partition(|it| matches!(it, Subject::Concept(_)));
        let of_concepts = concepts.len().min(QUESTIONS - others.len().min(QUESTIONS / 2));
        for (all, count) in [(concepts, of_concepts), (others, QUESTIONS - of_concepts)] {
            let count = count.min(all.len());
            state.subjects.extend((0..count).map(|at| all[at * all.len() / count].clone()));
        }
        self.translate(&mut state, |requests| {
            client.ask_all("Translating the question", requests.into_iter())?.into_iter().map(translation).collect()
        })?;
        let requests = Vec::from_iter((0..state.subjects.len() as u32).map(|at| state.request((at, 0))));
        let outcomes = client.ask_all("Preview", requests.iter().cloned())?;
        let (mut previewed, mut tokens) = (Vec::new(), 0);
        for ((subject, request), outcome) in state.subjects.iter().zip(requests).zip(outcomes) {
            let Some(Outcome::Answered { text, .. }) = outcome else { continue };
            let reading =
                self.filters[0].parse(&text, [subject.concept(), subject.culture()], self.prompts.language(subject));
            let kept = reading.kept.into_iter().map(|it| (it.assertion, it.attributes, None));
            let rejected = reading.rejected.into_iter().map(|(it, reason)| (it, Attributes::new(), Some(reason)));
            let all = kept.chain(rejected).map(|(assertion, attributes, rejected)| PreviewedAssertion {
                assertion,
                attributes,
                rejected,
            });
            previewed.push(Previewed { question: request.question, assertions: all.collect() });
            tokens += estimate_tokens(text.len());
        }
        let (traffic, stopped) = client.close();
        Traffic::unless_all_failed([&traffic])?;
        self.tokens_per_reply = tokens.checked_div(previewed.len() as u64);
        Ok((previewed, traffic, stopped))
    }
}
