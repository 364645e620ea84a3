use folkways::{Error, Settings};

use super::{Cli, Exit};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args, _: &Cli, _: Settings) -> Result<Exit, Error> {
    todo!()
}
