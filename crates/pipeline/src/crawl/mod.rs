//! Asks a model about concepts and cultures, round after round, following what its answers mention.
//!
//! A crawl keeps no state of its own, but for a plan of gaps. It works out the same requests from the same stored
//! answers, so running it again resumes.

mod coverage;
mod echo;
mod filter;
mod form;
mod frontier;
mod gaps;
mod history;
pub mod junk;
mod preview;
mod prompts;
mod recover_templates;
mod repeat;
mod sample;
mod schedule;
mod scope;
mod screen;
mod state;
mod subject;
mod workload;

use std::collections::BTreeSet;

use filter::Filter;
pub use filter::{PromptSettings, Rules, reparse_outdated};
use folkways_core::setting::{
    ASSERTIONS_PER_REQUEST, ATTRIBUTE, FILL_GAPS, MAX_FOLLOWED, MAX_SUBJECTS, SAMPLES, THEME,
};
use folkways_core::{Attribute, Control, Error, NameResolver, Result, counted, one_line, within};
use folkways_formats::error::quoted;
use folkways_formats::table::is_named;
use folkways_llm::{Caps, LlmClient, Model, Outcome, Request, Stop, Traffic};
use folkways_settings::{DefaultFile, Settings, Strategy};
use folkways_store::{ReservedSpend, Store};
use gaps::Gaps;
pub use preview::Previewed;
pub use prompts::usual_temperature;
use prompts::{Prompts, Wording, read_translation};
pub use recover_templates::{PastRequest, recover_prompts};
pub use repeat::Questions;
use repeat::{CrawlConfig, Entry, RepeatPlan};
use sample::Sample;
use schedule::Schedule;
use serde::Serialize;
use state::{CrawlState, Wave};
use subject::{Seeds, Subject};

const ROUNDS: u32 = 2;
const MAX_WORDS: usize = 25;
/// Samples a subject and assertions a request: for a service, and in process.
const SERVICE_SIZE: (u32, u32) = (3, 12);
const IN_PROCESS_SIZE: (u32, u32) = (2, 2);
const MAX_SAMPLES: u32 = 10_000;
const MAX_ASSERTIONS: u32 = 100;
const MAX_ATTRIBUTES: usize = 12;
const MAX_THEME_CHARS: usize = 500;
const SEEDS_NAMED: usize = 20;
const MAX_REQUESTS_PER_ROUND: u64 = 100_000_000;
/// The `samples` of the last crawl from seeds.
pub const SAMPLES_NOTE: &str = "samples";

/// What must be left in the budget to consolidate so many statements.
pub type Reserve<'a> = &'a dyn Fn(u64) -> ReservedSpend;

/// A crawl whose settings and files are checked.
pub struct Crawl {
    pub model: Model,
    names: NameResolver,
    seeds: Seeds,
    /// With `fill_gaps`, what stands in for the seeds.
    gaps: Option<Gaps>,
    prompts: Prompts,
    /// The first reads what this crawl words itself, and the others what it repeats.
    filters: Vec<Filter>,
    /// An earlier crawl's questions, which come first. Only a refresh has any.
    repeat_plan: RepeatPlan,
    pub strategy: Strategy,
    pub rounds: u32,
    pub samples: u32,
    max_subjects: usize,
    max_followed: usize,
    /// The size of the replies that a preview has seen.
    tokens_per_reply: Option<u64>,
    pub is_sample: bool,
    /// The settings have a list of cultures to keep to, or of names to exclude.
    has_scope: bool,
    names_seeds: bool,
    /// Local models choose among the concepts. Working out an old recipe must not need them.
    pub(crate) screens: bool,
}

/// Where some subjects come from.
#[derive(Clone, Copy)]
enum Stage<'a> {
    Repeated {
        round: u32,
        entries: &'a [Entry],
    },
    Seeds,
    /// A round about what replies have mentioned.
    Following(u32),
}

impl Stage<'_> {
    fn round(self) -> u32 {
        match self {
            Self::Repeated { round, .. } | Self::Following(round) => round,
            Self::Seeds => 1,
        }
    }
}

/// What one crawl did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CrawlReport {
    /// The model that was asked.
    pub model: String,
    /// The model ran in process with no seed file and no bound on subjects, so the crawl was a small sample.
    pub is_sample: bool,
    /// The number of subjects in each round that began.
    pub subjects: Vec<usize>,
    /// Requests that an earlier run had answered.
    pub reused: u64,
    /// Assertions kept from the replies that this run read.
    pub kept: u64,
    /// Assertions that the filter turned away from them.
    pub rejected: u64,
    /// Attributes' values that were dropped as wrong. Their assertions were kept.
    pub wrong_attributes: u64,
    /// The user's seeds that `max_subjects` left out.
    pub seeds_left_out: Vec<String>,
    /// Replies with no JSON of the asked form.
    pub unreadable: u64,
    /// What was bought.
    pub traffic: Traffic,
    /// Why it ended early, if it did.
    pub stopped: Option<Stop>,
    /// Why it has failed, if it has replies or refusals, new or stored, and none is usable.
    #[serde(skip)]
    pub(crate) failure: Option<Error>,
}

