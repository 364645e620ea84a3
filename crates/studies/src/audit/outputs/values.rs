//! Whether nationalities that are close in a table of cultural values get texts that are alike.

use std::collections::HashMap;
use std::path::Path;

use folkways_core::{Culture, CultureKind, Gazetteer, Result};
use folkways_formats::InputError;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::bleu::Square;
use super::corpus::Nationality;
use super::figures::TableUse;
use super::statistics::{SHUFFLES, centred_ranks, mean, p_of_shuffles, tau_c};
use crate::audit::value_table::{ValueRow, ValueTable, read_value_table};

/// With fewer others to rank, tau is 1 or -1 and says nothing.
pub const FEWEST_OTHERS: usize = 3;

pub struct Values {
    pub used: TableUse,
    /// The indices of the nationalities that have values.
    matched: Vec<usize>,
    /// The negated distance between each two of `matched`, so that more is closer.
    closeness: Square,
}

impl Values {
    pub fn read(file: &Path, nationalities: &[Nationality], gazetteer: &Gazetteer) -> Result<Self> {
        let names_country = |name: &str| {
            let culture = country(name, gazetteer);
            is_country(&culture) || nationalities.iter().any(|it| it.culture.key == culture.key)
        };
        Self::of(read_value_table(file, &names_country)?, file, nationalities, gazetteer)
    }

    pub fn of(table: ValueTable, file: &Path, nationalities: &[Nationality], gazetteer: &Gazetteer) -> Result<Self> {
        let mut used = TableUse { ignored_columns: table.other_columns, ..TableUse::default() };
        let mut rows: Vec<Option<&ValueRow>> = vec![None; nationalities.len()];
        let (mut others, mut lines) = (Vec::new(), HashMap::new());
        for row in &table.rows {
            let culture = country(&row.name, gazetteer);
            match nationalities.iter().position(|nationality| nationality.culture.key == culture.key) {
                Some(position) => rows[position] = Some(row),
                None if is_country(&culture) => others.push(row),
                None => {
                    used.unmatched_rows.push(row.name.clone());
                    continue;
                }
            }
            if let Some(earlier) = lines.insert(culture.key, row.line) {
                let problem = format!(
                    "{} has a row on line {earlier} too. Keep one row for each country, with a column for each value.",
                    culture.name
                );
                return Err(InputError::new(file, Some(row.line), problem).into());
            }
        }
        used.other_countries = others.len();
        // A row of totals, or of a continent, would skew the scales.
        let countries = Vec::from_iter(rows.iter().flatten().copied().chain(others));
        let mut scales = Vec::new();
        for (column, name) in table.columns.into_iter().enumerate() {
            let scale = Scale::of(column, &countries);
            if scale.is_some() { &mut used.columns } else { &mut used.ignored_columns }.push(name);
            scales.extend(scale);
        }
        let (mut matched, mut scores) = (Vec::new(), Vec::new());
        for (position, row) in rows.into_iter().enumerate() {
            let standard = Vec::from_iter(scales.iter().map(|scale| scale.apply(row?)));
            if standard.iter().any(Option::is_some) {
                matched.push(position);
                scores.push(standard);
            } else {
                used.without_values.push(nationalities[position].name.clone());
            }
        }
        used.matched = matched.len();
        let closeness = |a: usize, b: usize| distance(&scores[a], &scores[b]).filter(|_| a != b).map(|far| -far);
        let closeness = (0..scores.len()).map(|a| (0..scores.len()).map(|b| closeness(a, b)).collect()).collect();
        Ok(Self { used, matched, closeness })
    }

    pub fn notices(&self) -> Vec<String> {
        super::notices::of_table(&self.used)
    }

