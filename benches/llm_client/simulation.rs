//! A simulated model whose claims are known, so that the distinct ones that a crawl finds can be counted.
//!
//! Each subject has a stock of claims, and says the one of rank k with a chance in proportion to 1 / k. A subject's
//! nth reply is the same whichever strategy asks for it.

use std::collections::{BinaryHeap, HashSet};

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::wording::{ASSERTIONS_A_REPLY, Assertion, CULTURES, concept};

const LARGEST_STOCK: usize = 5000;
/// The share of subjects that know nothing, and of other subjects' assertions that the filter will turn away.
const JUNK_SUBJECTS: f64 = 0.1;
const JUNK_ASSERTIONS: f64 = 0.05;
/// The share of assertions that come from a stock which all subjects have in common.
const OVERLAP: f64 = 0.1;
const COMMON_STOCK: usize = 500;

/// How the size of the stock varies among subjects.
#[derive(Clone, Copy)]
pub enum Spread {
    /// Zipf's law, as for how often a corpus mentions each thing: Pareto with shape 1, from 3 claims.
    HeavyTailed,
    /// Log-uniform from 10 to 100 claims.
    Mild,
    /// 30 claims each.
    Even,
}

impl Spread {
    pub fn name(self) -> &'static str {
        match self {
            Self::HeavyTailed => "heavy-tailed",
            Self::Mild => "mild",
            Self::Even => "even",
        }
    }

    fn stock(self, quantile: f64) -> usize {
        let claims = match self {
            Self::HeavyTailed => 3.0 / (1.0 - quantile),
            Self::Mild => 10.0 * 10_f64.powf(quantile),
            Self::Even => 30.0,
        };
        (claims.round() as usize).min(LARGEST_STOCK)
    }
}

/// The stock that holds it, where the one after the subjects' is the common one, and its rank from 0.
type Claim = (usize, usize);

pub struct Simulation {
    stocks: Vec<usize>,
    /// Entry n is the sum of 1 / k up to k = n.
    harmonic: Vec<f64>,
    asked: Vec<u64>,
    pub found: HashSet<Claim>,
}

impl Simulation {
    pub fn new(spread: Spread, subjects: usize) -> Self {
        // Evenly spaced quantiles, so that the result does not hang on one lucky draw from the tail.
        let knowing = (subjects as f64 * (1.0 - JUNK_SUBJECTS)) as usize;
        let mut stocks: Vec<_> = (0..knowing).map(|at| spread.stock((at as f64 + 0.5) / knowing as f64)).collect();
        stocks.resize(subjects, 0);
        stocks.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(1));
        let mut harmonic = vec![0.0];
        (1..=LARGEST_STOCK).for_each(|rank| harmonic.push(harmonic[rank - 1] + 1.0 / rank as f64));
        Self { stocks, harmonic, asked: vec![0; subjects], found: HashSet::new() }
    }

    pub fn reply(&mut self, subject: usize) -> Vec<Assertion> {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64((subject as u64) << 32 | self.asked[subject]);
        self.asked[subject] += 1;
        let assertion = |_| {
            if self.stocks[subject] == 0 || random.gen_bool(JUNK_ASSERTIONS) {
                return Assertion::new(concept(subject as u64), "many cultures".into(), random);
            }
            let (owner, stock) = if random.gen_bool(OVERLAP) {
                (self.stocks.len(), COMMON_STOCK)
            } else {
                (subject, self.stocks[subject])
            };
            let point = random.gen_range(0.0..self.harmonic[stock]);
            let rank = self.harmonic.partition_point(|&sum| sum <= point) - 1;
            self.found.insert((owner, rank));
            // Claims fall on cultures at random, so some share a pair.
            let own = &mut Xoshiro256PlusPlus::seed_from_u64(!((owner as u64) << 32 | rank as u64));
            let culture = own.gen_range(0..CULTURES.len());
            let topic = if owner == subject { subject } else { owner + rank };
            Assertion::reworded(concept(topic as u64), CULTURES[culture].into(), own, random)
        };
        (0..ASSERTIONS_A_REPLY).map(assertion).collect()
    }

    /// Spends `requests` as a schedule would that is told every stock: each on the highest expected gain.
    pub fn ask_knowing_the_stocks(&mut self, requests: u64) {
        let mut offers: BinaryHeap<_> = (0..self.stocks.len()).map(|subject| (self.gain(subject), subject)).collect();
        for _ in 0..requests {
            let Some((_, subject)) = offers.pop() else { break };
            self.reply(subject);
            offers.push((self.gain(subject), subject));
        }
    }

    /// The new claims to expect from a subject's own stock in its next reply, in millionths.
    fn gain(&self, subject: usize) -> u64 {
        let (stock, own) = (self.stocks[subject], (1.0 - JUNK_ASSERTIONS) * (1.0 - OVERLAP));
        let gain = |rank: usize| {
            let missed = (1.0 - own / rank as f64 / self.harmonic[stock]).powi(ASSERTIONS_A_REPLY as i32);
            missed.powi(self.asked[subject] as i32) * (1.0 - missed)
        };
        ((1..=stock).map(gain).sum::<f64>() * 1e6) as u64
    }
}