impl Crawl {
    pub fn check(settings: &Settings, names: &NameResolver) -> Result<Self> {
        Self::check_with(settings, names, None)
    }

    /// `repeated` describes the crawl that this one repeats. It stands in for the defaults.
    fn check_with(settings: &Settings, names: &NameResolver, repeated: Option<&CrawlConfig>) -> Result<Self> {
        let options = &settings.crawl;
        let earlier = repeated.and_then(|repeated| repeated.rules.as_ref());
        let model = Model::check(&settings.crawler, settings)?;
        let mut lists = settings.lists()?;
        let has_scope = lists.only_cultures.is_some() || lists.exclude.is_some();
        let mut exclude = lists.exclude.clone().unwrap_or_default();
        if let Some(earlier) = earlier {
            exclude.extend(earlier.exclude.iter().cloned());
            lists.only_cultures.get_or_insert_with(|| earlier.only_cultures.clone());
        }
        let (only_cultures, names_seeds) = (lists.only_cultures.clone().unwrap_or_default(), lists.names_seeds());
        let fills_gaps = options.fill_gaps == Some(true);
        if fills_gaps && repeated.is_some() {
            return Err(Error::input(format!(
                "a refresh asks the old dataset's questions. Leave out {FILL_GAPS}, and give it to `folkways run` afterwards"
            )));
        }
        let is_sample =
            model.in_process() && !names_seeds && options.max_subjects.is_none() && repeated.is_none() && !fills_gaps;
        let sample = is_sample.then(|| Sample::of(&model));
        let (samples, count) = match (sample, model.in_process()) {
            (Some(sample), _) => (sample.samples, sample.assertions_per_request),
            (_, true) => IN_PROCESS_SIZE,
            _ => SERVICE_SIZE,
        };
        let samples = repeated.and_then(|repeated| repeated.samples).unwrap_or(samples);
        let usual = earlier.map_or(PromptSettings { seed: 0, count, own_language: false }, |rules| rules.manner);
        let samples = within(SAMPLES, options.samples.map_or(samples, Into::into), 1, MAX_SAMPLES)?;
        let count = within(
            ASSERTIONS_PER_REQUEST,
            options.assertions_per_request.map_or(usual.count, Into::into),
            1,
            MAX_ASSERTIONS,
        )?;
        let max_words = options.max_words.map_or(earlier.map_or(MAX_WORDS, |rules| rules.max_words), Into::into);
        let (seed, own_language) =
            (options.seed.unwrap_or(usual.seed), options.own_language.unwrap_or(usual.own_language));
        let theme =
            options.theme.as_deref().map(one_line).or_else(|| earlier?.theme.clone()).filter(|theme| !theme.is_empty());
        if theme.as_ref().is_some_and(|theme| theme.chars().count() > MAX_THEME_CHARS) {
            return Err(Error::input(format!(
                "{THEME} is over {MAX_THEME_CHARS} characters long. Name its topics in a line"
            )));
        }
        let attributes = options.attribute.as_deref().map(attributes).transpose()?;
        let attributes = attributes.or_else(|| Some(earlier?.attributes.clone())).unwrap_or_default();
        let wording = Wording {
            theme: theme.as_deref(),
            attributes: &attributes,
            prompts: settings.prompts(),
            seed,
            count,
            max_words,
            only_cultures: &only_cultures,
            is_regional_sample: sample.is_some_and(|sample| sample.is_regional),
            own_language,
        };
        let prompts = Prompts::load(&wording, &model, &names.gazetteer)?;
        let examples = prompts.examples.clone();
        let text = |file: &DefaultFile| Ok((file.name.into(), file.read(settings.prompts())?.1.into()));
        let texts =
            prompts.brief.contains(&true).then(|| DefaultFile::CRAWL_PROMPTS.iter().map(text).collect::<Result<_>>());
        let filter = Filter::new(Rules {
            brief: prompts.brief,
            prompts: texts.transpose()?,
            theme,
            attributes,
            examples,
            only_cultures: only_cultures.clone(),
            exclude: exclude.into_iter().collect(),
            names: names.rules().to_vec(),
            max_words,
            manner: PromptSettings { seed, count, own_language },
            odd_seeds: Vec::new(),
            rejects_moved_examples: model.in_process(),
        })?;
        let gaps = fills_gaps
            .then(|| Gaps::check(options, &lists, &filter, names, samples, model.in_process()))
            .transpose()?;
        let pairs = options.pairs == Some(true);
        sample.filter(|_| !pairs).into_iter().for_each(|sample| sample.seed(&mut lists));
        let mut seeds = match repeated {
            _ if fills_gaps => Seeds::default(),
            Some(_) if !names_seeds => Seeds::default(),
            _ => Seeds::read(&lists, pairs, &filter.scope, names)?,
        };
        let filter = filter.with_seeds(&seeds.cultures)?;
        if let Some(sample) = sample {
            seeds.concepts.truncate(if pairs { sample.cultures } else { sample.concepts });
            seeds.cultures.truncate(sample.cultures);
        }
        let rounds = sample.map_or(if fills_gaps { 1 } else { ROUNDS }, |sample| sample.rounds);
        let max_subjects = options.max_subjects.map_or(sample.map_or(usize::MAX, |sample| sample.followed), Into::into);
        Ok(Self {
            seeds,
            gaps,
            names: names.clone(),
            // Datasets with the long prompts were sampled adaptively, and would otherwise buy other samples now.
            strategy: options.strategy.unwrap_or(if prompts.has_long_form {
                Strategy::Adaptive
            } else {
                Strategy::Fixed
            }),
            rounds: options.rounds.map_or(rounds, Into::into),
            max_subjects,
            max_followed: options.max_followed.map_or(max_subjects, Into::into),
            tokens_per_reply: None,
            has_scope,
            names_seeds,
            screens: true,
            model,
            prompts,
            filters: vec![filter],
            repeat_plan: RepeatPlan::default(),
            samples,
            is_sample,
        })
    }

