//! One consolidation: group names, judge the topics that changed, and store the claims.

use std::time::Instant;

use serde::Serialize;

use super::assemble::{Recipes, store_claims};
use super::claims_prompt::ClaimsPrompt;
use super::evidence::{Dossier, distinct_rows, dossiers, spellings};
use super::judges::{InProcess, Judges};
use super::local_models::LocalModels;
use super::prior::{Precedents, Prior};
use super::ruling::{Group, Ruling};
use super::{grouping, weights};
use crate::control::{Control, Unit};
use crate::error::{Error, Result};
use crate::knowledge::{Digest, NameBook, words};
use crate::llm::{Caps, Gate, Model, Stop, Traffic, Workload};
use crate::queue::Address;
use crate::settings::{Judge, Method, Settings, Summarizer};
use crate::store::{Purpose, Store};

/// Raise it when a change to the code should have every topic judged again, which costs users money.
const RULES: u32 = 1;
/// How the recipe of a claim starts that a chat model judged.
const BY_MODEL: &str = "judge model";

/// A consolidation whose settings and files are checked.
pub struct Consolidation {
    /// `None` when the chat model judges.
    pub(super) judge: Option<InProcess>,
    summarizer: Summarizer,
    /// The user named no model, method, judge or summariser.
    is_default: bool,
    /// The chat model and its prompt, if it judges or summarises.
    pub(super) chat: Option<(Model, ClaimsPrompt)>,
    embedder: String,
    /// Where the local models run, if not here.
    pub queue: Option<Address>,
    pub(super) caps: Caps,
    pub(super) names: NameBook,
}

/// What one consolidation did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ConsolidateReport {
    /// The method, judge, summariser and models.
    pub recipe: String,
    /// Concept-culture pairs.
    pub topics: usize,
    /// Topics that were new or had changed, and had more than one statement.
    pub judged: usize,
    /// Topics that the chat model gave no usable word on, so that vectors and medoids stand in until it does.
    pub provisional: usize,
    /// Texts that were embedded, beyond those in the cache.
    pub embedded: u64,
    /// Pairs that the local judge read, beyond those in the cache.
    pub readings: u64,
    /// Seconds in the embedder and the local judge, and in their cache.
    pub local_model_seconds: f64,
    /// All other seconds of grouping and judging, any wait for the chat model included.
    pub grouping_seconds: f64,
    /// What was bought.
    pub traffic: Traffic,
    /// Why the chat model was not asked everything, if it was not.
    pub stopped: Option<Stop>,
}

impl Consolidation {
    pub fn check(settings: &Settings, names: &NameBook) -> Result<Self> {
        let options = &settings.consolidate;
        let model = Model::check(&settings.judge, settings)?;
        let summarizer = options.summarizer.unwrap_or(Summarizer::Model);
        let judge = match (options.method, options.judge) {
            (Some(Method::Mango), Some(_)) => {
                return Err(Error::input("--method mango has no judge. Leave out --judge or --method"));
            }
            (Some(Method::Mango), None) => Some(InProcess::Ward),
            (_, Some(Judge::Model)) => None,
            (_, None) if model.named && summarizer == Summarizer::Model => None,
            (_, Some(Judge::Local) | None) => Some(InProcess::Stance),
            (_, Some(Judge::None)) => Some(InProcess::Vectors),
        };
        let purpose = if judge.is_none() {
            Some(Purpose::Judge)
        } else {
            (summarizer == Summarizer::Model).then_some(Purpose::Summarize)
        };
        let prompt = purpose
            .map(|purpose| ClaimsPrompt::load(purpose, settings.files.prompts.as_deref(), &model))
            .transpose()?;
        Ok(Self {
            judge,
            summarizer,
            is_default: !model.named
                && (options.method.is_none() && options.judge.is_none() && options.summarizer.is_none()),
            chat: prompt.map(|prompt| (model, prompt)),
            embedder: settings.embedder().into(),
            queue: Address::check(settings.judge.queue.as_deref().or(settings.model.queue.as_deref()))?,
            caps: Caps::check(&settings.budget)?,
            names: names.clone(),
        })
    }

    pub fn model(&self) -> Option<&Model> {
        self.chat.as_ref().map(|chat| &chat.0)
    }

    pub fn embedder(&self) -> &str {
        &self.embedder
    }

    /// What the chat model would be asked about some topics.
    pub fn workload(&self, topics: u64, statements: u64) -> Workload {
        self.chat.as_ref().map(|chat| chat.1.workload(topics, statements)).unwrap_or_default()
    }

    /// The topics and statements in the store that are due to be judged, with concepts grouped by spelling alone.
    pub fn backlog(&self, store: &Store, control: &Control) -> Result<(u64, u64)> {
        self.backlog_of_merge(store, &[], control)
    }

    /// The same, as it would be if `sources` were merged in.
    pub fn backlog_of_merge(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<(u64, u64)> {
        let (mut rows, prior) = (distinct_rows(store, control)?, Prior::load(store)?);
        for source in sources {
            rows.extend(distinct_rows(source, control)?);
            rows.sort_by(|a, b| a.assertion.cmp(&b.assertion));
            rows.dedup_by_key(|row| row.id);
        }
        let precedents = Precedents::load(sources, &self.recipe())?;
        let concepts = grouping::concepts(&spellings(&rows, |row| &row.concept), &self.names, None, control)?;
        let cultures = grouping::cultures(&spellings(&rows, |row| &row.culture), &self.names);
        let recipe = store.known_recipe(&self.recipe())?;
        let is_due = |dossier: &&Dossier<'_>| {
            let ruled: usize =
                prior.ruling(dossier, &rows, recipe).0.groups.iter().map(|group| group.statements.len()).sum();
            dossier.rows.len() > ruled.max(1) && precedents.ruling(dossier, &rows).is_none()
        };
        let sizes = Vec::from_iter(
            dossiers(&rows, &concepts, &cultures).iter().filter(is_due).map(|dossier| dossier.rows.len() as u64),
        );
        Ok((sizes.len() as u64, sizes.iter().sum()))
    }

