//! The experiment: narratives, then a text with knowledge and one without for each, then the judge in both orders.

use std::collections::HashSet;

use folkways_core::setting::{COUNT, JUDGE_MODEL};
use folkways_core::{Control, Error, Gazetteer, Result, Unit, spelling_key, within};
use folkways_llm::{ModelSession, ReplyState, Traffic};
use folkways_pipeline::search::Searcher;
use folkways_settings::Settings;
use folkways_store::Store;

use super::compare::{self, Comparer};
use super::figures::{Preference, results, share};
use super::grounding::Grounding;
use super::narrate::{Narrator, Plan, Topics, gives_away};
use super::options::{DialogueOptions, DialogueTask, EvaluationOptions};
use super::report::{DialogueEvaluation, DialoguePair, EvaluationSample, Unfit};
use super::speak::{Speaker, transcript};
use crate::dialogue::narratives::{Narrative, Turn, read_narratives};

const DEFAULT_COUNT: usize = 100;
const DEFAULT_COUNT_IN_PROCESS: usize = 12;
const MAX_COUNT: usize = 100_000;
/// Usual sizes, for a dry run to count with before there are any.
const NARRATIVE_BYTES: usize = 300;
const NOTE_BYTES: usize = 140;
const TURN_BYTES: usize = 180;

pub struct Evaluation<'a> {
    pub speaker: Speaker,
    pub comparer: Option<Comparer>,
    narratives: Narratives,
    options: &'a DialogueOptions,
}

enum Narratives {
    Given(Vec<Narrative>),
    Planned(Narrator, Vec<Plan>),
}

impl<'a> Evaluation<'a> {
    pub fn check(
        options: &'a EvaluationOptions,
        settings: &Settings,
        gazetteer: &Gazetteer,
        store: &Store,
        control: &Control,
    ) -> Result<Self> {
        let speaker = Speaker::check(&options.dialogue, DialogueTask::Utterance, settings)?;
        let comparer = (!options.no_judge).then(|| Comparer::check(settings)).transpose()?;
        let count = options.count.map(|count| within(COUNT, count, 1, MAX_COUNT)).transpose()?;
        Grounding::top(&options.dialogue)?;
        options.dialogue.filter.check(&store.claims().supporting_models()?)?;
        let narratives = if let Some(file) = &options.narratives {
            Narratives::Given(read_narratives(file)?.into_iter().take(count.unwrap_or(usize::MAX)).collect())
        } else {
            let narrator = Narrator::check(&speaker.model, settings)?;
            let topics = Topics::of(store, &options.dialogue.filter)?;
            let usual = if speaker.model.in_process() { DEFAULT_COUNT_IN_PROCESS } else { DEFAULT_COUNT };
            let count = count.unwrap_or(usual.min(topics.count()));
            if topics.count() == 0 {
                let hint = "Run `folkways consolidate`, or loosen the filter";
                return Err(Error::input(format!("there is no claim to write narratives about. {hint}")));
            } else if count > topics.count() {
                control.notice(format!(
                    "the dataset has only {} pairs of a concept and a culture, so narratives will share them, \
                     and the intervals will be narrower than they should be",
                    topics.count()
                ));
            }
            Narratives::Planned(narrator, topics.draw(count, speaker.seed, gazetteer))
        };
        if comparer.as_ref().is_some_and(|comparer| comparer.model.name == speaker.model.name) {
            control.notice(format!(
                "{} is both speaker and judge, so it shares the texts' blind spots. Name another with {JUDGE_MODEL}",
                speaker.model.name
            ));
        }
        Ok(Self { speaker, comparer, narratives, options: &options.dialogue })
    }

