//! A database's URL, checked, with its password kept out of everything that is shown or stored.

use std::fmt;
use std::path::Path;

use folkways_core::setting::QUEUE;
use folkways_core::{Error, Result};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

const FILES: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
const OTHER_PARAMETERS: [&str; 9] =
    ["sslmode", "host", "hostaddr", "port", "dbname", "user", "password", "application_name", "options"];
/// libpq's parameters that tune a connection. The queue has timeouts and keep-alives of its own, and drops these.
const TUNING: [&str; 13] = [
    "connect_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "tcp_user_timeout",
    "client_encoding",
    "fallback_application_name",
    "target_session_attrs",
    "load_balance_hosts",
    "sslcompression",
    "sslnegotiation",
    "sslsni",
];

#[derive(Clone)]
pub struct Address {
    options: Box<PgConnectOptions>,
    shown: String,
}

impl Address {
    /// `None` for no URL or a blank one, with which a flag or a role does without a queue that is set elsewhere.
    pub fn check(given: Option<&str>) -> Result<Option<Self>> {
        given.map(str::trim).filter(|given| !given.is_empty()).map(Self::parse).transpose()
    }

    /// No message quotes the URL: where it is malformed, any part of it may be a piece of the password.
    fn parse(given: &str) -> Result<Self> {
        let malformed = || {
            Error::input(format!(
                "{QUEUE} is not a PostgreSQL URL. Write it like postgres://user:password@host:5432/database, \
                 with any / ? # or @ in the password as %2F %3F %23 or %40"
            ))
        };
        let url = Url::parse(given).map_err(|_| malformed())?;
        let is_cut = url.path().contains('@') || url.fragment().is_some() || url.cannot_be_a_base();
        if is_cut || !matches!(url.scheme(), "postgres" | "postgresql") {
            return Err(malformed());
        }
        let mut has_authority = std::env::var_os("PGSSLROOTCERT").is_some();
        let (mut must_verify, mut understood) = (false, url.clone());
        understood.set_query(None);
        for (name, value) in url.query_pairs() {
            match (&*name, &*value) {
                // The driver has no channel binding. A checked certificate keeps out a man in the middle as well.
                ("channel_binding", "require") | ("sslrootcert", "system") => {
                    must_verify = true;
                    continue;
                }
                ("channel_binding" | "gssencmode", "prefer" | "disable") => continue,
                (name, _) if TUNING.contains(&name) => continue,
                _ => _ = understood.query_pairs_mut().append_pair(&name, &value),
            }
            if FILES.contains(&&*name) {
                if !Path::new(&*value).is_file() {
                    return Err(Error::input(format!("{QUEUE} has {name}={value}, and there is no such file")));
                }
                has_authority |= name == "sslrootcert";
            } else if !OTHER_PARAMETERS.contains(&&*name) {
                // A misspelt sslmode must not pass, and leave the connection unprotected.
                let known = [&FILES[..], &OTHER_PARAMETERS, &["channel_binding"], &TUNING].concat().join(", ");
                return Err(Error::input(format!("{QUEUE} has an unknown parameter. The parameters are {known}")));
            } else if name == "sslmode" && value.parse::<PgSslMode>().is_err() {
                return Err(Error::input(format!(
                    "{QUEUE} has an unknown sslmode. Use verify-full, require, prefer or disable"
                )));
            }
        }
        let mut options = PgConnectOptions::from_url(&understood).map_err(|_| malformed())?.disable_statement_logging();
        // Whoever names an authority expects it to be checked. The system's are trusted too, so the name must be.
        if must_verify || has_authority && !matches!(options.get_ssl_mode(), PgSslMode::Disable) {
            options = options.ssl_mode(PgSslMode::VerifyFull);
        }
        // In its brackets it is no server's name for TLS.
        if let Some(url::Host::Ipv6(address)) = url.host() {
            options = options.host(&address.to_string());
        }
        if options.get_application_name().is_none() {
            options = options.application_name("folkways");
        }
        let host = options.get_socket().map_or(options.get_host().into(), |socket| socket.to_string_lossy());
        let database = options.get_database().unwrap_or(options.get_username());
        let shown = format!("{host}:{}/{database}", options.get_port());
        Ok(Self { options: options.into(), shown })
    }

    pub(super) fn options(&self) -> &PgConnectOptions {
        &self.options
    }

    /// The host, the port and the database.
    pub fn shown(&self) -> &str {
        &self.shown
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn said(url: &str) -> String {
        Address::parse(url).map_or_else(|error| error.to_string(), |address| format!("{address:?}"))
    }

    #[test]
    fn only_the_host_and_the_database_are_shown() {
        assert_eq!(said("postgres://me:hunter2@db.example:6000/work?sslmode=require"), "db.example:6000/work");
        assert_eq!(said("postgresql://db.example:6000/work?user=me&password=hunter2"), "db.example:6000/work");
    }

    #[test]
    fn libpqs_usual_parameters_are_taken_and_weaken_nothing() {
        let mode = |query: &str| {
            Address::parse(&format!("postgres://db.example/work?{query}")).unwrap().options.get_ssl_mode()
        };
        assert!(matches!(
            mode("sslmode=require&connect_timeout=10&keepalives=1&gssencmode=disable"),
            PgSslMode::Require
        ));
        for strict in ["sslmode=require&channel_binding=require", "sslrootcert=system"] {
            assert!(matches!(mode(strict), PgSslMode::VerifyFull), "{strict}");
        }
        assert!(said("postgres://db.example/work?gssencmode=require").contains("unknown parameter"));
    }

    #[test]
    fn a_misspelt_parameter_is_refused() {
        assert!(said("postgres://db.example/work?sslmod=require").contains("unknown parameter"));
        assert!(said("postgres://db.example/work?sslmode=required").contains("unknown sslmode"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_password_with_any_punctuation_is_never_shown(before in "[0-9/?#:%&= ]{0,4}", after in "[0-9/?#:%&= @]{0,4}") {
            let said = said(&format!("postgres://me:{before}hunter{after}@db.example/work"));
            prop_assert!(!said.contains("hunter"), "{said}");
        }
    }
}
