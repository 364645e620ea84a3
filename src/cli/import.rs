//! `folkways import`.

use std::path::PathBuf;

use folkways::{Dataset, Error, ImportReport, Settings};
use indicatif::HumanCount;

use super::render::counted;
use super::{Cli, Exit, show};

#[derive(clap::Args)]
pub struct Args {
    /// It needs the fields or columns concept, culture and assertion, and may have freq
    file: PathBuf,
}

pub fn run(args: &Args, cli: &Cli, _: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&cli.dataset);
    let report = dataset.import(&args.file)?;
    show(cli, &report, || import(&report, &dataset));
    Ok(Exit::Done)
}

fn import(report: &ImportReport, dataset: &Dataset) -> Vec<String> {
    let known = (report.rows - report.added) as u64;
    let before = if known > 0 { format!("; {} had been imported before", HumanCount(known)) } else { String::new() };
    let mut lines = vec![format!("Imported {}{before}.", counted(report.added as u64, "row"))];
    lines.extend((report.added > 0).then(|| format!("Next: folkways consolidate -d {}", dataset.folder().display())));
    lines
}
