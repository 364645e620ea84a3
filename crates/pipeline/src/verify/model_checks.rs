//! Puts the questions to the chat model, claim by claim, and stores each claim's scores once its answers are in.
//!
//! Only the claims under way are held. Votes that an answer calls for go ahead of the next claim's questions.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use folkways_core::setting::TEMPERATURE;
use folkways_core::{Basis, Claim, Control, Digest, Id, Result, one_line};
use folkways_llm::{
    Labels, LlmClient, Outcome, ParseFailureBreaker, Poll, ReplyState, Request, RequestSource, Sample, Voting,
};
use folkways_settings::ClaimFilter;
use folkways_store::Store;
use folkways_store::verifications::Step;

use super::claim_state::{ClaimState, Steps};
use super::findings::finding;
use super::questions::{Question, Questionnaire};
use super::selection::{Chosen, Selection};

const SHOWN_CHARS: usize = 120;

/// What came of the checks.
#[derive(Debug, Default)]
pub struct Tally {
    /// Checks that have a result.
    pub findings: u64,
    /// Claims that have all of their answers and still lack a result.
    pub unscored: u64,
    pub unreadable: u64,
    pub last_unreadable: Option<String>,
    pub parse_breaker: ParseFailureBreaker,
}

struct OpenClaim<'a> {
    state: ClaimState,
    due: Vec<Step>,
    polls: Vec<(Question<'a>, Poll)>,
}

/// Where an answer goes.
#[derive(Clone, Copy)]
struct Slot {
    claim: Id,
    poll: usize,
    sample: u32,
    labels: &'static Labels,
}

pub struct ModelChecks<'a> {
    store: &'a Store,
    control: &'a Control,
    questionnaire: &'a Questionnaire,
    steps: &'a Steps,
    waiting: VecDeque<&'a Chosen>,
    /// How many more claims may be opened in this call.
    admitted: usize,
    open: HashMap<Id, OpenClaim<'a>>,
    unsent: VecDeque<(Digest, Request)>,
    /// Claims can share a question, which is then asked once.
    slots: HashMap<Digest, Vec<Slot>>,
    /// What this run's answers have shown, and what an earlier run's did.
    basis: Option<Basis>,
    earlier_basis: Option<Basis>,
    has_told_of_votes: bool,
    /// An earlier run got scores from this model.
    is_proven: bool,
    shows_claims: bool,
    tally: Tally,
}

impl<'a> ModelChecks<'a> {
    pub fn run(
        store: &'a Store,
        questionnaire: &'a Questionnaire,
        steps: &'a Steps,
        selection: &'a Selection,
        client: &mut LlmClient<'_>,
        shows_claims: bool,
        control: &'a Control,
    ) -> Result<Tally> {
        let waiting: VecDeque<_> = selection.chosen.iter().filter(|chosen| chosen.needs_model()).collect();
        let mut checks = Self {
            store,
            control,
            questionnaire,
            steps,
            is_proven: waiting.len() < selection.chosen.len(),
            shows_claims,
            waiting,
            admitted: 0,
            open: HashMap::new(),
            unsent: VecDeque::new(),
            slots: HashMap::new(),
            basis: None,
            earlier_basis: store.note(&questionnaire.basis_note())?,
            has_told_of_votes: false,
            tally: Tally::default(),
        };
        let asked = checks.ask(client);
        // A claim that a stop cut short keeps the checks that it finished.
        let unfinished = std::mem::take(&mut checks.open);
        let kept = store
            .transaction(|| unfinished.into_values().try_for_each(|open_claim| checks.close(open_claim).map(drop)));
        asked.and(kept).map(|()| checks.tally)
    }

    fn ask(&mut self, client: &mut LlmClient<'_>) -> Result<()> {
        // The first claim goes alone, to learn whether the others will need votes.
        let mut is_first =
            self.earlier_basis.is_none() && !self.questionnaire.model.in_process() && self.questionnaire.may_vote();
        while client.stop().is_none() && !self.has_tripped() && !(self.waiting.is_empty() && self.unsent.is_empty()) {
            self.admitted = if std::mem::take(&mut is_first) { 1 } else { self.waiting.len() };
            let requests =
                |chosen: &&Chosen| self.questionnaire.requests(|step| chosen.is_due(step), self.expects_votes());
            let total = self.waiting.iter().take(self.admitted).map(requests).sum::<u64>() + self.unsent.len() as u64;
            client.ask("Verifying claims", total, self)?;
        }
        Ok(())
    }

    fn expects_votes(&self) -> bool {
        self.basis.or(self.earlier_basis) == Some(Basis::Votes)
    }

    fn has_tripped(&self) -> bool {
        !self.is_proven && self.tally.parse_breaker.has_tripped()
    }

    fn begin(&mut self, id: Id) -> Result<()> {
        let Some(state) = ClaimState::open(self.store, id)? else { return Ok(()) };
        let due: Vec<Step> = state.due(self.steps).filter(|&step| step != Step::LocalFlag).collect();
        let polls =
            Vec::from_iter(self.questionnaire.about(&state.claim.assertion, &due).into_iter().map(|question| {
                let poll = question.prompt.poll(question.voting, self.questionnaire.votes);
                (question, poll)
            }));
        let count = polls.len();
        if count > 0 {
            self.open.insert(id, OpenClaim { state, due, polls });
            (0..count).for_each(|poll| self.queue(id, poll));
        }
        Ok(())
    }

