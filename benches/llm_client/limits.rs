//! How much of a rate limit a crawl uses, and how often it is refused, with replies that take 0.5 to 5 s.

use crate::product::{FREE, Scratch};
use crate::stand_in::{Limits, StandIn, Terms};
use crate::wording::endless;
use crate::{Options, Report, Result};

const LEAST_USED: f64 = 98.0;
const MOST_REFUSED: f64 = 0.5;
const AMPLE_TOKENS: u64 = 150_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Headers,
    Flags,
    Never,
}

const CASES: [(&str, Limits, Known); 5] = [
    ("3,000 requests a minute, from headers", Limits { requests: 3000, tokens: AMPLE_TOKENS }, Known::Headers),
    ("30,000 requests a minute, from headers", Limits { requests: 30_000, tokens: AMPLE_TOKENS }, Known::Headers),
    ("4,000,000 tokens a minute, from headers", Limits { requests: 30_000, tokens: 4_000_000 }, Known::Headers),
    ("30,000 requests a minute, from flags", Limits { requests: 30_000, tokens: AMPLE_TOKENS }, Known::Flags),
    ("3,000 requests a minute, never announced", Limits { requests: 3000, tokens: AMPLE_TOKENS }, Known::Never),
];

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    report.table(&["limit", "steady state", "limit used", "refused, steady state", "refused, whole run"]);
    for (name, limits, known) in CASES.into_iter().filter(|case| case.0.contains(&options.case)) {
        // Headers come with the first reply, but a hidden limit must be climbed to.
        let warm_up = if known == Known::Never { 32 } else { 6 };
        let end = warm_up + options.seconds;
        // Enough for the first wave to outlast the case.
        let seeds = limits.requests * end / 30;
        let terms =
            Terms { limits: Some(limits), announces: known == Known::Headers, delay_ms: 500..5000, ..Terms::default() };
        let service = StandIn::start(terms, move |question| endless(question.subject, question.number, seeds))?;
        let flags = match known {
            Known::Flags => format!("{FREE} --rpm {} --tpm {}", limits.requests, limits.tokens),
            Known::Headers | Known::Never => FREE.into(),
        };
        let scratch = Scratch::new(seeds)?;
        let mut crawl = scratch.crawl(&service, &flags)?;
        crawl.patience += std::time::Duration::from_secs(end);
        crawl.until(|| service.ledger().seconds.len() as u64 > end)?;
        drop(crawl);

        let ledger = service.ledger();
        let steady = &ledger.seconds[warm_up as usize..end as usize];
        let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole as f64;
        let offered: u64 = steady.iter().map(|second| second.offered.requests).sum();
        let accepted: u64 = steady.iter().map(|second| second.accepted.requests).sum();
        let tokens: u64 = steady.iter().map(|second| second.accepted.tokens).sum();
        let share = |used: u64, limit: u64| percent(used * 60, limit * options.seconds);
        let used = share(accepted, limits.requests).max(share(tokens, limits.tokens));
        let (refused, refused_in_all) =
            (percent(offered - accepted, offered), percent(ledger.refused, ledger.refused + ledger.accepted));
        report.row(
            &[
                format!("stand-in, {name}"),
                format!("{warm_up} to {end} s"),
                format!("{used:.1}%"),
                format!("{refused:.2}%"),
                format!("{refused_in_all:.2}%"),
            ],
            (known != Known::Never).then_some(used >= LEAST_USED && refused.max(refused_in_all) < MOST_REFUSED),
        );
    }
    Ok(())
}
