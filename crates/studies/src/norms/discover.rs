//! Finds norms in conversations, checks them and stores them.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use folkways_core::setting::{CULTURE, MIN_CORRECTNESS, MIN_GROUNDING, PROFILE, TOP, TURNS};
use folkways_core::{Digest, Error, Gazetteer, NameResolver, Result, counted, within};
use folkways_llm::{Caps, Model, ReplyState};
use folkways_pipeline::consolidate::Consolidation;
use folkways_settings::Settings;
use folkways_store::norms::{Conduct, NormForm, NormOccurrence, NormStatus, Passage, Place};

use super::chunk::{Chunk, beginnings};
use super::context::{Context, ContextOptions};
use super::duplicates;
use super::extractor::{Extractor, Proposal, Search, proposals};
use super::llm_runner::LlmRunner;
use super::poll::Question;
use super::profiles::Profiler;
use super::prompt::stated;
use super::rule_checks::screen;
use super::verifier::{Focus, NormVerifier, grounding, score};
use crate::norms::transcripts::Conversation;

const DEFAULT_MIN_CORRECTNESS: f64 = 0.7;
const DEFAULT_MIN_GROUNDING: f64 = 0.6;
/// This many are found, checked and stored before the next, so that a cap leaves finished work and memory stays flat.
const CHUNKS_PER_BATCH: usize = 500;
const NOTES_SHOWN: usize = 10;
/// For forecasts.
const NORM_BYTES: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct DiscoverOptions {
    /// The forms to ask for. Default: all.
    pub forms: Vec<NormForm>,
    /// The turns in a passage. Default: 5.
    pub turns: Option<usize>,
    /// The most norms to ask for in a passage, in each form. Default: 3, or 2 in process.
    pub top: Option<usize>,
    pub context: ContextOptions,
}

/// A discovery whose settings are checked.
pub struct Discovery {
    pub consolidation: Consolidation,
    context: Context,
    extractor: Extractor,
    profiler: Profiler,
    verifier: NormVerifier,
    gazetteer: Gazetteer,
    turns: usize,
    at_a_time: usize,
    min_correctness: f64,
    min_grounding: f64,
}

impl Discovery {
    pub fn check(options: &DiscoverOptions, settings: &Settings, names: &NameResolver, caps: Caps) -> Result<Self> {
        let (model, limits) = (Model::check(&settings.crawler, settings)?, settings.norms);
        let count = within(TOP, options.top.unwrap_or(if model.in_process() { 2 } else { 3 }), 1, 20)?;
        // A batch takes up to a day, whatever its size.
        let is_batched =
            [&settings.model, &settings.crawler, &settings.verifier].iter().any(|it| it.batch == Some(true));
        Ok(Self {
            consolidation: Consolidation::check(settings, names, caps)?,
            context: Context::check(&options.context)?,
            profiler: Profiler::check(&model, names.gazetteer.clone(), settings)?,
            extractor: Extractor::check(model, &options.forms, count, settings)?,
            verifier: NormVerifier::check(settings)?,
            gazetteer: names.gazetteer.clone(),
            turns: within(TURNS, options.turns.unwrap_or(5), 1, 200)?,
            at_a_time: if is_batched { usize::MAX } else { CHUNKS_PER_BATCH },
            min_correctness: within(
                MIN_CORRECTNESS,
                limits.min_correctness.unwrap_or(DEFAULT_MIN_CORRECTNESS),
                0.0,
                1.0,
            )?,
            min_grounding: within(MIN_GROUNDING, limits.min_grounding.unwrap_or(DEFAULT_MIN_GROUNDING), 0.0, 1.0)?,
        })
    }

    pub fn read(&self, files: &[std::path::PathBuf]) -> Result<Vec<Conversation>> {
        let conversations = self.context.read(files)?;
        let may_have_culture =
            |it: &Conversation| it.culture.is_some() || !it.profiles.is_empty() || !it.background.is_empty();
        if !self.extractor.wants(NormForm::Plain)
            && !self.extractor.wants(NormForm::Framed)
            && !conversations.iter().any(may_have_culture)
        {
            return Err(Error::input(format!(
                "cultural norms need a culture, which is never guessed. Give {CULTURE} or {PROFILE}"
            )));
        }
        Ok(conversations)
    }

    /// The one that finds, the one that checks, and any that judges.
    pub fn models(&self) -> [Option<&Model>; 3] {
        [Some(&self.extractor.model), Some(&self.verifier.model), self.consolidation.model()]
    }

