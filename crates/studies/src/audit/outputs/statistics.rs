//! One-way ANOVA, Kendall's tau-c and the p-value of a permutation test. What is undefined is `None`.

use statrs::function::beta::checked_beta_reg;

use super::figures::Anova;

pub const SHUFFLES: usize = 999;
pub const SIGNIFICANT: f64 = 0.05;
/// The relative tolerance for floating-point rounding.
const ROUNDING: f64 = 1e-12;

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The share of shuffles that reach `observed`, which counts as one of them.
pub fn p_of_shuffles(observed: f64, shuffled: impl Iterator<Item = f64>) -> f64 {
    let least = observed - ROUNDING * observed.abs().max(1.0);
    (1 + shuffled.filter(|&value| value >= least).count()) as f64 / (1 + SHUFFLES) as f64
}

/// `None` unless some group varies.
pub fn anova(groups: &[Vec<f64>]) -> Option<Anova> {
    let (grand, mut between, mut within) = (mean(groups.concat())?, 0.0, 0.0);
    for group in groups {
        let centre = mean(group.iter().copied())?;
        between += group.len() as f64 * (centre - grand).powi(2);
        within += group.iter().map(|value| (value - centre).powi(2)).sum::<f64>();
    }
    if groups.len() < 2 || within.sqrt() <= ROUNDING * grand.abs() {
        return None;
    }
    let degrees = [groups.len() - 1, groups.concat().len() - groups.len()];
    let [above, below] = degrees.map(|degrees| degrees as f64);
    let p_value = checked_beta_reg(below / 2.0, above / 2.0, within / (within + between)).ok()?;
    Some(Anova { f: (between / above) / (within / below), degrees_of_freedom: degrees, p_value })
}

/// The rank of each value from the middle one, ties sharing theirs, and the number of distinct values.
pub fn centred_ranks(values: &[f64]) -> (Vec<f64>, usize) {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below, mut distinct) = (vec![0.0; values.len()], 0, 0);
    for tied in order.chunk_by(|&a, &b| values[b] - values[a] <= ROUNDING * values[b].abs()) {
        let rank = below as f64 + (tied.len() as f64 - values.len() as f64) / 2.0;
        tied.iter().for_each(|&position| ranks[position] = rank);
        (below, distinct) = (below + tied.len(), distinct + 1);
    }
    (ranks, distinct)
}

/// Stuart's tau-c of paired values. `None` if either side is constant.
pub fn tau_c(x: &[f64], y: &[f64]) -> Option<f64> {
    let ((x, in_x), (y, in_y)) = (centred_ranks(x), centred_ranks(y));
    let (classes, count) = (in_x.min(in_y) as f64, x.len() as f64);
    let mut balance = 0;
    for (at, (&x_a, &y_a)) in x.iter().zip(&y).enumerate() {
        let agreements = x[..at].iter().zip(&y).map(|(x_b, y_b)| (x_a - x_b) * (y_a - y_b));
        balance += agreements.map(|product| i64::from(product > 0.0) - i64::from(product < 0.0)).sum::<i64>();
    }
    (classes > 1.0).then(|| 2.0 * balance as f64 * classes / (count * count * (classes - 1.0)))
}
