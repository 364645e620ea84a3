//! `folkways serve`.

use std::net::IpAddr;

use folkways_core::Error;
use folkways_pipeline::dataset::Dataset;
use folkways_server::explorer::{Explorer, ServeOptions};
use folkways_settings::Settings;
use serde::Serialize;

use super::flags::flags;
use super::terminal::complain;
use super::{Exit, Globals, job_control, show};

const EXAMPLES: &str = "\
Examples:
  folkways serve                               browse and review at http://127.0.0.1:8417/
  folkways serve --host 0.0.0.0 --read-only    let others browse; it prints a link with a token

FOLKWAYS_TOKEN sets the token, and makes even loopback ask for it.";

flags! {
    ServeFlags => ServeOptions {
        /// The port; 0 takes any free one [default: 8417]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// The address to listen on; any but loopback needs a token [default: 127.0.0.1]
        #[arg(long, value_name = "IP", value_parser = parse_host)]
        host: Option<IpAddr>,
        /// Also answer to this name, as behind a proxy; it needs a token too, and can be repeated
        #[arg(long, value_name = "NAME")]
        allow_host: Vec<String>,
        /// Take no verdicts
        #[arg(long)]
        read_only: bool,
    }
    without token
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    flags: ServeFlags,
}

#[derive(Serialize)]
struct Serving<'a> {
    url: String,
    address: String,
    /// Only one that was made here. The user has their own already.
    token: Option<&'a str>,
    read_only: bool,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let mut options = args.flags.options();
    let token = std::env::var_os("FOLKWAYS_TOKEN").filter(|token| !token.is_empty());
    options.token = token.map(|token| token.to_string_lossy().into_owned());
    let explorer = Explorer::open(&Dataset::new(&globals.dataset), &settings, &options)?;
    let control = job_control();

    let (address, token) = (explorer.address(), explorer.made_token());
    let serving = Serving { url: explorer.url(), address: address.to_string(), token, read_only: options.read_only };
    // A browser never sends the part after "#", so the token reaches no log on the way.
    let link = format!("{}{}", serving.url, token.map(|token| format!("#token={token}")).unwrap_or_default());
    show(globals, &serving, || vec![link]);
    let mode = if options.read_only { ", read-only" } else { "" };
    complain("", format!("serving {}{mode}; Ctrl-C stops it", globals.dataset.display()));
    if !address.ip().is_loopback() {
        complain("note: ", format!("other machines can reach {address} with the token. The traffic is not encrypted"));
    }
    explorer.run(&control)?;
    Ok(Exit::Done)
}

fn parse_host(text: &str) -> Result<IpAddr, &'static str> {
    let number = if text == "localhost" { "127.0.0.1" } else { text.trim_matches(['[', ']']) };
    number.parse().map_err(|_| "give an IP address, such as 127.0.0.1 or 0.0.0.0")
}
