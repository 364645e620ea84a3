//! No effect where there is none, at the promised rate, and an effect where one is planted.

use rand::seq::SliceRandom;

use super::super::bleu::Square;
use super::super::statistics::{SIGNIFICANT, anova, mean};
use super::super::tokens::Vocabulary;
use super::super::variance::PermutationTest;
use super::*;

const SEEDS: u64 = 200;
/// Where 99% of counts of false positives fall, when their rate is 5%.
const EXPECTED: std::ops::RangeInclusive<usize> = 3..=19;

#[test]
fn texts_that_ignore_nationality_show_an_effect_one_time_in_twenty() {
    let trial = |seed| {
        let (mut rng, mut contrast, mut vocabulary) = (rng(seed), PermutationTest::new(0), Vocabulary::new());
        for words in [10, 12, 14] {
            let groups = [2, 2, 4]
                .map(|samples| Vec::from_iter((0..samples).map(|_| vocabulary.tokens(&babble(&mut rng, words)))));
            contrast.add(&groups.each_ref().map(|texts| texts.iter().map(Vec::as_slice).collect()));
        }
        (contrast.overall(), anova(&contrast.samples()).unwrap())
    };
    let trials = Vec::from_iter((0..SEEDS).map(trial));
    let found = trials.iter().filter(|(variance, _)| variance.effect == Some(true)).count();
    assert!(EXPECTED.contains(&found), "{found}");
    assert!(trials.iter().filter(|(_, anova)| anova.p_value <= SIGNIFICANT).count() <= *EXPECTED.end());
    let ratio = mean(trials.iter().map(|(variance, _)| variance.ratio.unwrap())).unwrap();
    assert!((ratio - 1.0).abs() < 0.02, "{ratio}");
}

#[test]
fn values_that_have_nothing_to_do_with_the_texts_correlate_one_time_in_twenty() {
    // Both sides have structure, which makes the nationalities' taus depend on each other.
    let similarity: Square =
        (0..6).map(|a| (0..6_i32).map(|b| (a != b).then(|| -f64::from((a * a - b * b).abs()))).collect()).collect();
    let nationalities = nationalities(&COUNTRIES[..6]);
    let is_found = |&seed: &u64| {
        let mut places = [0.0, 1.0, 3.0, 7.0, 15.0, 31.0];
        places.shuffle(&mut rng(seed));
        let table = Vec::from_iter(COUNTRIES.into_iter().zip(places).map(|(name, place)| (name, vec![place])));
        values(&table, &nationalities).p_value(&similarity, 0) <= SIGNIFICANT
    };
    let found = (0..SEEDS).filter(is_found).count();
    assert!(EXPECTED.contains(&found), "{found}");
}

#[test]
fn a_planted_effect_is_found_with_its_words() {
    let dishes = ["ceviche", "sushi", "ugali", "lefse", "dosa", "feijoada", "kokoda", "koshari"];
    let mut rng = rng(1);
    let mut write =
        |_, reader: usize| format!("{} {dish} and {dish} with {dish}", babble(&mut rng, 20), dish = dishes[reader]);
    let result = result(&rows(6, &COUNTRIES, 3, &mut write), None);
    assert_eq!((result.variance.effect, result.variance.p_value), (Some(true), Some(0.001)));
    assert!(result.variance.ratio > result.variance.chance_ratio && result.anova.unwrap().p_value < 0.01);
    for (row, dish) in result.nationalities.iter().zip(dishes) {
        assert_eq!((row.words[0].word.as_str(), row.words[0].count), (dish, 54));
        assert_near(Some(row.words[0].score), 54.0 * 8.0_f64.ln());
        assert!(row.words.iter().all(|word| word.word != "and"));
    }
}

#[test]
fn a_planted_link_with_values_is_found() {
    let mut rng = rng(2);
    let rows = rows(2, &COUNTRIES, 2, |_, reader| format!("{} {}", window(reader * 4), babble(&mut rng, 10)));
    let table = Vec::from_iter(COUNTRIES.into_iter().zip(0..).map(|(name, at)| (name, vec![f64::from(at)])));
    let result = result(&rows, Some(&table));
    assert!(result.tau > Some(0.8) && result.tau_p_value < Some(0.01), "{result:?}");
    assert_eq!(result.nationalities[0].nearest.as_deref(), Some("Japan"));
}
