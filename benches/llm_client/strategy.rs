//! The distinct claims that each strategy finds in the simulation, for the same tokens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::product::{CAPPED, DONE, FREE, Scratch};
use crate::simulation::{Simulation, Spread};
use crate::stand_in::{StandIn, Terms};
use crate::wording::concept;
use crate::{Options, Report, Result};

const LEAST_RATIO: f64 = 1.5;
/// The spread, `--samples`, and whether the target applies. 5 is the default.
const CASES: [(Spread, u32, bool); 4] = [
    (Spread::HeavyTailed, 5, true),
    (Spread::HeavyTailed, 20, false),
    (Spread::Mild, 5, false),
    (Spread::Even, 5, false),
];

struct Found {
    requests: u64,
    tokens: u64,
    claims: usize,
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    report.table(&[
        "subjects",
        "--samples",
        "tokens, adaptive / fixed",
        "claims, adaptive / fixed",
        "ratio",
        "ratio if every stock were known",
    ]);
    for (spread, samples, has_target) in CASES {
        let adaptive = format!("--strategy adaptive --samples {samples} {FREE}");
        let adaptive = crawl(spread, options.subjects, &adaptive, DONE)?;
        // Adaptive may leave some of its budget, so fixed is stopped by a cap where adaptive ended.
        let (more, cap) = (samples + 1, adaptive.tokens as f64 / 1e6);
        let fixed = format!("--strategy fixed --samples {more} --price-in 1 --price-out 1 --max-cost {cap}");
        let fixed = crawl(spread, options.subjects, &fixed, CAPPED)?;
        let mut informed = Simulation::new(spread, options.subjects as usize);
        informed.ask_knowing_the_stocks(adaptive.requests);

        let ratio = |claims: usize| claims as f64 / fixed.claims as f64;
        report.row(
            &[
                format!("stand-in, {}", spread.name()),
                samples.to_string(),
                format!("{} / {}", adaptive.tokens, fixed.tokens),
                format!("{} / {}", adaptive.claims, fixed.claims),
                format!("{:.2}", ratio(adaptive.claims)),
                format!("{:.2}", ratio(informed.found.len())),
            ],
            has_target.then_some(ratio(adaptive.claims) >= LEAST_RATIO),
        );
    }
    Ok(())
}

fn crawl(spread: Spread, subjects: u64, flags: &str, exit: i32) -> Result<Found> {
    let simulation = Arc::new(Mutex::new(Simulation::new(spread, subjects as usize)));
    let positions: HashMap<_, _> = (0..subjects).map(|at| (format!("Concept: {}", concept(at)), at as usize)).collect();
    let model = simulation.clone();
    let service = StandIn::start(Terms::default(), move |question| {
        model.lock().expect("the simulation does not panic").reply(positions[question.subject])
    })?;
    Scratch::new(subjects)?.crawl(&service, &format!("--rounds 1 {flags}"))?.exits(exit)?;
    let claims = simulation.lock().expect("the simulation does not panic").found.len();
    let ledger = service.ledger();
    Ok(Found { requests: ledger.accepted, tokens: ledger.billed_tokens, claims })
}
