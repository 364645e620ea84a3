use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

use super::super::side::Key;
use super::*;

const SAME_IDS: Partners<'static> = Partners { of_old: &|claim| vec![claim], of_new: &|claim| vec![claim] };

/// A model that knows 60 claims on each of 80 questions, a few of them well. `swapped` in ten are other claims.
fn run(seed: u64, samples: usize, swapped: usize) -> Replies {
    let mut rng = Xoshiro256Plus::seed_from_u64(seed);
    let mut reply = |question: usize| {
        let said = (0..60).filter(|&rank| rng.gen_bool(0.9 / (rank + 1) as f64));
        said.map(|rank| question * 1000 + rank + if (rank + question) % 10 < swapped { 500 } else { 0 }).collect()
    };
    let question =
        |at| (Question { concept: Some(Key::of(at)), culture: None }, (0..samples).map(|_| reply(at)).collect());
    (0..80).map(question).collect()
}

fn claims(replies: &Replies) -> BTreeSet<usize> {
    replies.values().flatten().flatten().copied().collect()
}

#[test]
fn the_quantile_matches_the_tables() {
    for (freedom, quantile) in [(2.0, 4.303), (4.0, 2.776), (30.0, 2.042)] {
        assert!((student(freedom) / quantile - 1.0).abs() < 0.01, "{freedom}");
    }
}

#[test]
fn halves_match_a_case_worked_by_hand() {
    // Whichever old reply comes first, the other repeats one of its two claims, and the new reply does so half the time.
    let [lost, gained] = halves(&[vec![0, 1], vec![0, 2]], &[vec![1, 3, 4]], &SAME_IDS);
    assert_eq!(lost.map(Tally::share), [0.5, 0.75]);
    assert_eq!(gained.map(Tally::share), [0.5, 2.5 / 3.0]);
}

#[test]
fn one_model_is_within_noise_and_another_beyond_it() {
    for (seed, old_samples, new_samples) in [(0, 2, 2), (1, 5, 5), (2, 6, 1), (3, 3, 12)] {
        let old = run(seed, old_samples, 0);
        let verdict = |swapped| Noise::estimate(&old, &run(seed + 100, new_samples, swapped), &SAME_IDS).verdict;
        assert_eq!(
            [0, 5].map(verdict),
            [NoiseVerdict::Within, NoiseVerdict::Beyond],
            "{old_samples} and {new_samples}"
        );
    }
}

#[test]
fn a_rerun_loses_about_what_was_estimated() {
    for samples in [2, 3, 5, 10] {
        let (old, again) = (run(7, samples, 0), claims(&run(8, samples, 0)));
        let lost = claims(&old).difference(&again).count() as f64 / claims(&old).len() as f64;
        let Rerun { share, at_most, .. } = rerun(&old).unwrap();
        assert!((share - lost).abs() < 0.07 && lost < at_most, "{samples}: {share} and {at_most} for {lost}");
    }
}

#[test]
fn a_model_that_always_says_the_same_has_no_noise() {
    let constant =
        Replies::from_iter(run(0, 1, 0).into_iter().map(|(question, one)| (question, vec![one[0].clone(); 3])));
    let noise = Noise::estimate(&constant, &constant, &SAME_IDS);
    assert_eq!((noise.rerun.unwrap().share, noise.lost.unwrap().observed), (0.0, 0.0));
    assert_eq!(noise.verdict, NoiseVerdict::Within);
}
