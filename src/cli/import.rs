//! `folkways import`.

use std::path::PathBuf;

use folkways_core::Error;
use folkways_pipeline::dataset::{Dataset, ImportReport};
use folkways_settings::Settings;
use folkways_store::Status;
use indicatif::HumanCount;

use super::render::counted;
use super::terminal::complain;
use super::{Exit, Globals, show};

const EXAMPLES: &str = "\
Examples:
  folkways import raw.csv                                      raw assertions, to consolidate
  folkways import bank.parquet --map concept=topic             columns that have other names
  folkways import mango_dataset_v1.jsonl.zip -d outputs/mango  claims with their clusters, ready to search";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// It needs the fields or columns concept, culture and assertion, and may have freq and cluster
    file: PathBuf,
    /// The columns or fields that have other names, as in concept=topic,culture=group
    #[arg(long, value_name = "FIELD=COLUMN,…", value_delimiter = ',')]
    map: Vec<folkways_formats::Mapping>,
}

pub fn run(args: &Args, globals: &Globals, _: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    let report = dataset.import_mapped(&args.file, &args.map)?;
    let status = dataset.status()?;
    show(globals, &report, || import(&report, &status, &dataset));
    report.warnings.iter().for_each(|warning| complain("warning: ", warning));
    if report.no_longer_in_file > 0 {
        let gone = counted(report.no_longer_in_file, "assertion");
        let hint = "Imports only add, so to be rid of old rows, import into a new dataset";
        complain("warning: ", format!("the dataset keeps {gone} that this file once had and now lacks. {hint}"));
    }
    Ok(Exit::Done)
}

fn import(report: &ImportReport, status: &Status, dataset: &Dataset) -> Vec<String> {
    let known = (report.rows - report.added) as u64;
    let before = if known > 0 { format!("; the dataset had {} already", HumanCount(known)) } else { String::new() };
    let claims = if report.claims > 0 { counted(report.claims as u64, "claim") + " and " } else { String::new() };
    let mut lines = vec![format!("Imported {claims}{}{before}.", counted(report.added as u64, "raw assertion"))];
    if report.left_out.total() > 0 {
        lines.push(report.left_out.to_string());
    } else if report.flagged > 0 {
        let records = counted(report.flagged as u64, "record");
        lines.push(format!("The flag on {records} is kept, and passes to any claim that holds what it says."));
    }
    if !report.attributes.is_empty() {
        let names = folkways_formats::error::quoted_list(&report.attributes);
        lines.push(format!("Kept as attributes, which exports publish: {names}. --map ignore=NAME leaves one out."));
    }
    let folder = dataset.folder().display();
    if status.consolidated != status.raw {
        let regroups = if status.claims > 0 { ", which groups all the members afresh" } else { "" };
        lines.push(format!("Next: folkways consolidate -d {folder}{regroups}"));
    } else if report.claims > 0 {
        lines
            .push(format!("Claims are in {}. Next: folkways search TEXT -d {folder}", dataset.claims_file().display()));
    }
    lines
}
