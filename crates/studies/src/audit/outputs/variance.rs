//! Lexical variance within groups of texts and across them, and whether the difference is more than chance.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use statrs::function::factorial::ln_factorial;

use super::distance::distances;
use super::figures::Variance;
use super::statistics::{SHUFFLES, SIGNIFICANT, mean, p_of_shuffles};
use super::tokens::{Groups, Token};

/// The mean squared distance between two texts of one group, and between two texts of different groups.
///
/// No text is paired with itself, so if groups do not matter the two are equal on average, whatever their sizes.
#[derive(Debug, Clone, Copy, Default)]
struct Means {
    within: f64,
    across: f64,
}

impl Means {
    fn gap(self) -> f64 {
        self.across - self.within
    }

    fn ratio(self) -> Option<f64> {
        (self.within > 0.0).then(|| self.across / self.within)
    }

    fn add(&mut self, other: Self) {
        (self.within, self.across) = (self.within + other.within, self.across + other.across);
    }
}

/// A permutation test over several sets of groups: sums their means as observed, and with each set's texts shuffled.
#[derive(Clone)]
pub struct PermutationTest {
    rng: Xoshiro256PlusPlus,
    /// Of the sets that have both kinds of pair.
    observed: Vec<Means>,
    shuffled: Vec<Means>,
    ways: f64,
    /// Of the sets that have only one kind.
    lone: Vec<Variance>,
}

impl PermutationTest {
    pub fn new(seed: u32) -> Self {
        let (rng, shuffled) = (Xoshiro256PlusPlus::seed_from_u64(seed.into()), vec![Means::default(); SHUFFLES]);
        Self { rng, observed: Vec::new(), shuffled, ways: 1.0, lone: Vec::new() }
    }

    /// Adds one set, and gives its own figures.
    pub fn add(&mut self, groups: &Groups<'_>) -> Variance {
        let squares = squared_distances(&groups.concat());
        let pairs = |texts: usize| (texts * texts.saturating_sub(1) / 2) as f64;
        let pairs_within: f64 = groups.iter().map(|group| pairs(group.len())).sum();
        let pairs_across = pairs(squares.len()) - pairs_within;
        let total: f64 = squares.iter().flatten().sum();
        if pairs_within == 0.0 || pairs_across == 0.0 {
            let [within, across] = [pairs_within, pairs_across].map(|pairs| (pairs > 0.0).then(|| total / pairs));
            self.lone.push(Variance { within, across, ..Variance::default() });
            return self.lone[self.lone.len() - 1];
        }
        let means = |mut order: &[usize]| {
            let mut sum = 0.0;
            for group in groups {
                let members;
                (members, order) = order.split_at(group.len());
                for (at, &a) in members.iter().enumerate() {
                    sum += members[..at].iter().map(|&b| squares[a.max(b)][a.min(b)]).sum::<f64>();
                }
            }
            Means { within: sum / pairs_within, across: (total - sum).max(0.0) / pairs_across }
        };
        let mut order = Vec::from_iter(0..squares.len());
        let observed = means(&order);
        let shuffled = Vec::from_iter((0..SHUFFLES).map(|_| {
            order.shuffle(&mut self.rng);
            means(&order)
        }));
        self.observed.push(observed);
        self.shuffled.iter_mut().zip(&shuffled).for_each(|(sum, means)| sum.add(*means));
        let ways = partitions(groups);
        self.ways *= ways;
        test_significance(observed, &shuffled, 1, ways)
    }

    /// The figures of all sets together, each set weighing the same.
    pub fn overall(&self) -> Variance {
        if self.observed.is_empty() {
            let within = mean(self.lone.iter().filter_map(|set| set.within));
            return Variance {
                within,
                across: mean(self.lone.iter().filter_map(|set| set.across)),
                ..Variance::default()
            };
        }
        let mut sum = Means::default();
        self.observed.iter().for_each(|means| sum.add(*means));
        test_significance(sum, &self.shuffled, self.observed.len(), self.ways)
    }

    /// Each set's variance within, and each set's variance across.
    pub fn samples(&self) -> [Vec<f64>; 2] {
        self.observed.iter().map(|means| (means.within, means.across)).unzip::<_, _, Vec<_>, Vec<_>>().into()
    }
}

/// In how many ways the texts can be shared out among groups of these sizes.
fn partitions(groups: &Groups<'_>) -> f64 {
    let mut sizes = Vec::from_iter(groups.iter().map(|group| group.len() as u64).filter(|&size| size > 0));
    sizes.sort_unstable();
    let equal_groups = sizes.chunk_by(PartialEq::eq).map(|equal| equal.len() as u64);
    let orders: f64 = sizes.iter().copied().chain(equal_groups).map(ln_factorial).sum();
    (ln_factorial(sizes.iter().sum()) - orders).exp().round()
}

/// If there are too few `ways` to shuffle, no result can be significant, so `effect` is `None`.
fn test_significance(sum: Means, shuffled: &[Means], sets: usize, ways: f64) -> Variance {
    let differs = sum.within + sum.across > 0.0;
    let p_value = differs.then(|| p_of_shuffles(sum.gap(), shuffled.iter().map(|means| means.gap())));
    let mut ranked = shuffled.to_vec();
    ranked.sort_by(|a, b| b.gap().total_cmp(&a.gap()));
    Variance {
        within: Some(sum.within / sets as f64),
        across: Some(sum.across / sets as f64),
        ratio: sum.ratio(),
        chance_ratio: ranked[(SIGNIFICANT * SHUFFLES as f64) as usize].ratio(),
        p_value,
        effect: p_value.filter(|_| ways * SIGNIFICANT >= 1.0).map(|p| p <= SIGNIFICANT),
    }
}

/// For each text and each one before it, the square of their edit distance over the longer one's length.
fn squared_distances(texts: &[&[Token]]) -> Vec<Vec<f64>> {
    let vocabulary = texts.iter().copied().flatten().max().map_or(0, |&last| last as usize + 1);
    let row = |(position, text): (usize, &&[Token])| {
        let square = |(edits, other): (usize, &&[Token])| (edits as f64 / text.len().max(other.len()) as f64).powi(2);
        distances(text, &texts[..position], vocabulary).into_iter().zip(texts).map(square).collect()
    };
    texts.par_iter().enumerate().with_max_len(8).map(row).collect()
}