    /// Writes the pairs. The report has no judgements or rates yet.
    pub fn write(
        &self,
        searcher: &Searcher,
        session: &mut ModelSession,
        control: &Control,
    ) -> Result<DialogueEvaluation> {
        let mut report = self.blank_report();
        let narratives = self.narratives(session, &mut report.sample)?;
        let grounded = self.ground(narratives, searcher, control, &mut report)?;
        let bare = Grounding::default();
        let requests = grounded
            .iter()
            .flat_map(|(narrative, grounding)| [grounding, &bare].map(|notes| self.speaker.request(narrative, notes)));
        let mut replies = session.ask("Writing pairs", requests.collect())?.into_iter();
        for (narrative, grounding) in grounded {
            let texts = [&grounding, &bare]
                .map(|notes| next(&mut replies).and_then(|reply| self.speaker.read(&reply, &narrative, notes)));
            let Some([with, without]) = report.sample.both(texts) else { continue };
            report.invented_citations += with.invented_citations + without.invented_citations;
            report.pairs.push(DialoguePair {
                narrative,
                claims: grounding.shown().iter().map(|claim| claim.id).collect(),
                identical: spelling_key(&transcript(&with.turns)) == spelling_key(&transcript(&without.turns)),
                grounded: with.turns,
                ungrounded: without.turns,
                judgements: Vec::new(),
            });
        }
        describe_texts(&mut report);
        Ok(report)
    }

    fn narratives(&self, session: &mut ModelSession, sample: &mut EvaluationSample) -> Result<Vec<Narrative>> {
        let (narrator, plans) = match &self.narratives {
            Narratives::Given(narratives) => return Ok(narratives.clone()),
            Narratives::Planned(narrator, plans) => (narrator, plans),
        };
        let replies = session.ask("Writing narratives", plans.iter().map(|plan| narrator.request(plan)).collect())?;
        let mut narratives = Vec::new();
        for (plan, reply) in plans.iter().zip(replies) {
            match reply.and_then(|reply| plan.read(&reply, self.speaker.task)) {
                ReplyState::Usable(narrative) => narratives.push(narrative),
                ReplyState::Unusable | ReplyState::SetAside => sample.failed += 1,
                ReplyState::Pending => sample.unfinished += 1,
            }
        }
        let request = self.speaker.request(&Narrative::default(), &Grounding::default());
        let notes = Grounding::top(self.options)? * NOTE_BYTES;
        session.add_estimate(2 * sample.unfinished, &request, NARRATIVE_BYTES + notes / 2);
        Ok(narratives)
    }

    /// Finds each narrative's claims, and leaves out those on which knowledge could not be tested.
    fn ground(
        &self,
        narratives: Vec<Narrative>,
        searcher: &Searcher,
        control: &Control,
        report: &mut DialogueEvaluation,
    ) -> Result<Vec<(Narrative, Grounding)>> {
        let task = control.begin("Retrieving claims", narratives.len() as u64, Unit::Items);
        let is_ours = matches!(self.narratives, Narratives::Planned(..));
        let (mut grounded, mut seen) = (Vec::new(), HashSet::new());
        for narrative in narratives {
            control.check()?;
            task.advance(1);
            if !seen.insert(self.speaker.request(&narrative, &Grounding::default()).key()) {
                report.sample.duplicates += 1;
                report.unfit_narratives.push(Unfit::Duplicate(narrative));
                continue;
            }
            let grounding = Grounding::of(&searcher.search(&Grounding::query(&narrative, self.options)?)?);
            if grounding.shown().is_empty() {
                report.sample.without_knowledge += 1;
                report.unfit_narratives.push(Unfit::WithoutKnowledge(narrative));
            } else if is_ours && grounding.shown().iter().any(|claim| gives_away(&narrative, &claim.assertion)) {
                report.sample.leaked += 1;
                report.unfit_narratives.push(Unfit::Leaked(narrative));
            } else {
                grounded.push((narrative, grounding));
            }
        }
        Ok(grounded)
    }

