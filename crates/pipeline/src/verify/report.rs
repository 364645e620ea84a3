//! The report of a verification run.

use std::collections::HashSet;

use folkways_core::{Basis, Claim, Flag, Id, Result, Scores};
use folkways_llm::{Stop, Traffic};
use folkways_store::Store;
use serde::Serialize;

use super::claim_state::{ClaimState, Steps};
use crate::attest::AttestReport;

const SHOWN: usize = 5;
const DOUBTED_BELOW: f64 = 0.5;

/// What a verification did, and where that leaves the claims that it chose.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct VerifyReport {
    /// The LLM, if the checks need one.
    pub verifier: Option<String>,
    /// Claims in the dataset.
    pub claims: u64,
    /// Those that the filter and the sample chose.
    pub chosen: u64,
    /// Of the chosen, those that now have every check.
    pub verified: u64,
    /// Those that had every check before this run.
    pub already_verified: u64,
    /// Those that lack a check because a reply was refused, failed or could not be read.
    pub unscored_claims: u64,
    /// Those that the verifier itself said.
    pub own_claims: u64,
    /// The mean confidence of those that have one.
    pub confidence: Option<f64>,
    /// The mean correctness.
    pub correctness: Option<f64>,
    /// The mean agreement.
    pub agreement: Option<f64>,
    /// The mean specificity against other cultures.
    pub specificity: Option<f64>,
    /// The mean specificity against no culture named.
    pub specificity_vs_unnamed: Option<f64>,
    /// Those whose confidence was read from token probabilities.
    pub by_token_probabilities: u64,
    /// Those whose confidence was read from votes.
    pub by_votes: u64,
    /// Those with a correctness under 0.5 or, where that was not asked, such a confidence.
    pub doubted: u64,
    /// The five of them that the verifier doubts most.
    pub most_doubted: Vec<Claim>,
    /// Those that are flagged.
    pub flagged: u64,
    /// The first five of them.
    pub first_flagged: Vec<FlaggedClaim>,
    /// Replies that gave neither "yes" nor "no".
    pub unreadable: u64,
    /// How the last of them began.
    pub last_unreadable: Option<String>,
    /// What the documents say, if any were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<AttestReport>,
    /// What was asked of the LLM in this run.
    pub traffic: Traffic,
    /// Why the run ended early, if it did. It resumes once that is lifted.
    pub stopped: Option<Stop>,
}

/// A flagged claim, and why it is.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FlaggedClaim {
    /// The claim.
    #[serde(flatten)]
    pub claim: Claim,
    /// One for each source of the flag, with its confidence.
    pub reasons: Vec<String>,
}

impl FlaggedClaim {
    pub(super) fn of(state: &ClaimState) -> Option<Self> {
        let flagged = || {
            let mut reasons: Vec<String> = state.reasons().collect();
            let by_others = match &state.claim.review {
                Some(review) if review.flagged => "a reviewer flagged it",
                _ => "it was flagged in the file that it came from",
            };
            reasons.extend(reasons.is_empty().then(|| by_others.to_owned()));
            Self { claim: state.claim.clone(), reasons }
        };
        state.claim.flags.contains(&Flag::Stereotype).then(flagged)
    }
}

impl VerifyReport {
    /// Adds what the store now holds on the chosen claims.
    pub(super) fn sum_up(&mut self, store: &Store, chosen: &HashSet<Id>, steps: &Steps) -> Result<()> {
        let mut sums = [(0.0, 0_u32); 5];
        ClaimState::each(store, |state| {
            if !chosen.contains(&state.claim.id) {
                return Ok(());
            }
            self.verified += u64::from(state.due(steps).next().is_none());
            self.flagged += u64::from(state.claim.flags.contains(&Flag::Stereotype));
            if self.first_flagged.len() < SHOWN {
                self.first_flagged.extend(FlaggedClaim::of(&state));
            }
            let Some(Scores { confidence, correctness, agreement, specificity, specificity_vs_unnamed, basis, .. }) =
                state.claim.scores
            else {
                return Ok(());
            };
            for (sum, score) in
                sums.iter_mut().zip([confidence, correctness, agreement, specificity, specificity_vs_unnamed])
            {
                *sum = score.map_or(*sum, |score| (sum.0 + score, sum.1 + 1));
            }
            self.by_token_probabilities += u64::from(basis == Some(Basis::TokenProbabilities));
            self.by_votes += u64::from(basis == Some(Basis::Votes));
            if correctness.or(confidence).is_some_and(|score| score < DOUBTED_BELOW) {
                let score = |claim: &Claim| {
                    claim.scores.as_ref().and_then(|it| it.correctness.or(it.confidence)).unwrap_or(1.0)
                };
                self.doubted += 1;
                self.most_doubted.push(state.claim);
                self.most_doubted.sort_by(|a, b| score(a).total_cmp(&score(b)).then(b.freq.cmp(&a.freq)));
                self.most_doubted.truncate(SHOWN);
            }
            Ok(())
        })?;
        [self.confidence, self.correctness, self.agreement, self.specificity, self.specificity_vs_unnamed] =
            sums.map(|(sum, count)| (count > 0).then(|| sum / f64::from(count)));
        Ok(())
    }
}
