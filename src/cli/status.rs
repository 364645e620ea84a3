//! `folkways status`.

use super::{Cli, Exit, render, show};
use crate::dataset::Dataset;
use crate::error::Error;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args, cli: &Cli, _: Settings) -> Result<Exit, Error> {
    let status = Dataset::new(&cli.dataset).status()?;
    show(cli, &status, || render::status(&status));
    Ok(Exit::Done)
}
