//! What every HTTP client shares: the system's root certificates, its proxy settings and our name.

use std::error::Error;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The start of every client. Its verifier honours `SSL_CERT_FILE` and `SSL_CERT_DIR`.
pub fn client_builder() -> reqwest::ClientBuilder {
    // This fails only when the host program has chosen a provider already, which serves as well.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("folkways/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
}

/// The innermost cause, since the outer ones say no more than "error sending request".
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
