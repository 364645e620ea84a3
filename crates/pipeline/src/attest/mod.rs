//! Checks claims against documents, and cites the passages that support or contradict them.
//!
//! `corpus` finds the files and `index` holds their passages, each with the cultures that `subjects` gives it. For a
//! claim, `retrieval` proposes sentences within its `scope`, and `reading` judges them.

mod corpus;
mod index;
mod passage;
mod reading;
mod retrieval;
mod scope;
mod second_opinion;
mod subjects;
mod tally;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use folkways_core::{Assertion, Claim, Control, DEFAULT_EMBEDDER, Digest, Error, Gazetteer, Id, Result, Unit, counted};
use folkways_llm::{LlmClient, Model, Workload};
use folkways_queue::{Address, Reader};
use folkways_settings::Settings;
use folkways_store::Store;
use folkways_store::attestations::{Attestation, Judged, PassageFinding};
use indicatif::HumanDuration;
use rayon::prelude::*;
use serde::Serialize;
pub use tally::{AttestationTable, AttestedCounts, AttestedRow, AttestedTally};

use self::corpus::Corpus;
use self::index::PassageIndex;
use self::retrieval::Hypothesis;
use self::scope::Scope;
use self::second_opinion::SecondOpinion;
use crate::matching::{Encoders, LocalModels};
use crate::verify::VerifyOptions;

/// Findings are stored this often.
const CLAIMS_PER_BATCH: usize = 32;
/// On one core. A claim takes this long when the documents have much on its topic.
const INDEXED_BYTES_PER_SECOND: f64 = 2e6;
const SECONDS_PER_CLAIM: f64 = 2.0;
const SKIPS_NAMED: usize = 100;
const CONTRADICTED_SHOWN: usize = 5;

/// A check against documents, whose settings are checked.
pub struct Attester {
    corpus: Corpus,
    gazetteer: Gazetteer,
    /// Changes with the documents and with the method.
    version: Digest,
    replaces: bool,
    queue: Option<Address>,
    second_opinion: Option<SecondOpinion>,
}

/// What a check against documents would take.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct AttestPlan {
    /// The size of the files that have yet to be indexed.
    pub unindexed_bytes: u64,
    /// Claims that have yet to be checked against these documents.
    pub due: u64,
    /// The most NLI readings that they need.
    pub max_readings: u64,
    /// The time on this machine, if the documents have much on every claim's topic.
    pub seconds: f64,
}

/// What a check against documents did, and where the documents leave the chosen claims.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct AttestReport {
    /// Documents in the index.
    pub documents: u64,
    /// Their passages.
    pub passages: u64,
    /// Files and records that were skipped.
    pub skipped: u64,
    /// The first of them, each with its cause.
    pub first_skipped: Vec<String>,
    /// Claims that this run checked.
    pub checked: u64,
    /// NLI readings that it made.
    pub readings: u64,
    /// Doubtful passages that the chat model decided.
    pub decided: u64,
    /// Those that it gave no usable answer on.
    pub undecided: u64,
    /// The counts.
    #[serde(flatten)]
    pub table: AttestationTable,
    /// The first five contradicted claims.
    pub first_contradicted: Vec<Claim>,
}

impl Attester {
    /// `model` decides the doubtful passages. `dataset` is the folder of the claims.
    pub fn check(
        options: &VerifyOptions,
        model: Option<Model>,
        settings: &Settings,
        gazetteer: Gazetteer,
        dataset: &Path,
    ) -> Result<Self> {
        let corpus = Corpus::find(&options.against, dataset)?;
        let files = corpus.files().map(|(name, file)| format!("{name} {} {}", file.origin.0, file.stamp));
        let method = [index::method().to_string(), reading::VERSION.into(), Reader::Sources.model().into()];
        Ok(Self {
            version: Digest::of(method.into_iter().chain(files)),
            corpus,
            gazetteer,
            replaces: options.replace_sources,
            queue: Address::check(settings.verifier.queue.as_deref().or(settings.model.queue.as_deref()))?,
            second_opinion: model
                .map(|model| SecondOpinion::check(model, settings.files.prompts.as_deref()))
                .transpose()?,
        })
    }

