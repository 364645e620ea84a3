//! Where the explorer listens, and starting it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use folkways_core::setting::{HOST, PORT};
use folkways_core::{Control, Error, Result};
use folkways_pipeline::dataset::Dataset;
use folkways_settings::Settings;
use folkways_store::Store;

use super::{Access, AppState};

const DEFAULT_PORT: u16 = 8417;

/// Where the explorer listens, and who may use it.
#[derive(Clone, Default)]
pub struct ServeOptions {
    /// The port; 0 takes any free one. Default: 8417.
    pub port: Option<u16>,
    /// The address to listen on; any but loopback needs a token. Default: 127.0.0.1.
    pub host: Option<IpAddr>,
    /// Also answer to these names, as behind a proxy. That needs a token too.
    pub allow_host: Vec<String>,
    /// Take no verdicts.
    pub read_only: bool,
    /// What visitors must show. One is made if it is needed and none is given.
    pub token: Option<String>,
}

/// An explorer that holds its port, and answers once it is [run](Self::run).
pub struct Explorer {
    listener: TcpListener,
    address: SocketAddr,
    made_token: Option<String>,
    app: AppState,
}

impl Explorer {
    /// Takes the port and reads the claims. The folder must exist, but may be empty.
    pub fn open(dataset: &Dataset, settings: &Settings, options: &ServeOptions) -> Result<Self> {
        if !dataset.folder().is_dir() {
            Store::require(dataset.folder())?;
        }
        let wanted =
            SocketAddr::new(options.host.unwrap_or(Ipv4Addr::LOCALHOST.into()), options.port.unwrap_or(DEFAULT_PORT));
        let refused = |error: std::io::Error| {
            let message = match error.kind() {
                ErrorKind::AddrInUse => format!("{wanted} is in use. Give another {PORT}, or 0 for any free one"),
                _ => format!("cannot listen on {wanted}: {error}. Check {HOST} and {PORT}"),
            };
            Error::input(message).with_source(error)
        };
        let listener = TcpListener::bind(wanted).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let (access, made_token) = Access::new(address, options.token.as_deref(), &options.allow_host)?;
        Ok(Self { listener, address, made_token, app: AppState::open(dataset, settings, access, options.read_only)? })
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
        let _span = tracing::info_span!("serve", address = %self.address).entered();
        super::serve(self.listener, self.app, control)
    }
}
