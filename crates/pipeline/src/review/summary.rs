//! What the verdicts say of the dataset: counts, precision and agreement.

use std::collections::HashSet;

use folkways_core::{ReviewState, Share};
use schemars::JsonSchema;
use serde::Serialize;

use super::index::{Decision, ReviewIndex, Reviewed, Sampled};

const THRESHOLDS: [f64; 8] = [0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.92, 0.95];

/// What review has found so far.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewSummary {
    /// Claims in the dataset.
    pub claims: u64,
    /// Verdicts of any kind, the undone too.
    pub verdicts: u64,
    /// People whose decisions stand.
    pub reviewers: u64,
    /// Claims that all who decided accepted.
    pub accepted: u64,
    /// Claims that some accepted and some did not.
    pub disputed: u64,
    /// Claims that all who decided rejected or flagged.
    pub rejected: u64,
    /// Of those three, the claims that have a reviewer's wording.
    pub reworded: u64,
    /// Of those three, the claims that a reviewer flagged.
    pub flagged: u64,
    /// The share of the random sample that was accepted as the model worded it.
    pub precision: Option<Share>,
    /// The same, with claims that were reworded counted as right.
    pub precision_with_rewording: Option<Share>,
    /// The precision, as worded, that each `min_confidence` would give. Empty until scored claims are sampled.
    pub by_confidence: Vec<Threshold>,
    /// Claims of the sample that every reviewer skipped. The more there are, the less reliable the estimate is.
    pub skipped: u64,
    /// How far reviewers agree, if any claim has two.
    pub agreement: Option<Agreement>,
}

/// What a bound on confidence would keep.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Threshold {
    pub min_confidence: f64,
    /// The claims of the dataset that reach it.
    pub claims: u64,
    /// Estimated from those of them that are in the sample.
    pub precision: Share,
}

/// How far reviewers agree on whether to keep a claim.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Agreement {
    /// Claims that two or more people decided.
    pub claims: u64,
    /// The probability that two of a claim's reviewers agree.
    pub observed: f64,
    /// Krippendorff's alpha: 1 is full agreement and 0 is chance. It is undefined while every decision is the same.
    pub alpha: Option<f64>,
}

fn keeps(decision: &Decision) -> bool {
    decision.action.keeps() == Some(true)
}

impl ReviewSummary {
    pub(super) fn of(index: &ReviewIndex) -> Self {
        let all = || index.reviewed.values();
        let count = |test: &dyn Fn(&Reviewed) -> bool| all().filter(|reviewed| test(reviewed)).count() as u64;
        let in_state = |state| count(&|reviewed| reviewed.review.state == state);

        let is_sampled = |reviewed: &Reviewed| !reviewed.sampled.is_empty();
        let sampled = count(&is_sampled);
        // Each claim is one observation, however many people decided it.
        let reaches = |at: usize, least: f64| index.entries[at].confidence.is_some_and(|score| score >= least);
        let precision = |is_right: fn(&Sampled) -> bool, least: Option<f64>| {
            let share = |reviewed: &Reviewed| {
                reviewed.sampled.iter().filter(|decision| is_right(decision)).count() as f64
                    / reviewed.sampled.len() as f64
            };
            let among = index
                .reviewed
                .iter()
                .filter(|(at, it)| is_sampled(it) && least.is_none_or(|least| reaches(**at, least)));
            Share::wilson(among.clone().map(|(_, reviewed)| share(reviewed)).sum(), among.count() as u64)
        };
        let threshold = |least: f64| {
            let claims = (0..index.entries.len()).filter(|&at| reaches(at, least)).count() as u64;
            Some(Threshold { min_confidence: least, claims, precision: precision(|it| it.as_worded, Some(least))? })
        };
        let mut left = sampled;
        let is_within_reach = |at: &&usize| {
            let was_left = left > 0;
            left -= u64::from(index.reviewed.get(at).is_some_and(is_sampled));
            was_left
        };
        let reach = index.sample.iter().take_while(is_within_reach).count() as u64;

        let split = |reviewed: &Reviewed| {
            let kept = reviewed.decisions.iter().filter(|decision| keeps(decision)).count();
            (kept, reviewed.decisions.len() - kept)
        };
        let reviewers: HashSet<&str> =
            all().flat_map(|reviewed| &reviewed.decisions).map(|decision| decision.reviewer.as_str()).collect();
        Self {
            claims: index.entries.len() as u64,
            verdicts: index.verdicts,
            reviewers: reviewers.len() as u64,
            accepted: in_state(ReviewState::Accepted),
            disputed: in_state(ReviewState::Disputed),
            rejected: in_state(ReviewState::Rejected),
            reworded: count(&|reviewed| reviewed.review.replaced.is_some()),
            flagged: count(&|reviewed| reviewed.review.flagged),
            precision: precision(|decision| decision.as_worded, None),
            precision_with_rewording: precision(|decision| decision.keeps, None),
            by_confidence: THRESHOLDS.into_iter().filter_map(threshold).collect(),
            skipped: reach - sampled,
            agreement: Agreement::of(all().map(split)),
        }
    }
}

impl Agreement {
    /// From each claim's numbers of reviewers who keep it and who do not.
    fn of(splits: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        let (mut claims, mut keep, mut drop, mut differing) = (0, 0.0, 0.0, 0.0);
        for (yes, no) in splits.filter(|(yes, no)| yes + no > 1).map(|(yes, no)| (yes as f64, no as f64)) {
            claims += 1;
            (keep, drop) = (keep + yes, drop + no);
            differing += 2.0 * yes * no / (yes + no - 1.0);
        }
        let values = keep + drop;
        let by_chance = 2.0 * keep * drop / (values - 1.0);
        let alpha = (by_chance > 0.0).then(|| 1.0 - differing / by_chance);
        (claims > 0).then(|| Self { claims, observed: 1.0 - differing / values, alpha })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alpha_matches_worked_cases() {
        // Two reviewers on ten claims: five both drop, one both keep, four split. 1 - 19 × 4 / (14 × 6).
        let splits = [[(0, 2); 5].as_slice(), &[(2, 0)], &[(1, 1); 4], &[(1, 0); 3]].concat();
        let agreement = Agreement::of(splits.into_iter()).unwrap();
        assert_eq!((agreement.claims, agreement.observed), (10, 0.6));
        assert!((agreement.alpha.unwrap() - 0.095_238).abs() < 1e-6);

        assert_eq!(Agreement::of([(3, 0), (0, 2)].into_iter()).unwrap().alpha, Some(1.0));
        assert_eq!(Agreement::of([(2, 0), (3, 0)].into_iter()).unwrap().alpha, None);
        assert_eq!(Agreement::of([(1, 0), (0, 1)].into_iter()), None);
    }
}
