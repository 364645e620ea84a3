//! The reports of the dialogue jobs: writing, evaluating and rating.

use std::collections::BTreeMap;

use folkways_core::{Id, Share};
use folkways_llm::{Stop, Traffic};
use folkways_pipeline::search::Found;
use serde::Serialize;

use super::figures::{Ballot, CriterionResult, Preference};
use super::options::DialogueTask;
use crate::dialogue::narratives::{Narrative, Turn};
use crate::dialogue::ratings::Criterion;

/// An utterance or a dialogue, and the claims behind it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Dialogue {
    /// What was asked for.
    pub task: DialogueTask,
    /// The model that wrote it.
    pub speaker: String,
    /// The new turns. There are none only if the job was stopped.
    pub turns: Vec<Turn>,
    /// The model was shown claims. If none was relevant, it wrote without.
    pub grounded: bool,
    /// What the search found.
    pub knowledge: Found,
    /// Citations of things that the model was not shown. They were dropped.
    pub invented_citations: u64,
    /// What this run asked of the model.
    pub traffic: Traffic,
    /// Why nothing was written, if a cap was in the way.
    pub stopped: Option<Stop>,
}

/// How texts written with knowledge compare with texts written without, in a model's judgement.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "rated_by", rename = "model")]
#[non_exhaustive]
pub struct DialogueEvaluation {
    /// What was written for each narrative.
    pub task: DialogueTask,
    /// The model that wrote both texts.
    pub speaker: String,
    /// The model that compared them, if one was asked.
    pub judge: Option<String>,
    /// What became of the narratives.
    pub sample: EvaluationSample,
    /// The rates. With no judge there are none.
    pub criteria: Vec<CriterionResult>,
    /// Of the judge's picks that were not ties, the share that went to the text it read first. Unbiased, it is 0.5.
    pub first_position: Option<f64>,
    /// The mean length of the texts with knowledge, in characters. Judges tend to prefer the longer text.
    pub grounded_chars: Option<f64>,
    /// The mean length of the texts without.
    pub ungrounded_chars: Option<f64>,
    /// The pairs whose text with knowledge cites a claim.
    pub citing: u64,
    /// Citations of things that the speaker was not shown, on both sides. They were dropped.
    pub invented_citations: u64,
    /// What this run asked of the speaker.
    pub speaking: Traffic,
    /// What this run asked of the judge.
    pub judging: Traffic,
    /// Why the job ended early, if it did. It resumes once that is lifted.
    pub stopped: Option<Stop>,
    /// Every pair that was written.
    pub pairs: Vec<DialoguePair>,
    /// The narratives that were unfit for a pair.
    pub unfit_narratives: Vec<Unfit>,
}

/// Where the narratives went. `compared`, `unjudged` and the five counts after `identical` add up to `narratives`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EvaluationSample {
    /// How many were read or asked for.
    pub narratives: u64,
    /// The sample size: pairs that the rates are over.
    pub compared: u64,
    /// Pairs that were written when no judge was asked.
    pub unjudged: u64,
    /// Pairs whose two texts are the same. They are compared as ties, without asking the judge.
    pub identical: u64,
    /// No claim was relevant, so both texts would have had the same prompt.
    pub without_knowledge: u64,
    /// The speaker wrote a narrative that states a retrieved claim.
    pub leaked: u64,
    /// The same as an earlier narrative.
    pub duplicates: u64,
    /// A request was refused or kept failing, or its reply could not be read.
    pub failed: u64,
    /// The job stopped before its requests were sent.
    pub unfinished: u64,
}

/// A narrative that was given no pair, and why.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Unfit {
    /// No claim was relevant.
    WithoutKnowledge(Narrative),
    /// It states a retrieved claim.
    Leaked(Narrative),
    /// It is the same as an earlier one.
    Duplicate(Narrative),
}

/// One narrative, continued with knowledge and without.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DialoguePair {
    /// The narrative.
    #[serde(flatten)]
    pub narrative: Narrative,
    /// The claims that the speaker was shown.
    pub claims: Vec<Id>,
    /// What it wrote with them.
    pub grounded: Vec<Turn>,
    /// What it wrote without.
    pub ungrounded: Vec<Turn>,
    /// The two are the same, but for letter case and spacing.
    pub identical: bool,
    /// The judge's decisions in both orders, or in neither.
    pub judgements: Vec<PairJudgement>,
}

/// A judge's decision on a pair in one order.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PairJudgement {
    /// The text with knowledge was shown first.
    pub grounded_first: bool,
    /// The judge's reason. A model that runs in process is not asked for one.
    pub reason: Option<String>,
    /// How the text with knowledge fared.
    pub preferences: BTreeMap<Criterion, Preference>,
}

/// How texts written with knowledge compare with texts written without, in people's judgement.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "rated_by", rename = "people")]
#[non_exhaustive]
pub struct DialogueRatings {
    /// What was written for each narrative.
    pub task: DialogueTask,
    /// The model that wrote both texts.
    pub speaker: String,
    /// How many people rated. A sheet that names nobody counts as one person.
    pub raters: u64,
    /// The sample size: pairs that anyone rated on any criterion.
    pub compared: u64,
    /// Those whose two texts are the same. They count as ties.
    pub identical: u64,
    /// Rows with no rating in them.
    pub blank_rows: u64,
    /// The rates.
    pub criteria: Vec<CriterionResult>,
    /// Of the pairs that a model judged too, the share with the same result on overall quality.
    pub agreement_with_judge: Option<Share>,
}

impl DialoguePair {
    pub(super) fn in_order(&self, grounded_first: bool) -> [&[Turn]; 2] {
        if grounded_first { [&self.grounded, &self.ungrounded] } else { [&self.ungrounded, &self.grounded] }
    }

    pub(super) fn ballot(&self) -> Ballot {
        let mut ballot = Ballot { is_identical: self.identical, ..Ballot::default() };
        for (&criterion, &preference) in self.judgements.iter().flat_map(|judgement| &judgement.preferences) {
            ballot.cast(criterion, preference);
        }
        if self.identical {
            Criterion::ALL.into_iter().for_each(|criterion| ballot.cast(criterion, Preference::Tie));
        }
        ballot
    }
}
