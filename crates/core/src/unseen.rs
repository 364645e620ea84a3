//! Estimates how much more crawling would find, from how often items repeat (Good-Turing and Chao1).

use schemars::JsonSchema;
use serde::Serialize;

/// Chao1 divides by the number of items that were seen twice, so it needs a few.
const MIN_SAID_TWICE: u64 = 5;

/// What more samples of the same questions should bring.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Unseen {
    /// Distinct things so far.
    pub found: u64,
    /// Those that were said once.
    pub said_once: u64,
    /// The probability that the next assertion brings a new one (Good-Turing).
    pub chance_of_new: f64,
    /// The new ones that as many assertions again should bring.
    pub new_if_doubled: u64,
    /// A lower bound on all that there are (Chao1). Absent while too few have been said twice.
    pub at_least: Option<u64>,
}

impl Unseen {
    /// From the frequency of each item.
    pub fn of(frequencies: impl IntoIterator<Item = u64>) -> Self {
        let (mut found, mut said_once, mut said_twice, mut said) = (0, 0, 0, 0.0);
        for freq in frequencies {
            found += 1;
            said_once += u64::from(freq == 1);
            said_twice += u64::from(freq == 2);
            said += freq as f64;
        }
        let once = said_once as f64;
        let missing = (1.0 - 1.0 / f64::max(said, 1.0)) * once * (once - 1.0) / (2.0 * (said_twice + 1) as f64);
        let found_next = |missing: f64| missing * (1.0 - (1.0 - once / (said * missing + once)).powf(said));
        Self {
            found,
            said_once,
            chance_of_new: once / f64::max(said, 1.0),
            new_if_doubled: if missing > 0.0 { found_next(missing).round() as u64 } else { 0 },
            at_least: (said_twice >= MIN_SAID_TWICE || said_once == 0).then_some(found + missing.round() as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::distributions::{Distribution, WeightedIndex};
    use rand_xoshiro::Xoshiro256Plus;

    use super::*;

    #[test]
    fn a_worked_case() {
        // 20 once, 9 twice and 2 of 31 times: 100 in all, and 0.99 × 20 × 19 / 20 are missing.
        let unseen = Unseen::of([vec![1; 20], vec![2; 9], vec![31; 2]].concat());
        assert_eq!(
            unseen,
            Unseen { found: 31, said_once: 20, chance_of_new: 0.2, new_if_doubled: 12, at_least: Some(50) }
        );
        assert_eq!(Unseen::of([1; 50]).at_least, None);
        assert_eq!(Unseen::of([]), Unseen { at_least: Some(0), ..Unseen::default() });
    }

    #[test]
    fn the_estimates_come_true_in_known_populations() {
        const SIZE: usize = 5000;
        for (exponent, least_share) in [(0.0, 0.93), (1.0, 0.6)] {
            let weights = Vec::from_iter((1..=SIZE).map(|rank| (rank as f64).powf(-exponent)));
            let (population, mut chance) = (WeightedIndex::new(&weights).unwrap(), Xoshiro256Plus::seed_from_u64(1));
            let mut counts = vec![0; SIZE];
            let mut crawl = |counts: &mut [u64]| {
                (0..6000).for_each(|_| counts[population.sample(&mut chance)] += 1);
                Unseen::of(counts.iter().copied().filter(|&count| count > 0))
            };
            let first = crawl(&mut counts);
            let unsaid: f64 =
                weights.iter().zip(&counts).filter(|(_, count)| **count == 0).map(|(weight, _)| weight).sum();
            assert!((first.chance_of_new - unsaid / weights.iter().sum::<f64>()).abs() < 0.02, "{first:?}");
            assert!((least_share..1.07).contains(&(first.at_least.unwrap() as f64 / SIZE as f64)), "{first:?}");
            let new = crawl(&mut counts).found - first.found;
            assert!((first.new_if_doubled as f64 / new as f64 - 1.0).abs() < 0.15, "{first:?} and {new}");
        }
    }
}
