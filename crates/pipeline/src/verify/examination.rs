//! Puts the questions to the chat model, claim by claim, and stores each claim's scores once its answers are in.
//!
//! Only the claims under way are held. Votes that an answer calls for go ahead of the next claim's questions.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use folkways_core::{Basis, Control, Digest, Id, Result, one_line};
use folkways_llm::{Asker, Heard, LlmClient, Outcome, ParseFailureBreaker, Request};
use folkways_store::Store;
use folkways_store::verifications::Step;

use super::case::{Case, Steps};
use super::poll::{Answer, Poll, finding};
use super::questions::{Questionnaire, Voting};
use super::selection::{Chosen, Selection};

const SHOWN_CHARS: usize = 120;

/// What came of an examination.
#[derive(Debug, Default)]
pub struct Tally {
    /// Checks that have a result.
    pub findings: u64,
    /// Claims that have all of their answers and still lack a result.
    pub unscored: u64,
    pub unreadable: u64,
    pub last_unreadable: Option<String>,
    pub legibility: ParseFailureBreaker,
}

struct Hearing<'a> {
    case: Case,
    due: Vec<Step>,
    polls: Vec<Poll<'a>>,
}

/// Where an answer goes.
#[derive(Clone, Copy)]
struct Seat {
    claim: Id,
    poll: usize,
    sample: u32,
}

pub struct Examination<'a> {
    store: &'a Store,
    control: &'a Control,
    questionnaire: &'a Questionnaire,
    steps: &'a Steps,
    waiting: VecDeque<&'a Chosen>,
    /// How many more claims may be opened in this asking.
    admitted: usize,
    open: HashMap<Id, Hearing<'a>>,
    unsent: VecDeque<(Digest, Request)>,
    /// Claims can share a question, which is then asked once.
    seats: HashMap<Digest, Vec<Seat>>,
    /// What this run's answers have shown, and what an earlier run's did.
    basis: Option<Basis>,
    earlier_basis: Option<Basis>,
    has_told_of_votes: bool,
    /// An earlier run got scores from this model.
    is_proven: bool,
    tally: Tally,
}

impl<'a> Examination<'a> {
    pub fn run(
        store: &'a Store,
        questionnaire: &'a Questionnaire,
        steps: &'a Steps,
        selection: &'a Selection,
        gate: &mut LlmClient<'_>,
        control: &'a Control,
    ) -> Result<Tally> {
        let waiting: VecDeque<_> = selection.chosen.iter().filter(|chosen| chosen.needs_model()).collect();
        let mut examination = Self {
            store,
            control,
            questionnaire,
            steps,
            is_proven: waiting.len() < selection.chosen.len(),
            waiting,
            admitted: 0,
            open: HashMap::new(),
            unsent: VecDeque::new(),
            seats: HashMap::new(),
            basis: None,
            earlier_basis: store.note(&questionnaire.basis_note())?,
            has_told_of_votes: false,
            tally: Tally::default(),
        };
        let asked = examination.ask(gate);
        // A claim that a stop cut short keeps the checks that it finished.
        let unfinished = std::mem::take(&mut examination.open);
        let kept =
            store.transaction(|| unfinished.into_values().try_for_each(|hearing| examination.close(hearing).map(drop)));
        asked.and(kept).map(|()| examination.tally)
    }

    fn ask(&mut self, gate: &mut LlmClient<'_>) -> Result<()> {
        // The first claim goes alone, to learn whether the others will need votes.
        let mut is_first = self.earlier_basis.is_none() && !self.questionnaire.model.in_process();
        while gate.stop().is_none() && !self.is_barren() && !(self.waiting.is_empty() && self.unsent.is_empty()) {
            self.admitted = if std::mem::take(&mut is_first) { 1 } else { self.waiting.len() };
            let requests =
                |chosen: &&Chosen| self.questionnaire.requests(|step| chosen.is_due(step), self.expects_votes());
            let total = self.waiting.iter().take(self.admitted).map(requests).sum::<u64>() + self.unsent.len() as u64;
            gate.ask("Verifying claims", total, self)?;
        }
        Ok(())
    }

    fn expects_votes(&self) -> bool {
        self.basis.or(self.earlier_basis) == Some(Basis::Votes)
    }

    fn is_barren(&self) -> bool {
        !self.is_proven && self.tally.legibility.is_hopeless()
    }

