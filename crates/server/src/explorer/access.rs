//! Who may ask: the token, and the checks that keep other sites' pages out.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, Method, StatusCode};
use folkways_core::setting::ALLOW_HOST;
use folkways_core::{Error, Result};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;
use url::{Host, Url};

use super::problem::Problem;

const MIN_TOKEN_CHARS: usize = 16;

pub struct Access {
    /// What a browser's cookie holds in place of the token: a hash of it, so every pass has one length.
    pass: Option<String>,
    /// Browsers share cookies between a host's ports, so the name tells one server from another.
    cookie: String,
    on_loopback: bool,
    hosts: Vec<Host>,
}

fn pass_of(token: &str) -> String {
    hex::encode(Sha256::digest(token.trim()))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(COOKIE).into_iter();
    // Another program's cookie on this host may hold any bytes.
    let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok())
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// A URL that is a scheme, a host and a port, and nothing else.
fn origin(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    (url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization())).then_some(url)
}

impl Access {
    /// It also gives the token that it made, if other machines can reach `address` and none was given.
    pub fn new(address: SocketAddr, token: Option<&str>, hosts: &[String]) -> Result<(Self, Option<String>)> {
        let parse = |name: &String| {
            Host::parse(name).ok().filter(|_| !name.contains('*')).ok_or_else(|| {
                Error::input(format!(
                    "{ALLOW_HOST} {name} is no host's name. Give one such as lab.example.org, with no port"
                ))
            })
        };
        let hosts = hosts.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let is_sound =
            |token: &str| token.len() >= MIN_TOKEN_CHARS && token.bytes().all(|byte| byte.is_ascii_graphic());
        if token.is_some_and(|token| !is_sound(token.trim())) {
            return Err(Error::input(format!(
                "the token must be at least {MIN_TOKEN_CHARS} ASCII characters, with no space. \
                 Set FOLKWAYS_TOKEN to such a one, or unset it"
            )));
        }
        let on_loopback = address.ip().is_loopback();
        // A name is allowed so that a proxy can pass on other machines' requests.
        let is_exposed = !on_loopback || !hosts.is_empty();
        let made = (is_exposed && token.is_none()).then(|| hex::encode(rand::random::<[u8; 20]>()));
        let pass = token.or(made.as_deref()).map(pass_of);
        Ok((Self { pass, cookie: format!("folkways_pass_{}", address.port()), on_loopback, hosts }, made))
    }

    pub fn needs_token(&self) -> bool {
        self.pass.is_some()
    }

    /// Refuses a request that is addressed to a foreign name, or that another site's page made.
    pub fn check_source(&self, method: &Method, headers: &HeaderMap) -> Result<(), Problem> {
        let refuse = |why: &str| Err(Problem::new(StatusCode::FORBIDDEN, why));
        let host = header(headers, HOST.as_str()).unwrap_or_default();
        let is_ours = origin(&format!("http://{host}")).is_some_and(|url| self.answers_to(&url));
        if !is_ours || headers.get_all(HOST).iter().count() > 1 {
            return refuse(&format!(
                "this server does not answer to that name. Start it with {ALLOW_HOST} NAME if it should"
            ));
        }
        // A proxy may put our own address in Host. Another port of its name is another site.
        let is_own = |from: Url| {
            self.is_allowed(&from) && from.port().is_none()
                || origin(&format!("{}://{host}", from.scheme())).is_some_and(|own| own == from)
        };
        let by_origin = header(headers, ORIGIN.as_str()).is_some_and(|from| !origin(from).is_some_and(is_own));
        // Images and scripts are fetched with no Origin. A link from elsewhere is welcome.
        let by_fetch = matches!(header(headers, "sec-fetch-site"), Some("cross-site" | "same-site"))
            && !(method == Method::GET && header(headers, "sec-fetch-mode") == Some("navigate"));
        if by_origin || by_fetch { refuse("requests from other sites are refused") } else { Ok(()) }
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let bearer = header(headers, AUTHORIZATION.as_str())
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let shown =
            bearer.map(|(_, token)| pass_of(token)).or_else(|| cookie(headers, &self.cookie).map(str::to_owned));
        if self.admits(&shown.unwrap_or_default()) {
            return Ok(());
        }
        Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "this server needs its token. Send it as `Authorization: Bearer TOKEN`",
        ))
    }

    /// The cookie that a browser gets for the right token.
    pub fn sign_in(&self, token: &str, headers: &HeaderMap) -> Option<String> {
        let is_secure = header(headers, ORIGIN.as_str()).is_some_and(|from| from.starts_with("https:"));
        let (pass, secure) = (pass_of(token), if is_secure { "; Secure" } else { "" });
        self.admits(&pass).then(|| format!("{}={pass}; Path=/; HttpOnly; SameSite=Lax{secure}", self.cookie))
    }

    fn admits(&self, shown: &str) -> bool {
        self.pass.as_ref().is_none_or(|pass| pass.as_bytes().ct_eq(shown.as_bytes()).into())
    }

    /// Only a name can be rebound to this machine by a stranger, so a number is safe. Tunnels change the port.
    fn answers_to(&self, url: &Url) -> bool {
        let by_number = |ip: IpAddr| ip.is_loopback() || !self.on_loopback;
        self.is_allowed(url)
            || match url.host() {
                Some(Host::Domain(name)) => name == "localhost",
                Some(Host::Ipv4(ip)) => by_number(ip.into()),
                Some(Host::Ipv6(ip)) => by_number(ip.into()),
                None => false,
            }
    }

    fn is_allowed(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| self.hosts.contains(&host.to_owned()))
    }
}