    /// Queues the samples that a poll needs and has not asked for.
    fn queue(&mut self, claim: Id, at: usize) {
        let expects_votes = self.expects_votes();
        let Some((question, poll)) = self.open.get_mut(&claim).map(|open_claim| &mut open_claim.polls[at]) else {
            return;
        };
        for sample in poll.samples.len() as u32..poll.samples_needed(expects_votes) {
            poll.samples.push(ReplyState::Pending);
            let request = question.prompt.request(&question.text, sample);
            let slots = match self.slots.entry(request.key()) {
                Entry::Occupied(slots) => slots.into_mut(),
                Entry::Vacant(none) => {
                    self.unsent.push_back((*none.key(), request));
                    none.insert(Vec::new())
                }
            };
            slots.push(Slot { claim, poll: at, sample, labels: question.prompt.reply(sample).labels() });
        }
    }

    fn read_answer(&mut self, outcome: Outcome, labels: &Labels) -> Result<ReplyState<Sample>> {
        Ok(match outcome {
            Outcome::Answered { reply, text } => {
                let answer = labels
                    .read(&self.store.replies().reply_body(reply)?)
                    .map_or(ReplyState::Unusable, ReplyState::Usable);
                if matches!(answer, ReplyState::Unusable) {
                    self.tally.unreadable += 1;
                    self.tally.last_unreadable = Some(one_line(&text).chars().take(SHOWN_CHARS).collect());
                }
                self.tally.parse_breaker.count(answer.usable().is_some());
                answer
            }
            Outcome::Refused => ReplyState::Unusable,
            Outcome::SetAside => ReplyState::SetAside,
        })
    }

    fn record(&mut self, Slot { claim, poll, sample, .. }: Slot, answer: &ReplyState<Sample>) -> Result<()> {
        let Some(open_claim) = self.open.get_mut(&claim) else { return Ok(()) };
        let (question, Poll { samples, .. }) = &mut open_claim.polls[poll];
        samples[sample as usize] = answer.clone();
        if let (0, ReplyState::Usable(Sample { parsed, .. }), true) = (sample, answer, question.voting != Voting::Never)
        {
            let votes_can_differ = question.prompt.votes_can_differ();
            self.learn(
                parsed.confidence.as_ref().map_or(Basis::Votes, |confidence| confidence.basis),
                votes_can_differ,
            )?;
            self.queue(claim, poll);
        }
        if let Entry::Occupied(open_claim) = self.open.entry(claim)
            && open_claim.get().polls.iter().all(|(_, poll)| poll.is_settled())
        {
            let open_claim = open_claim.remove();
            self.tally.unscored += u64::from(!self.close(open_claim)?);
        }
        Ok(())
    }

    /// Votes are bought ahead only while no answer has come with probabilities.
    fn learn(&mut self, basis: Basis, votes_can_differ: bool) -> Result<()> {
        if basis == Basis::Votes && !std::mem::replace(&mut self.has_told_of_votes, true) {
            let Questionnaire { model, votes, .. } = self.questionnaire;
            let source =
                if votes_can_differ { format!("{votes} votes") } else { format!("one answer, at {TEMPERATURE} 0") };
            self.control
                .notice(format!("{} gave no token probabilities, so confidence comes from {source}", model.name));
        }
        if self.basis.is_none() || (self.basis, basis) == (Some(Basis::Votes), Basis::TokenProbabilities) {
            self.basis = Some(basis);
            self.store.set_note(&self.questionnaire.basis_note(), &basis)?;
        }
        Ok(())
    }

    /// Prints a claim that will be published.
    fn show(&self, id: Id) -> Result<()> {
        let claim = self.store.claims().assessed_claim(id)?.map(|stored| stored.claim);
        if let Some(Claim { assertion, .. }) = claim.filter(|claim| ClaimFilter::default().admits(claim)) {
            self.control.notice(format!("{} · {}: {}", assertion.culture, assertion.concept, assertion.text));
        }
        Ok(())
    }

    /// Stores what was found, and says whether that is all that was due.
    fn close(&mut self, OpenClaim { mut state, due, polls }: OpenClaim<'_>) -> Result<bool> {
        let mut found = 0;
        for &step in &due {
            if let Some(finding) = finding(step, &polls, &self.questionnaire.model.name) {
                state.enter(step, finding, self.steps);
                found += 1;
            }
        }
        if found > 0 {
            state.save(self.store)?;
            if self.shows_claims {
                self.show(state.claim.id)?;
            }
        }
        self.tally.findings += found as u64;
        Ok(found == due.len())
    }
}

impl RequestSource for ModelChecks<'_> {
    type Tag = Digest;

    /// Going on would open every claim that is left, and close none.
    const WANTS_ALL_STORED: bool = false;

    fn next(&mut self) -> Result<Option<(Digest, Request)>> {
        while self.unsent.is_empty() && self.admitted > 0 {
            let Some(chosen) = self.waiting.pop_front() else { break };
            self.admitted -= 1;
            self.begin(chosen.id)?;
        }
        Ok(self.unsent.pop_front())
    }

    fn take(&mut self, key: Digest, outcome: Outcome) -> Result<()> {
        let slots = self.slots.remove(&key).unwrap_or_default();
        let Some(first) = slots.first() else { return Ok(()) };
        let answer = self.read_answer(outcome, first.labels)?;
        slots.into_iter().try_for_each(|slot| self.record(slot, &answer))
    }

    fn has_given_up(&self) -> bool {
        self.has_tripped()
    }

    fn gain(&self) -> String {
        format!("{} checks done", self.tally.findings)
    }
}