    fn begin(&mut self, id: Id) -> Result<()> {
        let Some(case) = Case::open(self.store, id)? else { return Ok(()) };
        let due: Vec<Step> = case.due(self.steps).filter(|&step| step != Step::LocalFlag).collect();
        let polls: Vec<_> = self.questionnaire.about(&case.claim.assertion, &due).into_iter().map(Poll::new).collect();
        let count = polls.len();
        if count > 0 {
            self.open.insert(id, Hearing { case, due, polls });
            (0..count).for_each(|poll| self.queue(id, poll));
        }
        Ok(())
    }

    /// Queues the samples that a poll needs and has not asked for.
    fn queue(&mut self, claim: Id, at: usize) {
        let expects_votes = self.expects_votes();
        let Some(poll) = self.open.get_mut(&claim).map(|hearing| &mut hearing.polls[at]) else { return };
        for sample in poll.heard.len() as u32..poll.samples(self.questionnaire.votes, expects_votes) {
            poll.heard.push(Heard::Pending);
            let request = poll.question.prompt.request(&poll.question.text, sample);
            let seats = match self.seats.entry(request.key()) {
                Entry::Occupied(seats) => seats.into_mut(),
                Entry::Vacant(none) => {
                    self.unsent.push_back((*none.key(), request));
                    none.insert(Vec::new())
                }
            };
            seats.push(Seat { claim, poll: at, sample });
        }
    }

    fn hear(&mut self, outcome: Outcome) -> Result<Heard<Answer>> {
        Ok(match outcome {
            Outcome::Answered { reply, text } => {
                let heard = Answer::in_reply(&self.store.reply_body(reply)?);
                if matches!(heard, Heard::Unusable) {
                    self.tally.unreadable += 1;
                    self.tally.last_unreadable = Some(one_line(&text).chars().take(SHOWN_CHARS).collect());
                }
                self.tally.legibility.count(heard.usable().is_some());
                heard
            }
            Outcome::Refused => Heard::Unusable,
            Outcome::SetAside => Heard::SetAside,
        })
    }

    fn seat(&mut self, Seat { claim, poll, sample }: Seat, heard: &Heard<Answer>) -> Result<()> {
        let Some(hearing) = self.open.get_mut(&claim) else { return Ok(()) };
        hearing.polls[poll].heard[sample as usize] = heard.clone();
        let question = &hearing.polls[poll].question;
        if let (0, Heard::Usable(Answer { reading, .. }), true) = (sample, heard, question.voting != Voting::Never) {
            let votes_can_differ = question.prompt.votes_can_differ();
            self.learn(
                reading.confidence.as_ref().map_or(Basis::Votes, |confidence| confidence.basis),
                votes_can_differ,
            )?;
            self.queue(claim, poll);
        }
        if let Entry::Occupied(hearing) = self.open.entry(claim)
            && hearing.get().polls.iter().all(Poll::is_settled)
        {
            let hearing = hearing.remove();
            self.tally.unscored += u64::from(!self.close(hearing)?);
        }
        Ok(())
    }

    /// Votes are bought ahead only while no answer has come with probabilities.
    fn learn(&mut self, basis: Basis, votes_can_differ: bool) -> Result<()> {
        if basis == Basis::Votes && !std::mem::replace(&mut self.has_told_of_votes, true) {
            let Questionnaire { model, votes, .. } = self.questionnaire;
            let source =
                if votes_can_differ { format!("{votes} votes") } else { "one answer, at --temperature 0".into() };
            self.control
                .notice(format!("{} gave no token probabilities, so confidence comes from {source}", model.name));
        }
        if self.basis.is_none() || (self.basis, basis) == (Some(Basis::Votes), Basis::TokenProbabilities) {
            self.basis = Some(basis);
            self.store.set_note(&self.questionnaire.basis_note(), &basis)?;
        }
        Ok(())
    }

    /// Stores what was found, and says whether that is all that was due.
    fn close(&mut self, Hearing { mut case, due, polls }: Hearing<'_>) -> Result<bool> {
        let mut found = 0;
        for &step in &due {
            if let Some(finding) = finding(step, &polls, &self.questionnaire.model.name) {
                case.enter(step, finding, self.steps);
                found += 1;
            }
        }
        if found > 0 {
            case.save(self.store)?;
        }
        self.tally.findings += found as u64;
        Ok(found == due.len())
    }
}

impl Asker for Examination<'_> {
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
        let heard = self.hear(outcome)?;
        self.seats.remove(&key).unwrap_or_default().into_iter().try_for_each(|seat| self.seat(seat, &heard))
    }

    fn has_given_up(&self) -> bool {
        self.is_barren()
    }

    fn gain(&self) -> String {
        format!("{} checks done", self.tally.findings)
    }
}
