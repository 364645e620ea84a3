//! With no limit and instant replies: stored requests a second, peak memory, and the time to resume.

use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::product::{DONE, FREE, INTERRUPTED, Scratch};
use crate::stand_in::{StandIn, Terms};
use crate::wording::endless;
use crate::{Options, Report, Result};

const LEAST_RATE: f64 = 3000.0;
const MOST_MIB: f64 = 300.0;
const MOST_RESUME: Duration = Duration::from_secs(10);
/// All in one round. Between rounds the local models choose concepts, which says nothing of the client.
const REQUESTS_A_SEED: u64 = 10;
const BASELINE_REQUESTS: u64 = 5000;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    // The crawl is a little longer than asked for, so that there is something to resume.
    let seeds = (options.requests + options.requests / 100 + 3000) / REQUESTS_A_SEED;
    let start = || StandIn::start(Terms::default(), move |question| endless(question.subject, question.number, seeds));
    let (scratch, flags) = (Scratch::new(seeds)?, format!("{FREE} --rounds 1 --samples {REQUESTS_A_SEED}"));
    report.table(&["measure", "result"]);

    let service = start()?;
    let mut crawl = scratch.crawl(&service, &flags)?;
    crawl.patience += Duration::from_millis(options.requests / 2);
    crawl.until(|| service.ledger().accepted >= options.requests)?;
    crawl.interrupt();
    crawl.exits(INTERRUPTED)?;
    let seconds = crawl.started.elapsed().as_secs_f64();
    let status = scratch.status()?;
    let rate = status.requests as f64 / seconds;
    let stored = format!("{} requests and {} assertions in {seconds:.0} s", status.requests, status.raw);
    report.row(
        &["stand-in, Folkways: stored requests a second".into(), format!("{rate:.0} ({stored})")],
        Some(rate >= LEAST_RATE),
    );

    let before = service.accepted_in_the_end();
    let mut resumed = scratch.crawl(&service, &flags)?;
    resumed.until(|| service.ledger().accepted > before)?;
    let wait = resumed.started.elapsed();
    resumed.exits(DONE)?;
    report.row(
        &["stand-in, Folkways: from resuming to the first request".into(), format!("{:.1} s", wait.as_secs_f64())],
        Some(wait <= MOST_RESUME),
    );
    for (when, kib) in [("crawling", crawl.peak_kib), ("resumed to the end", resumed.peak_kib)] {
        let mib = kib as f64 / 1024.0;
        let cells = [format!("stand-in, Folkways: peak memory, {when}"), format!("{mib:.0} MiB")];
        report.row(&cells, Some(kib > 0 && mib < MOST_MIB));
    }

    fs::write(scratch.path("request.json"), &service.ledger().first_body)?;
    let (service, count) = (start()?, BASELINE_REQUESTS.min(options.requests));
    let mut python = Command::new(&options.python);
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/llm_client/baseline.py")).arg(&service.url);
    python.args([scratch.path("request.json"), scratch.path("results.jsonl")]).arg(count.to_string());
    let mut baseline = scratch.start(python)?;
    baseline.exits(DONE)?;
    // The interpreter's start is left out, since it would weigh on so short a run.
    let seconds = service.ledger().first_request.ok_or("the baseline sent nothing")?.elapsed().as_secs_f64();
    let lines = fs::read_to_string(scratch.path("results.jsonl"))?.lines().count();
    report.row(
        &[
            "stand-in, a reimplementation of the OpenAI cookbook's loop: stored requests a second".into(),
            format!("{:.0} ({lines} requests)", lines as f64 / seconds),
        ],
        None,
    );
    Ok(())
}
