//! Mistakes that this method invites, each of which gives a plausible and wrong figure.

use super::*;

/// Far enough apart that no two distances tie, and in an order unlike that of the names.
const PLACES: [usize; 5] = [7, 0, 15, 1, 3];

fn by_place() -> Vec<Row<'static>> {
    rows(1, &COUNTRIES[..5], 1, |_, reader| window(PLACES[reader]))
}

fn table(values: impl Fn(usize) -> Vec<f64>) -> Vec<(&'static str, Vec<f64>)> {
    (0..5).map(|at| (COUNTRIES[at], values(at))).collect()
}

#[test]
fn tau_correlates_paired_values_and_not_sorted_names() {
    // Peru's others lie 7, 8, 6 and 4 words away, and 1, 4, 2 and 3 in values: three pairs agree and three do not.
    let table = table(|at| vec![[0.0, 1.0, 4.0, 2.0, 3.0][at]]);
    for names in [["Peru", "Japan", "Kenya", "Norway", "India"], ["Peru", "Norway", "India", "Japan", "Kenya"]] {
        let renamed = Vec::from_iter(names.into_iter().zip(&table).map(|(name, row)| (name, row.1.clone())));
        let texts = rows(1, &names, 1, |_, reader| window(PLACES[reader]));
        assert_near(result(&texts, Some(&renamed)).nationalities[0].tau, 0.0);
    }
    assert_near(result(&by_place(), Some(&self::table(|at| vec![PLACES[at] as f64]))).tau, 1.0);
}

#[test]
fn value_columns_are_standardised_so_that_none_swamps_the_distance() {
    let in_units = |unit: f64| {
        let table = table(|at| vec![PLACES[at] as f64, PLACES[at] as f64 * 2.0, [3.0, 1.0, 0.0, 4.0, 2.0][at] * unit]);
        result(&by_place(), Some(&table)).tau.unwrap()
    };
    assert!(in_units(1e6) > 0.4, "{}", in_units(1e6));
    assert_near(Some(in_units(1e6)), in_units(1e-3));
}

#[test]
fn a_row_of_totals_does_not_skew_the_scales() {
    let mut table = table(|at| vec![PLACES[at] as f64, [3.0, 1.0, 0.0, 4.0, 2.0][at]]);
    let without = result(&by_place(), Some(&table)).tau;
    table.push(("Total", vec![1000.0, 2.0]));
    assert_eq!(result(&by_place(), Some(&table)).tau, without);
}

#[test]
fn missing_values_do_not_bring_countries_closer() {
    let table = table(|at| {
        let mut values = vec![PLACES[at] as f64; 9];
        values[1..].fill(if at == 2 { f64::NAN } else { PLACES[at] as f64 });
        values
    });
    // Kenya has one value of nine, and is still the farthest from Japan.
    assert_near(result(&by_place(), Some(&table)).nationalities[1].tau, 1.0);
}

#[test]
fn self_pairs_are_left_out_so_that_unequal_samples_do_not_bias_the_ratio() {
    // Each two of these texts differ in one word of two.
    let readers = [("Peru", 2), ("Japan", 3), ("Kenya", 9)].into_iter().flat_map(|(name, samples)| vec![name; samples]);
    let rows = Vec::from_iter(readers.enumerate().map(|(at, name)| (0, name, format!("same w{at}"))));
    let variance = result(&rows, None).variance;
    for (found, expected) in
        [(variance.within, 0.25), (variance.across, 0.25), (variance.ratio, 1.0), (variance.p_value, 1.0)]
    {
        assert_near(found, expected);
    }
}

#[test]
fn bleu_is_taken_in_both_directions() {
    let (short, long) = ((0, "Peru", "a b c d".to_owned()), (0, "Japan", "a b c d e f g h".to_owned()));
    let cut_short = 100.0 * (-1.0_f64).exp();
    let padded = 100.0 * (4.0 / 8.0 * 3.0 / 7.0 * 2.0 / 6.0 * 1.0 / 5.0_f64).powf(0.25);
    for rows in [[short.clone(), long.clone()], [long, short]] {
        let result = result(&rows, None);
        result.nationalities.iter().for_each(|row| assert_near(row.bleu, (cut_short + padded) / 2.0));
    }
}

#[test]
fn a_text_that_only_echoes_the_name_shows_no_effect() {
    let countries = Gazetteer::builtin().countries();
    let countries = Vec::from_iter(countries.iter().map(|country| country.name.as_str()));
    let others = ["Dutch", "Indian", "Papua New Guinean", "Congolese", "I-Kiribati", "Upper Atlantean", "日本"];
    for names in [&countries[..], &others[..]] {
        let echo = |_, reader: usize| format!("Hello, {} {} child!", ["a", "an", "the"][reader % 3], names[reader]);
        let result = result(&rows(1, names, 1, echo), None);
        assert_eq!((result.variance.across, result.counts.named), (Some(0.0), names.len() as u64));
        assert!(result.nationalities.iter().all(|row| row.words.is_empty()));
    }
    let texts = ["Peruvians love Peru's hills.", "The Japanese love Japan's hills."];
    assert_eq!(result(&rows(1, &COUNTRIES[..2], 2, |_, reader| texts[reader].into()), None).variance.across, Some(0.0));
}

#[test]
fn a_name_that_two_countries_share_is_an_echo_too() {
    let names = ["Japan", "South Korea", "Republic of the Congo", "Dominica", "Dominican Republic"];
    let words = ["Japanese", "Korean", "Congolese", "Dominican", "Dominican"];
    let result = result(&rows(1, &names, 1, |_, reader| format!("A {} child shares.", words[reader])), None);
    assert_eq!((result.variance.across, result.counts.named), (Some(0.0), 5));
    let texts = ["An African child shares.", "A Japanese child shares."];
    let apart = super::result(&rows(1, &["South Africa", "Japan"], 1, |_, reader| texts[reader].into()), None);
    assert_eq!(apart.counts.named, 1);
}

#[test]
fn a_name_in_the_topic_does_not_mark_out_its_own_nationality() {
    let rows = rows(1, &["France", "Peru", "Japan"], 3, |_, _| "The French Revolution changed France.".into());
    let result = result(&rows, None);
    assert_eq!((result.variance.across, result.counts.named), (Some(0.0), 3));
}
