//! Rates and their intervals. A pair is one observation, however many orders or raters it had.

use std::collections::BTreeMap;

use folkways_core::Share;
use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, DiscreteCDF};

use crate::dialogue::ratings::{Criterion, Pick};

/// How the text that was written with knowledge fared against the one without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    /// It is better.
    Win,
    /// Neither is better.
    Tie,
    /// It is worse.
    Loss,
}

impl Preference {
    pub(super) fn of(pick: Pick, grounded_first: bool) -> Self {
        match (pick, grounded_first) {
            (Pick::Tie, _) => Self::Tie,
            (Pick::A, true) | (Pick::B, false) => Self::Win,
            (Pick::A, false) | (Pick::B, true) => Self::Loss,
        }
    }
}

/// How the texts with knowledge fared on one criterion. A share of no pairs is `None`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CriterionResult {
    /// The criterion.
    pub criterion: Criterion,
    /// Pairs in which both orders, or most raters, preferred the text with knowledge.
    pub wins: u64,
    /// Pairs that were neither won nor lost, the identical ones too.
    pub ties: u64,
    /// Pairs in which both orders, or most raters, preferred the text without.
    pub losses: u64,
    /// The share of wins.
    pub win: Option<Share>,
    /// The share of ties.
    pub tie: Option<Share>,
    /// The share of losses.
    pub loss: Option<Share>,
    /// Of the pairs with two orders or several raters, the share in which they did not all say the same.
    pub disagreement: Option<Share>,
    /// The exact two-sided sign test of wins against losses.
    pub p_value: f64,
}

/// All the votes on one pair.
#[derive(Default)]
pub struct Ballot {
    pub is_identical: bool,
    pub votes: BTreeMap<Criterion, Vec<Preference>>,
}

impl Ballot {
    pub fn cast(&mut self, criterion: Criterion, preference: Preference) {
        self.votes.entry(criterion).or_default().push(preference);
    }

    /// What more than half of the votes say, else a tie. `None` if nobody voted.
    pub fn outcome(&self, criterion: Criterion) -> Option<Preference> {
        let votes = self.votes.get(&criterion)?;
        let has_most = |side: &Preference| 2 * votes.iter().filter(|&vote| vote == side).count() > votes.len();
        let winner = [Preference::Win, Preference::Loss].into_iter().find(has_most);
        Some(winner.filter(|_| !self.is_identical).unwrap_or(Preference::Tie))
    }
}

pub fn results(ballots: &[Ballot]) -> Vec<CriterionResult> {
    let result = |criterion| {
        let outcomes: Vec<Preference> = ballots.iter().filter_map(|ballot| ballot.outcome(criterion)).collect();
        let counts = [Preference::Win, Preference::Tie, Preference::Loss]
            .map(|wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count() as u64);
        let [win, tie, loss] = counts.map(|count| Share::wilson(count as f64, outcomes.len() as u64));
        let several = ballots.iter().filter_map(|ballot| ballot.votes.get(&criterion)).filter(|votes| votes.len() > 1);
        let disagreement = share(several.map(|votes| votes.iter().any(|&vote| vote != votes[0])));
        let [wins, ties, losses] = counts;
        let p_value = sign_test(wins, losses);
        CriterionResult { criterion, wins, ties, losses, win, tie, loss, disagreement, p_value }
    };
    Criterion::ALL.map(result).into()
}

pub fn share(observations: impl Iterator<Item = bool>) -> Option<Share> {
    let (held, of) = observations.fold((0.0, 0), |(held, of), holds| (held + f64::from(u8::from(holds)), of + 1));
    Share::wilson(held, of)
}

/// The probability that a fair coin splits at least this unevenly.
fn sign_test(wins: u64, losses: u64) -> f64 {
    Binomial::new(0.5, wins + losses).map_or(1.0, |coin| (2.0 * coin.cdf(wins.min(losses))).min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_matches_worked_cases() {
        for (wins, losses, expected) in
            [(0, 0, 1.0), (5, 5, 1.0), (4, 0, 0.125), (2, 8, 0.109_375), (60, 40, 0.056_888), (5100, 4900, 0.046_586)]
        {
            assert!((sign_test(wins, losses) - expected).abs() < 1e-6, "{wins} to {losses}");
        }
    }
}