    pub fn model(&self) -> Option<&Model> {
        self.second_opinion.as_ref().map(|opinion| &opinion.model)
    }

    /// The local work, and the chat model's.
    pub fn plan(&self, store: &Store, claims: &[Assertion]) -> Result<(AttestPlan, Workload)> {
        let (due, checked) = self.split(store, claims, &self.scopes(claims))?;
        let (due, unindexed_bytes) =
            (due.len() as u64, self.corpus.collections.iter().map(index::unindexed_bytes).sum());
        let seconds = time(unindexed_bytes, due).as_secs_f64();
        let checked = Vec::from_iter(checked.into_iter().cloned());
        let workload = self
            .second_opinion
            .as_ref()
            .map(|opinion| opinion.workload(store, &self.corpus, &checked, due))
            .transpose()?;
        Ok((
            AttestPlan { unindexed_bytes, due, max_readings: due * reading::MAX_READINGS, seconds },
            workload.unwrap_or_default(),
        ))
    }

    /// Indexes the documents and checks `claims`, with no chat model.
    pub fn run(&self, store: &Store, claims: &[Assertion], control: &Control) -> Result<AttestReport> {
        let scopes = self.scopes(claims);
        let (due, _) = self.split(store, claims, &scopes)?;
        let unindexed = self.corpus.collections.iter().map(index::unindexed_bytes).sum();
        if !due.is_empty() {
            let (count, time) = (counted(due.len(), "claim"), HumanDuration(time(unindexed, due.len() as u64)));
            control.notice(format!("checking {count} against the documents takes up to about {time} on this machine"));
        }
        let task = (unindexed > 0).then(|| control.begin("Indexing documents", unindexed, Unit::Bytes));
        let indexes = self.corpus.collections.iter().map(|it| PassageIndex::open(it, task.as_ref(), control));
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        drop(task);
        let mut report = self.describe(&indexes)?;
        let covers =
            |scope| indexes.iter().try_fold(false, |found, index| Ok::<_, Error>(found || index.covers(scope)?));
        let covered =
            scopes.par_iter().map(|(&name, scope)| Ok((name, covers(scope)?))).collect::<Result<HashMap<_, _>>>()?;
        let origin = self.corpus.files().next().map(|(_, file)| file.origin);

        let mut models = LocalModels::new(store, DEFAULT_EMBEDDER, control).on_workers(self.queue.as_ref());
        let task = control.begin("Checking against documents", due.len() as u64, Unit::Items);
        for batch in due.chunks(CLAIMS_PER_BATCH * models.batch_scale()) {
            control.check()?;
            let proposed = batch.par_iter().map(|claim| {
                let hypothesis = Hypothesis::of(claim, &self.gazetteer);
                let candidates = hypothesis.candidates(&scopes[&*claim.culture], &indexes, &self.gazetteer)?;
                Ok((hypothesis, candidates))
            });
            let found = reading::findings(&proposed.collect::<Result<Vec<_>>>()?, &mut models)?;
            store.transaction(|| {
                for (claim, mut findings) in batch.iter().zip(found) {
                    if !covered[&*claim.culture] {
                        // What is written on its region is no sign that anything is on the culture.
                        findings.retain(|finding| !finding.passage.is_empty());
                    } else if findings.iter().all(|finding| !finding.passage.is_empty()) {
                        findings.push(PassageFinding::score_only(origin, 0.0));
                    }
                    self.save(store, claim, &scopes[&*claim.culture], findings)?;
                }
                Ok(())
            })?;
            task.advance(batch.len() as u64);
        }
        (report.checked, report.readings) = (due.len() as u64, models.read);
        Ok(report)
    }

    /// Has the chat model, if there is one, decide the doubtful passages.
    pub fn decide(
        &self,
        store: &Store,
        claims: &[Assertion],
        client: &mut LlmClient<'_>,
        report: &mut AttestReport,
    ) -> Result<()> {
        if let Some(opinion) = &self.second_opinion {
            (report.decided, report.undecided) = opinion.decide(store, &self.corpus, claims, client)?;
        }
        Ok(())
    }

