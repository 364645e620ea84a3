//! `folkways export`.

use std::io;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use folkways::{Dataset, Error, Settings, Table};
use serde::Serialize;

use super::terminal::complain;
use super::{Cli, Exit, show};

#[derive(clap::Args)]
pub struct Args {
    /// The file's format
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "PATH", default_value = "-")]
    output: PathBuf,
    /// What to write
    #[arg(long, default_value = "claims")]
    table: Table,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One JSON object a line
    Jsonl,
}

#[derive(Serialize)]
struct Exported {
    rows: u64,
    output: String,
}

pub fn run(Args { format: Format::Jsonl, output, table }: &Args, cli: &Cli, _: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&cli.dataset);
    if output == Path::new("-") {
        dataset.export_to(*table, io::stdout().lock())?;
        return Ok(Exit::Done);
    }
    let exported = Exported { rows: dataset.export(*table, output)?, output: output.display().to_string() };
    if cli.json {
        show(cli, &exported, Vec::new);
    } else {
        complain("", format!("wrote {} rows to {}", exported.rows, exported.output));
    }
    Ok(Exit::Done)
}
