//! A share with its confidence interval.

use schemars::JsonSchema;
use serde::Serialize;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// A share, and the 95% Wilson interval around it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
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
    pub(crate) fn wilson(successes: f64, of: u64) -> Option<Self> {
        let n = (of > 0).then_some(of as f64)?;
        let value = successes / n;
        let centre = value + Z * Z / (2.0 * n);
        let reach = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt();
        let [low, high] = [centre - reach, centre + reach].map(|end| (end / (1.0 + Z * Z / n)).clamp(0.0, 1.0));
        Some(Self { value, low, high, of })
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
    }
}
