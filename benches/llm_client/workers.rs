//! Workers on a real PostgreSQL: how the rate grows with them, what the queue alone carries, and a shared rate limit.

use std::time::Instant;

use crate::postgres::Postgres;
use crate::product::{DONE, FREE, Running, Scratch};
use crate::stand_in::{Limits, StandIn, Terms};
use crate::wording::endless;
use crate::{Options, Report, Result};

const LEAST_GAIN: f64 = 7.2;
const LEAST_RATE: f64 = 1000.0;
const MOST_TAKEOVER_SECONDS: f64 = 30.0;
/// A server that is the bottleneck works on this many requests at once, for a tenth of a second each.
const SLOTS: usize = 4;
const A_SERVER_A_SECOND: u64 = 40;
const SHARED_RPM: u64 = 6000;
const ONCE: &str = "--rounds 1 --samples 1 --strategy fixed";

fn service(terms: Terms) -> Result<StandIn> {
    StandIn::start(terms, |question| endless(question.subject, question.number, 1000))
}

fn server(slots: usize, delay_ms: u64) -> Result<StandIn> {
    service(Terms { slots: Some(slots), delay_ms: delay_ms * 4 / 5..delay_ms * 6 / 5, ..Terms::default() })
}

/// A worker that is ready. It is given no limits, and finds its own level.
fn worker(postgres: &Postgres, service: &StandIn) -> Result<(Running, Scratch)> {
    let scratch = Scratch::new(0)?;
    let args = format!("worker --queue {} --model stand-in --base-url {}", postgres.url(), service.url);
    let mut worker = scratch.start(scratch.command(&args)?)?;
    worker.until(|| std::fs::read_to_string(scratch.path("stderr.txt")).is_ok_and(|said| said.contains("is ready")))?;
    Ok((worker, scratch))
}

/// Stored requests a second, from the coordinator's start to its exit.
fn rate(requests: u64, flags: &str) -> Result<f64> {
    let scratch = Scratch::new(requests)?;
    let mut crawl = scratch
        .start(scratch.command(&format!("crawl --concepts seeds.txt --model stand-in {ONCE} {FREE} {flags}"))?)?;
    crawl.patience *= 10;
    crawl.exits(DONE)?;
    let seconds = crawl.started.elapsed().as_secs_f64();
    Ok(scratch.status()?.requests as f64 / seconds)
}

fn rate_on_workers<'a>(
    postgres: &Postgres,
    services: impl IntoIterator<Item = &'a StandIn>,
    requests: u64,
    flags: &str,
) -> Result<f64> {
    let workers = services.into_iter().map(|service| worker(postgres, service)).collect::<Result<Vec<_>>>()?;
    let rate = rate(requests, &format!("--queue {} {flags}", postgres.url()))?;
    for (mut worker, _scratch) in workers {
        worker.interrupt();
        worker.exits(DONE)?;
    }
    Ok(rate)
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let postgres = Postgres::start(&[]);
    report.table(&["case", "requests a second", "compared"]);
    let mut row = |case: &str, rate: f64, compared: String, met| {
        report.row(&[format!("stand-in, {case}"), format!("{rate:.1}"), compared], met);
    };

    let requests = A_SERVER_A_SECOND * options.seconds;
    let only = server(SLOTS, 100)?;
    row("one server, no queue", rate(requests, &format!("--base-url {}", only.url))?, String::new(), None);
    let one = rate_on_workers(&postgres, [&only], requests, "")?;
    row("1 worker with its server", one, String::new(), None);
    let servers = (0..8).map(|_| server(SLOTS, 100)).collect::<Result<Vec<_>>>()?;
    let eight = rate_on_workers(&postgres, &servers, requests * 8, "")?;
    row("8 workers, a server each", eight, format!("{:.2} times one", eight / one), Some(eight / one >= LEAST_GAIN));
    let uneven = rate_on_workers(&postgres, [&only, &server(1, 500)?], requests, "")?;
    let both = (A_SERVER_A_SECOND + 2) as f64;
    row("2 workers, one 20 times slower", uneven, format!("{:.0}% of both servers", uneven / both * 100.0), None);

    let instant = service(Terms::default())?;
    let direct = rate(options.queued, &format!("--base-url {}", instant.url))?;
    row("instant replies, no queue", direct, String::new(), None);
    for count in [2, 8] {
        let queued = rate_on_workers(&postgres, vec![&instant; count], options.queued, "")?;
        let compared = format!("{:.0}% of no queue", queued / direct * 100.0);
        row(&format!("instant replies, {count} workers"), queued, compared, Some(queued >= LEAST_RATE));
    }

    let limits = Limits { requests: SHARED_RPM, tokens: u64::MAX };
    let shared = service(Terms { limits: Some(limits), delay_ms: 100..300, ..Terms::default() })?;
    let paced =
        rate_on_workers(&postgres, [&shared; 8], SHARED_RPM / 60 * options.seconds, &format!("--rpm {SHARED_RPM}"))?;
    let ledger = shared.ledger();
    let refused = ledger.refused as f64 / (ledger.refused + ledger.accepted) as f64;
    row("8 workers on one key, `--rpm 6000`", paced, format!("{:.2}% refused", refused * 100.0), None);
    Ok(())
}

/// The time from a worker's end until another has sent its request.
pub fn takeover(report: &mut Report) -> Result<()> {
    let postgres = Postgres::start(&[]);
    report.table(&["the worker is", "seconds until its request has moved"]);
    for (fate, signal) in [("killed", libc::SIGKILL), ("frozen, as if its machine were gone", libc::SIGSTOP)] {
        let (stuck, heir, scratch) = (server(1, 600_000)?, service(Terms::default())?, Scratch::new(1)?);
        let (victim, _folder) = worker(&postgres, &stuck)?;
        let args = format!("crawl --concepts seeds.txt --model stand-in {ONCE} {FREE} --queue {}", postgres.url());
        let mut crawl = scratch.start(scratch.command(&args)?)?;
        crawl.until(|| stuck.ledger().accepted == 1)?;
        let _heir = worker(&postgres, &heir)?;
        victim.signal(signal);
        let ended = Instant::now();
        crawl.until_or_exit(|| heir.ledger().accepted == 1)?;
        let seconds = ended.elapsed().as_secs_f64();
        crawl.exits(DONE)?;
        report.row(&[fate.into(), format!("{seconds:.1}")], Some(seconds <= MOST_TAKEOVER_SECONDS));
    }
    Ok(())
}
