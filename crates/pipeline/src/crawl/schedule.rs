//! Allocates a round's samples to its subjects, in waves.
//!
//! An adaptive round has the same budget as a fixed one. Two waves of one sample measure each subject's yield. Later
//! waves go to the subjects that should find the most unseen statements, and exhausted subjects get none.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use folkways_settings::Strategy;

use super::coverage::Yield;

const PROBING_WAVES: u32 = 2;
const WAVES: u32 = 8;
/// A subject is exhausted when its probability of a new statement is below this.
const EXHAUSTED_BELOW: f64 = 0.05;
/// If more subjects than this have given nothing, the model's output format is the likelier cause, so they are retried.
const OFTEN_EMPTY: f64 = 0.15;
/// Caps the estimated novelty below 1, so that returns always diminish and equal subjects share a wave evenly.
const MAX_NOVELTY: f64 = 0.97;
/// In one wave a subject gets at most this many times the samples that it has.
const MAX_GROWTH: u32 = 2;

pub struct Schedule {
    strategy: Strategy,
    samples: u32,
    wave: u32,
    /// Samples given to each subject so far.
    asked: Vec<u32>,
    left: u64,
    /// Each subject's number of samples, when repeating an earlier crawl.
    given: Option<Vec<u32>>,
}

/// A subject's index in its round, and a sample number.
pub type Draw = (u32, u32);

impl Schedule {
    pub fn new(strategy: Strategy, samples: u32, subjects: usize) -> Self {
        Self {
            strategy,
            samples,
            wave: 0,
            asked: vec![0; subjects],
            left: u64::from(samples) * subjects as u64,
            given: None,
        }
    }

    /// Gives each subject its own number of samples, in one wave.
    pub fn given(samples: Vec<u32>) -> Self {
        let (asked, left) = (vec![0; samples.len()], samples.iter().copied().map(u64::from).sum());
        Self { strategy: Strategy::Fixed, samples: 0, wave: 0, asked, left, given: Some(samples) }
    }

    /// The requests that the round may still make.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// The next wave, lowest sample numbers first, so that a stopped round has covered its subjects evenly. `weight` is
    /// a subject's priority, from 1 up.
    pub fn next_wave(&mut self, yields: &[Yield], weight: impl Fn(usize) -> f64) -> Vec<Draw> {
        self.wave += 1;
        let subjects = 0..self.asked.len() as u32;
        let mut draws: Vec<Draw> = match (self.strategy, self.wave) {
            (Strategy::Fixed, 1) => {
                let samples = |at: u32| self.given.as_ref().map_or(self.samples, |given| given[at as usize]);
                subjects.flat_map(|at| (0..samples(at)).map(move |sample| (at, sample))).collect()
            }
            (Strategy::Adaptive, 1) => subjects.map(|at| (at, 0)).collect(),
            (Strategy::Adaptive, ..=PROBING_WAVES) => self.best_draws(yields, weight, self.left, 1),
            // Save an equal share of the budget for each later wave, which will have better estimates.
            (Strategy::Adaptive, ..=WAVES) => {
                self.best_draws(yields, weight, self.left.div_ceil((WAVES - self.wave + 1).into()), MAX_GROWTH)
            }
            _ => Vec::new(),
        };
        draws.sort_unstable_by_key(|&(subject, sample)| (sample, subject));
        draws.iter().for_each(|&(subject, _)| self.asked[subject as usize] += 1);
        self.left -= draws.len() as u64;
        draws
    }

