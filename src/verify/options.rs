//! What to verify, and how.

use std::str::FromStr;

use clap::{Args, ValueEnum};

use crate::error::{Error, Result};
use crate::settings::ClaimFilter;

const DEFAULT_VOTES: u32 = 5;
const MOST_VOTES: u32 = 100;
const DEFAULT_OTHERS: u32 = 3;
const MOST_OTHERS: u32 = 20;
/// Keeps 0.07 of a hundred claims from coming to eight.
const ROUNDING: f64 = 1e-9;

/// Which claims to verify, and how. The default runs every check on every claim that reviewers have not rejected.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Verification")]
#[non_exhaustive]
pub struct VerifyOptions {
    /// The checks to run; earlier results of the others are kept [default: all]
    #[arg(long, value_name = "CHECK,…", value_delimiter = ',')]
    pub checks: Vec<Check>,
    /// Only the N most frequent claims
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Only a random sample: a number of claims, or a share such as 5% or 0.05
    #[arg(long, value_name = "SIZE")]
    pub sample: Option<ClaimSample>,
    /// Chooses the sample, and the cultures that a claim is compared with [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Answers to take when the model gives no token probabilities [default: 5]
    #[arg(long, value_name = "N")]
    pub votes: Option<u32>,
    /// Other cultures to compare each claim with, for its specificity [default: 3]
    #[arg(long, value_name = "N")]
    pub others: Option<u32>,
    /// Ask for no reason with the correctness score, which saves most of the output tokens
    #[arg(long)]
    pub no_explanations: bool,
    /// What flags stereotypes [default: both when a model is named, else local]
    #[arg(long, value_name = "SOURCE")]
    pub flag_by: Option<FlagBy>,
    /// Conditions on the claims. Flagged claims are included unless it says otherwise.
    #[command(flatten)]
    pub filter: ClaimFilter,
}

/// One thing to find out about a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Check {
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum FlagBy {
    /// A small built-in classifier for English, with no chat model
    Local,
    /// The chat model
    Model,
    /// Either one's flag counts
    Both,
}

/// How many claims a sample holds.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum ClaimSample {
    /// This many.
    Count(usize),
    /// This many in a hundred, rounded up.
    Percent(f64),
}

impl FromStr for ClaimSample {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let sample = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(Self::Percent),
            None if text.contains('.') => text.trim().parse().ok().map(|share: f64| Self::Percent(share * 100.0)),
            None => text.trim().parse().ok().map(Self::Count),
        };
        sample.ok_or_else(|| Error::input("give a number of claims, such as 200, or a share, such as 5%"))
    }
}

impl VerifyOptions {
    pub(super) fn check(&self) -> Result<()> {
        let problem = match (self.top, self.sample) {
            (Some(_), Some(_)) => "--top and --sample each choose the claims. Give one of them".into(),
            (Some(0), _) => "--top is 0. Give a number from 1".into(),
            (_, Some(ClaimSample::Count(0))) => "--sample is 0. Give a number from 1, or a share such as 5%".into(),
            (_, Some(ClaimSample::Percent(percent))) if !(percent > 0.0 && percent <= 100.0) => {
                format!("--sample is {percent}%. Give a share above 0% and up to 100%")
            }
            _ if !(1..=MOST_VOTES).contains(&self.votes()) => {
                format!("--votes is {}. Give a number from 1 to {MOST_VOTES}", self.votes())
            }
            _ if !(1..=MOST_OTHERS).contains(&self.others()) => {
                format!("--others is {}. Give a number from 1 to {MOST_OTHERS}", self.others())
            }
            _ => return Ok(()),
        };
        Err(Error::input(problem))
    }

    pub(super) fn wants(&self, check: Check) -> bool {
        self.checks.is_empty() || self.checks.contains(&check)
    }

    pub(super) fn votes(&self) -> u32 {
        self.votes.unwrap_or(DEFAULT_VOTES)
    }

    pub(super) fn others(&self) -> u32 {
        self.others.unwrap_or(DEFAULT_OTHERS)
    }

    pub(super) fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    /// How many to choose of `admitted` claims.
    pub(super) fn size(&self, admitted: usize) -> usize {
        match self.sample {
            Some(ClaimSample::Count(count)) => count,
            Some(ClaimSample::Percent(percent)) => (admitted as f64 * percent / 100.0 - ROUNDING).ceil() as usize,
            None => self.top.unwrap_or(admitted),
        }
    }
}
