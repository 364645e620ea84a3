//! Says what a conversation does with each norm that bears on it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use folkways_core::setting::{KEEP, NORM, NORMS, SPEAKER, TOP, TURNS};
use folkways_core::{Error, Gazetteer, Result, one_line, within};
use folkways_inference::Shape;
use folkways_llm::{Model, ReplyState, items};
use folkways_pipeline::matching::LocalModels;
use folkways_settings::{ClaimFilter, DefaultFile, Settings};
use folkways_store::Store;
use folkways_store::norms::{Grounding, Place};
use serde::{Deserialize, Serialize};

use super::chunk::Chunk;
use super::context::{Context, ContextOptions, require_speaker};
use super::llm_runner::LlmRunner;
use super::profiles::Profiler;
use super::prompt::{Prompt, stated};
use super::retriever::{RetrievalSources, Retriever, Rule, RuleSource, words_of};
use super::verifier::{Focus, NormVerifier, grounding, is_by};
use crate::norms::transcripts::{Conversation, StatedNorm, read_norms};

const DEFAULT_TOP: usize = 5;
const SITUATION_CHARS: usize = 240;
const NOTES_SHOWN: usize = 10;
/// For forecasts.
const NORM_BYTES: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct CheckOptions {
    /// Check against these norms.
    pub norm: Vec<String>,
    /// A file of more norms: text (one a line), JSONL, CSV or TSV.
    pub norms: Option<PathBuf>,
    /// The most stored norms and claims to retrieve for a passage. Default: 5, or none if norms are given.
    pub top: Option<usize>,
    /// Judge only what this speaker says and does.
    pub speaker: Option<String>,
    /// The turns that are read together. Default: 30, or 5 with `follow`.
    pub turns: Option<usize>,
    /// The conversation is live, and each turn is answered as it arrives.
    pub follow: bool,
    /// Store the prompts and replies, with the transcript, so that the same check buys nothing again.
    pub keep: bool,
    pub context: ContextOptions,
    pub filter: ClaimFilter,
}

/// What one passage does with one norm.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub place: Place,
    /// The passage's first and last turn.
    pub turns: [usize; 2],
    #[serde(flatten)]
    pub rule: Rule,
    #[serde(flatten)]
    pub grounding: Grounding,
    /// What is said in the line that it cites.
    pub text: Option<String>,
}

/// A check whose settings are checked.
pub struct Checker<'a> {
    options: &'a CheckOptions,
    context: Context,
    given: Vec<StatedNorm>,
    verifier: NormVerifier,
    profiler: Profiler,
    topics: Prompt,
    gazetteer: Gazetteer,
    turns: usize,
}

/// A check under way. It keeps its models between turns.
pub struct Checking<'a> {
    checker: &'a Checker<'a>,
    retriever: Option<Retriever<'a>>,
    noted: HashSet<String>,
    pub runner: LlmRunner<'a>,
    /// Norms that got no usable verdict.
    pub unanswered: u64,
    /// Verdicts that a cap has left unbought.
    pub pending: u64,
}

#[derive(Deserialize)]
struct Gist {
    situation: String,
}

impl<'a> Checker<'a> {
    pub fn check(options: &'a CheckOptions, settings: &Settings, gazetteer: Gazetteer) -> Result<Self> {
        let mut given = options.norms.as_deref().map(read_norms).transpose()?.unwrap_or_default();
        for norm in &options.norm {
            given.push(StatedNorm::new(norm, "").map_err(|problem| Error::input(format!("{NORM}: {problem}")))?);
        }
        options.top.map(|top| within(TOP, top, 1, 100)).transpose()?;
        let verifier = NormVerifier::check(settings)?;
        let is_batched = settings.verifier.batch.or(settings.model.batch) == Some(true);
        if !options.keep && (is_batched || verifier.model.queue().is_some()) {
            return Err(Error::input(format!(
                "a batch or a queue works only if the dataset stores the transcript. Add {KEEP}, or ask the model directly"
            )));
        }
        Ok(Self {
            context: Context::check(&options.context)?,
            profiler: Profiler::check(&verifier.model, gazetteer.clone(), settings)?,
            topics: Prompt::load(DefaultFile::NORMS_TOPICS_PROMPT, &["conversation"], &verifier.model, settings)?,
            turns: within(TURNS, options.turns.unwrap_or(if options.follow { 5 } else { 30 }), 1, 200)?,
            options,
            given,
            verifier,
            gazetteer,
        })
    }

