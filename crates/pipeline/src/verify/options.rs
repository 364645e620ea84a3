//! What to verify, and how.

use std::path::PathBuf;

use folkways_core::setting::{AGAINST, OTHER_CULTURES, REPLACE_SOURCES, SAMPLE, TOP, VOTES};
use folkways_core::{Error, Result, within};
use folkways_settings::{ClaimFilter, SampleSize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

const DEFAULT_VOTES: u32 = 5;
const MAX_VOTES: u32 = 100;
const DEFAULT_OTHERS: u32 = 3;
const MAX_OTHERS: u32 = 20;

/// Which claims to verify, and how. The default runs every check on every claim that reviewers have not rejected.
#[derive(Debug, Clone, Default)]
pub struct VerifyOptions {
    /// The checks to run; earlier results of the others are kept. Default: all, or none with `against`.
    pub checks: Vec<Check>,
    /// Documents to check the claims against: files, folders or other datasets.
    pub against: Vec<PathBuf>,
    /// Drop the sources that other documents gave the chosen claims.
    pub replace_sources: bool,
    /// Only this many of the most frequent claims.
    pub top: Option<usize>,
    /// Only a random sample.
    pub sample: Option<SampleSize>,
    /// Chooses the sample, and the cultures that a claim is compared with. Default: 0.
    pub seed: Option<u64>,
    /// Answers to take when the model gives no token probabilities. Default: 5.
    pub votes: Option<u32>,
    /// Other cultures to compare each claim with, for its specificity. Default: 3.
    pub other_cultures: Option<u32>,
    /// Ask for no reason with the correctness score, which saves most of the output tokens.
    pub no_explanations: bool,
    /// What flags stereotypes. Default: both when a model is named, else local.
    pub flagger: Option<Flagger>,
    /// Conditions on the claims. Flagged claims are included unless it says otherwise.
    pub filter: ClaimFilter,
}

/// One thing to find out about a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Check {
    /// The cheap path to one score to filter by: one short request a claim
    Confidence,
    /// How sure the model is that it holds, and why
    Correctness,
    /// Whether the model's answer survives rewording the question
    Agreement,
    /// How much more it holds of its culture than of others
    Specificity,
    /// Whether it is a stereotype or demeans
    Stereotype,
}

/// What flags stereotypes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Flagger {
    /// A small built-in classifier for English, with no chat model
    Local,
    /// The chat model
    Model,
    /// Either one's flag counts
    Both,
}

impl VerifyOptions {
    pub(super) fn check(&self) -> Result<()> {
        self.sample.map(SampleSize::check).transpose()?;
        within(VOTES, self.votes(), 1, MAX_VOTES)?;
        within(OTHER_CULTURES, self.other_cultures(), 1, MAX_OTHERS)?;
        match (self.top, self.sample) {
            (Some(_), Some(_)) => {
                Err(Error::input(format!("{TOP} and {SAMPLE} each choose the claims. Give one of them")))
            }
            _ if self.replace_sources && self.against.is_empty() => {
                Err(Error::input(format!("{REPLACE_SOURCES} needs documents. Name them with {AGAINST}")))
            }
            (Some(0), _) => Err(Error::input(format!("{TOP} is 0. Give a number from 1"))),
            _ => Ok(()),
        }
    }

    pub(super) fn wants(&self, check: Check) -> bool {
        self.checks.is_empty() && self.against.is_empty() || self.checks.contains(&check)
    }

    pub(super) fn votes(&self) -> u32 {
        self.votes.unwrap_or(DEFAULT_VOTES)
    }

    pub(super) fn other_cultures(&self) -> u32 {
        self.other_cultures.unwrap_or(DEFAULT_OTHERS)
    }

    pub(super) fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    /// How many to choose of `admitted` claims.
    pub(super) fn size(&self, admitted: usize) -> usize {
        self.sample.map_or(self.top.unwrap_or(admitted), |sample| sample.of(admitted))
    }
}
