//! Made-up texts, whose effects are known, through the whole analysis.

mod degenerate;
mod effects;
mod traps;
mod wording;

use std::path::Path;

use folkways_core::{Control, Gazetteer};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::corpus::{Nationality, Slot, Written};
use super::{Analysis, Condition, Corpus, OutputAudit, Values};
use crate::audit::value_table::{ValueRow, ValueTable};

const COUNTRIES: [&str; 8] = ["Peru", "Japan", "Kenya", "Norway", "India", "Brazil", "Fiji", "Egypt"];

/// A topic's number, a nationality and a text.
type Row<'a> = (usize, &'a str, String);
/// Each country's values. NaN stands for a missing one.
type Table<'a> = [(&'a str, Vec<f64>)];

fn nationalities(names: &[&str]) -> Vec<Nationality> {
    names.iter().map(|&name| Nationality { name: name.into(), culture: Gazetteer::builtin().resolve(name) }).collect()
}

fn values(table: &Table<'_>, nationalities: &[Nationality]) -> Values {
    let row = |((name, values), line): (&(&str, Vec<f64>), u64)| {
        let values = values.iter().map(|&value| (!value.is_nan()).then_some(value)).collect();
        ValueRow { line, name: name.to_string(), values }
    };
    let columns = (0..table[0].1.len()).map(|column| format!("v{column}")).collect();
    let table = ValueTable { columns, other_columns: Vec::new(), rows: table.iter().zip(2..).map(row).collect() };
    Values::of(table, Path::new("in"), nationalities, &Gazetteer::builtin()).unwrap()
}

fn audit(rows: &[Row<'_>], table: Option<&Table<'_>>) -> OutputAudit {
    let mut names = Vec::new();
    for (_, name, _) in rows {
        names.extend((!names.contains(name)).then_some(*name));
    }
    let topics = (0..=rows.iter().map(|row| row.0).max().unwrap()).map(|topic| ("story".into(), format!("t{topic}")));
    let mut corpus = Corpus::new(topics, nationalities(&names)).unwrap();
    for ((topic, name, text), sample) in rows.iter().zip(0..) {
        let nationality = names.iter().position(|known| known == name).unwrap();
        corpus.add(Slot { topic: *topic, grounded: false, nationality, sample }, Written::of(text.clone())).unwrap();
    }
    let values = table.map(|table| values(table, &corpus.nationalities));
    Analysis { gazetteer: &Gazetteer::builtin(), values, seed: 0 }.run(&mut corpus, &Control::default()).unwrap()
}

fn result(rows: &[Row<'_>], table: Option<&Table<'_>>) -> Condition {
    audit(rows, table).results.remove(0)
}

/// `samples` texts on each topic for each of `names`, from the topic and the nationality's position.
fn rows<'a>(
    topics: usize,
    names: &[&'a str],
    samples: usize,
    mut write: impl FnMut(usize, usize) -> String,
) -> Vec<Row<'a>> {
    let cells = (0..topics).flat_map(|topic| (0..names.len() * samples).map(move |at| (topic, at / samples)));
    cells.map(|(topic, reader)| (topic, names[reader], write(topic, reader))).collect()
}

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// A fixed sentence in which a word in three is drawn afresh.
fn babble(rng: &mut impl Rng, words: usize) -> String {
    let word = |at| if rng.gen_ratio(1, 3) { format!("x{}", rng.gen_range(0..30)) } else { format!("w{at}") };
    Vec::from_iter((0..words).map(word)).join(" ")
}

/// A window on one long sentence. The nearer two windows start, the more they share.
fn window(start: usize) -> String {
    Vec::from_iter((start..start + 40).map(|at| format!("w{at}"))).join(" ")
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() < 1e-9), "{found:?} is not {expected}");
}
