//! Turns the judge's findings on pairs into odds that they are links.
//!
//! What a doubtful reading means depends on the datasets. After an edit, a claim that went and one that came in the same
//! topic are mostly related. Between two samples of a varied model they are mostly not. So the shares of changed claims
//! that have a match, an opposite or neither are estimated from all the findings, by expectation maximisation.

use std::collections::BTreeMap;

use super::links::{NEW, OLD};
use crate::consolidate::weights::Chances;

/// The odds of "same" and of "opposed" over "different" at which a finding is no evidence either way.
/// They were chosen with `python -m benches.diff MATERIAL development`.
const NEUTRAL: Odds = Odds { same: 0.25, opposed: 0.2 };
/// The shares that a small comparison goes by, and how many claims' weight they have in a larger one.
const USUAL: Shares = Shares { same: 0.28, opposed: 0.12 };
const USUAL_WEIGHT: f64 = 20.0;
const STEPS: usize = 30;
/// No reading is surer than this that two claims are related.
const LEAST_DOUBT: f64 = 1e-3;

/// What the judge made of an old claim and a new one.
#[derive(Debug, Clone, Copy)]
pub struct Finding {
    pub ends: [usize; 2],
    pub chances: Chances,
    /// The chance that the two are about one concept.
    pub one_concept: f32,
}

/// The odds of each relation over none.
#[derive(Debug, Clone, Copy)]
pub struct Odds {
    pub same: f64,
    pub opposed: f64,
}

/// Of the changed claims, those that have a match and those that have an opposite.
#[derive(Clone, Copy)]
struct Shares {
    same: f64,
    opposed: f64,
}

impl Finding {
    /// The odds by this finding alone.
    pub fn odds(&self) -> Odds {
        let different = f64::from(1.0 - self.chances.related()).max(LEAST_DOUBT);
        let odds = |chance: f32| f64::from(chance * self.one_concept) / different;
        Odds { same: odds(self.chances.same), opposed: odds(self.chances.opposed) }
    }

    /// The odds for one of its claims, whose findings have `rivals` as the sum of their `one_concept`.
    fn odds_among(&self, rivals: f64, shares: Shares) -> Odds {
        let (own, places) = (self.odds(), rivals.max(1.0));
        let neither = 1.0 - (shares.same + shares.opposed) * rivals / places;
        Odds {
            same: own.same / NEUTRAL.same * shares.same / places / neither,
            opposed: own.opposed / NEUTRAL.opposed * shares.opposed / places / neither,
        }
    }
}

/// The odds of each finding in the light of all.
pub fn in_context(findings: &[Finding]) -> Vec<Odds> {
    let mut of_claim = BTreeMap::<(usize, usize), (f64, Vec<&Finding>)>::new();
    for (finding, side) in findings.iter().flat_map(|finding| [(finding, OLD), (finding, NEW)]) {
        let (rivals, own) = of_claim.entry((side, finding.ends[side])).or_default();
        *rivals += f64::from(finding.one_concept);
        own.push(finding);
    }
    let mut shares = USUAL;
    for _ in 0..STEPS {
        let (mut same, mut opposed) = (USUAL.same * USUAL_WEIGHT, USUAL.opposed * USUAL_WEIGHT);
        for (rivals, own) in of_claim.values() {
            let odds = own.iter().map(|finding| finding.odds_among(*rivals, shares));
            let sums = odds.fold((0.0, 0.0), |sums, odds| (sums.0 + odds.same, sums.1 + odds.opposed));
            same += sums.0 / (1.0 + sums.0 + sums.1);
            opposed += sums.1 / (1.0 + sums.0 + sums.1);
        }
        let claims = of_claim.len() as f64 + USUAL_WEIGHT;
        shares = Shares { same: same / claims, opposed: opposed / claims };
    }
    // A missed contradiction costs more than a false one, above all if it passes for kept and hands on a review.
    // So an opposite never counts as rarer than a match.
    let caution = (shares.same / shares.opposed).max(1.0);
    let from_both_ends = |finding: &Finding| {
        let [old, new] = [OLD, NEW].map(|side| finding.odds_among(of_claim[&(side, finding.ends[side])].0, shares));
        Odds { same: (old.same * new.same).sqrt(), opposed: (old.opposed * new.opposed).sqrt() * caution }
    };
    findings.iter().map(from_both_ends).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubtful_pair_goes_the_way_of_the_others() {
        let doubtful_among = |same, opposed| {
            let finding = |at, chances| Finding { ends: [at; 2], chances, one_concept: 1.0 };
            let others = (1..100).map(|at| finding(at, Chances { same, opposed }));
            let findings = Vec::from_iter([finding(0, Chances { same: 0.3, opposed: 0.2 })].into_iter().chain(others));
            let odds = in_context(&findings)[0];
            (odds.same > odds.opposed.max(1.0), odds.opposed > odds.same.max(1.0))
        };
        assert_eq!(doubtful_among(0.9, 0.02), (true, false));
        assert_eq!(doubtful_among(0.02, 0.9), (false, true));
        assert_eq!(doubtful_among(0.02, 0.02), (false, false));
    }

    #[test]
    fn a_contradiction_among_many_matches_is_not_taken_for_one() {
        let finding =
            |at, same, opposed| Finding { ends: [at; 2], chances: Chances { same, opposed }, one_concept: 1.0 };
        let findings =
            Vec::from_iter([finding(0, 0.3, 0.5)].into_iter().chain((1..100).map(|at| finding(at, 0.9, 0.02))));
        let odds = in_context(&findings)[0];
        assert!(odds.opposed > odds.same.max(1.0), "{odds:?}");
    }
}
