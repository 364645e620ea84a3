//! `folkways audit coverage`.

use crate::cli::{Cli, Exit};
use crate::error::Error;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args, _: &Cli, _: Settings) -> Result<Exit, Error> {
    Err(Error::input("`folkways audit coverage` is not built yet"))
}
