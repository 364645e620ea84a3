//! One consolidation: sort the statements by culture, judge those that are new, and store the claims.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use folkways_core::setting::{JUDGE, METHOD, MODEL};
use folkways_core::{Control, Digest, Error, NameResolver, Result, Unit, counted};
use folkways_llm::{Caps, LlmClient, Model, Stop, Traffic};
use folkways_queue::Address;
use folkways_settings::{Judge, Method, Settings, Summarizer};
use folkways_store::{Purpose, Store};
use rayon::prelude::*;
use serde::Serialize;

use super::aliases::{self, AliasHint};
use super::assemble::Assembly;
use super::evidence::{Evidence, RowsOf};
use super::labels::Labels;
use super::recipe::{Grouping, PROVISIONAL, Recipe, Reuse};
use super::regroup;
use super::reuse::{self, Earlier};
use super::summaries::{check_summaries, summarize};
use super::ward::ward;
use crate::matching::prompt::ClaimsPrompt;
use crate::matching::weights::WEIGHTS;
use crate::matching::{self, Clustering, Encoders, Group, LocalModels, Matcher, Pool, State, Wording};

/// Statements that a core gets through in a second, to warn of a long job.
const READ_PER_SECOND: f64 = 8.0;
const EMBEDDED_PER_SECOND: f64 = 300.0;
const LONG_JOB: Duration = Duration::from_secs(90);

/// A consolidation whose settings and files are checked.
pub struct Consolidation {
    pub(super) recipe: Recipe,
    /// The chat model, if it judges or summarises.
    model: Option<Model>,
    pub(super) judge_prompt: Option<ClaimsPrompt>,
    pub(super) summary_prompt: Option<ClaimsPrompt>,
    /// Where the local models run, if not here.
    queue: Option<Address>,
    caps: Caps,
    pub names: NameResolver,
}

/// What one consolidation did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ConsolidateReport {
    /// The method, judge, summariser and models.
    pub recipe: String,
    /// Concept-culture pairs.
    pub topics: usize,
    /// Those that had a new statement, and something in their culture to compare it with.
    pub judged: usize,
    /// Claims that the chat model gave no usable reply on. They may repeat others until it does.
    pub provisional: usize,
    /// Summaries that the chat model wrote, and that were checked.
    pub summaries: usize,
    /// Those that did not say what their members say, so that a member stands in.
    pub summaries_replaced: usize,
    /// Cultures that may be another under a second name.
    pub alias_hints: Vec<AliasHint>,
    /// Texts that were embedded, beyond those in the cache.
    pub embedded: u64,
    /// Pairs that the NLI model read, beyond those in the cache.
    pub readings: u64,
    /// Seconds in the embedder and the NLI model, and in their cache.
    pub local_model_seconds: f64,
    /// All other seconds of grouping and judging, any wait for the chat model included.
    pub grouping_seconds: f64,
    /// What was bought.
    pub traffic: Traffic,
    /// Why the chat model was not asked everything, if it was not.
    pub stopped: Option<Stop>,
}

impl Consolidation {
    pub fn check(settings: &Settings, names: &NameResolver, caps: Caps) -> Result<Self> {
        let options = &settings.consolidate;
        let model = Model::check(&settings.judge, settings)?;
        let has_summaries = options.summarizer_in_force(model.named) == Summarizer::Model;
        if options.method == Some(Method::Mango) && options.judge.is_some() {
            return Err(Error::input(format!("{METHOD} mango has no judge. Leave out {JUDGE} or {METHOD}")));
        }
        let grouping = match options.judge_in_force(model.named) {
            Some(Judge::Model) => Grouping::Chat,
            Some(Judge::Local) => Grouping::Local,
            Some(Judge::None) => Grouping::Embeddings,
            None => Grouping::Ward,
        };
        let load = |is_used: bool, purpose| {
            is_used.then(|| ClaimsPrompt::load(purpose, settings.files.prompts.as_deref(), &model)).transpose()
        };
        let judge_prompt = load(grouping == Grouping::Chat, Purpose::Judge)?;
        let summary_prompt = load(has_summaries, Purpose::Summarize)?;
        let prompt = judge_prompt.as_ref().or(summary_prompt.as_ref());
        let chat = prompt.map(|it| (model.name.as_str(), Digest::of([&it.prefix.digest.0, it.question.as_bytes()])));
        Ok(Self {
            recipe: Recipe::new(grouping, has_summaries, chat, settings.embedder()),
            model: prompt.is_some().then_some(model),
            judge_prompt,
            summary_prompt,
            queue: Address::check(settings.judge.queue.as_deref().or(settings.model.queue.as_deref()))?,
            caps,
            names: names.clone(),
        })
    }

