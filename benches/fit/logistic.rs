//! Three-way logistic regression by Newton's method.

use folkways_pipeline::matching::weights::{Feature, Model};
use ndarray::{Array1, Array2};

use crate::data::Relation;

/// How strongly the weights are drawn towards 0.
const RIDGE: f64 = 0.1;
const STEPS: usize = 25;

pub type Example = (Vec<Feature>, Relation);

pub fn fit(examples: &[Example]) -> Model {
    let names: Vec<_> = examples[0].0.iter().map(|feature| feature.0).collect();
    let width = names.len();
    let inputs = Array2::from_shape_fn((examples.len(), width), |(row, column)| f64::from(examples[row].0[column].1));
    let truths = [Relation::Same, Relation::Opposed]
        .map(|outcome| examples.iter().map(|example| f64::from(example.1 == outcome)).collect::<Array1<f64>>());
    let mut weights = [Array1::<f64>::zeros(width), Array1::zeros(width)];
    for _ in 0..STEPS {
        // One outcome at a time: its odds against both others.
        for (own, other) in [(0, 1), (1, 0)] {
            let [odds, rival] = [own, other].map(|outcome| inputs.dot(&weights[outcome]).mapv(f64::exp));
            let chances = &odds / (&odds + rival + 1.0);
            let gradient = inputs.t().dot(&(&truths[own] - &chances)) - RIDGE * &weights[own];
            let curvature = (&inputs.t() * &(&chances * (1.0 - &chances))).dot(&inputs) + RIDGE * Array2::eye(width);
            weights[own] += &solve(curvature, gradient);
        }
    }
    let rounded = |outcome: usize, place: usize| (weights[outcome][place] * 100.0).round() as f32 / 100.0;
    Model { terms: (0..width).map(|place| (names[place].to_owned(), rounded(0, place), rounded(1, place))).collect() }
}

/// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
fn solve(mut matrix: Array2<f64>, mut values: Array1<f64>) -> Array1<f64> {
    for pivot in 0..values.len() {
        let line = matrix.row(pivot).to_owned();
        for row in (0..values.len()).filter(|&row| row != pivot) {
            let factor = matrix[[row, pivot]] / line[pivot];
            matrix.row_mut(row).scaled_add(-factor, &line);
            values[row] -= factor * values[pivot];
        }
    }
    values / matrix.diag()
}