    pub fn model(&self) -> &Model {
        &self.verifier.model
    }

    pub fn read(&self, files: &[PathBuf]) -> Result<Vec<Conversation>> {
        let conversations = self.context.read(files)?;
        self.options.speaker.iter().try_for_each(|name| require_speaker(SPEAKER, name, &conversations))?;
        Ok(conversations)
    }

    fn retrieves_for(&self, conversation: &Conversation) -> bool {
        self.options.top.is_some() || self.given.is_empty() && conversation.norms.is_empty()
    }

    /// Whether the dataset is to be searched. It fails if there is nothing to check against.
    pub fn needs_library(&self, conversations: &[Conversation], store: &Store, folder: &Path) -> Result<bool> {
        self.options.filter.check(&store.claims().supporting_models()?)?;
        let is_wanted = conversations.iter().any(|conversation| self.retrieves_for(conversation));
        let is_stocked =
            is_wanted && (store.raw().has_claims()? || !store.conversations().accepted_norms()?.is_empty());
        if !is_stocked && self.given.is_empty() && conversations.iter().all(|it| it.norms.is_empty()) {
            return Err(Error::input(format!(
                "{} has no norms and no claims to check against. Find some with `folkways norms discover`, \
                 or give them with {NORM} or {NORMS}",
                folder.display()
            )));
        }
        Ok(is_stocked)
    }

    /// `sources` are the dataset's folder, the local models and the settings, if it is to be searched.
    pub fn start(
        &'a self,
        runner: LlmRunner<'a>,
        sources: Option<(&'a Path, LocalModels<'a>, &'a Settings)>,
    ) -> Result<Checking<'a>> {
        let (store, control, top) = (runner.store, runner.control, self.options.top.unwrap_or(DEFAULT_TOP));
        let retriever = sources.map(|(folder, models, settings)| {
            Retriever::open(
                RetrievalSources { folder, store, models, settings, control },
                top,
                &self.options.filter,
                &self.gazetteer,
            )
        });
        Ok(Checking {
            checker: self,
            retriever: retriever.transpose()?,
            noted: HashSet::new(),
            runner,
            unanswered: 0,
            pending: 0,
        })
    }
}