    pub fn run(&self, store: &Store, caps: Caps, reserve: Reserve<'_>, control: &Control) -> Result<CrawlReport> {
        let _span = tracing::info_span!("crawl", rounds = self.rounds).entered();
        if self.is_sample {
            control.notice(format!(
                "crawling a small sample with {}, which runs on this machine. Seed files or {MAX_SUBJECTS} ask about more",
                self.model.name
            ));
        }
        self.unknown_names().into_iter().for_each(|notice| control.notice(notice));
        self.filters[0].bring_up_to_date(store)?;
        let filters = &self.filters.iter().map(|filter| filter.register(store)).collect::<Result<Vec<_>>>()?;
        match &self.gaps {
            Some(gaps) => gaps.settle(store, &self.names, control)?,
            None => store.set_note(SAMPLES_NOTE, &self.samples)?,
        }
        let mut client = LlmClient::open(store, &self.model, caps, control)?;
        // Resuming looks up every name. Outside a snapshot, each look-up would take and drop a lock on the file.
        let mut state = store.snapshot(|| CrawlState::new(self, store, Some(filters), control))?;
        let (mut subjects, mut reused) = (Vec::new(), 0);
        for stage in self.stages() {
            if client.stop().is_some() {
                break;
            }
            let mut schedule = match (self.begin(stage, &mut state)?, stage) {
                (Some(schedule), _) => schedule,
                (None, Stage::Following(_)) => break,
                (None, _) => continue,
            };
            if let (Stage::Seeds, left_out @ [_, ..]) = (stage, &state.seeds_left_out[..]) {
                let more = if left_out.len() > SEEDS_NAMED { "; and others, which --json lists" } else { "" };
                let (count, named) =
                    (counted(left_out.len(), "seed"), left_out[..left_out.len().min(SEEDS_NAMED)].join("; "));
                control.notice(format!(
                    "{MAX_SUBJECTS} leaves out {count}: {named}{more}. {MAX_FOLLOWED} bounds only the later rounds"
                ));
            }
            subjects.resize(subjects.len().max(state.round as usize), 0);
            subjects[state.round as usize - 1] += state.subjects.len();
            self.translate(&mut state, |requests| {
                client.ask_all("Translating the question", requests.into_iter())?.into_iter().map(translation).collect()
            })?;
            for wave in 1.. {
                control.check()?;
                if client.stop().is_some() {
                    break;
                }
                let (drawn, draws) = store.snapshot(|| state.next_wave(&mut schedule))?;
                if drawn == 0 {
                    break;
                }
                reused += (drawn - draws.len()) as u64;
                let wave = if wave > 1 { format!(", wave {wave}") } else { String::new() };
                let label = format!("Round {} of {}{wave}", state.round, self.rounds);
                let total = draws.len() as u64;
                client.ask(
                    &label,
                    total,
                    &mut Wave { state: &mut state, draws: draws.into_iter(), filters, reserve },
                )?;
            }
        }
        let (traffic, stopped) = client.close();
        let failure = state.failure().filter(|_| reused == 0);
        let reused = reused + traffic.reused;
        let CrawlState { kept, rejected, wrong_attributes, seeds_left_out, unreadable, .. } = state;
        let (model, is_sample) = (self.model.name.clone(), self.is_sample);
        Ok(CrawlReport {
            model,
            is_sample,
            subjects,
            reused,
            kept,
            rejected,
            wrong_attributes,
            seeds_left_out,
            unreadable,
            traffic,
            stopped,
            failure,
        })
    }