    /// Adds what the store now holds on the `chosen` claims.
    pub fn sum_up(&self, store: &Store, chosen: &HashSet<Id>, report: &mut AttestReport) -> Result<()> {
        let mut tally = AttestedTally::default();
        store.claims().each_assessed_claim(|claim| {
            if chosen.contains(&claim.id) {
                tally.add(&claim);
                let is_shown = claim.attested() == folkways_core::Attested::Contradicted
                    && report.first_contradicted.len() < CONTRADICTED_SHOWN;
                report.first_contradicted.extend(is_shown.then_some(claim));
            }
            Ok(())
        })?;
        report.table = tally.table(&self.gazetteer);
        Ok(())
    }

    fn scopes<'a>(&self, claims: &'a [Assertion]) -> HashMap<&'a str, Scope> {
        let names = HashSet::<&str>::from_iter(claims.iter().map(|claim| claim.culture.as_str()));
        names.into_par_iter().map(|name| (name, Scope::of(name, &self.gazetteer))).collect()
    }

    /// An alias can change whose passages count.
    fn version(&self, scope: &Scope) -> Id {
        let keys = scope.own.iter().chain(&scope.wider).map(|key| key.as_str().as_bytes());
        Id(Digest::of(keys.chain([&self.version.0[..]])).short())
    }

    /// The claims that are due, and the others.
    fn split<'a>(
        &self,
        store: &Store,
        claims: &'a [Assertion],
        scopes: &HashMap<&str, Scope>,
    ) -> Result<(Vec<&'a Assertion>, Vec<&'a Assertion>)> {
        let (mut due, mut checked) = (Vec::new(), Vec::new());
        for claim in claims {
            let version = store.scores().attestation(Id::of_member(claim))?.and_then(|stored| stored.version);
            let is_checked = !self.replaces && version == Some(self.version(&scopes[&*claim.culture]));
            if is_checked { &mut checked } else { &mut due }.push(claim);
        }
        Ok((due, checked))
    }

    /// What other paths gave stays, and so does a chat model's word on a passage that is found again.
    fn save(&self, store: &Store, claim: &Assertion, scope: &Scope, mut findings: Vec<PassageFinding>) -> Result<()> {
        let wording = Id::of_member(claim);
        for old in store.scores().attestation(wording)?.unwrap_or_default().findings {
            match findings.iter_mut().find(|new| !old.passage.is_empty() && new.passage == old.passage) {
                Some(new) if matches!(old.judged, Judged::ByModel(_)) => {
                    *new = PassageFinding { origin: new.origin, document: std::mem::take(&mut new.document), ..old };
                }
                None if !self.replaces && !self.corpus.gave(&old) => findings.push(old),
                _ => {}
            }
        }
        store.scores().put_attestation(wording, &Attestation { version: Some(self.version(scope)), findings })
    }

    fn describe(&self, indexes: &[PassageIndex<'_>]) -> Result<AttestReport> {
        let files = || indexes.iter().flat_map(|index| index.manifest.values());
        let named = self.corpus.skipped.iter().chain(files().flat_map(|file| &file.named));
        let report = AttestReport {
            documents: files().map(|file| file.documents).sum(),
            passages: files().map(|file| file.passages).sum(),
            skipped: self.corpus.skipped.len() as u64 + files().map(|file| file.skipped).sum::<u64>(),
            first_skipped: named.take(SKIPS_NAMED).cloned().collect(),
            ..AttestReport::default()
        };
        match &report.first_skipped[..] {
            _ if report.passages > 0 => Ok(report),
            [] => Err(Error::input("there is no document at these paths. Name text, Markdown, JSONL or Parquet files")),
            causes => {
                Err(Error::input(format!("no document could be read. {}", causes[..causes.len().min(3)].join(" "))))
            }
        }
    }
}

fn time(unindexed_bytes: u64, claims: u64) -> Duration {
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    Duration::from_secs_f64(
        (unindexed_bytes as f64 / INDEXED_BYTES_PER_SECOND + claims as f64 * SECONDS_PER_CLAIM) / cores,
    )
}