    pub fn run(&self, store: &Store, control: &Control) -> Result<ConsolidateReport> {
        self.run_after_merge(store, &[], control)
    }

    /// A topic that one of `sources` has judged in the same way, and that has gained nothing, is not judged again.
    pub fn run_after_merge(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<ConsolidateReport> {
        crate::verify::screened(store, control, || self.make_claims(store, sources, control))
    }

    fn make_claims(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<ConsolidateReport> {
        if self.is_default && store.recipes_in_use()?.iter().any(|(recipe, _)| recipe.starts_with(BY_MODEL)) {
            control.caution(
                "a chat model judged these claims, and with no --model the local judge makes them all again. \
                 To keep them, name that model",
            )?;
        }
        let (rows, prior) = (distinct_rows(store, control)?, Prior::load(store)?);
        let recipe = self.recipe();
        let precedents = Precedents::load(sources, &recipe)?;
        let settled = store.recipe_id(&recipe)?;
        let recipes =
            Recipes { settled, provisional: store.recipe_id(&format!("provisional, for want of a reply: {recipe}"))? };
        let started = Instant::now();
        let mut models = LocalModels::new(store, &self.embedder, control).on_workers(self.queue.as_ref());

        let (concepts, cultures) = (spellings(&rows, |row| &row.concept), spellings(&rows, |row| &row.culture));
        let (concepts, cultures) = if self.judge == Some(InProcess::Ward) {
            let concepts = grouping::by_ward("Clustering concepts", &concepts, &mut models, control)?;
            (concepts, grouping::by_ward("Clustering cultures", &cultures, &mut models, control)?)
        } else {
            (
                grouping::concepts(&concepts, &self.names, Some(&mut models), control)?,
                grouping::cultures(&cultures, &self.names),
            )
        };
        let dossiers = dossiers(&rows, &concepts, &cultures);

        let (mut rulings, mut due, mut earlier) = (vec![Ruling::default(); dossiers.len()], Vec::new(), Vec::new());
        for (at, dossier) in dossiers.iter().enumerate() {
            match (dossier.rows.len() > 1).then(|| prior.ruling(dossier, &rows, Some(settled))) {
                None => rulings[at].groups.push(Group::of(vec![0])),
                Some((ruling, true)) => rulings[at] = ruling,
                Some((ruling, false)) => match precedents.ruling(dossier, &rows) {
                    Some(precedent) => rulings[at] = precedent,
                    None => {
                        due.push(at);
                        earlier.push(ruling);
                    }
                },
            }
        }
        let mut judges = Judges { gazetteer: &self.names.gazetteer, models: &mut models, control };
        let topics: Vec<_> = due.iter().map(|&at| &dossiers[at].topic).collect();
        let mut fresh = self.judge.map(|judge| judges.in_process(judge, &topics)).transpose()?;
        let (mut traffic, mut stopped) = Default::default();
        if let Some((model, prompt)) = &self.chat {
            let mut gate = Gate::open(store, model, self.caps, control)?;
            match &mut fresh {
                Some(rulings) => judges.summarize(&topics, rulings, prompt, &mut gate)?,
                None => fresh = Some(judges.by_model(&topics, earlier, prompt, &mut gate)?),
            }
            (traffic, stopped) = gate.close();
        }
        for (&at, mut ruling) in due.iter().zip(fresh.into_iter().flatten()) {
            if self.summarizer == Summarizer::Medoid {
                ruling.groups.iter_mut().for_each(|group| group.summary = None);
            }
            rulings[at] = ruling;
        }

        let report = ConsolidateReport {
            recipe,
            topics: dossiers.len(),
            judged: due.len(),
            provisional: rulings.iter().filter(|ruling| ruling.provisional).count(),
            embedded: models.embedded,
            readings: models.read,
            local_model_seconds: models.time.as_secs_f64(),
            grouping_seconds: started.elapsed().saturating_sub(models.time).as_secs_f64(),
            traffic,
            stopped,
        };
        control.check()?;
        let _task = control.begin("Storing claims", 1, Unit::Items);
        store.transaction(|| {
            store_claims(store, &rows, &concepts, &dossiers, rulings, &prior, &recipes)?;
            // A useless reply or a refusal is stored, so it leaves nothing for a later run to pay for.
            let is_all_bought = report.stopped.is_none() && report.traffic.set_aside == 0;
            if is_all_bought { store.mark_consolidated() } else { Ok(()) }
        })?;
        Ok(report)
    }

    /// All that a ruling depends on beside its statements. A topic is judged again when this changes.
    pub(super) fn recipe(&self) -> String {
        let judge = match self.judge {
            None => BY_MODEL,
            Some(InProcess::Stance) => "judge local",
            Some(InProcess::Vectors) => "judge none",
            Some(InProcess::Ward) => "method mango",
        };
        let summarizer = if self.summarizer == Summarizer::Model { "model" } else { "medoid" };
        let chat = self.chat.as_ref().map(|(model, prompt)| {
            let wording = Digest::of([&prompt.form.digest.0, prompt.question.as_bytes()]).short() >> 32;
            format!(", model {} (prompt {wording:08x})", model.name)
        });
        let tables = Digest::of([weights::SOURCE, words::SOURCE]).short() >> 32;
        let (chat, embedder) = (chat.unwrap_or_default(), &self.embedder);
        format!("{judge}, summarizer {summarizer}{chat}, embedder {embedder}, rules {RULES} ({tables:08x})")
    }
}
