//! Whether the cap on spend holds by the stand-in's own bill, through hard kills, at worst-case usage.

use crate::product::{CAPPED, Scratch};
use crate::stand_in::{StandIn, Terms};
use crate::wording::endless;
use crate::{Report, Result};

/// At one dollar a million tokens, in and out.
const TOKENS_A_DOLLAR: f64 = 1e6;
/// Concurrency, a cap in dollars, and the reply time that lets so many be in flight.
const CASES: [(u64, f64, u64); 3] = [(1, 0.2, 5), (64, 2.0, 50), (2000, 20.0, 1000)];
/// The shares of the cap at which the crawl is killed.
const KILLS: [f64; 3] = [0.2, 0.45, 0.7];

pub fn run(report: &mut Report) -> Result<()> {
    report.table(&["concurrency", "most in flight", "kills", "cap", "the stand-in's bill"]);
    for (concurrency, cap, delay_ms) in CASES {
        let seeds = (cap * 1000.0) as u64;
        let terms = Terms { delay_ms: delay_ms..delay_ms * 2, bills_allowance: true, ..Terms::default() };
        let service = StandIn::start(terms, move |question| endless(question.subject, question.number, seeds))?;
        let scratch = Scratch::new(seeds)?;
        let flags = format!("--price-in 1 --price-out 1 --max-cost {cap} --concurrency {concurrency}");
        let bill = || service.ledger().billed_tokens as f64 / TOKENS_A_DOLLAR;
        let mut kills = 0;
        for share in KILLS {
            let mut crawl = scratch.crawl(&service, &flags)?;
            kills += u32::from(crawl.until_or_exit(|| bill() >= cap * share)?.is_none());
        }
        scratch.crawl(&service, &flags)?.exits(CAPPED)?;
        service.accepted_in_the_end();
        let (bill, most_in_flight) = (bill(), service.ledger().most_in_flight);
        report.row(
            &[
                format!("stand-in, {concurrency}"),
                most_in_flight.to_string(),
                kills.to_string(),
                format!("${cap:.2}"),
                format!("${bill:.4}"),
            ],
            Some(kills > 0 && bill <= cap),
        );
    }
    Ok(())
}
