//! The NLI model's pairs a second, beside PyTorch's on the same pairs.
//!
//! `cargo bench --bench nli_speed -- [PYTHON]`, where that interpreter has `torch` and `transformers`.

mod pytorch;

use std::error::Error;
use std::time::Instant;

use folkways::Control;
use folkways_inference::{DEFAULT_NLI_MODEL, NliModel};

const SENTENCES: [&str; 16] = [
    "Tipping is not customary and may be seen as rude.",
    "Diners are expected to leave about a fifth of the bill for the waiter.",
    "Guests take off their shoes before they enter a home.",
    "Visitors usually keep their shoes on indoors unless the host asks otherwise.",
    "The eldest person at the table is served first and begins the meal.",
    "Lunch is the main meal of the day, and shops often close for it.",
    "Arriving a few minutes late to a business meeting is taken as a sign of disrespect.",
    "Friends greet each other with a kiss on both cheeks.",
    "Gifts are given and received with both hands, and are not opened in front of the giver.",
    "Weddings last several days and involve the whole extended family.",
    "Tea is offered to every visitor, and refusing it can cause offence.",
    "Bargaining is expected in markets but not in department stores.",
    "Children receive envelopes of money from their relatives at the new year.",
    "Mourners wear white.",
    "People avoid eating with the left hand, which is thought to be unclean.",
    "Adult children often live with their parents until they marry.",
];

#[derive(serde::Deserialize)]
struct Baseline {
    seconds: f64,
    cpu_seconds: f64,
    readings: Vec<[f32; 3]>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let pairs: Vec<(&str, &str)> = SENTENCES.iter().flat_map(|&a| SENTENCES.map(|b| (a, b))).collect();
    let (control, count) = (Control::default(), pairs.len() as f64);
    let checker = NliModel::load(DEFAULT_NLI_MODEL, &control)?;
    checker.read(&pairs[..1], &control)?;
    let started = Instant::now();
    let readings = checker.read(&pairs, &control)?;
    println!("Folkways  {:.1} pairs a second", count / started.elapsed().as_secs_f64());

    if let Some(python) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        let Baseline { seconds, cpu_seconds, readings: theirs } = baseline(&python, &pairs)?;
        println!("PyTorch   {:.1} pairs a second, on {:.1} cores", count / seconds, cpu_seconds / seconds);
        let differences = readings.iter().flatten().zip(theirs.iter().flatten()).map(|(a, b)| (a - b).abs());
        println!("largest difference in a log-probability: {:.1e}", differences.fold(0.0, f32::max));
    }
    Ok(())
}

fn baseline(python: &str, pairs: &[(&str, &str)]) -> Result<Baseline, Box<dyn Error>> {
    let lines = String::from_iter(pairs.iter().map(|(premise, hypothesis)| format!("{premise}\t{hypothesis}\n")));
    pytorch::run(python, "nli_speed.py", DEFAULT_NLI_MODEL, lines.as_bytes())
}
