//! `folkways norms`.

use super::{Cli, Exit};
use crate::error::Error;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args, _: &Cli, _: Settings) -> Result<Exit, Error> {
    Err(Error::input("`folkways norms` is not built yet"))
}
