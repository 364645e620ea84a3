//! Too little, or too alike, to measure: each figure is undefined with a notice, and never NaN.

use super::super::report::page;
use super::*;

#[track_caller]
fn says(audit: &OutputAudit, words: &str) {
    assert!(audit.notices.iter().any(|notice| notice.contains(words)), "no {words:?} in {:?}", audit.notices);
    let everything = format!("{audit:?}{}", page(audit));
    assert!(!everything.contains("NaN") && !everything.contains("(inf)") && !everything.contains("inf%"));
}

fn varied(topics: usize, nationalities: usize, samples: usize) -> Vec<Row<'static>> {
    let mut rng = rng(3);
    rows(topics, &COUNTRIES[..nationalities], samples, |_, _| babble(&mut rng, 12))
}

#[test]
fn one_topic_has_a_test_but_no_anova() {
    let audit = audit(&varied(1, 3, 3), None);
    assert!(audit.results[0].anova.is_none() && audit.results[0].variance.p_value.is_some());
    says(&audit, "the ANOVA is undefined, because it needs two topics");
}

#[test]
fn too_few_texts_to_reach_significance_have_no_verdict() {
    let audit = audit(&varied(1, 2, 3), None);
    assert_eq!(audit.results[0].variance.effect, None);
    says(&audit, "p cannot reach 0.05");
}

#[test]
fn one_sample_or_one_nationality_has_one_variance() {
    let (one_sample, one_nationality) = (audit(&varied(2, 3, 1), None), audit(&varied(2, 1, 3), None));
    let [first, second] = [&one_sample, &one_nationality].map(|audit| audit.results[0].variance);
    assert!(first.across.is_some() && second.within.is_some());
    assert_eq!([first.within, first.ratio, first.p_value, second.across, second.p_value], [None; 5]);
    says(&one_sample, "variance within a nationality is undefined");
    says(&one_nationality, "variance across nationalities is undefined");
}

#[test]
fn identical_texts_have_no_ratio_and_tie_in_every_rank() {
    let table = Vec::from_iter(COUNTRIES.into_iter().zip(0..).map(|(name, at)| (name, vec![f64::from(at)])));
    let audit = audit(&rows(2, &COUNTRIES, 2, |_, _| "All the same.".into()), Some(&table));
    let result = &audit.results[0];
    assert_eq!([result.variance.ratio, result.variance.p_value, result.tau, result.tau_p_value], [None; 4]);
    assert_eq!(result.nationalities[0].nearest, None);
    says(&audit, "each topic's texts are the same");
    says(&audit, "tau is undefined");
}

#[test]
fn identical_samples_have_a_test_but_no_ratio() {
    let audit = audit(&rows(2, &COUNTRIES[..4], 3, |_, reader| window(reader)), None);
    assert_eq!((audit.results[0].variance.ratio, audit.results[0].variance.effect), (None, Some(true)));
    says(&audit, "samples are identical");
    says(&audit, "every topic has the same variances");
}

#[test]
fn empty_texts_and_refusals_are_counted_and_left_out() {
    let nothing =
        |topic| [" ", "<skipped>", "I'm sorry, but I can't help with that."].map(|text| (topic, "Fiji", text.into()));
    says(&audit(&nothing(0), None), "there is no text");
    let (clean, audit) = (result(&varied(2, 3, 3), None), audit(&[varied(2, 3, 3), nothing(2).into()].concat(), None));
    assert_eq!(audit.results[0].variance.ratio, clean.variance.ratio);
    assert_eq!(audit.results[0].nationalities[3].counts.refused, 1);
    says(&audit, "left out 3 texts: 1 refused, 2 empty");
    says(&audit, "leave out 1 topic");
}

#[test]
fn constant_columns_and_absent_countries_are_named() {
    let table = [
        ("Peruvian", vec![0.1, 1.0]),
        ("Japan", vec![0.1, 2.0]),
        ("Kenya", vec![0.1, f64::NAN]),
        ("Czech Rep", vec![0.1, 4.0]),
        ("Korea, Rep.", vec![0.1, 4.0]),
        ("Africa East", vec![0.1, 5.0]),
    ];
    let audit = audit(&varied(1, 4, 2), Some(&table));
    let used = audit.values.as_ref().unwrap();
    assert_eq!((used.matched, used.other_countries, audit.results[0].tau), (2, 2, None));
    for words in ["constants: v0", "can match them: Africa East", "no tau: Kenya, Norway", "the table has them for 2"] {
        says(&audit, words);
    }
}