    pub fn model(&self) -> Option<&Model> {
        self.model.as_ref()
    }

    /// Changes with anything that changes a claim.
    pub fn recipe_digest(&self) -> Digest {
        Digest::of([self.recipe.to_string()])
    }

    /// MANGO's method has no judge, so the local one stands in wherever one is needed.
    pub fn judge(&self) -> Judge {
        match self.recipe.grouping {
            Grouping::Chat => Judge::Model,
            Grouping::Local | Grouping::Ward => Judge::Local,
            Grouping::Embeddings => Judge::None,
        }
    }

    /// The local models, with their cache in `store`.
    pub fn local_models<'a>(&'a self, store: &'a Store, control: &'a Control) -> LocalModels<'a> {
        LocalModels::new(store, &self.recipe.embedder, control).on_workers(self.queue.as_ref())
    }

    /// Runs `work` with this consolidation's judge. Replies are stored in `store`, and count against its caps.
    pub fn with_matcher<T>(
        &self,
        store: &Store,
        models: &mut LocalModels<'_>,
        control: &Control,
        work: impl FnOnce(&mut Matcher<'_, '_>) -> Result<T>,
    ) -> Result<(T, Traffic, Option<Stop>)> {
        let mut client =
            self.model.as_ref().map(|model| LlmClient::open(store, model, self.caps, control)).transpose()?;
        let judge = match &self.judge_prompt {
            Some(prompt) => matching::Judge::Chat(prompt),
            None if self.judge() == Judge::None => matching::Judge::Embeddings,
            None => matching::Judge::Local(&WEIGHTS),
        };
        let value = work(&mut Matcher {
            client: client.as_mut(),
            ..Matcher::new(judge, models, &self.names.gazetteer, control)
        })?;
        let (traffic, stopped) = client.map(LlmClient::close).unwrap_or_default();
        Ok((value, traffic, stopped))
    }

    /// How this differs from a chat model's judging in `store` that it would throw away, if it would.
    pub fn replaced_judging(&self, store: &Store) -> Result<Option<String>> {
        let in_use = store.views().recipes_in_use()?;
        let mut old = in_use.iter().filter_map(|(description, _)| Recipe::parse(description));
        let Some((model, _)) = old
            .find(|old| old.grouping == Grouping::Chat && self.recipe.reuse_of(old) == Reuse::Nothing)
            .and_then(|old| old.chat)
        else {
            return Ok(None);
        };
        let now = match (&self.judge_prompt, &self.model) {
            (Some(_), Some(now)) if now.name == model => {
                "the same model with another prompt or other sampling settings".into()
            }
            (Some(_), Some(now)) => now.name.clone(),
            _ if self.recipe.grouping == Grouping::Ward => format!("{METHOD} mango"),
            _ => format!("{JUDGE} {}", self.judge()),
        };
        Ok(Some(format!("this replaces the judging of {model} by that of {now}")))
    }

    pub fn run(&self, store: &Store, control: &Control) -> Result<ConsolidateReport> {
        self.run_after_merge(store, &[], control)
    }

    /// What one of `sources` has judged in the same way is built on.
    pub fn run_after_merge(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<ConsolidateReport> {
        let _span = tracing::info_span!("consolidate", grouping = %self.recipe.grouping).entered();
        crate::verify::screened(store, control, || self.make_claims(store, sources, control))
    }

    fn make_claims(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<ConsolidateReport> {
        let (evidence, earlier) = self.load(store, sources, control)?;
        let (started, is_mango) = (Instant::now(), self.recipe.grouping == Grouping::Ward);
        let mut models = self.local_models(store, control);
        let (concepts, cultures) = if is_mango {
            let mut by_ward = |label, field: fn(&_) -> _| {
                Labels::by_ward(label, &evidence, evidence.spellings(field), &mut models, control)
            };
            (by_ward("Clustering concepts", |row| row.concept)?, by_ward("Clustering cultures", |row| row.culture)?)
        } else {
            (
                Labels::concepts(&evidence, &self.names, &crate::recipe::Recipe::seed_concepts(store)?),
                Labels::cultures(&evidence, &self.names),
            )
        };
        let (pools, rows_of) = evidence.pools(&concepts, &cultures, is_mango);
        let mut clusterings = self.start(&earlier, &evidence, &rows_of);

        let due = clusterings.iter().zip(&rows_of).enumerate().filter(|(_, (clustering, _))| clustering.is_due());
        let open = Vec::from_iter(due.flat_map(|(pool, (clustering, rows_of))| {
            let open = clustering.groups.iter().filter(|group| group.state == State::Open);
            open.map(move |group| (pool, rows_of[group.statements[0]][0]))
        }));
        let judged =
            HashSet::<_>::from_iter(open.iter().map(|&(pool, row)| (pool, concepts.of(evidence.rows[row].concept))));
        if earlier[0].is_outdated {
            self.announce_regrouping(store, &pools, &clusterings, &mut models, control)?;
        }
        self.warn_if_long(open.len(), &models, control);

        let ((summaries, summaries_replaced), traffic, stopped) =
            self.with_matcher(store, &mut models, control, |matcher| {
                match is_mango {
                    true => by_ward(&pools, &mut clusterings, matcher.encoders, control)?,
                    false => matcher.cluster(&pools, &mut clusterings)?,
                }
                regroup::overrule(store, &evidence, &rows_of, &mut clusterings)?;
                let Some(prompt) = &self.summary_prompt else {
                    clusterings
                        .iter_mut()
                        .flat_map(|it| &mut it.groups)
                        .for_each(|it| it.wording = Wording::Chosen(None));
                    return Ok((0, 0));
                };
                summarize(&pools, &mut clusterings, prompt, matcher)?;
                check_summaries(&pools, &mut clusterings, matcher)
            })?;
        // A small addition to a large dataset changes little in what its cultures share.
        let compares_claims = evidence.rows.len() <= aliases::SAMPLE.max(10 * open.len());
        let encoders = compares_claims.then_some(&mut models as &mut dyn Encoders);
        let alias_hints =
            if is_mango { Vec::new() } else { aliases::hints(&pools, &clusterings, &self.names.gazetteer, encoders)? };
        let grouping_seconds = started.elapsed().saturating_sub(models.time).as_secs_f64();

        control.check()?;
        let _task = control.begin("Storing claims", 1, Unit::Items);
        let recipe = self.recipe.to_string();
        let topics = store.transaction(|| {
            let (settled, provisional) =
                (store.claims().recipe_id(&recipe)?, store.claims().recipe_id(&format!("{PROVISIONAL}{recipe}"))?);
            let (names, previous) = (&self.names, &earlier[0].previous);
            let assembly = Assembly { evidence: &evidence, concepts: &concepts, names, previous, settled, provisional };
            let topics = assembly.store(store, &pools, &rows_of, &clusterings)?;
            // For verdicts that came meanwhile, and for MANGO's method, whose pools a rule may cross.
            regroup::apply(store)?;
            // A useless reply or a refusal is stored, so it leaves nothing for a later run to pay for.
            (stopped.is_none() && traffic.set_aside == 0).then(|| store.claims().mark_consolidated()).transpose()?;
            Ok(topics)
        })?;
        super::details::update(store, &self.names, &mut models)?;
        Ok(ConsolidateReport {
            recipe,
            topics,
            judged: judged.len(),
            provisional: clusterings
                .iter()
                .flat_map(|it| &it.groups)
                .filter(|it| it.state == State::Unanswered)
                .count(),
            summaries,
            summaries_replaced,
            alias_hints,
            embedded: models.embedded,
            readings: models.read,
            local_model_seconds: models.time.as_secs_f64(),
            grouping_seconds,
            traffic,
            stopped,
        })
    }

    /// A second connection reads the raw assertions while this one reads the claims.
    fn load(&self, store: &Store, sources: &[&Store], control: &Control) -> Result<(Evidence, Vec<Earlier>)> {
        std::thread::scope(|scope| {
            let read = |folder| scope.spawn(move || Evidence::load(&[&Store::read(folder)?], control));
            let (reader, earlier) = (store.folder().map(read), self.earlier(&[&[store], sources].concat()));
            let evidence = match reader {
                Some(reader) => reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                None => Evidence::load(&[store], control),
            };
            Ok((evidence?, earlier?))
        })
    }

    pub(super) fn earlier(&self, stores: &[&Store]) -> Result<Vec<Earlier>> {
        stores.iter().map(|store| Earlier::load(store, &self.recipe)).collect()
    }

    pub(super) fn start(&self, earlier: &[Earlier], evidence: &Evidence, rows_of: &[RowsOf]) -> Vec<Clustering> {
        rows_of.par_iter().map(|rows_of| reuse::clustering(earlier, evidence, rows_of)).collect()
    }

    /// The user has changed nothing, and so expects no cost.
    fn announce_regrouping(
        &self,
        store: &Store,
        pools: &[Pool<'_>],
        clusterings: &[Clustering],
        models: &mut LocalModels<'_>,
        control: &Control,
    ) -> Result<()> {
        let cost = match &self.model {
            Some(model) if !model.in_process() => {
                let forecast = self.pending(pools, clusterings, models, control)?.forecast(model, self.caps, store)?;
                let price =
                    forecast.cost_usd.map_or("an unknown cost".into(), |cost| format!("a cost of about {cost}"));
                format!("about {} to {}, at {price}", counted(forecast.requests, "request"), model.name)
            }
            _ => "only this machine's time, at no cost".into(),
        };
        control.notice(format!(
            "an earlier version made these claims, and compared them only within each concept. Comparing them across \
             concepts takes {cost}. Ids, verdicts and flags follow their claims"
        ));
        Ok(())
    }

    pub fn warn_if_long(&self, statements: usize, models: &LocalModels<'_>, control: &Control) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
        let time = |rate: f64| Duration::from_secs_f64(statements as f64 / rate / cores);
        let minutes =
            |time: Duration| humantime::format_duration(Duration::from_secs(time.as_secs().div_ceil(60) * 60));
        let by_vectors = time(EMBEDDED_PER_SECOND);
        let (expected, faster) = match self.recipe.grouping {
            Grouping::Local => {
                let faster =
                    format!(". With a hosted judge ({MODEL} NAME) or {JUDGE} none, about {}", minutes(by_vectors));
                (time(READ_PER_SECOND), faster)
            }
            _ => (by_vectors, String::new()),
        };
        if expected > LONG_JOB && models.batch_scale() == 1 {
            let (statements, expected) = (counted(statements as u64, "statement"), minutes(expected));
            control.notice(format!(
                "the local models should take up to {expected} on {statements}, less any work that is stored{faster}"
            ));
        }
    }
}

/// MANGO's clustering of the statements about each concept in each culture.
fn by_ward(
    pools: &[Pool<'_>],
    clusterings: &mut [Clustering],
    encoders: &mut dyn Encoders,
    control: &Control,
) -> Result<()> {
    const POOLS_PER_BATCH: usize = 256;
    let mut due = Vec::from_iter(pools.iter().zip(clusterings).filter(|(_, clustering)| clustering.is_due()));
    let task = control.begin("Clustering statements", due.len() as u64, Unit::Items);
    for part in due.chunks_mut(POOLS_PER_BATCH * encoders.batch_scale()) {
        let embeddings =
            encoders.embed(&Vec::from_iter(part.iter().flat_map(|it| it.0.statements.iter().map(|it| it.text))))?;
        let mut rest = embeddings.view();
        for (pool, clustering) in &mut *part {
            let own;
            (own, rest) = rest.split_at(ndarray::Axis(0), pool.statements.len());
            clustering.groups =
                ward(own, control)?.into_iter().map(|group| Group::new(group, State::Settled)).collect();
        }
        task.advance(part.len() as u64);
    }
    Ok(())
}