impl Checking<'_> {
    pub fn whole(&mut self, mut conversations: Vec<Conversation>) -> Result<Vec<Finding>> {
        self.take_profiles(&mut conversations)?;
        let mut chunks = Vec::new();
        for conversation in &conversations {
            let speaker = self.checker.options.speaker.as_deref().or(conversation.speaker.as_deref());
            let speaks =
                |chunk: &Chunk<'_>| speaker.is_none_or(|name| chunk.turns.iter().any(|turn| is_by(turn, name)));
            let (focus, before) = (speaker.map_or(Focus::Everyone, Focus::Speaker), chunks.len());
            chunks.extend(Chunk::all(conversation, self.checker.turns).filter(speaks).map(|chunk| (chunk, focus)));
            if chunks.len() == before {
                let (who, Conversation { file, id, .. }) = (speaker.unwrap_or("anyone"), conversation);
                self.note(format!("conversation {id} of {file} is not checked, since it has no turn by {who}"));
            }
        }
        self.judge(&chunks)
    }

    /// Judges turn `end`, counted from 1, in the light of those before it.
    pub fn turn(&mut self, so_far: &Conversation, end: usize) -> Result<Vec<Finding>> {
        let checker = self.checker;
        if checker.options.speaker.as_ref().is_some_and(|name| !is_by(&so_far.turns[end - 1], name)) {
            return Ok(Vec::new());
        }
        let mut recent = [so_far.with_turns(end.saturating_sub(checker.turns)..end)];
        checker.context.apply(&mut recent[0]);
        self.take_profiles(&mut recent)?;
        self.judge(&[(Chunk::latest(&recent[0], checker.turns), Focus::LastTurn)])
    }

    /// Says so if the speaker to check has had no turn.
    pub fn note_silence(&mut self, so_far: &Conversation) {
        let Some(name) = &self.checker.options.speaker else { return };
        if let Err(silence) = require_speaker(SPEAKER, name, std::slice::from_ref(so_far)) {
            self.note(format!("so far, {silence}"));
        }
    }

    fn take_profiles(&mut self, conversations: &mut [Conversation]) -> Result<()> {
        let notes = self.checker.profiler.fill(conversations, self.checker.model(), &mut self.runner)?;
        notes.into_iter().flatten().for_each(|note| self.note(note));
        Ok(())
    }

    fn note(&mut self, note: String) {
        if self.noted.len() < NOTES_SHOWN && self.noted.insert(note.clone()) {
            self.runner.control.notice(note);
        }
    }

    fn judge(&mut self, chunks: &[(Chunk<'_>, Focus<'_>)]) -> Result<Vec<Finding>> {
        let Checker { verifier, gazetteer, given, .. } = self.checker;
        let (mut cases, mut questions) = (Vec::new(), Vec::new());
        for (&(chunk, focus), found) in chunks.iter().zip(self.retrieve(chunks)?) {
            let shown = chunk.text_with_cultures(gazetteer);
            if let (None, Some(retriever)) = (&found, &self.retriever) {
                let request = verifier.on_grounding(chunk, &shown, "", focus).request;
                self.runner.session(&verifier.model)?.add_estimate(retriever.top as u64, &request, NORM_BYTES);
                self.pending += 1;
            }
            let own = chunk.conversation.norms.iter().map(|norm| (norm.clone(), None));
            let given = own.chain(given.iter().map(|norm| (norm.text.clone(), norm.culture.clone())));
            let given = given.map(|(norm, culture)| Rule { norm, culture, source: RuleSource::Given, id: None });
            for rule in given.chain(found.into_iter().flatten()) {
                questions.push(verifier.on_grounding(
                    chunk,
                    &shown,
                    &stated(&rule.norm, rule.culture.as_deref()),
                    focus,
                ));
                cases.push((chunk, focus, rule));
            }
        }
        let answers = self.runner.poll(&verifier.model, "Checking norms", &questions, verifier.votes)?;
        let mut findings = Vec::new();
        for ((chunk, focus, rule), answer) in cases.into_iter().zip(answers) {
            match answer {
                ReplyState::Usable(answer) => {
                    findings.push(Finding::new(chunk, rule, grounding(&answer, chunk, focus)))
                }
                ReplyState::Unusable | ReplyState::SetAside => self.unanswered += 1,
                ReplyState::Pending => self.pending += 1,
            }
        }
        Ok(findings)
    }

    /// What bears on each scene. `None` while its English is yet to be bought.
    fn retrieve(&mut self, chunks: &[(Chunk<'_>, Focus<'_>)]) -> Result<Vec<Option<Vec<Rule>>>> {
        let (checker, mut found) = (self.checker, vec![Some(Vec::new()); chunks.len()]);
        let Some(retriever) = &mut self.retriever else { return Ok(found) };
        let wanted = (0..chunks.len()).filter(|&at| checker.retrieves_for(chunks[at].0.conversation));
        let (foreign, english): (Vec<_>, Vec<_>) = wanted.partition(|&at| retriever.needs_english(chunks[at].0));
        let requests = Vec::from_iter(foreign.iter().map(|&at| {
            let fields = vec![("situation", Shape::Text { max_chars: SITUATION_CHARS })];
            checker.topics.request(&[("conversation", &chunks[at].0.text())], fields, 100)
        }));
        let gists = self.runner.ask(checker.model(), "Putting passages into English", &requests, gist)?;
        for (at, gist) in foreign.into_iter().zip(gists).chain(english.into_iter().map(|at| (at, ReplyState::Unusable)))
        {
            self.runner.control.check()?;
            let chunk = chunks[at].0;
            found[at] = match gist {
                ReplyState::Usable(gist) => Some(retriever.find(chunk, &gist)?),
                ReplyState::Unusable | ReplyState::SetAside => Some(retriever.find(chunk, &words_of(chunk))?),
                ReplyState::Pending => None,
            };
        }
        Ok(found)
    }
}

fn gist(text: &str) -> Option<String> {
    let found = items::<Gist>(text, "", &["situation"]).into_iter().flatten().find_map(Result::ok);
    let text = found.map(|gist| gist.situation).or_else(|| (!text.contains(['{', '<'])).then(|| text.into()))?;
    Some(String::from_iter(one_line(&text).chars().take(4 * SITUATION_CHARS))).filter(|text| !text.is_empty())
}

impl Finding {
    fn new(Chunk { conversation, turns }: Chunk<'_>, rule: Rule, grounding: Grounding) -> Self {
        Self {
            place: Place { file: conversation.file.clone(), conversation: conversation.id.clone() },
            turns: [turns.first(), turns.last()].map(|turn| turn.map_or(0, |turn| turn.turn)),
            text: turns.iter().find(|turn| Some(turn.turn) == grounding.turn).map(|turn| turn.text.clone()),
            rule,
            grounding,
        }
    }
}
