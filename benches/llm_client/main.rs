//! The LLM client and the crawl against a stand-in service on loopback. See `docs/benchmarks.md`.
//!
//! `cargo bench --bench llm_client -- [limits] [throughput] [crashes] [strategy] [workers] [takeover] [--SIZE N]...`
//! The variable `FOLKWAYS` names another binary to test. It needs Linux, and exits 1 if a target is missed.

mod cap;
mod crashes;
mod limits;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/e2e/support/postgres.rs"]
mod postgres;
mod product;
mod simulation;
mod stand_in;
mod strategy;
mod throughput;
mod wording;
mod workers;

use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Part {
    Limits,
    Throughput,
    Crashes,
    Strategy,
    Workers,
    Takeover,
}

#[derive(Parser)]
struct Options {
    /// What to run [default: all]
    parts: Vec<Part>,
    /// limits and workers: seconds of steady state in each case
    #[arg(long, default_value_t = 18, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// limits: only the cases whose name holds this
    #[arg(long, default_value = "")]
    case: String,
    /// throughput: requests before the interrupt
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1000..))]
    requests: u64,
    /// throughput: the interpreter for the baseline
    #[arg(long, default_value = "python3")]
    python: String,
    /// crashes: hard kills
    #[arg(long, default_value_t = 50)]
    kills: u64,
    /// strategy: subjects in the simulation
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(10..))]
    subjects: u64,
    /// workers: requests in each case with instant replies
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u64).range(1000..))]
    queued: u64,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Prints Markdown tables, and counts the targets that are missed.
#[derive(Default)]
struct Report {
    missed: u32,
}

impl Report {
    fn table(&self, columns: &[&str]) {
        println!("\n| {} | target |\n|{}", columns.join(" | "), " --- |".repeat(columns.len() + 1));
    }

    /// `met` is `None` for a row that has no target.
    fn row(&mut self, cells: &[String], met: Option<bool>) {
        self.missed += u32::from(met == Some(false));
        println!("| {} | {} |", cells.join(" | "), met.map_or("none", |met| if met { "met" } else { "MISSED" }));
    }
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    rlimit::increase_nofile_limit(16_384)?;
    let mut report = Report::default();
    for part in if options.parts.is_empty() { Part::value_variants() } else { &options.parts } {
        let started = Instant::now();
        let outcome = match part {
            Part::Limits => limits::run(&options, &mut report),
            Part::Throughput => throughput::run(&options, &mut report),
            Part::Crashes => crashes::run(&options, &mut report).and_then(|()| cap::run(&mut report)),
            Part::Strategy => strategy::run(&options, &mut report),
            Part::Workers => workers::run(&options, &mut report),
            Part::Takeover => workers::takeover(&mut report),
        };
        match outcome {
            Ok(()) => eprintln!("{part:?} took {:.0?}", started.elapsed()),
            Err(error) => {
                eprintln!("{part:?} failed: {error}");
                report.missed += 1;
            }
        }
    }
    Ok(if report.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