    /// Has each pair judged in both orders, and works out the rates. A pair with one order answered is not counted.
    pub fn judge(
        &self,
        comparer: &Comparer,
        session: &mut ModelSession,
        report: &mut DialogueEvaluation,
    ) -> Result<()> {
        const ORDERS: [bool; 2] = [true, false];
        let texts_bytes = NARRATIVE_BYTES + 2 * self.speaker.length * TURN_BYTES;
        session.add_estimate(
            2 * report.sample.unfinished,
            &comparer.request(&Narrative::default(), &[], &[]),
            texts_bytes,
        );

        let request = |pair: &DialoguePair, grounded_first| {
            let [a, b] = pair.in_order(grounded_first);
            comparer.request(&pair.narrative, a, b)
        };
        let differing = report.pairs.iter().filter(|pair| !pair.identical);
        let requests = differing.flat_map(|pair| ORDERS.map(|order| request(pair, order)));
        let mut replies = session.ask("Comparing pairs", requests.collect())?.into_iter();
        for pair in report.pairs.iter_mut().filter(|pair| !pair.identical) {
            let judgements = ORDERS.map(|order| next(&mut replies).and_then(|reply| compare::read(&reply, order)));
            pair.judgements.extend(report.sample.both(judgements).into_iter().flatten());
        }

        let compared = report.pairs.iter().filter(|pair| pair.identical || !pair.judgements.is_empty());
        let ballots = Vec::from_iter(compared.map(DialoguePair::ballot));
        (report.sample.compared, report.sample.unjudged) = (ballots.len() as u64, 0);
        report.criteria = results(&ballots);
        let went_to_first = report.pairs.iter().flat_map(|pair| &pair.judgements).flat_map(|judgement| {
            let picks = judgement.preferences.values().filter(|&&preference| preference != Preference::Tie);
            picks.map(|&preference| (preference == Preference::Win) == judgement.grounded_first)
        });
        report.first_position = share(went_to_first).map(|share| share.value);
        Ok(())
    }

    fn blank_report(&self) -> DialogueEvaluation {
        let narratives = match &self.narratives {
            Narratives::Given(narratives) => narratives.len(),
            Narratives::Planned(_, plans) => plans.len(),
        };
        DialogueEvaluation {
            task: self.speaker.task,
            speaker: self.speaker.model.name.clone(),
            judge: self.comparer.as_ref().map(|comparer| comparer.model.name.clone()),
            sample: EvaluationSample { narratives: narratives as u64, ..EvaluationSample::default() },
            criteria: Vec::new(),
            first_position: None,
            grounded_chars: None,
            ungrounded_chars: None,
            citing: 0,
            invented_citations: 0,
            speaking: Traffic::default(),
            judging: Traffic::default(),
            stopped: None,
            pairs: Vec::new(),
            unfit_narratives: Vec::new(),
        }
    }
}

fn next(replies: &mut impl Iterator<Item = ReplyState<String>>) -> ReplyState<String> {
    replies.next().unwrap_or(ReplyState::Pending)
}

fn describe_texts(report: &mut DialogueEvaluation) {
    let pairs = &report.pairs;
    let mean_chars = |side: fn(&DialoguePair) -> &Vec<Turn>| {
        let chars: usize = pairs.iter().flat_map(side).map(|turn| turn.text.chars().count()).sum();
        (!pairs.is_empty()).then(|| chars as f64 / pairs.len() as f64)
    };
    report.grounded_chars = mean_chars(|pair| &pair.grounded);
    report.ungrounded_chars = mean_chars(|pair| &pair.ungrounded);
    report.citing = pairs.iter().filter(|pair| pair.grounded.iter().any(|turn| !turn.cites.is_empty())).count() as u64;
    report.sample.identical = pairs.iter().filter(|pair| pair.identical).count() as u64;
    report.sample.unjudged = pairs.len() as u64;
}

impl EvaluationSample {
    /// Both halves of a pair if both are usable. Otherwise it counts why not.
    fn both<T>(&mut self, halves: [ReplyState<T>; 2]) -> Option<[T; 2]> {
        match halves {
            [ReplyState::Usable(first), ReplyState::Usable(second)] => return Some([first, second]),
            halves if halves.iter().any(ReplyState::has_failed) => self.failed += 1,
            _ => self.unfinished += 1,
        }
        None
    }
}
