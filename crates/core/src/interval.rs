//! Confidence intervals for a proportion and for a paired difference.

use schemars::JsonSchema;
use serde::Serialize;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// A share, and the 95% Wilson interval around it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Share {
    /// From 0 to 1.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
    /// The size of the sample.
    pub of: u64,
}

impl Share {
    /// `None` for an empty sample. A tie may count as half a success.
    pub fn wilson(successes: f64, of: u64) -> Option<Self> {
        let n = (of > 0).then_some(of as f64)?;
        let value = successes / n;
        let centre = value + Z * Z / (2.0 * n);
        let margin = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt();
        let [low, high] = [centre - margin, centre + margin].map(|end| (end / (1.0 + Z * Z / n)).clamp(0.0, 1.0));
        // After rounding, the interval must still contain a share of 0 or 1.
        Some(Self { value, low: low.min(value), high: high.max(value), of })
    }
}

/// The mean difference between two scores of the same items, and its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Difference {
    /// From -1 to 1.
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// The number of pairs.
    pub of: u64,
}

impl Difference {
    /// Bonett and Price's interval, from each item's difference. It adds one win and one loss, so that a few ties do
    /// not give an interval of zero width.
    pub fn paired(differences: impl IntoIterator<Item = f64>) -> Option<Self> {
        let add = |(of, sum, squares), difference: f64| (of + 1, sum + difference, squares + difference * difference);
        let (of, sum, squares): (u64, f64, f64) = differences.into_iter().fold((0, 0.0, 0.0), add);
        let (value, n) = ((of > 0).then(|| sum / of as f64)?, of as f64 + 2.0);
        let margin = Z * (((squares + 2.0) / n - (sum / n).powi(2)) / n).sqrt();
        Some(Self { value, low: (sum / n - margin).max(-1.0), high: (sum / n + margin).min(1.0), of })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_worked_cases() {
        for (successes, of, low, high) in [(81.0, 263, 0.2553, 0.3662), (0.0, 20, 0.0, 0.1611), (29.0, 29, 0.8830, 1.0)]
        {
            let share = Share::wilson(successes, of).unwrap();
            assert!((share.low - low).abs() < 1e-4 && (share.high - high).abs() < 1e-4, "{share:?}");
        }
        assert_eq!(Share::wilson(0.0, 0), None);
        assert!((1..50).all(|of| Share::wilson(0.0, of).unwrap().low == 0.0));
    }

    #[test]
    fn a_paired_difference_matches_a_worked_case_and_ties_leave_doubt() {
        // With one more of each, 20 wins and 5 losses in 100: 0.15 ± 1.96 √((0.25 - 0.15²) / 100).
        let found = Difference::paired([vec![1.0; 19], vec![-1.0; 4], vec![0.0; 75]].concat()).unwrap();
        assert!((found.low - 0.05652).abs() < 1e-5 && (found.high - 0.24348).abs() < 1e-5, "{found:?}");
        assert_eq!((found.value, found.of), (15.0 / 98.0, 98));
        assert!(Difference::paired([0.0; 5]).unwrap().high > 0.3);
        assert_eq!(Difference::paired([]), None);
    }
}
