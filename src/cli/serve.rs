//! `folkways serve`.

use folkways_core::Error;
use folkways_pipeline::dataset::Dataset;
use folkways_server::explorer::{Explorer, ServeOptions};
use folkways_settings::Settings;
use serde::Serialize;

use super::terminal::complain;
use super::{Cli, Exit, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways serve                               browse and review at http://127.0.0.1:8417/
  folkways serve --host 0.0.0.0 --read-only    let others browse; it prints a link with a token

FOLKWAYS_TOKEN sets the token, and makes even loopback ask for it.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    options: ServeOptions,
}

#[derive(Serialize)]
struct Serving<'a> {
    url: String,
    address: String,
    /// Only one that was made here. The user has their own already.
    token: Option<&'a str>,
    read_only: bool,
}

pub fn run(args: &Args, cli: &Cli, settings: Settings) -> Result<Exit, Error> {
    let mut options = args.options.clone();
    let token = std::env::var_os("FOLKWAYS_TOKEN").filter(|token| !token.is_empty());
    options.token = token.map(|token| token.to_string_lossy().into_owned());
    let explorer = Explorer::open(&Dataset::new(&cli.dataset), &settings, &options)?;
    let control = job_control();

    let (address, token) = (explorer.address(), explorer.made_token());
    let serving = Serving { url: explorer.url(), address: address.to_string(), token, read_only: options.read_only };
    // A browser never sends the part after "#", so the token reaches no log on the way.
    let link = format!("{}{}", serving.url, token.map(|token| format!("#token={token}")).unwrap_or_default());
    show(cli, &serving, || vec![link]);
    let mode = if options.read_only { ", read-only" } else { "" };
    complain("", format!("serving {}{mode}; Ctrl-C stops it", cli.dataset.display()));
    if !address.ip().is_loopback() {
        complain("note: ", format!("other machines can reach {address} with the token. The traffic is not encrypted"));
    }
    explorer.run(&control)?;
    Ok(Exit::Done)
}