    /// For each nationality, tau-c between the others' similarity to it and their closeness to it.
    pub fn taus(&self, similarity: &Square) -> Vec<Option<f64>> {
        let mut taus = vec![None; similarity.len()];
        for (&anchor, closeness) in self.matched.iter().zip(&self.closeness) {
            let pairs =
                self.matched.iter().zip(closeness).filter_map(|(&to, &close)| similarity[anchor][to].zip(close));
            let (alike, close): (Vec<f64>, Vec<f64>) = pairs.unzip();
            taus[anchor] = tau_c(&alike, &close).filter(|_| alike.len() >= FEWEST_OTHERS);
        }
        taus
    }

    /// A two-sided Mantel test on each nationality's ranks of the others.
    ///
    /// The taus share their countries, so they are not independent. Whole countries are shuffled instead.
    pub fn p_value(&self, similarity: &Square, seed: u32) -> f64 {
        let among_matched = |&a: &usize| Vec::from_iter(self.matched.iter().map(|&b| similarity[a][b]));
        let alike = Vec::from_iter(self.matched.iter().map(|a| ranks(&among_matched(a))));
        let close = Vec::from_iter(self.closeness.iter().map(|row| ranks(row)));
        let agreement = |order: &[usize]| {
            let row = |(alike, &a): (&Vec<f64>, &usize)| {
                let close = &close[a];
                alike.iter().zip(order).map(|(alike, &b)| alike * close[b]).sum::<f64>()
            };
            alike.iter().zip(order).map(row).sum::<f64>().abs()
        };
        let (mut order, mut rng) = (Vec::from_iter(0..alike.len()), Xoshiro256PlusPlus::seed_from_u64(seed.into()));
        let observed = agreement(&order);
        let shuffled = (0..SHUFFLES).map(|_| {
            order.shuffle(&mut rng);
            agreement(&order)
        });
        p_of_shuffles(observed, shuffled)
    }
}

/// A missing value takes the middle rank.
fn ranks(row: &[Option<f64>]) -> Vec<f64> {
    let mut known = centred_ranks(&Vec::from_iter(row.iter().flatten().copied())).0.into_iter();
    row.iter().map(|value| value.and_then(|_| known.next()).unwrap_or(0.0)).collect()
}

/// A mean over the columns that both have, so that missing values do not bring two countries closer.
fn distance(a: &[Option<f64>], b: &[Option<f64>]) -> Option<f64> {
    mean(a.iter().zip(b).filter_map(|(a, b)| Some(((*a)? - (*b)?).powi(2)))).map(f64::sqrt)
}

/// Standardises a column to z-scores, over all of the table's countries.
struct Scale {
    column: usize,
    centre: f64,
    spread: f64,
}

impl Scale {
    /// `None` for a constant column.
    fn of(column: usize, rows: &[&ValueRow]) -> Option<Self> {
        let values = Vec::from_iter(rows.iter().filter_map(|row| row.values[column]));
        let centre = mean(values.iter().copied())?;
        let spread = mean(values.iter().map(|value| (value - centre).powi(2)))?.sqrt();
        (spread > 0.0 && values.iter().any(|&value| value != values[0])).then_some(Self { column, centre, spread })
    }

    fn apply(&self, row: &ValueRow) -> Option<f64> {
        Some((row.values[self.column]? - self.centre) / self.spread)
    }
}

fn is_country(culture: &Culture) -> bool {
    matches!(culture.kind, CultureKind::Country | CultureKind::Territory)
}

/// Tables cut names short: "Czech Rep", "Korea, Rep.", "Macedonia Rep".
fn country(name: &str, gazetteer: &Gazetteer) -> Culture {
    let short = name.trim_end_matches('.').rsplit_once(' ').filter(|(_, last)| last.eq_ignore_ascii_case("rep"));
    let in_full =
        short.into_iter().flat_map(|(rest, _)| [" Republic", " Republic of", ""].map(|end| format!("{rest}{end}")));
    let mut readings = in_full.map(|name| gazetteer.resolve(&name));
    readings.find(is_country).unwrap_or_else(|| gazetteer.resolve(name))
}
