//! Where the explorer listens, and starting it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use folkways_core::{Control, Error, Result};
use folkways_pipeline::dataset::Dataset;
use folkways_settings::Settings;
use folkways_store::Store;

use super::{Access, Site};

const DEFAULT_PORT: u16 = 8417;

/// Where the explorer listens, and who may use it.
#[derive(Clone, Default, clap::Args)]
pub struct ServeOptions {
    /// The port; 0 takes any free one [default: 8417]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// The address to listen on; any but loopback needs a token [default: 127.0.0.1]
    #[arg(long, value_name = "IP", value_parser = parse_host)]
    pub host: Option<IpAddr>,
    /// Also answer to this name, as behind a proxy; it needs a token too, and can be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// Take no verdicts
    #[arg(long)]
    pub read_only: bool,
    /// What visitors must show. One is made if it is needed and none is given.
    #[arg(skip)]
    pub token: Option<String>,
}

/// An explorer that holds its port, and answers once it is [run](Self::run).
pub struct Explorer {
    listener: TcpListener,
    address: SocketAddr,
    made_token: Option<String>,
    site: Site,
}

fn parse_host(text: &str) -> Result<IpAddr, &'static str> {
    let number = if text == "localhost" { "127.0.0.1" } else { text.trim_matches(['[', ']']) };
    number.parse().map_err(|_| "give an IP address, such as 127.0.0.1 or 0.0.0.0")
}

impl Explorer {
    /// Takes the port and reads the claims. The folder must exist, but may be empty.
    pub fn open(dataset: &Dataset, settings: &Settings, options: &ServeOptions) -> Result<Self> {
        if !dataset.folder().is_dir() {
            Store::require(dataset.folder())?;
        }
        let wanted =
            SocketAddr::new(options.host.unwrap_or(Ipv4Addr::LOCALHOST.into()), options.port.unwrap_or(DEFAULT_PORT));
        let refused = |error: std::io::Error| match error.kind() {
            ErrorKind::AddrInUse => {
                Error::input(format!("{wanted} is in use. Give another --port, or 0 for any free one"))
            }
            _ => Error::input(format!("cannot listen on {wanted}: {error}. Check --host and --port")),
        };
        let listener = TcpListener::bind(wanted).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let (access, made_token) = Access::new(address, options.token.as_deref(), &options.allow_host)?;
        Ok(Self { listener, address, made_token, site: Site::open(dataset, settings, access, options.read_only)? })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where a browser on this machine finds it.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}/", SocketAddr::new(ip, self.address.port()))
    }

    /// The token that was made because one is needed and none was given.
    pub fn made_token(&self) -> Option<&str> {
        self.made_token.as_deref()
    }

    /// Answers until `control` is cancelled, and then writes the claims' file if verdicts have changed it.
    pub fn run(self, control: &Control) -> Result<(), Error> {
        super::serve(self.listener, self.site, control)
    }
}