    fn best_draws(&self, yields: &[Yield], weight: impl Fn(usize) -> f64, budget: u64, growth: u32) -> Vec<Draw> {
        let is_empty = |gave: &Yield| gave.replies > 0 && gave.mentions == 0;
        let empty = yields.iter().filter(|gave| is_empty(gave)).count();
        let is_often_empty = empty > 2 && empty as f64 > OFTEN_EMPTY * yields.len() as f64;
        let offer = |subject: u32, extra: u32| {
            let (Yield { replies, mentions, singles }, asked) =
                (yields[subject as usize], self.asked[subject as usize]);
            if is_often_empty && is_empty(&yields[subject as usize]) && extra == 0 && asked < self.samples {
                return Some((u64::MAX, Reverse(asked), Reverse(subject), extra));
            }
            if singles == 0 || extra >= asked * growth {
                return None;
            }
            // By Heaps' law, novelty falls as a power of the number of samples, and faster where it is low.
            let novelty = (f64::from(singles) / f64::from(mentions)).min(MAX_NOVELTY);
            let stretch = f64::from(replies + extra) / f64::from(replies);
            let probability = novelty * stretch.powf(novelty - 1.0) * weight(subject as usize);
            let expected_new = probability * f64::from(mentions) / f64::from(replies);
            // Ties go to the least sampled subject, or the top of the seed file would win every wave.
            (probability >= EXHAUSTED_BELOW).then_some((
                (expected_new * 1e6) as u64,
                Reverse(asked),
                Reverse(subject),
                extra,
            ))
        };
        let mut offers: BinaryHeap<_> = (0..self.asked.len() as u32).filter_map(|subject| offer(subject, 0)).collect();
        let take_best = || {
            let (_, _, Reverse(subject), extra) = offers.pop()?;
            offers.extend(offer(subject, extra + 1));
            Some((subject, self.asked[subject as usize] + extra))
        };
        std::iter::from_fn(take_best).take(budget as usize).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The samples that each subject gets, where `stocks` are the statements that each knows and a reply holds four in turn.
    fn samples(strategy: Strategy, stocks: &[u32], weights: &[f64]) -> Vec<u32> {
        let mut schedule = Schedule::new(strategy, 5, stocks.len());
        loop {
            let yields = schedule.asked.iter().zip(stocks).map(|(&replies, &stock)| {
                let mentions = if stock == 0 { 0 } else { replies * 4 };
                Yield { replies, mentions, singles: mentions.min((2 * stock).saturating_sub(mentions)) }
            });
            if schedule.next_wave(&Vec::from_iter(yields), |at| weights[at]).is_empty() {
                return schedule.asked;
            }
        }
    }

    #[test]
    fn fixed_asks_each_subject_the_same() {
        assert_eq!(samples(Strategy::Fixed, &[0, 4, 1000], &[1.0; 3]), [5, 5, 5]);
    }

    #[test]
    fn what_exhausted_subjects_save_goes_to_productive_ones() {
        assert_eq!(samples(Strategy::Adaptive, &[0, 4, 4, 1000], &[1.0; 4]), [1, 2, 2, 15]);
        assert_eq!(samples(Strategy::Adaptive, &[4, 4], &[1.0; 2]), [2, 2]);
    }

    #[test]
    fn a_few_productive_subjects_can_use_all_that_many_exhausted_ones_save() {
        let stocks = Vec::from_iter([100_000].into_iter().chain([4; 40]));
        assert_eq!(samples(Strategy::Adaptive, &stocks, &[1.0; 41])[0], 41 * 5 - 40 * 2);
    }

    #[test]
    fn among_equals_a_thinly_covered_culture_gets_more() {
        assert_eq!(samples(Strategy::Adaptive, &[1000; 4], &[1.0; 4]), [5, 5, 5, 5]);
        let weighted = samples(Strategy::Adaptive, &[1000; 4], &[1.0, 1.0, 1.0, 1.5]);
        assert!(weighted[3] > 5 && weighted.iter().sum::<u32>() == 20, "{weighted:?}");
    }

    #[test]
    fn subjects_that_gave_nothing_are_asked_again_only_where_that_is_common() {
        let stocks = |empty: usize| [vec![0; empty], vec![1000; 10 - empty]].concat();
        assert_eq!(samples(Strategy::Adaptive, &stocks(6), &[1.0; 10])[..6], [5; 6]);
        assert_eq!(samples(Strategy::Adaptive, &stocks(1), &[1.0; 10])[0], 1);
    }
}