    /// It gives the digests of the passages.
    pub fn run<'a>(
        &'a self,
        mut conversations: Vec<Conversation>,
        runner: &mut LlmRunner<'a>,
    ) -> Result<HashSet<Digest>> {
        let (store, model) = (runner.store, &self.extractor.model);
        let notes = match self.extractor.wants(NormForm::Cultural) {
            true => self.profiler.fill(&mut conversations, model, runner)?,
            false => Some(Vec::new()),
        };
        notes.iter().flatten().take(NOTES_SHOWN).for_each(|note| runner.control.notice(note));

        let (mut first_cultures, mut chunks, mut recast) = (HashMap::new(), Vec::new(), 0);
        // The forms that are read afresh, for each conversation that one of these may have grown from.
        let mut renewed = HashMap::<Digest, BTreeSet<NormForm>>::new();
        let speakers = Vec::from_iter(conversations.iter().map(Conversation::speakers));
        for (conversation, speakers) in conversations.iter().zip(&speakers) {
            let Some(whole) = beginnings(&conversation.turns).last() else { continue };
            let forms = self.extractor.forms(Chunk { conversation, turns: &conversation.turns }, &self.gazetteer);
            beginnings(&conversation.turns).for_each(|earlier| renewed.entry(earlier).or_default().extend(&forms));
            for chunk in Chunk::all(conversation, self.turns) {
                let cultures = chunk.cultures(&self.gazetteer);
                match first_cultures.entry(chunk.digest()) {
                    Entry::Occupied(first) => recast += usize::from(*first.get() != cultures),
                    Entry::Vacant(new) => {
                        new.insert(cultures);
                        chunks.push(Setting { chunk, speakers, whole });
                    }
                }
            }
        }
        if recast > 0 {
            runner.control.notice(format!(
                "left out {} with the very words of an earlier one but other cultures. A dataset reads a passage \
                 once, so give each culture its own dataset",
                counted(recast, "passage")
            ));
        }
        let current = HashSet::from_iter(first_cultures.into_keys());
        let (mut is_whole, mut has_norm, unreadable) = (notes.is_some(), false, runner.spent.unreadable);
        for part in chunks.chunks(self.at_a_time) {
            let passages = self.examine(part, runner)?;
            is_whole &= passages.iter().all(|passage| passage.1);
            has_norm |= passages.iter().flat_map(|it| &it.0.occurrences).any(|it| it.status == NormStatus::Accepted);
            if !runner.is_dry {
                store.transaction(|| {
                    for (passage, is_settled) in &passages {
                        // What a cap or a failure has cut short must not take the place of an earlier, whole reading.
                        if *is_settled && notes.is_some()
                            || !store.conversations().has_passage(passage.digest, &model.name)?
                        {
                            store.conversations().put_passage(passage)?;
                        }
                    }
                    Ok(())
                })?;
            }
        }
        // Nor must a reading that came to nothing for want of readable replies.
        if is_whole && (has_norm || runner.spent.unreadable == unreadable) && !runner.is_dry {
            store.transaction(|| store.conversations().retire_passages(&renewed, &model.name, &current))?;
        }
        runner.pause()?;
        if !runner.is_dry {
            duplicates::join(&self.consolidation, runner)?;
        }
        Ok(current)
    }

    /// Each scene's passage, and whether all its requests have been answered or refused.
    fn examine<'a>(&'a self, settings: &[Setting<'_>], runner: &mut LlmRunner<'a>) -> Result<Vec<(Passage, bool)>> {
        let searches = settings.iter().enumerate().flat_map(|(at, setting)| {
            self.extractor.searches(setting.chunk, &self.gazetteer).into_iter().map(move |search| (at, search))
        });
        let searches = Vec::from_iter(searches);
        let requests = Vec::from_iter(searches.iter().map(|search| search.1.request.clone()));
        let mut passages = Vec::from_iter(settings.iter().map(|it| (it.passage(&self.extractor.model), true)));

        // Both checks are made of every norm, so that a lower threshold needs no new request.
        let (mut questions, mut examined, mut uncached) = (Vec::new(), Vec::new(), Vec::new());
        let mut fruitless = HashSet::new();
        let found = runner.ask(&self.extractor.model, "Finding norms", &requests, proposals)?;
        for ((at, search), heard) in searches.iter().zip(found) {
            let (setting, (passage, is_settled)) = (&settings[*at], &mut passages[*at]);
            match heard {
                ReplyState::Usable(proposals) => proposals.into_iter().for_each(|proposal| {
                    let occurrence = self.occurrence(proposal, search, setting);
                    if occurrence.status == NormStatus::Unchecked {
                        questions.extend(self.questions(&occurrence.norm, search, setting.chunk));
                        examined.push((*at, passage.occurrences.len()));
                    }
                    passage.occurrences.push(occurrence);
                }),
                ReplyState::Unusable => _ = fruitless.insert((*at, search.form, search.culture.clone())),
                ReplyState::SetAside => *is_settled = false,
                ReplyState::Pending => {
                    *is_settled = false;
                    uncached
                        .extend(runner.is_dry.then(|| self.questions("", search, setting.chunk)).into_iter().flatten());
                }
            }
        }
        let NormVerifier { model, votes, .. } = &self.verifier;
        for question in uncached {
            runner.session(model)?.add_estimate(self.extractor.count as u64, &question.request, NORM_BYTES);
        }
        let answers = runner.poll(model, "Checking norms", &questions, *votes)?;
        for ((at, place), answers) in examined.into_iter().zip(answers.chunks(2)) {
            let (passage, is_settled) = &mut passages[at];
            *is_settled &= answers.iter().all(ReplyState::is_final);
            let occurrence = &mut passage.occurrences[place];
            if let ReplyState::Usable(answer) = &answers[0] {
                occurrence.correctness = Some(score(answer));
            }
            if let ReplyState::Usable(answer) = &answers[1] {
                occurrence.grounding = Some(grounding(answer, settings[at].chunk, Focus::Everyone));
            }
            occurrence.status = self.status(occurrence);
        }
        // What an earlier run found stands where this one did not ask, or got no usable answer.
        let asked: HashSet<_> = searches.iter().map(|(at, search)| (*at, search.form)).collect();
        for (at, (passage, _)) in passages.iter_mut().enumerate() {
            for earlier in runner.store.conversations().norm_occurrences(passage.digest, &passage.model)? {
                let is_unchecked = |it: &&mut NormOccurrence| {
                    it.status == NormStatus::Unchecked && (it.form, it.wording()) == (earlier.form, earlier.wording())
                };
                if !asked.contains(&(at, earlier.form))
                    || fruitless.contains(&(at, earlier.form, earlier.culture.clone()))
                {
                    passage.occurrences.push(earlier);
                } else if let Some(unchecked) = passage.occurrences.iter_mut().find(is_unchecked)
                    && self.status(&earlier) != NormStatus::Unchecked
                {
                    *unchecked = NormOccurrence { status: self.status(&earlier), ..earlier };
                }
            }
            passage.occurrences.sort_by_key(|occurrence| occurrence.form);
        }
        Ok(passages)
    }

    fn occurrence(&self, mut proposal: Proposal, search: &Search<'_>, setting: &Setting<'_>) -> NormOccurrence {
        let fault = screen(&mut proposal, search, setting.chunk, setting.speakers, &self.gazetteer);
        NormOccurrence {
            norm: proposal.norm,
            concept: proposal.concept,
            culture: search.culture.clone(),
            form: search.form,
            frame: proposal.frame,
            status: fault.unwrap_or(NormStatus::Unchecked),
            verifier: self.verifier.model.name.clone(),
            correctness: None,
            grounding: None,
        }
    }

    fn questions(&self, norm: &str, search: &Search<'_>, chunk: Chunk<'_>) -> [Question; 2] {
        let culture = search.culture.as_deref();
        let grounding = self.verifier.on_grounding(chunk, &search.shown, &stated(norm, culture), Focus::Everyone);
        [self.verifier.on_correctness(norm, culture), grounding]
    }

    fn status(&self, occurrence: &NormOccurrence) -> NormStatus {
        match (&occurrence.correctness, &occurrence.grounding) {
            (Some(score), _) if score.confidence < self.min_correctness => NormStatus::Incorrect,
            (_, Some(it)) if it.verdict == Conduct::Irrelevant || it.confidence < self.min_grounding => {
                NormStatus::Ungrounded
            }
            (Some(_), Some(_)) => NormStatus::Accepted,
            _ => NormStatus::Unchecked,
        }
    }
}

/// A scene, with the speakers and the digest of its whole conversation.
struct Setting<'a> {
    chunk: Chunk<'a>,
    speakers: &'a [&'a str],
    whole: Digest,
}

impl Setting<'_> {
    fn passage(&self, model: &Model) -> Passage {
        let Chunk { conversation, turns } = self.chunk;
        Passage {
            digest: self.chunk.digest(),
            model: model.name.clone(),
            conversation: self.whole,
            place: Place { file: conversation.file.clone(), conversation: conversation.id.clone() },
            turns: turns.to_vec(),
            occurrences: Vec::new(),
        }
    }
}
