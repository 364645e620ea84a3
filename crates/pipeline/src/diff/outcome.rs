//! What a comparison finds, as the library returns it and as JSON.

use std::path::PathBuf;

use folkways_core::{Assertion, Id};
use folkways_llm::{Stop, Traffic};
use folkways_settings::Judge;
use folkways_store::lineage::Recheck;
use serde::Serialize;

use super::noise::Noise;

/// How a new dataset differs from an old one.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The old dataset.
    pub old: DiffSide,
    /// The new dataset.
    pub new: DiffSide,
    /// The four kinds of claim.
    pub counts: DiffCounts,
    /// What those counts are made of.
    pub details: DiffDetails,
    /// Whether the same model, asked again, would differ as much.
    pub noise: Noise,
    /// The counts for each culture, the most changed first.
    pub by_culture: Vec<Breakdown>,
    /// The counts for each world region, the most changed first. A culture is in one region.
    pub by_region: Vec<Breakdown>,
    /// The counts for each concept, the most changed first.
    pub by_concept: Vec<Breakdown>,
    /// The counts by how often a claim was said, the rarest first.
    pub by_frequency: Vec<Breakdown>,
    /// Each old claim that was asked about and not kept as it stood, and each added one. By kind, then frequency, then chance.
    pub changes: Vec<Change>,
    /// What the models had to do.
    pub work: DiffWork,
}

/// One of the two datasets.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DiffSide {
    /// Its folder.
    #[serde(serialize_with = "lossy")]
    pub dataset: PathBuf,
    /// How many claims it has.
    pub claims: u64,
    /// The models that said them.
    pub models: Vec<String>,
    /// How many subjects its crawl asked about. It is 0 for imported data.
    pub subjects: u64,
    /// How many replies those had.
    pub replies: u64,
    /// Its raw assertions have changed since its claims were made.
    pub outdated: bool,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// `kept`, `dropped` and `contradicted` count old claims, and add up to all of them. `added` counts new claims.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DiffCounts {
    /// Old claims that the new dataset says too, in any words.
    pub kept: u64,
    /// New claims that neither keep an old one nor take its place by contradicting it.
    pub added: u64,
    /// Old claims that are neither kept nor contradicted.
    pub dropped: u64,
    /// Old claims that the new dataset no longer says, and whose opposite only it says.
    pub contradicted: u64,
    /// The part of `dropped` that the new run had no occasion to say. It is in no share and no list of changes.
    #[serde(skip_serializing_if = "is_zero")]
    pub never_asked: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl DiffCounts {
    /// The old claims that the new run had occasion to say, and did not.
    pub fn unsaid(&self) -> u64 {
        self.dropped - self.never_asked
    }

    /// The old claims that shares are of, so that a sample's stand for the whole.
    pub fn asked(&self) -> u64 {
        self.kept + self.contradicted + self.unsaid()
    }

    /// All but the kept and those never asked about.
    pub fn changed(&self) -> u64 {
        self.added + self.unsaid() + self.contradicted
    }
}

/// The parts of the counts. `keeping`, `contradicting` and the added claims add up to all new claims.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct DiffDetails {
    /// Kept claims whose sentence changed.
    pub reworded: u64,
    /// Kept claims that became several.
    pub split: u64,
    /// Kept claims that became one with others.
    pub merged: u64,
    /// New claims that keep an old one.
    pub keeping: u64,
    /// New claims that take an old one's place by contradicting it.
    pub contradicting: u64,
    /// The dropped claims, by whether the new run asked for them.
    pub dropped: AskedCounts,
    /// The added claims, by whether the old run asked for them.
    pub added: AskedCounts,
    /// What the new model answered when it was shown dropped and contradicted claims.
    pub rechecked: RecheckCounts,
}

/// Claims of one dataset, by whether the other one's crawl could have found them.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct AskedCounts {
    /// See [`Asked::NotSaid`].
    pub asked_and_not_said: u64,
    /// See [`Asked::Never`].
    pub never_asked: u64,
    /// See [`Asked::Unknown`].
    pub unknown: u64,
}

/// A model's answers about claims that it was shown.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct RecheckCounts {
    /// It agrees.
    pub holds: u64,
    /// It disagrees.
    pub does_not_hold: u64,
    /// It cannot say.
    pub unsure: u64,
}

/// Whether the dataset that lacks a claim had the chance to say it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
pub enum Asked {
    /// It asked about the claim's concept or culture, or asked a question that gave the claim.
    #[serde(rename = "asked_and_not_said")]
    #[strum(serialize = "asked and not said")]
    NotSaid,
    /// It asked none of those.
    #[serde(rename = "never_asked")]
    #[strum(serialize = "never asked")]
    Never,
    /// It was imported, and holds no questions.
    #[serde(rename = "unknown")]
    #[strum(serialize = "not known if asked")]
    Unknown,
}

/// The counts within one culture, region, concept or band of frequency.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// Which one.
    pub name: String,
    /// Its counts.
    #[serde(flatten)]
    pub counts: DiffCounts,
}

/// What became of one old claim, or one claim that was added.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What happened.
    pub kind: ChangeKind,
    /// The old claim, unless this one was added.
    pub old: Option<ChangedClaim>,
    /// The added claim, or those that keep or contradict the old one, the surest first.
    pub new: Vec<ChangedClaim>,
    /// The judge's chance that the first of them does so, by that pair alone. It is missing where wording settled it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
    /// For a dropped or an added claim: whether the other run asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<Asked>,
    /// For a dropped or an added claim: the claims of its dataset that say the opposite and that both datasets hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opposes: Vec<ChangedClaim>,
    /// What the new model said when `folkways refresh` showed it the old claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recheck: Option<Recheck>,
}

impl Change {
    /// The judge thinks it less likely than not, by that pair alone.
    pub fn is_doubtful(&self) -> bool {
        self.chance.is_some_and(|chance| chance < 0.5)
    }

    /// The old claim, or else the added one.
    pub fn claim(&self) -> &ChangedClaim {
        self.old.as_ref().unwrap_or_else(|| &self.new[0])
    }
}

/// What happened to a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// The new dataset says the opposite instead.
    Contradicted,
    /// The new dataset does not say it.
    Dropped,
    /// The old dataset did not say it.
    Added,
    /// It is kept in other words.
    Reworded,
    /// It is kept in the same words, and a part of it became a claim of its own.
    Split,
}

/// A claim without its evidence, which `folkways show` has.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ChangedClaim {
    /// Its id in its own dataset.
    pub id: Id,
    /// Its concept, culture and sentence.
    #[serde(flatten)]
    pub assertion: Assertion,
    /// How often it was said.
    pub freq: u64,
    /// The part of `freq` that is norms found in conversations.
    pub from_conversations: u64,
}

/// The models' work, beyond what was cached.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DiffWork {
    /// The judge.
    pub judge: Judge,
    /// Texts that were embedded.
    pub embedded: u64,
    /// Ordered pairs that the local judge read.
    pub readings: u64,
    /// Seconds in the models and in their caches.
    pub local_model_seconds: f64,
    /// What was bought from a chat model.
    pub traffic: Traffic,
    /// Why the chat model was not asked everything, if it was not. The local judge decided the rest.
    pub stopped: Option<Stop>,
}

impl DiffWork {
    pub fn none(judge: Judge) -> Self {
        Self { judge, embedded: 0, readings: 0, local_model_seconds: 0.0, traffic: Traffic::default(), stopped: None }
    }
}
