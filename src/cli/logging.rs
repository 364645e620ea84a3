//! The log behind `-v` and `RUST_LOG`, on standard error.

use std::error::Error;
use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, Registry, fmt};

use super::progress::above_bars;
use super::terminal::complain;

/// Logs whatever `verbosity` or `RUST_LOG` asks for.
pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::OFF,
        1 => LevelFilter::INFO,
        2 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    let targets = targets_of_environment();
    if verbosity == 0 && targets.is_none() {
        return;
    }
    // Dependencies log headers and bodies, which hold keys.
    let is_ours = filter_fn(|metadata| metadata.target().starts_with("folkways"));
    let is_wanted = FilterExt::<Registry>::or(level, targets.unwrap_or_default());
    let layer = fmt::layer().with_span_events(FmtSpan::NEW | FmtSpan::CLOSE).with_writer(|| LogWriter);
    let subscriber = Registry::default().with(layer.with_filter(is_wanted.and(is_ours)));
    tracing::subscriber::set_global_default(subscriber).expect("the log is started once");
}

pub fn show_causes(error: &dyn Error) {
    std::iter::successors(error.source(), |&cause| cause.source()).for_each(|cause| complain("caused by: ", cause));
}

fn targets_of_environment() -> Option<Targets> {
    let directives = std::env::var("RUST_LOG").ok().filter(|directives| !directives.is_empty())?;
    directives.parse().inspect_err(|error| complain("warning: RUST_LOG is ignored: ", error)).ok()
}

/// Takes one whole event in each write.
struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        above_bars("", String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