    /// Its first question about `concept`.
    pub fn trial_request(&self, concept: &str) -> Request {
        self.prompts.request(&Subject::Concept(concept.into()), 0, self.rules(), &Default::default())
    }

    /// Notices of the names in its scope that match nothing known.
    pub fn unknown_names(&self) -> Vec<String> {
        scope::unknown_names(&self.rules().only_cultures, &self.rules().exclude, &self.names)
    }

    pub fn has_long_form(&self) -> bool {
        self.prompts.has_long_form
    }

    /// How it words its own questions, and reads their replies.
    pub fn rules(&self) -> &Rules {
        &self.filters[0].rules
    }

    fn stages(&self) -> impl Iterator<Item = Stage<'_>> {
        let following = (self.repeat_plan.rounds_asked.max(1)..self.rounds).map(|last| Stage::Following(last + 1));
        let own = std::iter::once(Stage::Seeds).chain(following).take_while(|_| self.repeat_plan.share.is_none());
        self.repeat_plan.stages().chain(own)
    }

    fn most_subjects(&self, round: u32) -> usize {
        let sample = (self.is_sample && round == 1).then(|| Sample::of(&self.model));
        sample.map_or(if round == 1 { self.max_subjects } else { self.max_followed }, |sample| {
            sample.concepts + sample.cultures
        })
    }

    /// `None` when there is nothing to ask about.
    fn begin<'a>(&self, stage: Stage<'a>, state: &mut CrawlState<'a>) -> Result<Option<Schedule>> {
        state.begin(stage)?;
        let schedule = match stage {
            Stage::Repeated { entries, .. } => Schedule::given(entries.iter().map(|entry| entry.samples).collect()),
            _ => {
                // Where pairs of names are counted, a pair can give nothing new. Gaps are planned by their requests.
                let is_even = matches!(state.subjects[..], [Subject::Pair(..), ..])
                    && (self.prompts.has_long_form || self.gaps.is_some());
                Schedule::new(if is_even { Strategy::Fixed } else { self.strategy }, self.samples, state.subjects.len())
            }
        };
        if schedule.left() > MAX_REQUESTS_PER_ROUND {
            return Err(Error::input(format!(
                "round {} would make {} requests, and the limit is {MAX_REQUESTS_PER_ROUND}. Lower {SAMPLES} or {MAX_SUBJECTS}",
                state.round,
                schedule.left()
            )));
        }
        Ok((schedule.left() > 0).then_some(schedule))
    }

    /// Gets the instruction in each language that the round needs. One that `ask` has no answer for stays in English.
    fn translate<'a>(
        &'a self,
        state: &mut CrawlState<'a>,
        ask: impl FnOnce(Vec<Request>) -> Result<Vec<Option<String>>>,
    ) -> Result<()> {
        let needed: BTreeSet<_> =
            state.unworded().filter_map(|subject| self.prompts.translation_needed(subject)).collect();
        let replies = ask(needed.iter().filter_map(|&needed| self.prompts.translation_request(needed)).collect())?;
        let translated =
            needed.into_iter().zip(replies).filter_map(|(needed, reply)| Some((needed, read_translation(&reply?)?)));
        state.translations.extend(translated);
        Ok(())
    }
}

/// A blank one is left out, so that it lifts the dataset's.
fn attributes(given: &[String]) -> Result<Vec<Attribute>> {
    let mut attributes = Vec::<Attribute>::new();
    for text in given.iter().filter(|text| !text.trim().is_empty()) {
        let refuse = |problem: String| Error::input(format!("{ATTRIBUTE} {}: {problem}", quoted(text)));
        let attribute: Attribute = text.parse().map_err(refuse)?;
        if attributes.iter().any(|other| is_named(&other.name, &attribute.name)) {
            return Err(refuse("the name is given twice. Keep one".into()));
        }
        if attributes.len() == MAX_ATTRIBUTES {
            return Err(refuse(format!("give at most {MAX_ATTRIBUTES} attributes")));
        }
        attributes.push(attribute);
    }
    Ok(attributes)
}

/// Were the questions asked in English for now, the next run would get the translation and buy them all again.
fn translation(outcome: Option<Outcome>) -> Result<Option<String>> {
    match outcome {
        Some(Outcome::Answered { text, .. }) => Ok(Some(text)),
        Some(Outcome::Refused) | None => Ok(None),
        Some(Outcome::SetAside) => Err(Error::service(
            "a request to translate the question keeps failing. `folkways status` says why, and the same command resumes",
        )),
    }
}
